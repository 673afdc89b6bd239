import type { EntryType } from '../../../policy/disk.js';
import { and, derive, type Language, matches, minus, or } from '../../../policy/sets/index.js';
import { listAncestors } from '../../../support/paths.js';
import { extend, joinSegments, type PathPattern, toLanguage } from './pattern.js';

/** An entry on disk that a requirement covers. */
export interface CoveredEntry {
  /** Resolved. */
  readonly path: string;
  readonly type: EntryType;
  /** The covered symbolic link that leads to it, if that is why it is covered. */
  readonly link?: string | undefined;
  /** The covered file of which this is another hard link. */
  readonly original?: string | undefined;
}

/** All that one requirement covers, for one action. */
export interface Scope {
  readonly patterns: readonly PathPattern[];
  /** Every covered path, whether or not it exists. */
  readonly language: Language;
  /** Those that exist, nearest first. */
  readonly entries: readonly CoveredEntry[];
  /** Paths that do not exist are covered only where the action would create them. */
  readonly existingOnly: boolean;
  /** What the patterns have and the requirement does not cover. */
  readonly excluded: Language;
  /** The symbolic links through which covered paths are reached, each with what follows it in those paths. */
  readonly links: readonly PathPattern[];
  /** What could not be examined, as sentences. */
  readonly unseen: readonly string[];
}

export function buildScope(parts: Omit<Scope, 'language'>): Scope {
  return { ...parts, language: minus(or(parts.patterns.map(toLanguage)), parts.excluded) };
}

export function narrowScope(scope: Scope, removed: Language): Scope {
  const entries = scope.entries.filter(({ path }) => !matches(removed, path));
  return buildScope({ ...scope, entries, excluded: or([scope.excluded, removed]) });
}

/** Patterns for the places at which a covered entry is, or may come to be without being created there by the sandbox. */
export function listPlaces({ existingOnly, entries, patterns }: Scope): readonly PathPattern[] {
  return existingOnly ? entries.map(({ path }) => ({ base: path, segments: [] })) : patterns;
}

/** One scope for each of `listPlaces`, so that many links do not make each search look at all entries. */
export function splitScope(scope: Scope): Scope[] {
  const places = listPlaces(scope);
  if (places.length === 1) return [buildScope({ ...scope, patterns: places })];
  const byBase = new Map<string, CoveredEntry[]>(places.map(({ base }) => [base, []]));
  for (const entry of scope.entries) {
    for (const path of [entry.path, ...listAncestors(entry.path)]) byBase.get(path)?.push(entry);
  }
  return places.map((pattern) =>
    buildScope({ ...scope, patterns: [pattern], entries: byBase.get(pattern.base) ?? [] }),
  );
}

/** The covered paths of a language. Reading each base first drops the rules about other places, however many. */
export function intersectScope({ patterns, excluded }: Scope, language: Language): Language {
  const parts = patterns.map(({ base, segments }) =>
    base === '/'
      ? and([toLanguage({ base, segments }), language])
      : extend(base, and([joinSegments(segments), derive(language, base)])),
  );
  return minus(or(parts), excluded);
}
