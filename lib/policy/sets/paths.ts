import { withSlash } from '../../support/paths.js';
import { codePoint, type Range } from './characters.js';
import { characters, EMPTY, EVERYTHING, type Language, literal, or, repeat, sequence } from './language.js';

/** Any one character but these, which must not be letters, and NUL. */
export function anyExcept(excluded: string): Language {
  const ranges = Array.from(
    `\0${excluded}`,
    (character): Range => [codePoint(character), codePoint(character)],
  );
  return characters(ranges, { negated: true, ignoreCase: true });
}

const SLASH = literal('/');
const REST_OF_NAME = repeat(anyExcept('/'));

/** The name of a directory's entry: not empty, `.` or `..`. */
export const NAME = or([
  sequence(anyExcept('/.'), REST_OF_NAME),
  sequence(literal('.'), anyExcept('/.'), REST_OF_NAME),
  sequence(literal('..'), anyExcept('/'), REST_OF_NAME),
]);

/** One name or more, with slashes between them. */
export const RELATIVE_PATHS = sequence(NAME, repeat(sequence(SLASH, NAME)));

/** What the kernel can give as a resolved path. Intersect with it before asking for an example. */
export const CANONICAL_PATHS = sequence(SLASH, or([EMPTY, RELATIVE_PATHS]));

const FROM_A_NAME = sequence(anyExcept('/'), EVERYTHING);
const ITSELF_OR_BENEATH = or([EMPTY, sequence(SLASH, EVERYTHING)]);

/** A path and all beneath it. */
export function within(path: string, ignoreCase = false): Language {
  return sequence(literal(path, ignoreCase), path === '/' ? EVERYTHING : ITSELF_OR_BENEATH);
}

/** All beneath a directory, without the directory itself. */
export function beneath(directory: string, ignoreCase = false): Language {
  return sequence(literal(withSlash(directory), ignoreCase), FROM_A_NAME);
}
