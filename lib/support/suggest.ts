import { levenshtein } from './libraries.js';

const LONGEST_NAME = 100;

/** The known name that `name` is probably a misspelling of. */
export function nearest(name: string, known: Iterable<string>): string | undefined {
  if (name.length > LONGEST_NAME) return undefined;
  const { distance } = levenshtein();
  let best: string | undefined;
  let least = Math.max(2, Math.floor(name.length / 3)) + 1;
  for (const candidate of known) {
    const edits = distance(name.toLowerCase(), candidate.toLowerCase());
    if (edits < least && edits < name.length) [best, least] = [candidate, edits];
  }
  return best;
}

/** ` (did you mean x?)`, or nothing. */
export function suggest(name: string, known: Iterable<string>): string {
  const near = nearest(name, known);
  return near === undefined ? '' : ` (did you mean ${near}?)`;
}

/** ` (did you mean x?)`, or else ` (expected x, y, z)`. For lists that are short enough to print. */
export function suggestOrList(name: string, known: readonly string[]): string {
  return suggest(name, known) || ` (expected ${known.join(', ')})`;
}
