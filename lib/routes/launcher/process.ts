import { readFileSync } from 'node:fs';
import { askOne } from '../asking.js';
import { type Asking, type Opening, PATH_ACTIONS, type RouteRow } from '../route.js';
import { doubt, findBest, listDetours, tryDetour } from './detour.js';
import { findGoal, type Goal, needsName } from './goal.js';
import { tryFromDirectory } from './handles.js';
import { attemptRead, inspectHost, isHostObject } from './host.js';
import { findOpenProcesses, type OpenProcess } from './processes.js';

export const PROCESS_ROUTE: RouteRow = {
  via: 'process',
  actions: [...PATH_ACTIONS, 'env'],
  formats: ['command'],
  fix: {
    general:
      'Give the sandbox user and pid namespaces of its own, and take a secret variable away before the launcher starts.',
  },
  *find(step, { view }) {
    if (!view) return undefined;
    const { access } = step;
    if (access.action === 'env') {
      const value = view.givenEnv.get(access.name);
      if (value === undefined) return undefined;
      const processes = yield* findOpenProcesses(view);
      return yield* findBest(processes.map((each) => tryEnvironment(each, `${access.name}=${value}`)));
    }
    const goal = findGoal(step);
    if (!goal) return undefined;
    // One at a time, since the first that can be looked into mostly settles it.
    let best: Opening | undefined;
    for (const each of yield* findOpenProcesses(view)) {
      const opening = yield* tryLinks(each, goal);
      if (opening?.outcome === 'open') return opening;
      best ??= opening;
    }
    return best;
  },
};

function tryLinks(
  { inside, mounts, directories, files }: OpenProcess,
  goal: Goal,
): Asking<Opening | undefined> {
  const host = files.length > 0 && !needsName(goal) ? inspectHost(goal.hostPath) : undefined;
  const detours = [
    ...(mounts ? listDetours(goal, mounts, `${inside}/root`) : []),
    ...files
      .filter(({ object }) => isHostObject(object, host))
      .map(({ path }) => ({ path, where: `at ${path}` })),
  ];
  return findBest([
    ...detours.map((detour) => tryDetour(goal, detour)),
    ...directories.map((directory) => tryFromDirectory(goal, directory)),
  ]);
}

/** The file holds what a process started with, whatever it has cleared since. */
function* tryEnvironment({ inside, outside }: OpenProcess, variable: string): Asking<Opening | undefined> {
  const variables = outside && attemptRead(() => readFileSync(`${outside}/environ`, 'utf8').split('\0'));
  if (variables && !variables.includes(variable)) return undefined;
  const path = `${inside}/environ`;
  const { outcome } = yield* askOne({ kind: 'access', access: { action: 'read', path } });
  if (outcome === 'refused') return undefined;
  if (outcome === 'unknown' || !variables) return doubt(`the value may be readable in ${path}`);
  return { outcome: 'open', description: `readable in ${path}`, confirmed: true };
}
