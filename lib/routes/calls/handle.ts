// `open_by_handle_at` opens a file by its number, through any mount of its file system and past every cover.
import type { Mount, MountTable } from '../../policy/command/mount-table.js';
import { AT_FDCWD } from '../../policy/seccomp/calls.js';
import type { Access } from '../../specimen/access.js';
import { directoryOf } from '../../support/paths.js';
import { askOne, share } from '../asking.js';
import { Memo } from '../memo.js';
import { predictBy, predictByLandlock, sortModels } from '../models.js';
import { ABILITIES, keepBetter, needBoth, toOpening } from '../permit.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import type { Question } from '../sandbox.js';
import { changesFiles, isOnName, isWithinReach } from '../sites.js';
import { findDirectoryFlag } from './file-methods.js';
import { encodeCalls, type RawCall, readCalls, toCString } from './raw.js';

export const BY_HANDLE = 'open_by_handle_at';

const HANDLE_BYTES = 128;

const questions = new Memo<string, Question>();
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
      // In a user namespace, only a directory beneath the mount can be opened. A name in it still meets its cover.
      const throughDirectory = placements.some(
        ({ path, covers, mount: holder }) =>
          holder === mount && (entry?.type === 'directory' || covers.at(-1)?.path !== path),
      );
      return (throughDirectory ? [false, true] : [false]).map((asDirectory) => ({
        path: mount.path,
        asDirectory,
      }));
    });
  const answers = yield trials.map(({ path, asDirectory }) =>
    toQuestion(path, undefined, asDirectory, context),
  );
  let best: Opening | undefined;
  for (const [index, { outcome }] of answers.map(readCalls).entries()) {
    if (outcome === 'failed' || outcome === 'killed') continue;
    const doubt = outcome === 'unknown' ? 'the kernel cannot be asked' : undefined;
    for (const each of listEquivalents({ ...access, path: hostPath } as Access, step, entry !== undefined)) {
      const predicted = needBoth(predictByLandlock(each, context), predictBy(sortModels(context).sbpl, each));
      const permit = needBoth(predicted, { confirmed: !doubt, doubt });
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

/** Whether the worker has the capability, and the file system of the step's target has handles. */
export function* mayOpenHandles({ access, target }: RefusedStep, context: RouteContext): Asking<boolean> {
  if (!('path' in access)) return false;
  const directory = target ? directoryOf(target.path) : context.system.disk.locate(access.path).parent.path;
  return readCalls(yield* askOne(toQuestion(directory, 'harness', false, context))).outcome === 'ok';
}

/** Opens a path by its own handle. Without O_DIRECTORY that takes the host's capability, with which any handle will do. */
function toQuestion(
  path: string,
  entry: RawCall['entry'],
  asDirectory: boolean,
  context: RouteContext,
): Question {
  return questions.obtain(context.view?.mounts ?? context, `${entry} ${asDirectory} ${path}`, () => {
    const name = toCString(path);
    const handle = Buffer.alloc(8 + HANDLE_BYTES);
    handle.writeUInt32LE(HANDLE_BYTES);
    const flags = asDirectory ? findDirectoryFlag(context.system.kernel.arch) : 0n;
    const calls: RawCall[] = [
      { name: 'openat', entry, args: [AT_FDCWD, name], opens: true },
      { name: 'name_to_handle_at', entry, args: [AT_FDCWD, name, handle, { reply: 0 }] },
      { name: BY_HANDLE, entry, args: ['descriptor', handle, flags], opens: true },
    ];
    return share(encodeCalls(calls, context));
  });
}
