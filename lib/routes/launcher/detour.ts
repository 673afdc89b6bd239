// Asks the kernel whether an access works by another path.

import { constants } from 'node:os';
import { isOverlay, type MountTable, type Placement } from '../../policy/command/mount-table.js';
import { isBeneathAny } from '../../support/paths.js';
import { askOne, together } from '../asking.js';
import { askLaunchersFilter } from '../calls/jobs.js';
import { askFilters, tryWays } from '../needs.js';
import { CONFIRMED, keepBetter, needBoth, type Permit, toOpening } from '../permit.js';
import type { Asking, Opening } from '../route.js';
import type { Start } from '../sandbox.js';
import { changesFiles } from '../sites.js';
import { describeAbility, type Goal, listGoalWays } from './goal.js';
import { compareWithHost, type InnerPath } from './identity.js';
import { predictLandlock, UNSETTLED } from './landlock.js';

/** Another path to a goal's entry, which has yet to be checked. */
export interface Detour extends InnerPath {
  /** For `link` and `rename`. */
  readonly destination?: string | undefined;
  /** The path is a link in /proc to the entry itself, and so names no directory above it. */
  readonly isLink?: boolean;
  /** Such as `at /workspace/.env`. */
  readonly where: string;
}

/** Where one mount has a goal's entries. A link or a rename cannot leave its mount. */
export interface PlacedGoal extends Placement {
  readonly destination: string | undefined;
}

export const NO_TABLE: Opening = doubt("the sandbox's mount table cannot be read");

const BY_MOUNTS = [constants.errno.EROFS, constants.errno.EBUSY, constants.errno.EXDEV];
const FILTERED: Permit = {
  confirmed: false,
  doubt: "the launcher's filter refuses the call that would tell",
};

export function doubt(description: string): Opening {
  return { outcome: 'unknown', description, confirmed: false };
}

/** The first that is open, or else the first that may be. */
export function* findBest(searches: readonly Asking<Opening | undefined>[]): Asking<Opening | undefined> {
  return (yield* together(searches)).reduce(keepBetter, undefined);
}

export function placeGoal({ access, hostPath, hostDestination }: Goal, table: MountTable): PlacedGoal[] {
  const sources = table.findPlacements(hostPath, changesFiles(access));
  if (hostDestination === undefined) return sources.map((source) => ({ ...source, destination: undefined }));
  const destinations = table.findPlacements(hostDestination, true);
  return sources.flatMap((source) =>
    destinations
      .filter(({ mount }) => mount === source.mount)
      .map(({ path, covers }) => ({
        ...source,
        destination: path,
        covers: [...new Set([...source.covers, ...covers])],
      })),
  );
}

/** The paths at which a table shows a goal's entries, as seen through `root`. */
export function listDetours(goal: Goal, table: MountTable, root = ''): Detour[] {
  return placeGoal(goal, table)
    .filter(({ covers }) => covers.length === 0)
    .map(({ path, destination, mount }) => ({
      path: root + path,
      destination: destination && root + destination,
      overlay: isOverlay(mount) ? root + mount.path : undefined,
      mountPoints: isOverlay(mount) ? listMountPoints(path, table).map((point) => root + point) : undefined,
      where: `at ${root}${path}`,
    }));
}

function listMountPoints(directory: string, { mounts }: MountTable): string[] {
  return mounts.map(({ path }) => path).filter((path) => isBeneathAny(path, [directory]));
}

/** The access is asked about only once the path is known to lead to the entry, and so to nothing else of the user's. */
export function* tryDetour(goal: Goal, detour: Detour): Asking<Opening | undefined> {
  const { path, from, destination, where } = detour;
  const changing = changesFiles(goal.access);
  const comparisons = [compareWithHost(detour, goal.hostPath, changing)];
  if (destination && goal.hostDestination) {
    comparisons.push(compareWithHost({ ...detour, path: destination }, goal.hostDestination, changing));
  }
  const identities = yield* together(comparisons);
  if (identities.includes('other')) return undefined;
  if (identities.includes('unknown')) return doubt(`the host's entry, or a copy of it, may be ${where}`);

  const { step, context } = goal;
  if (goal.isReplacing)
    return yield* startFrom(from, tryWays(listGoalWays(goal, path, where), step, context));
  const access = { ...goal.access, path, ...(destination && { to: destination }) };
  const { outcome, errno } = yield* askOne({
    kind: 'access',
    access,
    pastFilters: true,
    ...(from && { from }),
  });
  let permit = outcome === 'allowed' ? CONFIRMED : undefined;
  if (outcome === 'unknown')
    permit = detour.isLink ? UNSETTLED : yield* predictLandlock(access, from, context);
  // Some questions are the usual call itself, which a launcher's filter may refuse while it allows another.
  const mayBeFilter = outcome === 'refused' && !BY_MOUNTS.includes(errno);
  if (mayBeFilter && (yield* askLaunchersFilter(goal.access, context)) === 'refused') permit = FILTERED;
  permit &&= needBoth(permit, yield* startFrom(from, askFilters([access], step, context)));
  return permit && toOpening(permit, `${describeAbility(goal)} ${where}`);
}

/** Has the relative paths in all of some work's questions start there. */
function* startFrom<Result>(from: Start | undefined, work: Asking<Result>): Asking<Result> {
  if (!from) return yield* work;
  let state = work.next();
  while (!state.done) state = work.next(yield state.value.map((question) => ({ ...question, from })));
  return state.value;
}
