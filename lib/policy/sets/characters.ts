/** The first and the last of a run of code points. */
export type Range = readonly [low: number, high: number];

export const LAST_CODE_POINT = 0x10ffff;
const LAST_ASCII = 0x7f;
/** No letter after Adlam's has two cases. */
const LAST_CASED = 0x1e943;
const KELVIN_SIGN = 0x212a;
const NOT_ASCII = /[^\0-\x7f]/;
/** What an example is made of where it has the choice, best first. */
const PLAIN = Array.from('xabcdefghijklmnopqrstuvwyz0123456789_-XABCDEFGHIJKLMNOPQRSTUVWYZ./', codePoint);

export function codePoint(character: string): number {
  return character.codePointAt(0) as number;
}

/** A text in one case. Its length stays the same, and so a folded prefix is a prefix of the folded text. */
export function foldCase(text: string): string {
  if (!NOT_ASCII.test(text)) return text.toLowerCase();
  return Array.from(text, (character) => {
    const lower = character === 'ς' ? 'σ' : character.toLowerCase();
    return lower.length === character.length ? lower : character;
  }).join('');
}

export function includes(ranges: readonly Range[], code: number): boolean {
  return ranges.some((range) => range[0] <= code && code <= range[1]);
}

/** In order, with neighbours joined. */
export function mergeRanges(ranges: readonly Range[]): Range[] {
  const merged: [number, number][] = [];
  for (const [low, high] of ranges.toSorted((one, other) => one[0] - other[0])) {
    const last = merged.at(-1);
    if (last && low <= last[1] + 1) last[1] = Math.max(last[1], high);
    else merged.push([low, high]);
  }
  return merged;
}

export function invertRanges(ranges: readonly Range[]): Range[] {
  const gaps: Range[] = [];
  let next = 0;
  for (const [low, high] of mergeRanges(ranges)) {
    if (low > next) gaps.push([next, low - 1]);
    next = high + 1;
  }
  return next > LAST_CODE_POINT ? gaps : [...gaps, [next, LAST_CODE_POINT]];
}

const ASCII_LETTERS = Array.from('abcdefghijklmnopqrstuvwxyz', (letter) => [
  codePoint(letter),
  codePoint(letter.toUpperCase()),
  ...(letter === 'k' ? [KELVIN_SIGN] : []),
]);
let allLetters: number[][] | undefined;

/** Each letter, as the code points that fold to it. Listing them all takes milliseconds. */
function listLetters(): number[][] {
  const letters = new Map<number, number[]>();
  for (let code = 0; code <= LAST_CASED; code++) {
    const folded = codePoint(foldCase(String.fromCodePoint(code)));
    if (folded !== code) letters.set(folded, [...(letters.get(folded) ?? [folded]), code]);
  }
  return [...letters.values()];
}

/** The ranges, with every other case of their letters. */
export function addOtherCases(ranges: readonly Range[]): Range[] {
  const ascii = ranges.every((range) => range[1] <= LAST_ASCII);
  if (!ascii) allLetters ??= listLetters();
  const letters = ascii ? ASCII_LETTERS : (allLetters as number[][]);
  const added = letters.filter((cases) => cases.some((code) => includes(ranges, code))).flat();
  return mergeRanges([...ranges, ...added.map((code): Range => [code, code])]);
}

/** One character for each way of lying inside and outside the sets: those of `preferred`, and then plain ones. */
export function pickCharacters(sets: readonly (readonly Range[])[], preferred: readonly number[]): number[] {
  const starts = new Set([0]);
  for (const ranges of sets) for (const [low, high] of ranges) starts.add(low).add(high + 1);
  starts.delete(LAST_CODE_POINT + 1);
  const classify = (code: number): string => sets.map((ranges) => Number(includes(ranges, code))).join('');
  const kinds = new Map(Array.from(starts, (code) => [classify(code), code]));
  const picked: number[] = [];
  for (const code of [...preferred, ...PLAIN]) {
    if (kinds.size > 0 && kinds.delete(classify(code))) picked.push(code);
  }
  return [...picked, ...kinds.values()];
}
