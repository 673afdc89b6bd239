/** Long tables of names are kept as text, which a formatter does not spread over a line for each. */
export const words = (text: string): string[] => text.trim().split(/\s+/);
