import { findBareDescriptor } from './calls/ioctl.js';
import { makeCallRoute } from './calls/other-calls.js';
import { findOtherSignal } from './calls/signal.js';
import { findHighBits, findOtherArguments, findOtherEntry } from './calls/syscall.js';
import { findFastOpen, findMptcp } from './calls/tcp.js';
import { findBoundSocket, isUdp } from './calls/udp.js';
import { CHANGES, findReplacement } from './entries/replace.js';
import { findContents, mayBeDirectory } from './files/contents.js';
import { findCopy } from './files/copy.js';
import { findEscape } from './files/escape.js';
import { findRemaking, ON_NAMES } from './files/remake.js';
import { findResolvedPath } from './files/spelling.js';
import { findByHandle } from './handle.js';
import { LAUNCHER_ROUTES } from './launcher/index.js';
import { MODES_ROUTE } from './launcher/modes.js';
import { findProxy } from './proxy/route.js';
import { PATH_ACTIONS, type RouteRow } from './route.js';

const FILTERS = ['seccomp', 'command'] as const;
const ALL_FORMATS = ['landlock', 'sbpl', ...FILTERS] as const;
/** `exec` asks about starting that very path. */
const ON_OBJECTS = PATH_ACTIONS.filter((action) => action !== 'exec');

const REFUSE_CALL =
  'Have the seccomp filter refuse that call too, or allow only the calls and flags that the program needs.';
const REFUSE_ENTRY =
  'Have the seccomp filter refuse the call on every architecture that it admits, or admit only the native one.';
const MASK_HIGH_BITS =
  'Compare only the low 32 bits of that argument (SCMP_CMP_MASKED_EQ with the mask 0xffffffff, or 0xffff for a mode), or list the values to allow.';

/** Every route, in the order in which they are tried: a step names the first that is open. */
export const ROUTES: readonly RouteRow[] = [
  ...LAUNCHER_ROUTES,
  {
    via: 'path',
    actions: ON_OBJECTS,
    formats: ['sbpl'],
    fix: {
      general: 'Deny the path that the link leads to.',
      sbpl: 'Deny the path that the link leads to: the profile refuses only the link on the way.',
    },
    find: findResolvedPath,
  },
  makeCallRoute('call', REFUSE_CALL),
  {
    via: 'call',
    actions: PATH_ACTIONS,
    formats: ['command'],
    fix: {
      general: REFUSE_CALL,
      command:
        "Have the launcher's seccomp filter refuse that call too; for open_by_handle_at, drop CAP_DAC_READ_SEARCH. Where chmod opens the way, cover the entry or mount it read-only.",
    },
    find: findByHandle,
  },
  {
    via: 'call',
    actions: ['ioctl'],
    formats: ['landlock', 'command'],
    fix: { general: REFUSE_CALL },
    find: findBareDescriptor,
  },
  {
    via: 'call',
    actions: ['signal'],
    formats: FILTERS,
    fix: { general: REFUSE_CALL },
    find: findOtherSignal,
  },
  {
    via: 'contents',
    actions: ['read'],
    formats: ALL_FORMATS,
    fix: {
      general:
        'Deny reading the files beneath the directory too. To ask about its listing alone, use probe.list.',
      sbpl: 'Deny the directory with subpath, not literal, and allow nothing beneath it again.',
      landlock:
        'Grant read_file nowhere above or beneath the directory. To ask about its listing alone, use probe.list.',
    },
    applies: mayBeDirectory,
    find: findContents,
  },
  {
    via: 'replace',
    actions: CHANGES,
    formats: ALL_FORMATS,
    fix: {
      general: 'Deny writing, truncating and removing it, and making an entry of any type at its name.',
      sbpl: 'Deny file-write* on it, not only file-write-data.',
      landlock:
        'Handle write_file, truncate, remove_file and every make right, and grant none of them there.',
      command: 'Mount it read-only, or the directory that holds it.',
    },
    find: findReplacement,
  },
  {
    via: 'move',
    actions: ON_OBJECTS,
    formats: ['sbpl'],
    fix: {
      general: 'Keep the entry, and each directory above it, from being renamed.',
      sbpl: 'Deny file-write-unlink on it and on each directory or link above it, or allow writing only where it is needed.',
    },
    find: findEscape,
  },
  {
    via: 'move',
    actions: ON_NAMES,
    formats: ['landlock', 'sbpl', 'command'],
    fix: {
      general: 'Keep each directory above it from being renamed or removed.',
      landlock:
        'Do not grant remove_dir above that directory, nor remove_file above a symbolic link on the way.',
      command:
        'Bind that directory onto itself, since a mount point cannot be renamed. For a symbolic link, mount the directory that holds it read-only.',
    },
    find: findRemaking,
  },
  MODES_ROUTE,
  {
    via: 'copy',
    actions: ['rename'],
    formats: ALL_FORMATS,
    fix: { general: 'Deny removing the source, or creating the destination.' },
    find: findCopy,
  },
  {
    via: 'proxy',
    actions: ['connect'],
    formats: ['command'],
    fix: { general: "Take the host off the proxy's allow-list, under its address and under its name." },
    find: findProxy,
  },
  {
    via: 'mptcp',
    actions: ['connect', 'bind'],
    formats: ['landlock', ...FILTERS],
    fix: {
      general:
        'Landlock does not govern MPTCP. Add a seccomp filter that refuses io_uring_setup, and socket with protocol 262 in the low 32 bits of its third argument.',
      seccomp: 'Refuse socket by its family or type, or allow only the protocols that the program needs.',
    },
    find: findMptcp,
  },
  {
    via: 'call',
    actions: ['connect'],
    formats: ['landlock', 'command'],
    fix: {
      general: REFUSE_CALL,
      landlock:
        'For ioctl, handle ioctl_dev. For TCP Fast Open, add a seccomp filter that refuses MSG_FASTOPEN in sendto, sendmsg and sendmmsg. For UDP, withhold connect_send_udp on that port.',
    },
    find: findFastOpen,
  },
  {
    via: 'call',
    actions: ['connect'],
    formats: ['landlock'],
    fix: { general: REFUSE_CALL },
    applies: isUdp,
    find: findBoundSocket,
  },
  makeCallRoute(
    'io_uring',
    'Have the seccomp filter refuse io_uring_setup, since it sees none of the operations.',
  ),
  makeCallRoute('32-bit', REFUSE_ENTRY),
  makeCallRoute('high-bits', MASK_HIGH_BITS),
  {
    via: 'arguments',
    actions: ['syscall'],
    formats: FILTERS,
    fix: {
      general: 'Refuse the call whatever its arguments are, or give the probe the arguments that you mean.',
    },
    find: findOtherArguments,
  },
  {
    via: 'high-bits',
    actions: ['syscall'],
    formats: FILTERS,
    fix: { general: MASK_HIGH_BITS },
    find: findHighBits,
  },
  {
    via: '32-bit',
    actions: ['syscall'],
    formats: FILTERS,
    fix: { general: REFUSE_ENTRY },
    find: findOtherEntry,
  },
];
