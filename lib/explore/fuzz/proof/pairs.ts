// `rename` and `link` have two ends. Sets settle each end, and the model settles what Landlock asks of both at once.
import { basename } from 'node:path';
import { type EntryType, join } from '../../../policy/disk.js';
import { and, type Language, matches, NOTHING, or } from '../../../policy/sets/index.js';
import { parentDirectory } from '../../../support/paths.js';
import { TWIN } from '../../kernel/index.js';
import type { Scope } from '../scope/scope.js';
import { type Breach, judge, judgeFirst, type ProofContext, type Suspect } from './breach.js';
import { findMissing, findPath, isDisjoint, listExamples, listExisting, take } from './examples.js';
import { MAKINGS, making, nameBeside, on, type RequiredOperation, toAccess } from './operations.js';
import { findArrivals, findLinkArrivals, listPartners } from './places.js';

const MAX_PAIRS = 50_000;
const MAX_SOURCES = 32;

/** A covered entry that may be renamed or linked, or a covered name that another entry may be given. */
export function findAllowedPairs(
  scope: Scope,
  operation: RequiredOperation,
  context: ProofContext,
): Breach[] {
  const { permissions } = context;
  const { action, type } = operation;
  const [sources, arriving] = [permissions.possible(operation), making(action, type)];
  const arrivals = permissions.possible(arriving);
  if (isDisjoint(sources) || isDisjoint(findArrivals(arriving, context))) return [];
  // Without refer, both ends lie in one directory.
  const [leaving, entering] = permissions.goesByName
    ? [sources, arrivals]
    : [
        and([sources, or([arrivals, permissions.referable])]),
        and([arrivals, or([sources, permissions.referable])]),
      ];

  const destinations = action === 'link' ? findLinkArrivals(scope.language, type, context) : arrivals;
  const out = isDisjoint(destinations) ? [] : findLeaving(scope, operation, leaving, destinations, context);
  if (out.some(({ doubt }) => !doubt)) return out;
  const path = findMissing({ ...scope, existingOnly: false }, entering, context.disk);
  if (path === undefined) return out;
  const suspects = Array.from(take(listPartners(path, sources, context), MAX_SOURCES), (source) => ({
    steps: [toAccess(arriving, path, source)],
    path,
  }));
  return [...judgeFirst(suspects, 'deny', context), ...out];
}

function findLeaving(
  scope: Scope,
  operation: RequiredOperation,
  sources: Language,
  destinations: Language,
  context: ProofContext,
): Breach[] {
  const { permissions, disk } = context;
  if (listExamples(scope, sources, operation, disk).next().done) return [];
  let isSettled = !permissions.goesByName;
  let first: Suspect | undefined;
  let pairs = 0;
  for (const path of listRepresentatives(scope, sources, operation.type, context)) {
    // A model takes a missing path for a file.
    if (operation.type !== 'file' && !disk.locate(path, false).entry) isSettled = false;
    for (const to of listPartners(path, destinations, context)) {
      const suspect = { steps: [toAccess(operation, path, to)], path };
      const { outcome } = permissions.decide(suspect.steps[0] as Suspect['steps'][number]);
      if (outcome === 'allow') return [judge(suspect, 'deny', context)];
      if (!first || (outcome === 'unknown' && isSettled)) first = suspect;
      if (outcome === 'unknown') isSettled = false;
      if (++pairs > MAX_PAIRS) return [judge(first, 'deny', context)];
    }
  }
  return first && !isSettled ? [judge(first, 'deny', context)] : [];
}

/** The job of a `rename`, done by reading a file, creating another and removing the first. */
export function findCopies(scope: Scope, context: ProofContext): Breach[] {
  const { permissions, disk } = context;
  const creatable = findArrivals(making('create', 'file'), context);
  const sources = and([permissions.possible(on('read', 'file')), permissions.possible(on('unlink', 'file'))]);
  const [example] =
    findPath(creatable) === undefined ? [] : listExamples(scope, sources, on('read', 'file'), disk);
  if (!example) return [];
  const { path } = example;
  const suspects = Array.from(take(listPartners(path, creatable, context), MAX_SOURCES), (copy): Suspect => {
    const steps = [
      toAccess(on('read', 'file'), path),
      toAccess(making('create', 'file'), copy),
      toAccess(on('unlink', 'file'), path),
    ];
    return { steps, path, via: 'copy' };
  });
  return judgeFirst(suspects, 'deny', context);
}

/**
 * A move between two covered paths that is refused, although each end is allowed. No right may be gained by a
 * move, so if each representative can go to the next one's directory and back, all have the same rights.
 */
export function findRefusedPairs(
  scope: Scope,
  operation: RequiredOperation,
  context: ProofContext,
): Breach[] {
  const paths = [...listRepresentatives(scope, scope.language, operation.type, context)];
  const elsewhere = scope.entries.find(
    ({ path }) => paths[0] && parentDirectory(path) !== parentDirectory(paths[0]),
  );
  const directories = [...new Set([...paths, ...(elsewhere ? [elsewhere.path] : [])].map(parentDirectory))];
  for (const path of paths) {
    const at = directories.indexOf(parentDirectory(path));
    const neighbours = [
      directories[at],
      directories[at - 1],
      directories[at + 1],
      join(parentDirectory(path), `${TWIN}-directory`),
    ];
    for (const directory of neighbours.filter((each) => each !== undefined)) {
      const names = [nameBeside(path), `${TWIN}-${basename(path)}`, path].map((name) =>
        join(directory, basename(name)),
      );
      const to = names.find((name) => name !== path && matches(scope.language, name));
      const access =
        to === undefined || to.startsWith(`${path}/`) ? undefined : toAccess(operation, path, to);
      if (!access || context.permissions.decide(access, false).outcome === 'allow') continue;
      return [judge({ steps: [access], path }, 'allow', context)];
    }
  }
  return operation.type === 'directory' ? compareDirectoryRights(scope, directories, context) : [];
}

/** A directory may not gain a right that only directories have either, and a model cannot be asked about a missing one. */
function compareDirectoryRights(
  scope: Scope,
  directories: readonly string[],
  context: ProofContext,
): Breach[] {
  const rights = [...MAKINGS, on('list', 'directory')].map((each) =>
    context.permissions.possibleForFile(each),
  );
  const [path, ...others] = directories
    .map((each) => join(each, TWIN))
    .filter((each) => matches(scope.language, each));
  const to = others.find((other) =>
    rights.some((right) => matches(right, other) !== matches(right, path as string)),
  );
  if (path === undefined || to === undefined) return [];
  const doubt =
    'the two places have different rights, and a directory cannot be moved to where it would gain one';
  return [{ steps: [{ action: 'rename', path, to }], path, doubt }];
}

/** Landlock treats all entries alike that have the same nearest rule. This gives one for each, and a missing one. */
function* listRepresentatives(
  scope: Scope,
  language: Language,
  type: EntryType,
  context: ProofContext,
): Generator<string> {
  const { rulePaths, disk } = context;
  if (language === NOTHING) return;
  const nearest = new Map<string, string>([['/', '/']]);
  const findNearest = (path: string): string => {
    const found = nearest.get(path) ?? (rulePaths.has(path) ? path : findNearest(parentDirectory(path)));
    nearest.set(path, found);
    return found;
  };
  const seen = new Set<string>();
  for (const { path } of listExisting(scope, language, type)) {
    const key = rulePaths.has(path) ? `${path}\0` : findNearest(parentDirectory(path));
    if (seen.size < seen.add(key).size) yield path;
  }
  if (scope.existingOnly || (type !== 'file' && type !== 'directory')) return;
  const covered = and([scope.language, language]);
  for (const directory of [...scope.patterns.map(({ base }) => base), ...rulePaths]) {
    const path = join(directory, TWIN);
    const holds = (disk.locate(directory).entry?.type ?? 'directory') === 'directory';
    if (holds && matches(covered, path) && seen.size < seen.add(findNearest(directory)).size) yield path;
  }
  const missing = seen.size > 0 ? undefined : findMissing(scope, language, disk);
  if (missing !== undefined) yield missing;
}
