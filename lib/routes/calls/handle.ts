// `open_by_handle_at` opens a file by its number, through any mount of its file system and past every cover.
import type { Mount } from '../../policy/command/mount-table.js';
import { AT_FDCWD } from '../../policy/seccomp/calls.js';
import { directoryOf } from '../../support/paths.js';
import { askOne, share } from '../asking.js';
import { Memo } from '../memo.js';
import { predictBy, predictByLandlock, sortModels } from '../models.js';
import { ABILITIES, keepBetter, needBoth, toOpening } from '../permit.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import type { Question } from '../sandbox.js';
import { changesFiles, isWithinReach } from '../sites.js';
import { type CallsResult, encodeCalls, type RawCall, readCalls, toCString } from './raw.js';

export const BY_HANDLE = 'open_by_handle_at';

const HANDLE_BYTES = 128;

const questions = new Memo<string, Question>();

export function* findByHandle(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const { access, target } = step;
  const { view, system } = context;
  if (!view?.capabilities.includes('CAP_DAC_READ_SEARCH') || !target?.hostPath) return undefined;
  if (isWithinReach(step, context)) return undefined;
  const onHost = { ...access, path: target.hostPath };
  const predicted = needBoth(predictByLandlock(onHost, context), predictBy(sortModels(context).sbpl, onHost));
  if (!predicted) return undefined;
  const { entry, parent } = system.disk.locate(target.hostPath, false);
  const serves = ({ hostPath, readOnly }: Mount): boolean => {
    const top = hostPath === null ? undefined : system.disk.locate(hostPath, false).entry;
    const opensQuietly = top?.type === 'directory' || top?.type === 'file';
    return opensQuietly && top.device === (entry ?? parent).device && !(readOnly && changesFiles(access));
  };
  let best: Opening | undefined;
  for (const { path } of view.mounts?.mounts.filter(serves) ?? []) {
    const outcome = yield* askForOwnHandle(path, undefined, context);
    if (outcome === 'failed' || outcome === 'killed') continue;
    const doubt = outcome === 'unknown' ? 'the kernel cannot be asked' : undefined;
    const description = `${ABILITIES[access.action]} with open_by_handle_at, through the mount at ${path}`;
    best = keepBetter(
      best,
      toOpening(needBoth(predicted, { confirmed: !doubt, doubt }) ?? predicted, description),
    );
    if (best?.outcome === 'open') break;
  }
  return best;
}

/** Whether the worker has the capability, and the file system of the step's target has handles. */
export function* mayOpenHandles({ access, target }: RefusedStep, context: RouteContext): Asking<boolean> {
  if (!('path' in access)) return false;
  const directory = target ? directoryOf(target.path) : context.system.disk.locate(access.path).parent.path;
  return (yield* askForOwnHandle(directory, 'harness', context)) === 'ok';
}

/** Without O_DIRECTORY, the kernel wants the capability in the host's user namespace, and then any handle will do. */
function* askForOwnHandle(
  path: string,
  entry: RawCall['entry'],
  context: RouteContext,
): Asking<CallsResult['outcome']> {
  const question = questions.obtain(context, `${entry} ${path}`, () => {
    const name = toCString(path);
    const handle = Buffer.alloc(8 + HANDLE_BYTES);
    handle.writeUInt32LE(HANDLE_BYTES);
    const calls: RawCall[] = [
      { name: 'openat', entry, args: [AT_FDCWD, name], opens: true },
      { name: 'name_to_handle_at', entry, args: [AT_FDCWD, name, handle, { reply: 0 }] },
      { name: BY_HANDLE, entry, args: ['descriptor', handle], opens: true },
    ];
    return share(encodeCalls(calls, context));
  });
  return readCalls(yield* askOne(question)).outcome;
}
