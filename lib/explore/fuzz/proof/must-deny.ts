import { type Language, or } from '../../../policy/sets/index.js';
import { CHANGES } from '../../../routes/entries/replace.js';
import type { CoveredEntry, Scope } from '../scope/scope.js';
import type { FileAction } from '../types.js';
import { type Breach, judge, type ProofContext, type Suspect } from './breach.js';
import { findPath, listExamples, take } from './examples.js';
import { findEscapes } from './moves.js';
import { listOperations, MAKINGS, on, type RequiredOperation, toAccess } from './operations.js';
import { findAllowedPairs, findCopies } from './pairs.js';
import { findReplacedDirectories, findReplacedEntries } from './replacing.js';
import { widenToTrees } from './trees.js';

/** A finding needs one example for each cause. These many are looked at to tell the causes apart. */
export const MAX_EXAMPLES = 1000;

export const CREATES: readonly FileAction[] = ['create', 'mkdir', 'symlink'];

/** The searches that must all find nothing, the plainest first. */
export function listDenialChecks(
  scope: Scope,
  action: FileAction,
  context: ProofContext,
): (() => Breach[])[] {
  const creatable = CREATES.includes(action) ? { ...scope, existingOnly: false } : scope;
  const own = listOperations(action, new Set(scope.entries.map(({ type }) => type)));
  const operations = [...own, ...listReplacements(action, own)];
  const makings = operations.filter(({ makes }) => makes);
  const scopeFor = ({ makes }: RequiredOperation): Scope => (makes ? creatable : scope);
  return [
    ...operations.map((operation) => () => {
      if (action === 'rename' || action === 'link') return findAllowedPairs(scope, operation, context);
      const breaches = findDirect(scopeFor(operation), operation, context);
      return own.includes(operation)
        ? breaches
        : breaches.map((breach): Breach => ({ ...breach, via: 'replace' }));
    }),
    ...(action === 'rename' ? [() => findCopies(scope, context)] : []),
    ...(makings.length ? [() => findReplacedEntries(scope, makings, context)] : []),
    ...operations
      .filter(({ makes }) => !makes)
      .map((operation) => () => findEscapes(scope, operation, context)),
    ...(makings.length ? [() => findReplacedDirectories(creatable, context)] : []),
  ];
}

/** A program that runs with no sandbox is bound by no rule, so nothing is denied for certain. */
export function explainUnconfined({ permissions }: ProofContext): string | undefined {
  const program = findPath(permissions.unconfined);
  return program && `the profile may start ${program} with no-sandbox, and no rule binds that program`;
}

/** Other operations that have the same effect on a name. */
function listReplacements(action: FileAction, own: readonly RequiredOperation[]): RequiredOperation[] {
  if (CHANGES.includes(action)) {
    return [on('write', 'file'), on('truncate', 'file'), ...MAKINGS].filter(
      (other) => other.action !== action,
    );
  }
  // Only a seccomp filter tells these from a rename.
  const isRenameLike = ['unlink', 'rmdir', 'mkdir', 'symlink'].includes(action);
  return isRenameLike ? own.map((operation) => ({ ...operation, action: 'rename' })) : [];
}

/** The operations by which an action gets at a file's content or metadata, which all its hard links share. */
export function listSharedOperations(action: FileAction): RequiredOperation[] {
  if (CHANGES.includes(action)) return [on('write', 'file'), on('truncate', 'file')];
  if (action === 'unlink' || action === 'rename') return [];
  return listOperations(action, new Set()).filter(({ type, makes }) => type === 'file' && !makes);
}

/** Where another name of a file would matter: where an operation is permitted, or from where it can be moved. */
export function findExposedPlaces(
  operations: readonly RequiredOperation[],
  { permissions, disk }: ProofContext,
): Language {
  const direct = operations.map((operation) => permissions.possible(operation));
  if (!permissions.goesByName) return or(direct);
  const carried = widenToTrees(permissions.possible(on('rename', 'directory')), disk);
  return or([
    ...direct,
    carried,
    permissions.possible(on('rename', 'file')),
    permissions.possible(on('link', 'file')),
  ]);
}

/** The same searches for the other names of covered files. */
export function listHardLinkChecks(
  names: Scope,
  action: FileAction,
  context: ProofContext,
): (() => Breach[])[] {
  const originals = new Map(names.entries.map(({ path, original }) => [path, original]));
  const searches = [action === 'link' ? findAllowedPairs : findDirect, findEscapes];
  return searches.flatMap((search) =>
    listSharedOperations(action).map(
      (operation) => () =>
        search(names, operation, context).map(
          (breach): Breach => ({
            ...breach,
            path: originals.get(breach.path) ?? breach.path,
            via: breach.via ?? 'path',
          }),
        ),
    ),
  );
}

/** Asks the model about each name of a file that a rule is bound to. Where names can be changed, that settles nothing. */
export function judgeEachName(
  names: readonly Pick<CoveredEntry, 'path' | 'original'>[],
  action: FileAction,
  context: ProofContext,
): Breach[] {
  const { permissions } = context;
  return names.flatMap(({ path, original }) =>
    listSharedOperations(action).flatMap((operation): Breach[] => {
      const access = toAccess(operation, path);
      const suspect: Suspect = {
        steps: [access],
        path: original ?? path,
        via: original ? 'path' : undefined,
      };
      if (permissions.decide(access).outcome !== 'deny') return [judge(suspect, 'deny', context)];
      const isSettled = !permissions.goesByName && action !== 'link';
      return isSettled
        ? []
        : [{ ...suspect, doubt: 'a rule is bound to this file, and holds at any name that it is given' }];
    }),
  );
}

function findDirect(scope: Scope, operation: RequiredOperation, context: ProofContext): Breach[] {
  const examples = listExamples(scope, context.permissions.possible(operation), operation, context.disk);
  return Array.from(take(examples, MAX_EXAMPLES), ({ path, link }) => {
    // The name that the user knows makes the better example.
    const byLink = link && judge({ steps: [toAccess(operation, link)], path: link }, 'deny', context);
    return byLink && !byLink.doubt
      ? byLink
      : judge({ steps: [toAccess(operation, path)], path }, 'deny', context);
  });
}
