import { PATH } from '../language/fields.js';
import { listLeaves, readText } from '../language/filter.js';
import type { Statement } from '../language/profile.js';

const NOT_ASCII = /[^ -~]/;
const NONE: readonly string[] = [];

/**
 * To a Mac, `é` as one character and as two name the same file, and what a filter is compared with may be
 * either. This gives a path's other spellings in the forms that the profile's own filters use.
 */
export function respeller(statements: readonly Statement[]): (path: string) => readonly string[] {
  let forms: readonly string[] | undefined;
  return (path) => {
    if (!NOT_ASCII.test(path)) return NONE;
    forms ??= formsIn(statements);
    return forms.map((form) => path.normalize(form)).filter((other) => other !== path);
  };
}

function formsIn(statements: readonly Statement[]): string[] {
  const texts = statements
    .flatMap(({ filter }) => listLeaves(filter))
    .filter(({ field }) => field === PATH)
    .map(readText);
  const changedBy = (form: string): boolean => texts.some((text) => text.normalize(form) !== text);
  return [...(changedBy('NFD') ? ['NFC'] : []), ...(changedBy('NFC') ? ['NFD'] : [])];
}
