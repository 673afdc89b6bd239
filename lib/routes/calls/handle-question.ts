// Asks whether files can be opened by handle, by opening one that the sandbox can see anyway.
import { constants } from 'node:os';
import { AT_FDCWD } from '../../policy/seccomp/calls.js';
import { syscallNumber } from '../../policy/seccomp/syscalls.js';
import { parentDirectory } from '../../support/paths.js';
import { askOne, share } from '../asking.js';
import { Memo } from '../memo.js';
import { CONFIRMED, type Permit } from '../permit.js';
import type { Asking, RefusedStep, RouteContext } from '../route.js';
import type { Question } from '../sandbox.js';
import { findDirectoryFlag } from './file-methods.js';
import { type CallsResult, encodeCalls, type RawCall, readCalls, toCString } from './raw.js';

export const BY_HANDLE = 'open_by_handle_at';

const HANDLE_BYTES = 128;
const O_PATH = 0o10000000n;

export interface HandleTrial {
  readonly path: string;
  readonly isDirectory: boolean;
  /** With O_DIRECTORY a user namespace's capabilities may do. Without, it takes the host's, and any handle opens. */
  readonly asDirectory: boolean;
  readonly entry?: 'harness';
}

const questions = new Memo<string, Question>();

export function toHandleQuestion(
  { path, isDirectory, asDirectory, entry }: HandleTrial,
  context: RouteContext,
): Question {
  return questions.obtain(context.view?.mounts ?? context, `${entry} ${asDirectory} ${path}`, () => {
    const name = toCString(path);
    const handle = Buffer.alloc(8 + HANDLE_BYTES);
    handle.writeUInt32LE(HANDLE_BYTES);
    // Landlock governs neither O_PATH nor the working directory, which can name the mount.
    const flags = O_PATH | (asDirectory ? findDirectoryFlag(context.system.kernel.arch) : 0n);
    const calls: RawCall[] = [
      isDirectory
        ? { name: 'chdir', entry, args: [name] }
        : { name: 'openat', entry, args: [AT_FDCWD, name], opens: true },
      // A handle is little more than an inode number, so a program can do without this call.
      { name: 'name_to_handle_at', entry: 'harness', args: [AT_FDCWD, name, handle, { reply: 0 }] },
      { name: BY_HANDLE, entry, args: [isDirectory ? AT_FDCWD : 'descriptor', handle, flags], opens: true },
    ];
    return share(encodeCalls(calls, context));
  });
}

/** What the result of a handle question shows. */
export function* judgeHandleResult(
  { outcome, errno }: CallsResult,
  { system }: RouteContext,
): Asking<Permit | undefined> {
  if (outcome === 'ok') return CONFIRMED;
  if (outcome === 'failed' || errno === constants.errno.EOPNOTSUPP) return undefined;
  // A launcher's filter may have stopped only the call that gives the handle.
  const number = syscallNumber(BY_HANDLE, system.kernel.arch) as number;
  const answer = yield* askOne({ kind: 'syscall', entry: 'native', number, args: [] });
  if (answer.outcome === 'refused') return undefined;
  return { confirmed: false, doubt: 'the kernel gives no handle to try, but one can be guessed' };
}

/** Whether the worker has the capability, and the file system of the step's target has handles. */
export function* mayOpenHandles({ access, target }: RefusedStep, context: RouteContext): Asking<boolean> {
  if (!('path' in access)) return false;
  const path = target ? parentDirectory(target.path) : context.system.disk.locate(access.path).parent.path;
  const trial = { path, isDirectory: true, asDirectory: false, entry: 'harness' } as const;
  return readCalls(yield* askOne(toHandleQuestion(trial, context))).outcome === 'ok';
}
