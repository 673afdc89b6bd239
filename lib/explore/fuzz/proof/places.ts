// Where an entry can be moved to, and whether its name can be freed.

import { type EntryType, join } from '../../../policy/disk.js';
import { LINKED_DIRECTORIES } from '../../../policy/sbpl/paths.js';
import {
  and,
  type Language,
  literal,
  matches,
  minus,
  NOTHING,
  not,
  or,
  within,
} from '../../../policy/sets/index.js';
import type { Access } from '../../../specimen/access.js';
import { isWithin, withSlash } from '../../../support/paths.js';
import { TWIN } from '../../kernel/index.js';
import type { ProofContext } from './breach.js';
import { findAcceptedPath, findPath, isDisjoint, rejectTaken } from './examples.js';
import { making, nameBeside, on, type RequiredOperation, toAccess } from './operations.js';

/** The paths to which nothing beneath `roots` can be moved, whatever a policy allows. */
export function findUnreachable(roots: readonly string[]): Language {
  // These are other file systems, though many a profile lets `/dev/null` be created.
  const kernelTrees = or(['/dev', '/proc', '/sys'].map((path) => within(path, true)));
  const inMemory = roots.some((root) => isWithin(root, '/dev/shm')) ? within('/dev/shm') : NOTHING;
  // A profile knows each of these by two names, and this host by one.
  const otherSpellings = LINKED_DIRECTORIES.map((path) =>
    within(process.platform === 'darwin' ? path : `/private${path}`, true),
  );
  return or([minus(kernelTrees, inMemory), ...otherSpellings, literal('/')]);
}

/** A directory cannot be moved into itself, in whichever case a rule spells it. */
export const outside = (path: string, { permissions }: ProofContext): Language =>
  not(within(path, permissions.goesByName));

/** Where a `rename` or a `link` may put an entry, now or after other moves. */
export function findArrivals(
  operation: RequiredOperation,
  { permissions, unreachable }: ProofContext,
): Language {
  const { goesByName } = permissions;
  return minus(
    goesByName ? permissions.possibleAfterMove(operation) : permissions.possible(operation),
    unreachable,
  );
}

/** A Mac refuses a hard link that would gain one of these. */
export const LINK_RIGHTS = ['read', 'write', 'chmod'] as const;

/** Where an entry from `sources` may be linked. */
export function findLinkArrivals(sources: Language, type: EntryType, context: ProofContext): Language {
  const { permissions } = context;
  const gained = LINK_RIGHTS.map((action) => on(action, type))
    .filter(
      (operation) => permissions.goesByName && isDisjoint(sources, permissions.possibleByName(operation)),
    )
    .map((operation) => permissions.certainByName(operation));
  return minus(findArrivals(making('link', type), context), or(gained));
}

/** Free names to try as the other end of a move: beside the path, and in each directory that a rule names. */
export function* listPartners(path: string, allowed: Language, context: ProofContext): Generator<string> {
  const { disk, rulePaths } = context;
  const others = and([allowed, outside(path, context), not(context.unreachable)]);
  yield nameBeside(path);
  for (const place of rulePaths) {
    const name = join(place, TWIN);
    if (disk.locate(place).entry?.type === 'directory' && matches(others, name)) yield name;
  }
  const example = findAcceptedPath(others, (each) => rejectTaken(each, disk)) ?? findPath(others);
  if (example !== undefined) yield example;
}

/** A name that an entry may be renamed to; undefined if it can never be renamed. */
export function findRenaming(path: string, type: EntryType, context: ProofContext): string | undefined {
  if (path === '/' || !matches(context.permissions.possible(on('rename', type)), path)) return undefined;
  const arrivals = findArrivals(making('rename', type), context);
  for (const name of listPartners(path, arrivals, context)) if (matches(arrivals, name)) return name;
  return undefined;
}

/**
 * Steps that may free a name: none if it is free, and undefined if nothing can. A directory that is not renamed
 * must be emptied first, so `holding`, a path beneath it, may stand in the way.
 */
export function planVacating(path: string, holding: string, context: ProofContext): Access[] | undefined {
  const { disk, permissions } = context;
  const steps: Access[] = [];
  for (let entry = disk.locate(path, false).entry; entry; ) {
    const { type, path: here } = entry;
    const removal = on(type === 'directory' ? 'rmdir' : 'unlink', type);
    const removable = here !== '/' && matches(permissions.possible(removal), here);
    const to = removable && type !== 'directory' ? undefined : findRenaming(here, type, context);
    if (to !== undefined) return [{ action: 'rename', path: here, to }, ...steps];
    if (!removable) return undefined;
    steps.unshift(toAccess(removal, here));
    if (type !== 'directory' || holding === here || !isWithin(holding, here)) break;
    entry = disk.child(entry, holding.slice(withSlash(here).length).split('/')[0] as string);
  }
  return steps;
}

/** Undefined for a name that is free, or that its entry may give up. */
export function rejectIrreplaceable(path: string, context: ProofContext): Language | undefined {
  const exists = context.disk.locate(path, false).entry?.path === path;
  return exists && planVacating(path, path, context) ? undefined : rejectTaken(path, context.disk);
}
