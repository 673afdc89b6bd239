// `open_by_handle_at` opens a file by its number, through any mount of its file system and past every cover.
import type { Mount, MountTable, Placement } from '../policy/command/mount-table.js';
import { join } from '../policy/disk.js';
import { BY_HANDLE, type HandleTrial, judgeHandleResult, toHandleQuestion } from './calls/handle-question.js';
import { type CallsResult, readCalls } from './calls/raw.js';
import { CHANGES, listReplacingWays } from './entries/replace.js';
import { listLandlockLayers, predictLandlock } from './launcher/landlock.js';
import { Memo } from './memo.js';
import { predictBy, predictByLandlock, sortModels } from './models.js';
import { tryWays, type Way } from './needs.js';
import { ABILITIES, keepBetter, needBoth, type Permit, PREDICTED } from './permit.js';
import { UNUSED_NAME } from './policies.js';
import type { Asking, Opening, RefusedStep, RouteContext } from './route.js';
import { changesFiles, type FileAccess, findTarget, isOnName, isWithinReach, type Site } from './sites.js';

const mountsByDevice = new Memo<number, readonly { mount: Mount; isDirectory: boolean }[]>();

export function* findByHandle(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const { view } = context;
  const table = view?.capabilities.includes('CAP_DAC_READ_SEARCH') ? view.mounts : undefined;
  const site = table && findTarget(step, context);
  if (!table || !site) return undefined;
  if (isWithinReach(step, context) && listLandlockLayers(context).length === 0) return undefined;
  const access = { ...step.access, path: site.hostPath } as FileAccess;
  if (isOnName(access) && access.action !== 'link' && table.isMountPoint(site.hostPath)) return undefined;

  const trials = listTrials(access, site, table, context);
  const results = (yield trials.map((trial) => toHandleQuestion(trial, context))).map(readCalls);
  // What another call needs of the entry cannot be asked at its path, where the mounts are in the way.
  const pastMounts = { ...context, onKernel: false };
  const mayReplace =
    CHANGES.includes(access.action) &&
    !step.except?.includes('replace') &&
    !table.isMountPoint(site.hostPath);
  let best: Opening | undefined;
  for (const [index, trial] of trials.entries()) {
    const byHandle = yield* judgeHandleResult(results[index] as CallsResult, context);
    if (!byHandle) continue;
    const where = `with ${BY_HANDLE}, through the mount at ${trial.path}`;
    const tryThrough = (ways: readonly Way[], permit: Permit | undefined): Asking<Opening | undefined> =>
      tryWays(ways, step, pastMounts, function* (effect) {
        return needBoth(permit, yield* predictThrough(trial, effect as FileAccess, table, context));
      });
    const onEntry = listEquivalents(access, site, step).map((each) => ({
      needs: [each],
      description: `${ABILITIES[each.action]} ${where}`,
    }));
    best = keepBetter(best, yield* tryThrough(onEntry, byHandle));
    if (best?.outcome !== 'open' && mayReplace && trial.isDirectory) {
      const onName = listReplacingWays(site.hostPath, site.entry?.type, ` ${where},`, context);
      best = keepBetter(best, yield* tryThrough(onName, needBoth(byHandle, PREDICTED)));
    }
    if (best?.outcome === 'open') return best;
  }
  return best;
}

function listTrials(
  access: FileAccess,
  { hostPath, entry }: Site,
  table: MountTable,
  context: RouteContext,
): HandleTrial[] {
  const serves = ({ readOnly }: Mount): boolean => !(readOnly && changesFiles(access));
  // In a user namespace, only a directory beneath the mount can be opened. A name in it still meets its cover.
  const servesByDirectory = ({ path, mount, covers }: Placement): boolean => {
    const cover = covers.at(-1);
    if (entry?.type === 'directory' || cover?.path !== path) return serves(mount);
    return cover.hostPath === hostPath && serves(cover);
  };
  const byDirectory = table.findPlacements(hostPath).filter(servesByDirectory);
  const { device } = entry ?? context.system.disk.locate(hostPath, false).parent;
  return listMounts(device, table, context).flatMap(({ mount, isDirectory }) => {
    const trial = { path: mount.path, isDirectory };
    return [
      ...(serves(mount) ? [{ ...trial, asDirectory: false }] : []),
      ...(byDirectory.some((placement) => placement.mount === mount)
        ? [{ ...trial, asDirectory: true }]
        : []),
    ];
  });
}

/** The mounts of a file system whose top can be opened without anybody noticing. */
function listMounts(
  device: number,
  table: MountTable,
  { system }: RouteContext,
): readonly { mount: Mount; isDirectory: boolean }[] {
  return mountsByDevice.obtain(table, device, () =>
    table.mounts.flatMap((mount) => {
      const top = mount.hostPath === null ? undefined : system.disk.locate(mount.hostPath, false).entry;
      const isDirectory = top?.type === 'directory';
      return top?.device === device && (isDirectory || top.type === 'file') ? { mount, isDirectory } : [];
    }),
  );
}

/** Landlock may refuse one of writing and truncating, and allow the other. */
function listEquivalents(access: FileAccess, { entry }: Site, { except }: RefusedStep): FileAccess[] {
  const { action, path } = access;
  const changes = entry && CHANGES.includes(action);
  if (!changes || except?.includes('replace')) return [access];
  return [access, { action: action === 'truncate' ? 'write' : 'truncate', path }];
}

/** Landlock gives what is opened this way the rights of its own directories under any name, and those of the mount. */
function* predictThrough(
  { path: top, isDirectory }: HandleTrial,
  onHost: FileAccess,
  table: MountTable,
  context: RouteContext,
): Asking<Permit | undefined> {
  let permit = predictByLandlock(onHost, context);
  if (!permit) {
    for (const path of [...table.findPaths(onHost.path), isDirectory ? join(top, UNUSED_NAME) : top]) {
      permit ??= yield* predictLandlock({ ...onHost, path }, undefined, context);
    }
  }
  return needBoth(permit, predictBy(sortModels(context).sbpl, onHost));
}
