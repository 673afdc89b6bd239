import { numbered, words } from '../../../support/words.js';
import type { EntryType } from '../../disk.js';
import { Foreign } from '../scheme/values.js';

/** A name that stands for itself or, where `number` is known, for a number of macOS. */
export class Constant extends Foreign {
  readonly description: string;

  constructor(
    readonly name: string,
    readonly number = NUMBERS.get(name),
  ) {
    super();
    this.description = `the constant ${name}`;
  }
}

export const TARGETS = words('self pgrp others children same-sandbox initproc');
export const TRANSPORTS = words('ip ip4 ip6 tcp tcp4 tcp6 udp udp4 udp6');
export const UNIX_TRANSPORTS = words('unix unix-socket');
export const MAX_PORT = 65_535;

export const VNODE_TYPES: Readonly<Record<string, EntryType | 'tty'>> = {
  'REGULAR-FILE': 'file',
  DIRECTORY: 'directory',
  SYMLINK: 'symlink',
  SOCKET: 'socket',
  FIFO: 'fifo',
  'CHARACTER-DEVICE': 'character',
  'BLOCK-DEVICE': 'block',
  TTY: 'tty',
};

export const MODIFIERS = words(`assign-storage-class authority autobox-telemetry default-sandbox deprecated
  enable-state-flag errno grant message no-approval-prompt no-callout no-log no-profile no-report no-sandbox
  no-storage-class no-times partial-symbolication report restrictive-default rootless rootless-modifier
  send-signal sip-override telemetry telemetry-backtrace user-approval`);

const SYSTEM_CALLS = numbered(
  'SYS_',
  `1 exit fork read write open close wait4 9 link unlink 12 chdir fchdir mknod chmod chown 20 getpid 23 setuid
   getuid geteuid ptrace recvmsg sendmsg recvfrom accept getpeername getsockname access 37 kill 39 getppid 41 dup
   pipe 54 ioctl 57 symlink readlink execve umask chroot 73 munmap mprotect 90 dup2 92 fcntl select 97 socket
   connect 104 bind setsockopt listen 116 gettimeofday 128 rename 133 sendto 136 mkdir rmdir 197 mmap 202 sysctl
   244 posix_spawn`,
);

const NUMBERS: ReadonlyMap<string, number> = new Map([
  ...SYSTEM_CALLS,
  ...numbered(
    'SIG',
    `1 HUP INT QUIT ILL TRAP ABRT EMT FPE KILL BUS SEGV SYS PIPE ALRM TERM URG STOP TSTP CONT CHLD TTIN TTOU IO
     XCPU XFSZ VTALRM PROF WINCH INFO USR1 USR2`,
  ),
  ...numbered('AF_', '0 UNSPEC UNIX INET 1 LOCAL 17 ROUTE LINK 27 NDRV 30 INET6 32 SYSTEM'),
  ...numbered('SOCK_', '1 STREAM DGRAM RAW RDM SEQPACKET'),
  ['SYSPROTO_CONTROL', 2],
  ['TIOCSTI', 0x7472],
]);

/** Apple binds thousands of C names, and adds more with each release, so whole families are accepted. */
const FAMILIES = new RegExp(
  `^(${words(`SYS_ MSC_ AF_ PF_ pseudo_AF_ SOCK_ SOL_ SO_ TCP_ IP_ IPV6_ IPPROTO_ SYSPROTO_ F_ FIO TIOC SIOC DKIOC
    CTLIOC FSIOC_ APFS HFSIOC_ FSEVENTS_ PRIV_ CSR_ CS_OPS_ HOST_ TASK_ NECP_ MEMORYSTATUS_ IOPOL_ EXC_ KAS_`).join(
    '|',
  )})\\w+$`,
);

const ERRNOS =
  words(`EPERM ENOENT ESRCH EINTR EIO ENXIO EBADF ENOMEM EACCES EFAULT EBUSY EEXIST EXDEV ENODEV ENOTDIR
  EISDIR EINVAL ENOTTY ENOSPC EROFS EAGAIN ENOTSUP EOPNOTSUPP ENETDOWN ENETUNREACH ECONNREFUSED EHOSTUNREACH
  ENOSYS ENOATTR`);

const ATTRIBUTES =
  words(`apple-internal developer-mode sandbox-debug-mode is-apple-signed-executable is-installer
  is-platform-binary is-plugin is-restricted is-sandboxed is-translated-binary`);

export function constants(): [string, Constant][] {
  const names = [
    TARGETS,
    TRANSPORTS,
    UNIX_TRANSPORTS,
    Object.keys(VNODE_TYPES),
    MODIFIERS,
    ERRNOS,
    ATTRIBUTES,
  ];
  return [...names.flat(), ...NUMBERS.keys()].map((name) => [name, new Constant(name)]);
}

export function familyConstant(name: string): Constant | undefined {
  return FAMILIES.test(name) ? new Constant(name) : undefined;
}

export function systemCallName(number: number): string | undefined {
  return SYSTEM_CALLS.find(([, value]) => value === number)?.[0];
}
