import { statSync } from 'node:fs';
import type { Access, NodeType } from '../../specimen/access.js';
import type { System } from '../policy.js';
import type { Abi } from './abis.js';
import { type Argument, LOW_HALF } from './arguments.js';
import { ZEROS } from './conditions.js';
import { MULTIPLEXERS } from './multiplexers.js';

/** A system call, or all those that differ in the arguments that are not fixed. */
export interface Call {
  readonly name: string;
  /** Those that are left out may have any value. */
  readonly args: readonly Argument[];
  /** The native one, if left out. */
  readonly abi?: Abi | undefined;
}

// Linux's numbers, which `fs.constants` gives only on Linux.
export const AT_FDCWD = 0xffff_ffff_ffff_ff9cn;
export const AT_REMOVEDIR = 0x200n;
export const O_WRONLY = 0o1n;
export const O_CREAT = 0o100n;
const O_EXCL = 0o200n;
const O_DIRECTORY = { x64: 0o200000n, arm64: 0o40000n };
/** O_NONBLOCK, O_NOCTTY and O_CLOEXEC, which every open has. */
const OPEN_FLAGS = 0o2004400n;
const R_OK = 4n;
const XATTR_REPLACE = 2n;
export const AF_UNIX = 1n;
export const AF_INET = 2n;
export const AF_INET6 = 10n;
export const SOCK_STREAM = 1n;
export const SOCK_DGRAM = 2n;
const SOCK_CLOEXEC = 0o2000000n;

export const FILE_TYPES: Readonly<Record<NodeType, bigint>> = {
  fifo: 0o010000n,
  character: 0o020000n,
  block: 0o060000n,
  socket: 0o140000n,
};

/** No driver defines it. */
const IOCTL_REQUEST = 0x3fffn;

export const POINTER: Argument = { low: 0x1000n, high: 0x00ff_ffff_ffff_ffffn };
export const DESCRIPTOR: Argument = { low: 0n, high: 0x7fff_ffffn };
const MODE = { low: 0n, high: 0o7777n };
const ID = { low: 0n, high: LOW_HALF };
const UNIX_ADDRESS_LENGTH = { low: 2n, high: 110n };

/** Every argument that the kernel reads as this `int`. */
export function int(value: bigint): Argument {
  return { mask: LOW_HALF, equals: value & LOW_HALF };
}

/** The same job through x86's `socketcall`, whose other arguments lie in memory, out of a filter's sight. */
export function toSocketcall({ name }: Pick<Call, 'name'>): Call | undefined {
  const selector = MULTIPLEXERS.get('socketcall')?.get(name);
  return selector === undefined ? undefined : { name: 'socketcall', abi: 'x86', args: [BigInt(selector)] };
}

/**
 * The calls that the worker makes for an attempt, in order: those that glibc makes on this architecture. They
 * must stay in step with worker/.
 */
export function listDirectCalls(access: Access, { kernel, disk }: Pick<System, 'kernel' | 'disk'>): Call[] {
  // arm64 has only the calls that take a directory.
  const either = (onX64: Call, onArm64: Call): Call[] => [kernel.arch === 'arm64' ? onArm64 : onX64];
  const onPath = (name: string, atName: string, ...rest: Argument[]): Call[] =>
    either(call(name, POINTER, ...rest), call(atName, AT_FDCWD, POINTER, ...rest));
  switch (access.action) {
    case 'syscall':
      return [{ name: access.name, args: access.args }];
    case 'read':
    case 'sysctl':
      return [open(0n)];
    case 'write':
      return [open(O_WRONLY)];
    case 'list':
      return [
        ...either(open(O_DIRECTORY.x64), open(O_DIRECTORY.arm64)),
        call('getdents64', DESCRIPTOR, POINTER, 1024n),
      ];
    case 'create':
      return [open(O_WRONLY | O_CREAT | (disk.locate(access.path).entry ? 0n : O_EXCL), 0o666n)];
    case 'access':
      return onPath('access', 'faccessat', R_OK);
    case 'mkdir':
      return onPath('mkdir', 'mkdirat', 0o777n);
    case 'symlink':
      return either(call('symlink', POINTER, POINTER), call('symlinkat', POINTER, AT_FDCWD, POINTER));
    case 'link':
    case 'rename':
      return either(
        call(access.action, POINTER, POINTER),
        call(`${access.action}at`, AT_FDCWD, POINTER, AT_FDCWD, POINTER),
      );
    case 'unlink':
      return onPath('unlink', 'unlinkat');
    case 'rmdir':
      return either(call('rmdir', POINTER), call('unlinkat', AT_FDCWD, POINTER, AT_REMOVEDIR));
    case 'truncate':
      return [call('truncate', POINTER)];
    case 'chmod':
      return onPath('chmod', 'fchmodat', readMode(access.path));
    case 'chown':
      return onPath('chown', 'fchownat', ID, ID);
    case 'utimes':
      return [call('utimensat', AT_FDCWD, POINTER, POINTER)];
    case 'setxattr':
      return [call('setxattr', POINTER, POINTER, POINTER, 0n, XATTR_REPLACE)];
    case 'mknod':
      return [
        call(
          'mknodat',
          AT_FDCWD,
          POINTER,
          FILE_TYPES[access.type] | 0o666n,
          access.type === 'character' ? 1n : 0n,
        ),
      ];
    case 'ioctl':
      return [open(0n), call('ioctl', DESCRIPTOR, IOCTL_REQUEST)];
    case 'exec':
      return [call('execve', POINTER, POINTER, POINTER)];
    case 'signal':
      return [call('kill', BigInt(access.pid))];
    case 'connect':
    case 'bind': {
      const v6 = access.host.includes(':');
      return [
        socket(v6 ? AF_INET6 : AF_INET, access.protocol === 'tcp' ? SOCK_STREAM : SOCK_DGRAM),
        call(access.action, DESCRIPTOR, POINTER, v6 ? 28n : 16n),
      ];
    }
    case 'connectUnix':
      return [socket(AF_UNIX, SOCK_STREAM), call('connect', DESCRIPTOR, POINTER, UNIX_ADDRESS_LENGTH)];
    case 'env':
    case 'machLookup':
      return [];
  }
}

/** The worker clears the arguments that a call does not have. */
function call(name: string, ...args: Argument[]): Call {
  return { name, args: [...args, ...ZEROS.slice(args.length)] };
}

function open(flags: bigint, mode = 0n): Call {
  return call('openat', AT_FDCWD, POINTER, flags | OPEN_FLAGS, mode);
}

function socket(domain: bigint, type: bigint): Call {
  return call('socket', domain, type | SOCK_CLOEXEC);
}

function readMode(path: string): Argument {
  try {
    return BigInt(statSync(path).mode & 0o7777);
  } catch {
    return MODE;
  }
}
