// Finds members of a language that could really be on this disk.
import { type Disk, type EntryType, join } from '../../../policy/disk.js';
import {
  and,
  beneath,
  CANONICAL_PATHS,
  derive,
  findMember,
  type Language,
  literal,
  matches,
  minus,
  NOTHING,
  or,
  SearchLimit,
} from '../../../policy/sets/index.js';
import { parentDirectory, withSlash } from '../../../support/paths.js';
import { isLiveTwin, TWIN } from '../../kernel/index.js';
import { type CoveredEntry, intersectScope, type Scope } from '../scope/scope.js';
import type { RequiredOperation } from './operations.js';

const MAX_REJECTED = 64;

/** Equal languages are one object, and the searches for many links or actions are much alike. */
const knownPaths = new WeakMap<Language, string | undefined>();

/** A shortest path of all the languages. @throws SearchLimit */
export function findPath(...languages: readonly Language[]): string | undefined {
  const paths = and([...languages, CANONICAL_PATHS]);
  if (!knownPaths.has(paths)) knownPaths.set(paths, findMember(paths));
  return knownPaths.get(paths);
}

/** The same, among those against which `reject` has nothing. It gives the paths that share the fault. */
export function findAcceptedPath(
  language: Language,
  reject: (path: string) => Language | undefined,
): string | undefined {
  const rejected: Language[] = [];
  while (rejected.length < MAX_REJECTED) {
    const path = findPath(minus(language, or(rejected)));
    const fault = path === undefined ? undefined : reject(path);
    if (!fault) return path;
    rejected.push(fault);
  }
  throw new SearchLimit();
}

/** Undefined for a name that is free, in a directory that exists or can come to. */
export function rejectTaken(path: string, disk: Disk): Language | undefined {
  const { entry, parent, links } = disk.locate(path, false);
  if (links[0]) return beneath(links[0]);
  if (entry) return literal(path);
  const [name] = path.slice(withSlash(parent.path).length).split('/');
  const file = disk.child(parent, name as string);
  return file && beneath(file.path);
}

/** The entries of a type that are in a language. Another call's twins may go at any moment, and make no example. */
export function* listExisting(scope: Scope, language: Language, type: EntryType): Generator<CoveredEntry> {
  let directory: string | undefined;
  let names = NOTHING;
  for (const entry of scope.entries) {
    if (entry.type !== type || isLiveTwin(entry.path)) continue;
    const start = entry.path.slice(0, entry.path.lastIndexOf('/') + 1);
    if (start !== directory) [directory, names] = [start, derive(language, start)];
    if (matches(names, entry.path.slice(start.length))) yield entry;
  }
}

/** A twin's name in each covered directory, if the scope has it. */
export function* listFreeNames(scope: Scope): Generator<string> {
  const seen = new Set<string>();
  const directories = [
    ...scope.patterns.map(({ base }) => base),
    ...scope.entries.map(({ path, type }) => (type === 'directory' ? path : parentDirectory(path))),
  ];
  for (const directory of directories) {
    if (seen.size === seen.add(directory).size || isLiveTwin(directory)) continue;
    const path = join(directory, TWIN);
    if (matches(scope.language, path)) yield path;
  }
}

/** A covered path of a language that does not exist. One that the kernel can be asked about is best. */
export function findMissing(scope: Scope, language: Language, disk: Disk): string | undefined {
  const example = findAcceptedPath(intersectScope(scope, language), (path) => rejectTaken(path, disk));
  if (example === undefined || scope.patterns.some(({ base }) => base === example)) return example;
  for (const path of listFreeNames(scope))
    if (matches(language, path) && !rejectTaken(path, disk)) return path;
  return example;
}

/** The covered paths of a language to which an operation applies: those that exist or, if none does, a missing one. */
export function* listExamples(
  scope: Scope,
  language: Language,
  { type, makes }: RequiredOperation,
  disk: Disk,
): Generator<CoveredEntry> {
  const mayBeMissing = !scope.existingOnly && (makes || type === 'file' || type === 'directory');
  // One search usually spares a look at each entry, but the entries alone may settle what a search cannot.
  if (mayBeMissing && isDisjoint(intersectScope(scope, language))) return;
  let found = false;
  for (const entry of makes ? [] : listExisting(scope, language, type)) {
    found = true;
    yield entry;
  }
  const path = mayBeMissing && !found ? findMissing(scope, language, disk) : undefined;
  if (path !== undefined) yield { path, type };
}

/** False if that is not known. */
export function isDisjoint(...languages: readonly Language[]): boolean {
  try {
    return findPath(...languages) === undefined;
  } catch (error) {
    if (error instanceof SearchLimit) return false;
    throw error;
  }
}

export function* take<Item>(items: Iterable<Item>, count: number): Generator<Item> {
  let left = count;
  for (const item of items) {
    yield item;
    if (--left <= 0) return;
  }
}
