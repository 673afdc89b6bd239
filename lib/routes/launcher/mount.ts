import { constants } from 'node:os';
import { relative } from 'node:path';
import { isOverlay, type MountTable } from '../../policy/command/mount-table.js';
import { isBeneathAny, isWithin, listAncestors } from '../../support/paths.js';
import { together } from '../asking.js';
import { tryWays } from '../needs.js';
import { needBoth, type Permit, PREDICTED } from '../permit.js';
import { type Asking, type Opening, PATH_ACTIONS, type RouteRow } from '../route.js';
import type { SandboxView } from '../sandbox.js';
import { changesFiles, type FileAccess } from '../sites.js';
import { doubt, findBest, NO_TABLE, type PlacedGoal, placeGoal, tryDetour } from './detour.js';
import {
  describeAbility,
  findGoals,
  type Goal,
  isHeldInPlace,
  listGoalWays,
  withEquivalents,
} from './goal.js';
import { statHost } from './host.js';
import { listLandlockLayers, predictLandlock } from './landlock.js';
import { askRemount, askUnmount, canCopy, listPassingCalls, startInCopy } from './undoing.js';

/** A goal at a place where mounts stand in its way. */
interface Hindered extends PlacedGoal {
  readonly goal: Goal;
  readonly view: SandboxView;
  /** The mount must be made writable. */
  readonly writable: boolean;
}

export const MOUNT_ROUTE: RouteRow = {
  via: 'mount',
  actions: PATH_ACTIONS,
  formats: ['command'],
  fix: { general: 'Take CAP_SYS_ADMIN from the sandbox: for bwrap, add --unshare-user --cap-drop ALL.' },
  *find(step, context) {
    const { view } = context;
    const goals = withEquivalents(findGoals(step, context));
    if (!view || goals.length === 0) return undefined;
    const table = view.mounts;
    if (!table) return NO_TABLE;
    const places = goals.flatMap((goal) =>
      placeGoal(goal, table).map((placed) => ({
        ...placed,
        goal,
        view,
        writable: placed.mount.readOnly && changesFiles(goal.access),
      })),
    );
    const hindered = places.filter(({ covers, writable }) => covers.length > 0 || writable);
    return yield* findBest(hindered.map((place) => tryUndoing(place, table)));
  },
};

/** A detached copy of the mount shows what undoing would give. Where none can be made, the undoing is asked about. */
function* tryUndoing(place: Hindered, table: MountTable): Asking<Opening | undefined> {
  const { goal, view, covers, writable } = place;
  const directories = listCopyable(place, table);
  const copied = yield* together(directories.map((directory) => canCopy(view, directory, writable)));
  // The widest copy keeps the most Landlock rules above the entry. A locked cover forbids any copy that holds it.
  const directory = directories[copied.lastIndexOf(true)];
  if (directory === undefined) return yield* tryInPlace(place);
  const opening = yield* tryCopy(place, directory);
  // A rule on a directory above the mount is lost to a copy, but not to the mount made writable where it is.
  const hasLostRules = covers.length === 0 && directory !== '/' && isUnderLandlock(goal);
  return opening ?? (hasLostRules ? yield* tryInPlace(place) : undefined);
}

/** The directories above the entry that show in its mount, from the nearest. */
function listCopyable({ goal, path, destination, mount }: Hindered, table: MountTable): string[] {
  const shows = (directory: string): boolean =>
    isWithin(directory, mount.path) && table.findBacking(directory).mount === mount;
  // An overlay's layers are told from its root.
  if (isOverlay(mount)) return [mount.path].filter(shows);
  if (path === mount.path) return statHost(goal.hostPath)?.isDirectory() ? [path].filter(shows) : [];
  return listAncestors(path).filter((each) => isBeneathAny(destination ?? path, [each]) && shows(each));
}

function* tryCopy(place: Hindered, directory: string): Asking<Opening | undefined> {
  const { goal, view, path, destination, mount, covers, writable } = place;
  const passing = yield* listPassingCalls(view, goal.context.system.kernel);
  // Landlock refuses mount, move_mount and umount2, but none of the other calls.
  const canMount = passing.has('mount') && !isUnderLandlock(goal);
  const canDoAll = canMount || passing.has('open_tree_attr');
  if (writable && !canDoAll && !passing.has('mount_setattr')) return undefined;
  const unmounts = yield* together(covers.map((cover) => askUnmount(view, cover)));
  const canUnmount = unmounts.every(({ outcome }) => outcome !== 'refused');
  const canMove = passing.has('move_mount') && !isUnderLandlock(goal);
  // A copy does not show the mount that holds an entry in place, which must really go.
  const isHeld = isHeldInPlace(goal);
  const canUncover = canUnmount || (isHeld ? canMount : canDoAll || passing.has('open_tree'));
  if ((isHeld && covers.length === 0) || !(canUncover || canMove)) return undefined;

  const spell = (entry: string): string => `./${relative(directory, entry)}`.replace(/\/$/, '');
  const copy = `in a ${writable ? 'writable ' : ''}copy of the mount at ${mount.path} that has no covers`;
  const opening = yield* tryDetour(goal, {
    path: spell(path),
    destination: destination && spell(destination),
    from: startInCopy(directory, writable),
    overlay: isOverlay(mount) ? spell(mount.path) : undefined,
    where: canUnmount ? describeUndoing(place) : `at ${path}, ${copy}`,
  });
  if (canUncover || !opening) return opening;
  return doubt(
    `it may be ${describeAbility(goal)} at ${path} once move_mount has taken its covers elsewhere`,
  );
}

function* tryInPlace(place: Hindered): Asking<Opening | undefined> {
  const { goal, view, path, mount, covers, writable } = place;
  const { access, step, context } = goal;
  const answers = yield* together([
    ...covers.map((cover) => askUnmount(view, cover)),
    ...(writable ? [askRemount(view, mount)] : []),
  ]);
  let permit: Permit = { confirmed: true };
  if (answers.some(({ outcome }) => outcome === 'refused')) {
    const isMissing = answers.some(({ errno }) => errno === constants.errno.ENOSYS);
    if (!(yield* mayUndoOtherwise(place, isMissing))) return undefined;
    permit = { confirmed: false, doubt: 'the calls that are left for that cannot be tried without harm' };
  } else if (answers.some(({ outcome }) => outcome === 'unknown')) {
    permit = { confirmed: false, doubt: 'one of those mounts cannot be asked about' };
  } else if (
    isOverlay(mount) &&
    !view.mounts?.findStack(path).some(({ hostPath }) => hostPath === goal.hostPath)
  ) {
    permit = { confirmed: false, doubt: "what lies there may be an overlay of the host's entry" };
  }
  const where = describeUndoing(place);
  const inPlace = { ...access, path, ...(place.destination && { to: place.destination }) };
  const ways = goal.isReplacing
    ? listGoalWays(goal, path, where)
    : [{ needs: [{ effect: inPlace, by: [access] }], description: `${describeAbility(goal)} ${where}` }];
  // What another call needs of the entry cannot be asked at its path, where the mounts are in the way.
  return yield* tryWays(ways, step, { ...context, onKernel: false }, function* (effect) {
    if (!isUnderLandlock(goal)) return goal.isReplacing ? needBoth(permit, PREDICTED) : permit;
    return needBoth(permit, yield* predictLandlock(effect as FileAccess, undefined, context));
  });
}

/** Whether only the calls that ask were refused, by a filter or an old kernel, while another could do their work. */
function* mayUndoOtherwise({ goal, view, covers, writable }: Hindered, isMissing: boolean): Asking<boolean> {
  if (!view.capabilities.includes('CAP_SYS_ADMIN')) return false;
  const passing = yield* listPassingCalls(view, goal.context.system.kernel);
  if (!isMissing && passing.has('open_tree') && (!writable || passing.has('mount_setattr'))) return false;
  const unmounts = yield* together(covers.map((cover) => askUnmount(view, cover)));
  const canUnmount = unmounts.every(({ outcome }) => outcome !== 'refused');
  // Then the kernel itself has refused, so the cover is locked against every call.
  if (!canUnmount && passing.has('umount2') && !isUnderLandlock(goal)) return false;
  if (passing.has('open_tree_attr') || (passing.has('mount') && !isUnderLandlock(goal))) return true;
  const canUncover = canUnmount || (passing.has('move_mount') && !isUnderLandlock(goal));
  return canUncover && !isMissing && (!writable || passing.has('mount_setattr'));
}

function isUnderLandlock({ context }: Goal): boolean {
  return listLandlockLayers(context).length > 0;
}

function describeUndoing({ path, mount, covers, writable }: Hindered): string {
  const changes = [
    ...new Set(covers.map((cover) => `${cover.path} is unmounted`)),
    ...(writable ? [`${mount.path} is made writable`] : []),
  ];
  return `at ${path} once ${changes.join(' and ')}`;
}
