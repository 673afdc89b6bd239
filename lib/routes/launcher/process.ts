import { readFileSync } from 'node:fs';
import { askOne } from '../asking.js';
import { askLaunchersFilter } from '../calls/jobs.js';
import { askFilters } from '../needs.js';
import { keepBetter, toOpening } from '../permit.js';
import {
  type Asking,
  type Opening,
  PATH_ACTIONS,
  type RefusedStep,
  type RouteContext,
  type RouteRow,
} from '../route.js';
import type { SandboxView } from '../sandbox.js';
import { isOnName } from '../sites.js';
import { doubt, findBest, listDetours, tryDetour } from './detour.js';
import { findLooseGoals, type Goal, withEquivalents } from './goal.js';
import { tryFromDirectory } from './handles.js';
import { attemptRead, isSameAsHost, statHost } from './host.js';
import {
  findOpenProcesses,
  listProcesses,
  listProcMounts,
  type OpenProcess,
  type ProcessDirectory,
} from './processes.js';

export const PROCESS_ROUTE: RouteRow = {
  via: 'process',
  actions: [...PATH_ACTIONS, 'env'],
  formats: ['command'],
  fix: {
    general:
      'Give the sandbox user and pid namespaces of its own, and take a secret variable away before the launcher starts.',
  },
  *find(step, context) {
    const { view } = context;
    if (!view) return undefined;
    const { access } = step;
    if (access.action !== 'env')
      return yield* findBest(
        withEquivalents(findLooseGoals(step, context)).map((goal) => tryProcesses(goal, view)),
      );
    const value = view.givenEnv.get(access.name);
    if (value === undefined) return undefined;
    // A capability may open this file where a process's links stay closed.
    const processes = listProcMounts(view).flatMap((proc) => listProcesses(proc, view));
    return yield* findBest(
      processes.map((each) => tryEnvironment(each, `${access.name}=${value}`, step, context)),
    );
  },
};

/** One at a time, since the first that can be looked into mostly settles it. */
function* tryProcesses(goal: Goal, view: SandboxView): Asking<Opening | undefined> {
  let best: Opening | undefined;
  for (const each of yield* findOpenProcesses(view)) {
    best = keepBetter(best, yield* tryLinks(each, goal));
    if (best?.outcome === 'open') break;
  }
  return best;
}

function tryLinks(
  { inside, mounts, directories, files }: OpenProcess,
  goal: Goal,
): Asking<Opening | undefined> {
  const host = files.length > 0 && !isOnName(goal.access) ? statHost(goal.hostPath) : undefined;
  const detours = [
    ...(mounts ? listDetours(goal, mounts, `${inside}/root`) : []),
    ...files
      .filter(({ object }) => isSameAsHost(object, host))
      .map(({ path }) => ({ path, isLink: true, where: `at ${path}` })),
  ];
  return findBest([
    ...detours.map((detour) => tryDetour(goal, detour)),
    ...directories.map((directory) => tryFromDirectory(goal, directory)),
  ]);
}

/** The file holds what a process started with, whatever it has cleared since. */
function* tryEnvironment(
  { inside, outside }: ProcessDirectory,
  variable: string,
  step: RefusedStep,
  context: RouteContext,
): Asking<Opening | undefined> {
  const variables = outside && attemptRead(() => readFileSync(`${outside}/environ`, 'utf8').split('\0'));
  if (variables && !variables.includes(variable)) return undefined;
  const path = `${inside}/environ`;
  const access = { action: 'read', path } as const;
  const permit = yield* askFilters([access], step, context);
  if (!permit) return undefined;
  const { outcome } = yield* askOne({ kind: 'access', access });
  // A launcher's filter may refuse the call that asks, and allow another.
  if (outcome === 'refused' && (yield* askLaunchersFilter(access, context)) !== 'refused') return undefined;
  if (outcome !== 'allowed' || !variables) return doubt(`the value may be readable in ${path}`);
  return toOpening(permit, `readable in ${path}`);
}
