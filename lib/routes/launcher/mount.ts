import { relative } from 'node:path';
import { isOverlay, type Mount, type MountTable } from '../../policy/command/mount-table.js';
import { ancestorsOf, isBeneathAny, isWithin } from '../../support/paths.js';
import { askOne, together } from '../asking.js';
import { ABILITIES } from '../permit.js';
import { type Asking, type Opening, PATH_ACTIONS, type RouteRow } from '../route.js';
import type { Answer, SandboxView, Start } from '../sandbox.js';
import { changesFiles } from '../sites.js';
import { doubt, findBest, NO_TABLE, type PlacedGoal, placeGoal, tryDetour } from './detour.js';
import { findGoals, type Goal } from './goal.js';
import { statHost } from './host.js';
import { locate } from './identity.js';
import { remember } from './remember.js';

export const MOUNT_ROUTE: RouteRow = {
  via: 'mount',
  actions: PATH_ACTIONS,
  formats: ['command'],
  fix: { general: 'Take CAP_SYS_ADMIN from the sandbox: for bwrap, add --unshare-user --cap-drop ALL.' },
  *find(step, { view }) {
    return view && (yield* findBest(findGoals(step).map((goal) => tryMounts(goal, view))));
  },
};

function* tryMounts(goal: Goal, view: SandboxView): Asking<Opening | undefined> {
  const table = view.mounts;
  if (!table) return NO_TABLE;
  const hindered = placeGoal(goal, table).filter(
    (placed) => placed.covers.length > 0 || needsRemount(goal, placed),
  );
  return yield* findBest(hindered.map((placed) => tryUndoing(goal, placed, table, view)));
}

const askOfMount = (kind: 'unmount' | 'remount') =>
  remember<Mount, Answer['outcome']>(function* ({ mounts }, mount) {
    // A path names only the mount on top.
    if (mounts?.findBacking(mount.path).mount !== mount) return 'unknown';
    return (yield* askOne({ kind, path: mount.path })).outcome;
  });
const askUnmount = askOfMount('unmount');
const askRemount = askOfMount('remount');

const askOfCopy = (writable: boolean) =>
  remember<string, boolean>(function* (_view, directory) {
    return (yield* askOne(locate('.', startInCopy(directory, writable)))).outcome === 'allowed';
  });
const canCopy = askOfCopy(false);
const canCopyWritable = askOfCopy(true);

function startInCopy(uncovered: string, writable: boolean): Start {
  return writable ? { uncovered, writable } : { uncovered };
}

function needsRemount(goal: Goal, { mount }: PlacedGoal): boolean {
  return mount.readOnly && changesFiles(goal.access);
}

/** A detached copy of the mount shows what undoing would give. Where none can be made, the undoing is asked about. */
function* tryUndoing(
  goal: Goal,
  placed: PlacedGoal,
  table: MountTable,
  view: SandboxView,
): Asking<Opening | undefined> {
  const { path, destination, mount, covers } = placed;
  const writable = needsRemount(goal, placed);
  const changes = [
    ...new Set(covers.map((cover) => `${cover.path} is unmounted`)),
    ...(writable ? [`${mount.path} is made writable`] : []),
  ];
  const where = `at ${path} once ${changes.join(' and ')}`;

  const directory = findCopyable(goal, placed, table);
  if (directory && (yield* (writable ? canCopyWritable : canCopy)(view, directory))) {
    const spell = (entry: string): string => `./${relative(directory, entry)}`.replace(/\/$/, '');
    return yield* tryDetour(goal, {
      path: spell(path),
      destination: destination && spell(destination),
      from: startInCopy(directory, writable),
      overlay: isOverlay(mount) ? spell(mount.path) : undefined,
      where,
    });
  }

  const outcomes = yield* together([
    ...covers.map((cover) => askUnmount(view, cover)),
    ...(writable ? [askRemount(view, mount)] : []),
  ]);
  if (outcomes.includes('refused')) return undefined;
  const isGuess =
    isOverlay(mount) && !table.findStack(path).some(({ hostPath }) => hostPath === goal.hostPath);
  if (isGuess || outcomes.includes('unknown')) return doubt(`the host's entry may be within reach ${where}`);
  return { outcome: 'open', description: `${ABILITIES[goal.access.action]} ${where}`, confirmed: true };
}

/** The directory to copy: the nearest that shows, since a cover that is locked anywhere beneath it forbids the copy. */
function findCopyable(
  goal: Goal,
  { path, destination, mount }: PlacedGoal,
  table: MountTable,
): string | undefined {
  const shows = (directory: string): boolean =>
    isWithin(directory, mount.path) && table.findBacking(directory).mount === mount;
  // An overlay's layers are told from its root.
  if (isOverlay(mount)) return shows(mount.path) ? mount.path : undefined;
  if (path === mount.path) return shows(path) && statHost(goal.hostPath)?.isDirectory() ? path : undefined;
  return ancestorsOf(path).find(
    (directory) => isBeneathAny(destination ?? path, [directory]) && shows(directory),
  );
}
