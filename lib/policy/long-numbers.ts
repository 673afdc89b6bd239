/** JSON.parse would round a number of 16 digits or more. */
export function quoteLongNumbers(text: string, written: boolean): string {
  if (!/\d{16}/.test(text)) return text;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g, (token) =>
    /^\d{16,20}$/.test(token) && (written || !isRounded(token)) ? `"${token}"` : token,
  );
}

/** Whether the digits are how JavaScript prints a number that has lost some. The seccomp schema refuses those. */
function isRounded(digits: string): boolean {
  return String(Number(digits)) === digits && BigInt(Number(digits)) !== BigInt(digits);
}
