/** Long tables of names are kept as text, which a formatter does not spread over a line for each. */
export const words = (text: string): string[] => text.trim().split(/\s+/);

/** A table in which a number sets the value of the next name, and each name after it counts on. */
export function numbered(prefix: string, text: string): [string, number][] {
  const entries: [string, number][] = [];
  let next = 0;
  for (const word of words(text)) {
    if (/^\d/.test(word)) next = Number(word);
    else entries.push([prefix + word, next++]);
  }
  return entries;
}
