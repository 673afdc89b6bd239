import type { Action } from '../../specimen/access.js';
import { listAncestors, parentDirectory } from '../../support/paths.js';
import { isFixed } from '../entries/names.js';
import { CHANGES, listReplacingWays } from '../entries/replace.js';
import { sortModels } from '../models.js';
import type { Way } from '../needs.js';
import { ABILITIES } from '../permit.js';
import type { RefusedStep, RouteContext } from '../route.js';
import type { FileAccess } from '../sites.js';
import { statHost } from './host.js';

/** What a route has to achieve: an access to entries of the host. */
export interface Goal {
  readonly access: FileAccess;
  readonly hostPath: string;
  /** For `link` and `rename`. */
  readonly hostDestination: string | undefined;
  /** What achieving it shows, where the action's own word would mislead. */
  readonly ability?: string;
  /** Any entry at the name will do. `access` then stands for all that it takes to put one there. */
  readonly isReplacing?: boolean;
  readonly step: RefusedStep;
  readonly context: RouteContext;
}

const CREATING: readonly Action[] = ['create', 'mkdir', 'symlink', 'mknod'];
const REMOVING: readonly Action[] = ['rename', 'unlink', 'rmdir'];

/** None if the step is about nothing of the host's. */
export function findGoals(step: RefusedStep, context: RouteContext): Goal[] {
  const { access, target, destination } = step;
  if (!('path' in access) || !target?.hostPath) return [];
  const goal = { access, hostPath: target.hostPath, hostDestination: undefined, step, context };
  if (access.action === 'link' || access.action === 'rename')
    return destination?.hostPath ? [{ ...goal, hostDestination: destination.hostPath }] : [];
  if (!CREATING.includes(access.action) || statHost(parentDirectory(goal.hostPath))) return [goal];
  // Whoever can make the first directory that the host lacks can make all that goes beneath it.
  const first = listAncestors(goal.hostPath).find((path) => statHost(parentDirectory(path))) ?? goal.hostPath;
  return [{ ...goal, access: { action: 'mkdir', path: first }, hostPath: first }];
}

/** The goals that another path could achieve. */
export function findLooseGoals(step: RefusedStep, context: RouteContext): Goal[] {
  return findGoals(step, context).filter((goal) => !isHeldInPlace(goal));
}

/** An entry that has a mount on it keeps its name by every path. */
export function isHeldInPlace({ access, hostPath, hostDestination, context }: Goal): boolean {
  const isHeld = (path: string | undefined): boolean => !!path && !!context.view?.mounts?.isMountPoint(path);
  return REMOVING.includes(access.action) && (isHeld(hostPath) || isHeld(hostDestination));
}

/** Adds what does the same job as changing a file. `replace` and `move` try those at the sandbox's own paths. */
export function withEquivalents(goals: readonly Goal[]): Goal[] {
  return goals.flatMap((goal) => {
    const { access, hostPath, step, context } = goal;
    const { action, path } = access;
    const host = CHANGES.includes(action) ? statHost(hostPath) : undefined;
    if (!host && action !== 'create') return goal;
    const other: Goal = { ...goal, access: { action: action === 'truncate' ? 'write' : 'truncate', path } };
    const anyEntry: Goal = {
      ...goal,
      access: { action: host ? 'unlink' : 'mkdir', path },
      ability: host ? 'replaceable' : 'creatable',
      isReplacing: true,
    };
    const replacing = step.except?.includes('replace')
      ? []
      : [
          ...(host?.isFile() ? [other, toRenaming(goal, hostPath, 'replaceable')] : []),
          ...(isFixed(hostPath, context) ? [] : [anyEntry]),
        ];
    // Only Landlock can keep a file while it lets a directory above it go.
    const mayMove = !step.except?.includes('move') && sortModels(context).landlock.length > 0;
    const moving = (mayMove ? listAncestors(hostPath).slice(0, -1) : []).map((directory) =>
      toRenaming(goal, directory, `replaceable along with ${directory}, which is movable`),
    );
    return [goal, ...[...replacing, ...moving].filter((each) => !isHeldInPlace(each))];
  });
}

/** A rename onto its own name needs the same rights as putting another entry of that type there. */
function toRenaming(goal: Goal, hostPath: string, ability: string): Goal {
  const access = { action: 'rename', path: hostPath, to: hostPath } as const;
  return { ...goal, access, hostPath, hostDestination: hostPath, ability };
}

/** The ways to achieve a goal that `isReplacing`, at a path that leads to its name. */
export function listGoalWays({ hostPath, context }: Goal, path: string, where: string): Way[] {
  const { entry } = context.system.disk.locate(hostPath, false);
  return listReplacingWays(path, entry?.type, ` ${where},`, context);
}

export function describeAbility({ access, ability }: Goal): string {
  return ability ?? ABILITIES[access.action];
}
