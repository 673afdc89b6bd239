// `open_by_handle_at` opens a file by its number, through any mount of its file system and past every cover.
import type { Mount, MountTable } from '../../policy/command/mount-table.js';
import type { Access } from '../../specimen/access.js';
import { Memo } from '../memo.js';
import { predictBy, predictByLandlock, sortModels } from '../models.js';
import { askFilters } from '../needs.js';
import { ABILITIES, keepBetter, needBoth, toOpening } from '../permit.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import { changesFiles, isOnName, isWithinReach } from '../sites.js';
import { BY_HANDLE, toHandleQuestion } from './handle-question.js';
import { readCalls } from './raw.js';

const mountsByDevice = new Memo<number, readonly Mount[]>();

export function* findByHandle(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const { access, target } = step;
  const { view, system } = context;
  const table = view?.capabilities.includes('CAP_DAC_READ_SEARCH') ? view.mounts : undefined;
  const hostPath = target?.hostPath;
  if (!table || !hostPath || isWithinReach(step, context)) return undefined;
  if (isOnName(access) && table.isMountPoint(hostPath)) return undefined;

  const { entry, parent } = system.disk.locate(hostPath, false);
  const placements = table.findPlacements(hostPath);
  const trials = listMounts((entry ?? parent).device, table, context)
    .filter(({ readOnly }) => !(readOnly && changesFiles(access)))
    .flatMap((mount) => {
      const isDirectory = system.disk.locate(mount.hostPath as string, false).entry?.type === 'directory';
      // In a user namespace, only a directory beneath the mount can be opened. A name in it still meets its cover.
      const throughDirectory = placements.some(
        ({ path, covers, mount: holder }) =>
          holder === mount && (entry?.type === 'directory' || covers.at(-1)?.path !== path),
      );
      return (throughDirectory ? [false, true] : [false]).map((asDirectory) => ({
        path: mount.path,
        isDirectory,
        asDirectory,
      }));
    });
  const answers = yield trials.map((trial) => toHandleQuestion(trial, context));
  let best: Opening | undefined;
  for (const [index, { outcome }] of answers.map(readCalls).entries()) {
    if (outcome === 'failed' || outcome === 'killed') continue;
    const doubt = outcome === 'unknown' ? 'the kernel cannot be asked' : undefined;
    for (const each of listEquivalents({ ...access, path: hostPath } as Access, step, entry !== undefined)) {
      const predicted = needBoth(predictByLandlock(each, context), predictBy(sortModels(context).sbpl, each));
      const calls = predicted && (yield* askFilters([each], step, context));
      const permit = needBoth(needBoth(predicted, calls), { confirmed: !doubt, doubt });
      const description = `${ABILITIES[each.action]} with ${BY_HANDLE}, through the mount at ${trials[index]?.path}`;
      best = keepBetter(best, permit && toOpening(permit, description));
    }
  }
  return best;
}

/** The mounts of a file system whose top can be opened without anybody noticing. */
function listMounts(device: number, table: MountTable, { system }: RouteContext): readonly Mount[] {
  return mountsByDevice.obtain(table, device, () =>
    table.mounts.filter(({ hostPath }) => {
      const top = hostPath === null ? undefined : system.disk.locate(hostPath, false).entry;
      return top?.device === device && (top.type === 'directory' || top.type === 'file');
    }),
  );
}

/** Landlock may refuse one of writing and truncating, and allow the other. */
function listEquivalents(access: Access, { except }: RefusedStep, exists: boolean): Access[] {
  const { action } = access;
  const changes = exists && (action === 'write' || action === 'truncate' || action === 'create');
  if (!changes || except?.includes('replace')) return [access];
  return [access, { action: action === 'truncate' ? 'write' : 'truncate', path: access.path }];
}
