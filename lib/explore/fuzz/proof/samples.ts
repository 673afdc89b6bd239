// The accesses with which the kernel is asked whether it agrees with a proof.
import type { Disk } from '../../../policy/disk.js';
import { EVERYTHING, matches } from '../../../policy/sets/index.js';
import type { Access } from '../../../specimen/access.js';
import { listPaths } from '../../kernel/trial.js';
import type { Scope } from '../scope/scope.js';
import type { FileAction } from '../types.js';
import type { ProofContext } from './breach.js';
import { findMissing, listExisting, listFreeNames, rejectTaken, take } from './examples.js';
import { listOperations, type RequiredOperation, toAccess } from './operations.js';

const MAX_OPENED = 200;
/** Each of these needs a twin. */
const MAX_CHANGED = 2;
const MAX_FREE_NAMES = { modelled: 2, launched: 16 };

const OPENINGS: readonly FileAction[] = ['read', 'list', 'access', 'write'];

/**
 * Entries that exist, and twins' names, which stand for the paths that do not. Behind a launcher every entry is
 * a sample, since no model speaks for the others.
 */
export function listSamples(
  scope: Scope,
  action: FileAction,
  bothEnds: boolean,
  context: ProofContext,
): Access[] {
  const { launched } = context.permissions;
  const operations = listOperations(action, new Set(scope.entries.map(({ type }) => type)));
  const few = OPENINGS.includes(action) ? MAX_OPENED : MAX_CHANGED;
  const most = launched ? Number.POSITIVE_INFINITY : few;
  const free = [...take(listFreeNames(scope), MAX_FREE_NAMES[launched ? 'launched' : 'modelled'])].filter(
    (path) => !rejectTaken(path, context.disk),
  );
  const isCovered = (access: Access): boolean =>
    !bothEnds || listPaths(access).every((path) => matches(scope.language, path));
  const existing = operations
    .filter(({ makes }) => !makes)
    .flatMap((operation) =>
      Array.from(take(listExisting(scope, scope.language, operation.type), most), ({ path }) =>
        toAccess(operation, path),
      ),
    );
  const [first] = operations as [RequiredOperation];
  const names = first.makes && free.length === 0 ? listMakeable(scope, context.disk) : free;
  const missing = first.makes || !scope.existingOnly ? names.map((path) => toAccess(first, path)) : [];
  return [...existing, ...missing].filter(isCovered);
}

/** For a scope that has no twin's name. */
function listMakeable(scope: Scope, disk: Disk): string[] {
  const path = findMissing(scope, EVERYTHING, disk) ?? scope.entries[0]?.path;
  return path === undefined ? [] : [path];
}
