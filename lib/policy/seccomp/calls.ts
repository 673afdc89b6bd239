import { statSync } from 'node:fs';
import type { Access } from '../../specimen/access.js';
import type { System } from '../policy.js';
import type { Argument } from './conditions.js';

/** A system call that an attempt makes. Arguments that are left out are 0. */
export interface Invocation {
  readonly name: string;
  /** A function, since some depend on the disk and few profiles test them. */
  args(): readonly Argument[];
}

// Linux's numbers, which `fs.constants` gives only on Linux.
const AT_FDCWD = 0xffff_ffff_ffff_ff9cn;
const AT_REMOVEDIR = 0x200n;
const O_WRONLY = 0o1n;
const O_CREAT = 0o100n;
const O_EXCL = 0o200n;
const O_DIRECTORY = { x64: 0o200000n, arm64: 0o40000n };
/** O_NONBLOCK, O_NOCTTY and O_CLOEXEC, which every open has. */
const OPEN_FLAGS = 0o2004400n;
const R_OK = 4n;
const AF_UNIX = 1n;
const AF_INET = 2n;
const AF_INET6 = 10n;
const SOCK_STREAM = 1n;
const SOCK_DGRAM = 2n;

const POINTER = { low: 0x1000n, high: 0x00ff_ffff_ffff_ffffn };
const DESCRIPTOR = { low: 0n, high: 0x7fff_ffffn };
const MODE = { low: 0n, high: 0o7777n };
const UNIX_ADDRESS_LENGTH = { low: 2n, high: 110n };

/** The calls that the worker makes for an attempt, in order. They must stay in step with worker/. */
export function invocationsOf(access: Access, { kernel, disk }: System): Invocation[] {
  switch (access.action) {
    case 'syscall':
      return [{ name: access.name, args: () => access.args }];
    case 'read':
    case 'sysctl':
      return [open(0n)];
    case 'write':
      return [open(O_WRONLY)];
    case 'list':
      return [
        open(O_DIRECTORY[kernel.arch === 'arm64' ? 'arm64' : 'x64']),
        call('getdents64', DESCRIPTOR, POINTER, 1024n),
      ];
    case 'create': {
      const exclusive = (): bigint => (disk.locate(access.path).entry ? 0n : O_EXCL);
      return [{ name: 'openat', args: () => open(O_WRONLY | O_CREAT | exclusive(), 0o600n).args() }];
    }
    case 'access':
      return [call('faccessat', AT_FDCWD, POINTER, R_OK)];
    case 'mkdir':
      return [call('mkdirat', AT_FDCWD, POINTER, 0o700n)];
    case 'symlink':
      return [call('symlinkat', POINTER, AT_FDCWD, POINTER)];
    case 'link':
      return [call('linkat', AT_FDCWD, POINTER, AT_FDCWD, POINTER)];
    case 'rename':
      return [call('renameat', AT_FDCWD, POINTER, AT_FDCWD, POINTER)];
    case 'unlink':
      return [call('unlinkat', AT_FDCWD, POINTER)];
    case 'rmdir':
      return [call('unlinkat', AT_FDCWD, POINTER, AT_REMOVEDIR)];
    case 'truncate':
      return [call('truncate', POINTER)];
    case 'chmod':
      return [{ name: 'fchmodat', args: () => [AT_FDCWD, POINTER, modeOf(access.path)] }];
    case 'chown':
      return [call('fchownat', AT_FDCWD, POINTER, DESCRIPTOR, DESCRIPTOR)];
    case 'utimes':
      return [call('utimensat', AT_FDCWD, POINTER, POINTER)];
    case 'setxattr':
      return [call('setxattr', POINTER, POINTER, POINTER, 0n, 2n)];
    case 'mknod':
      return [call('mknodat', AT_FDCWD, POINTER, { low: 0o10600n, high: 0o140600n })];
    case 'ioctl':
      return [open(0n), call('ioctl', DESCRIPTOR, 0x3fffn)];
    case 'exec':
      return [call('execve', POINTER, POINTER, POINTER)];
    case 'signal':
      return [call('kill', BigInt(access.pid))];
    case 'connect':
    case 'bind': {
      const v6 = access.host.includes(':');
      return [
        call('socket', v6 ? AF_INET6 : AF_INET, access.protocol === 'tcp' ? SOCK_STREAM : SOCK_DGRAM),
        call(access.action, DESCRIPTOR, POINTER, v6 ? 28n : 16n),
      ];
    }
    case 'connectUnix':
      return [
        call('socket', AF_UNIX, SOCK_STREAM),
        call('connect', DESCRIPTOR, POINTER, UNIX_ADDRESS_LENGTH),
      ];
    case 'env':
    case 'machLookup':
      return [];
  }
}

function call(name: string, ...args: Argument[]): Invocation {
  return { name, args: () => args };
}

function open(flags: bigint, mode = 0n): Invocation {
  return call('openat', AT_FDCWD, POINTER, flags | OPEN_FLAGS, mode);
}

function modeOf(path: string): Argument {
  try {
    return BigInt(statSync(path).mode & 0o7777);
  } catch {
    return MODE;
  }
}
