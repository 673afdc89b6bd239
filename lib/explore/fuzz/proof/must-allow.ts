import { join } from '../../../policy/disk.js';
import { literal, matches, not, or, within } from '../../../policy/sets/index.js';
import { CHANGES } from '../../../routes/entries/replace.js';
import { TWIN } from '../../kernel/index.js';
import { followsLinks } from '../../kernel/trial.js';
import { narrowScope, type Scope } from '../scope/scope.js';
import type { FileAction } from '../types.js';
import { type Breach, judge, type ProofContext } from './breach.js';
import { isDisjoint, listExamples, take } from './examples.js';
import { MAX_EXAMPLES } from './must-deny.js';
import {
  listOperations,
  MAKINGS,
  making,
  nameBeside,
  on,
  type RequiredOperation,
  toAccess,
} from './operations.js';
import { findRefusedPairs } from './pairs.js';
import { planVacating } from './places.js';

/** Whether forbidding one action on a path leaves no way to allow another there. */
export function conflicts(denied: FileAction, allowed: FileAction): boolean {
  const changes = CHANGES.includes(allowed) || MAKINGS.some(({ action }) => action === allowed);
  return denied === allowed || (CHANGES.includes(denied) && changes);
}

/** A directory's own name belongs to its parent, which the requirement does not cover. */
export function withoutOwnNames(scope: Scope, action: FileAction): Scope {
  if (followsLinks(action) && action !== 'create') return scope;
  const directories = scope.patterns.filter(({ segments }) => segments.length > 0);
  return narrowScope(scope, or(directories.map(({ base }) => literal(base))));
}

/** The searches that must all find nothing, the plainest first. */
export function listAllowanceChecks(
  scope: Scope,
  action: FileAction,
  context: ProofContext,
): (() => Breach[])[] {
  const { permissions } = context;
  const operations = listOperations(action, new Set(scope.entries.map(({ type }) => type)));
  const hasTwoEnds = action === 'rename' || action === 'link';
  const creatable = { ...scope, existingOnly: false };
  const direct = (operation: RequiredOperation, needed = operation): Breach[] => {
    const covered = operation.makes && !hasTwoEnds ? creatable : scope;
    const examples = listExamples(covered, not(permissions.certain(needed)), operation, context.disk);
    return Array.from(take(examples, MAX_EXAMPLES), ({ path }) =>
      judge({ steps: [toAccess(operation, path)], path }, 'allow', context),
    );
  };
  return [
    ...operations.map((operation) => () => direct(operation)),
    // The probe opens the file for writing, whether it makes it or finds it.
    ...(action === 'create'
      ? [
          () => direct(making(action, 'file'), on('write', 'file')),
          () => direct(on(action, 'file'), on('write', 'file')),
        ]
      : []),
    ...(hasTwoEnds
      ? operations.map(
          ({ type }) =>
            () =>
              direct(making(action, type)),
        )
      : []),
    ...(hasTwoEnds && !permissions.launched
      ? operations.map((each) => () => findRefusedPairs(scope, each, context))
      : []),
    ...operations.map((operation) => () => findLostRules(scope, operation, context)),
  ];
}

/** A Landlock rule stays with its entry, so one that is made again in the same place does not have it. */
function findLostRules(scope: Scope, operation: RequiredOperation, context: ProofContext): Breach[] {
  const { permissions, rulePaths, disk } = context;
  if (!permissions.bindsToFiles || permissions.launched) return [];
  for (const place of rulePaths) {
    const type = disk.locate(place).entry?.type === 'directory' ? 'directory' : 'file';
    const remaking = type === 'directory' ? making('mkdir', type) : making('rename', type);
    const inherited = type === 'directory' ? join(nameBeside(place), TWIN) : nameBeside(place);
    if (place === '/' || matches(permissions.possibleForFile(operation), inherited)) continue;
    // A ruleset that does not handle making such entries is no statement that they will be made.
    const remakable = permissions.possibleForFile(remaking);
    if (!matches(permissions.possible(remaking), place) || isDisjoint(not(remakable))) continue;
    const [example] = listExamples(scope, within(place), operation, disk);
    const vacating = example && planVacating(place, example.path, context);
    if (!example || !vacating) continue;
    const steps = [...vacating, toAccess(remaking, place), toAccess(operation, example.path)];
    return [
      {
        steps,
        path: example.path,
        via: 'move',
        doubt: `the rule on ${place} does not hold for the new entry`,
      },
    ];
  }
  return [];
}
