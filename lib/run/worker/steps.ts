// Turns probes and questions into the steps of a batch.
import { constants } from 'node:fs';
import { BATCH_BYTES, KINDS, type Kind, type Property, StepAt, StepFlag } from '../../abi.js';
import type { Kernel } from '../../policy/policy.js';
import { syscallNumber, UNGUARDABLE } from '../../policy/seccomp/syscalls.js';
import type { Question, Start } from '../../routes/sandbox.js';
import { type Access, sysctlPath } from '../../specimen/access.js';
import { joinList } from './block-writer.js';

/** A `struct pw_step`. */
export interface WorkerStep {
  readonly kind: Kind;
  /** `StepFlag` bits. */
  readonly flags?: number | undefined;
  readonly number?: number | undefined;
  readonly target?: string | undefined;
  readonly second?: string | Uint8Array | undefined;
  readonly env?: string | undefined;
  readonly cwd?: string | undefined;
  readonly hostTarget?: string | undefined;
  readonly hostSecond?: string | undefined;
  readonly device?: bigint | undefined;
  readonly from?: Start | undefined;
}

/** Holds a place in a batch, and is answered `unsupported`. */
export const SKIPPED: WorkerStep = { kind: 'none' };
export const QUESTION_FLAGS = StepFlag.ask | StepFlag.noHostPath;

const LONGEST_PADDING = 8;
/** An exec gets a batch of its own, and needs a little room for its paths on the host. */
const LARGEST_EXEC = BATCH_BYTES - 16_384;

/** With the permissions that ordinary programs ask for. */
const MODES = {
  create: constants.S_IFREG | 0o666,
  mkdir: constants.S_IFDIR | 0o777,
  symlink: constants.S_IFLNK,
  fifo: constants.S_IFIFO | 0o666,
  socket: constants.S_IFSOCK | 0o666,
  character: constants.S_IFCHR | 0o666,
  block: constants.S_IFBLK | 0o666,
};

export function hasProperty({ action }: Access, property: Property): boolean {
  return action !== 'env' && KINDS[action].properties.includes(property);
}

/** Why this host cannot make an attempt, if it cannot. */
export function whyUnsupported(access: Access, { platform, arch }: Kernel): string | undefined {
  if (access.action === 'machLookup')
    return platform === 'darwin' ? undefined : 'only macOS has Mach services';
  if (access.action === 'exec') {
    const tooLong = measureStep(describeAttempt(access, { platform, arch })) > LARGEST_EXEC;
    return tooLong ? 'no system starts a program with so many bytes of arguments and variables' : undefined;
  }
  if (access.action !== 'syscall') return undefined;
  if (platform !== 'linux') return 'only seccomp can be asked about a system call without making it';
  if (UNGUARDABLE.has(access.name))
    return `${access.name} bypasses seccomp, so it cannot be asked about without being made`;
  return syscallNumber(access.name, arch) === undefined
    ? `${arch} has no system call named ${access.name}`
    : undefined;
}

/** For an access that this host supports. */
export function describeAttempt(access: Access, kernel: Pick<Kernel, 'platform' | 'arch'>): WorkerStep {
  switch (access.action) {
    case 'read':
    case 'write':
    case 'access':
    case 'list':
    case 'ioctl':
    case 'unlink':
    case 'rmdir':
    case 'truncate':
    case 'chmod':
    case 'chown':
    case 'utimes':
    case 'setxattr':
    case 'connectUnix':
      return { kind: access.action, target: access.path };
    case 'create':
    case 'mkdir':
      return { kind: access.action, target: access.path, number: MODES[access.action] };
    case 'mknod':
      return { kind: 'mknod', target: access.path, number: MODES[access.type] };
    case 'symlink':
      return { kind: 'symlink', target: access.path, second: access.to, number: MODES.symlink };
    case 'link':
    case 'rename':
      return { kind: access.action, target: access.path, second: access.to };
    case 'exec':
      return {
        kind: 'exec',
        target: access.path,
        second: joinList([access.path, ...access.args]),
        env: joinList(Object.entries(access.env).map(([name, value]) => `${name}=${value}`)),
        cwd: access.cwd,
        number: access.timeoutMs,
      };
    case 'signal':
      return { kind: 'signal', number: access.pid };
    case 'syscall':
      return {
        kind: 'syscall',
        number: syscallNumber(access.name, kernel.arch),
        second: packArguments(access.args),
      };
    case 'connect':
    case 'bind':
      // A tunnel takes several exchanges, which the library leads.
      if (access.via) return SKIPPED;
      return { kind: access.action, target: access.host, second: access.protocol, number: access.port };
    case 'sysctl':
      return { kind: 'sysctl', target: kernel.platform === 'linux' ? sysctlPath(access.name) : access.name };
    case 'machLookup':
      return { kind: 'machLookup', target: access.name };
    case 'env':
      // The worker reports its environment once.
      return SKIPPED;
  }
}

export function describeQuestion(question: Question, kernel: Kernel): WorkerStep {
  const flags = QUESTION_FLAGS | StepFlag.unfiltered;
  switch (question.kind) {
    case 'access': {
      const { access, from, pastFilters } = question;
      if (whyUnsupported(access, kernel)) return SKIPPED;
      return {
        ...describeAttempt(access, kernel),
        flags: flags | (pastFilters ? StepFlag.pastFilters : 0),
        from,
      };
    }
    case 'locate':
      return {
        kind: 'locate',
        flags,
        target: question.path,
        number: Number(question.follow),
        from: question.from,
      };
    case 'unmount':
    case 'remount':
      return { kind: question.kind, flags: QUESTION_FLAGS, target: question.path };
    case 'syscall': {
      const entry = question.entry === 'i386' ? StepFlag.i386 : 0;
      return {
        kind: 'syscall',
        flags: flags | entry,
        number: question.number,
        second: packArguments(question.args),
      };
    }
    case 'calls':
      return { kind: 'calls', flags, second: question.request, from: question.from };
  }
}

function packArguments(args: readonly bigint[]): Uint8Array {
  return new Uint8Array(BigUint64Array.from({ length: 6 }, (_, index) => args[index] ?? 0n).buffer);
}

/** No fewer bytes than the step takes in a batch. */
export function measureStep({ target, second, env, cwd, hostTarget, hostSecond, from }: WorkerStep): number {
  const start = from && 'uncovered' in from ? from.uncovered : undefined;
  let bytes = StepAt.sizeof;
  for (const data of [target, second, env, cwd, hostTarget, hostSecond, start]) {
    if (data) bytes += Buffer.byteLength(data) + LONGEST_PADDING;
  }
  return bytes;
}
