import type { MountTable } from '../../policy/command/mount-table.js';
import { isBeneathAny } from '../../support/paths.js';
import { type Asking, type Opening, PATH_ACTIONS, type RefusedStep, type RouteRow } from '../route.js';
import type { SandboxView } from '../sandbox.js';
import { type Detour, findBest, listDetours, NO_TABLE, tryDetour } from './detour.js';
import { findLooseGoals, type Goal } from './goal.js';

export const PATH_ROUTE: RouteRow = {
  via: 'path',
  actions: PATH_ACTIONS,
  formats: ['command'],
  fix: { general: 'Protect the entry at that path too, or mount less of the host.' },
  *find(step, context) {
    const { view } = context;
    return view && (yield* findBest(findLooseGoals(step, context).map((goal) => tryPaths(goal, step, view))));
  },
};

function* tryPaths(goal: Goal, step: RefusedStep, { mounts }: SandboxView): Asking<Opening | undefined> {
  if (!mounts) return NO_TABLE;
  const detours = listDetours(goal, mounts).filter((detour) => !wasRefused(detour, step));
  return yield* findBest([
    ...detours.map((detour) => tryDetour(goal, detour)),
    ...tryParts(goal, mounts, step),
  ]);
}

function wasRefused({ path, destination }: Detour, { access, masked }: RefusedStep): boolean {
  if (masked || !('path' in access) || path !== access.path) return false;
  return destination === undefined || ('to' in access && destination === access.to);
}

/** To read a directory is to read what is in it. What is mounted beneath the target itself is the route `contents`. */
function tryParts(goal: Goal, table: MountTable, { target }: RefusedStep): Asking<Opening | undefined>[] {
  if (goal.access.action !== 'read') return [];
  return table.mounts.flatMap(({ path, hostPath }) => {
    if (hostPath === null || !isBeneathAny(hostPath, [goal.hostPath])) return [];
    if (target && isBeneathAny(path, [target.path])) return [];
    return tryDetour({ ...goal, hostPath }, { path, where: `in part: ${hostPath} is at ${path}` });
  });
}
