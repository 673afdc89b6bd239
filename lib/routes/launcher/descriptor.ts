import { constants } from 'node:fs';
import type { Action } from '../../specimen/access.js';
import { together } from '../asking.js';
import { listJobs } from '../calls/jobs.js';
import { chooseCalls } from '../calls/search.js';
import { ABILITIES, CONFIRMED, type Permit, toOpening } from '../permit.js';
import { type Asking, type Opening, PATH_ACTIONS, type RouteRow } from '../route.js';
import type { SandboxView } from '../sandbox.js';
import { isOnName } from '../sites.js';
import { doubt, findBest, tryDetour } from './detour.js';
import { findLooseGoals, type Goal, withEquivalents } from './goal.js';
import { hasOrdinaryCwd, O_PATH, type OpenDirectory, tryFromDirectory } from './handles.js';
import { isSameAsHost, statHost } from './host.js';
import { traceLineage } from './lineage.js';
import { listProcMounts } from './processes.js';
import { remember } from './remember.js';

type Descriptor = SandboxView['descriptors'][number];

const AT_FDCWD = -100;
const { O_RDONLY, O_WRONLY, O_RDWR } = constants;

/** The access modes with which a descriptor does a probe's job by itself. */
const MODES: { readonly [Name in Action]?: readonly number[] } = {
  read: [O_RDONLY, O_RDWR],
  list: [O_RDONLY],
  write: [O_WRONLY, O_RDWR],
  create: [O_WRONLY, O_RDWR],
  truncate: [O_WRONLY, O_RDWR],
};
/** These have a call that takes any descriptor, and that checks the caller's rights anew. */
const BY_DESCRIPTOR: readonly Action[] = ['chmod', 'chown', 'utimes', 'setxattr', 'ioctl', 'exec'];

export const DESCRIPTOR_ROUTE: RouteRow = {
  via: 'descriptor',
  actions: PATH_ACTIONS,
  formats: ['command'],
  fix: { general: 'Close the descriptor, or enter the directory again, after the mounts are made.' },
  *find(step, context) {
    const { view } = context;
    return (
      view &&
      (yield* findBest(
        withEquivalents(findLooseGoals(step, context)).map((goal) => tryDescriptors(goal, view)),
      ))
    );
  },
};

function* tryDescriptors(goal: Goal, view: SandboxView): Asking<Opening | undefined> {
  const host = statHost(goal.hostPath);
  const directories = yield* findOpenDirectories(view);
  return yield* findBest([
    ...view.descriptors
      .filter(({ object }) => isSameAsHost(object, host))
      .map((each) => tryOpenEntry(goal, each, view)),
    ...directories.map((directory) => tryFromDirectory(goal, directory)),
  ]);
}

const findOpenDirectories = remember<void, OpenDirectory[]>(function* ({ descriptors, hostPid }) {
  const numbers = descriptors.filter(({ object }) => object.type === 'directory').map(({ number }) => number);
  if (hostPid === undefined || !hasOrdinaryCwd(`/proc/${hostPid}`)) numbers.push(AT_FDCWD);
  const lineages = yield* together(numbers.map((descriptor) => traceLineage('.', { descriptor })));
  return numbers.map((descriptor, index) => ({
    path: '.',
    from: { descriptor },
    name: descriptor === AT_FDCWD ? 'the inherited working directory' : `inherited descriptor ${descriptor}`,
    lineage: lineages[index],
  }));
});

function* tryOpenEntry(
  goal: Goal,
  { number, flags, object }: Descriptor,
  view: SandboxView,
): Asking<Opening | undefined> {
  const { action } = goal.access;
  const where = `through inherited descriptor ${number}`;
  if (!(flags & O_PATH) && MODES[action]?.includes(flags & (O_WRONLY | O_RDWR))) {
    const permit = action === 'list' ? yield* askListing(goal) : CONFIRMED;
    return permit && toOpening(permit, `${ABILITIES[action]} ${where}`);
  }
  // A directory is opened anew as `.`, which needs no /proc.
  if (isOnName(goal.access) || object.type === 'directory') return undefined;
  // Opening it anew gives any access that the host's mount allows, whatever the descriptor's own mode.
  const reopened = listProcMounts(view).map((proc) => `${proc}/self/fd/${number}`);
  if (reopened.length === 0 && BY_DESCRIPTOR.includes(action)) {
    return doubt(`the host's entry is open as descriptor ${number}, and cannot be tried without a /proc`);
  }
  return yield* findBest(
    reopened.map((path) => tryDetour(goal, { path, isLink: true, where: `${where}, at ${path}` })),
  );
}

/** Whether the filters let a directory be listed that is open already. */
function* askListing({ access, step, context }: Goal): Asking<Permit | undefined> {
  const stages = listJobs(access, context).flatMap((job) => job.stages.slice(-1));
  return (yield* chooseCalls({ stages }, undefined, step, context))?.permit;
}
