import {
  and,
  anyExcept,
  characters,
  EMPTY,
  EVERYTHING,
  type Language,
  literal,
  not,
  or,
  repeat,
  sequence,
} from '../../../policy/sets/index.js';
import { listAncestors } from '../../../support/paths.js';

/** Stands for any number of names, as `**` does in a glob. */
export const ANY_NAMES = 'any names';

/** The names that one component of a path may have. */
export type Segment = Language | typeof ANY_NAMES;

/** The paths that start at a resolved path and go on as the segments say. */
export interface PathPattern {
  readonly base: string;
  readonly segments: readonly Segment[];
}

const SLASH = literal('/');

/** What follows a directory in the path of anything beneath it. */
export const SOMETHING_BENEATH = sequence(SLASH, anyExcept('/'), EVERYTHING);
const ANYTHING_BENEATH = or([EMPTY, SOMETHING_BENEATH]);

/** What the segments add to a path. */
export function joinSegments(segments: readonly Segment[]): Language {
  return sequence(...segments.map((name) => (name === ANY_NAMES ? ANYTHING_BENEATH : sequence(SLASH, name))));
}

/** The paths that go on from `base` with a member of `rest`. */
export function extend(base: string, rest: Language): Language {
  if (base !== '/') return sequence(literal(base), rest);
  return rest.nullable ? or([SLASH, rest]) : rest;
}

export const toLanguage = ({ base, segments }: PathPattern): Language => extend(base, joinSegments(segments));

const splitNames = (path: string): string[] => path.split('/').filter(Boolean);

/** A pattern's segments from the root, so that it can be cut at any directory. */
export function listSegments({ base, segments }: PathPattern): Segment[] {
  return [...splitNames(base).map((name) => literal(name)), ...segments];
}

/** A place in a pattern's paths that has a directory before it, and more of the path after it. */
export interface Cut {
  /** It lies before this one of `listSegments`. */
  readonly at: number;
  /** The directory, if only one can be there. */
  readonly directory: string | undefined;
  directories(): Language;
}

/** From the root down, without the root itself. */
export function listCuts({ base, segments }: PathPattern): Cut[] {
  const above = listAncestors(base).reverse();
  const fixed = above.map((directory, at): Cut => ({ at, directory, directories: () => literal(directory) }));
  const open = segments.map(
    (_, index): Cut => ({
      at: above.length + index,
      directory: undefined,
      directories: () => extend(base, joinBetween(segments, 0, index)),
    }),
  );
  return [...fixed.slice(1), ...open];
}

/** The way from the cut before segment `from` to the cut before segment `to`. A cut may fall inside `ANY_NAMES`. */
export function joinBetween(segments: readonly Segment[], from: number, to: number): Language {
  return joinSegments(segments.slice(from, segments[to] === ANY_NAMES ? to + 1 : to));
}

/** The way from the cut before a segment to a path that lies beneath it. */
export function joinAfter(segments: readonly Segment[], from: number): Language {
  const rest = joinSegments(segments.slice(from));
  return rest.nullable ? SOMETHING_BENEATH : rest;
}

/** The same paths in every case of their letters, as a Mac and SBPL take them. */
export function ignoreCase(language: Language): Language {
  if (!language.caseSensitive) return language;
  if (language.kind === 'text') return literal(language.text, true);
  if (language.kind === 'characters') return characters(language.ranges, { ignoreCase: true });
  const parts = language.parts.map(ignoreCase);
  const [first = EMPTY] = parts;
  if (language.kind === 'sequence') return sequence(...parts);
  if (language.kind === 'repeat') return repeat(first);
  if (language.kind === 'not') return not(first);
  return (language.kind === 'and' ? and : or)(parts);
}
