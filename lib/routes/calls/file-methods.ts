// The calls that do each job on a file.
import { AT_FDCWD, AT_REMOVEDIR, FILE_TYPES, O_CREAT, O_WRONLY } from '../../policy/seccomp/calls.js';
import type { Access, Action } from '../../specimen/access.js';
import { UNIX_ADDRESS_BYTES } from './address.js';
import {
  type Flags,
  inRing,
  type Method,
  type Operand,
  opening,
  type Spelling,
  spell,
  UNMAPPED,
} from './method.js';
import { listUnixBindStages } from './peer-methods.js';

const O_RDONLY = 0n;
const O_RDWR = 0o2n;
const O_EXCL = 0o200n;
const O_TRUNC = 0o1000n;
/** O_NOCTTY, O_NONBLOCK and O_CLOEXEC. */
export const USUAL_OPEN_FLAGS = 0o2004400n;
/** Those, O_APPEND, O_DSYNC, O_ASYNC, and the high bits that `open` ignores. */
const FREE_OPEN_FLAGS = USUAL_OPEN_FLAGS | 0o32000n | 0xff00_0000n;
const OPEN_HOW_BYTES = 24n;
const XATTR_ARGS_BYTES = 16n;
const R_OK = 4n;
const XATTR_REPLACE = 2n;
const RENAME_NOREPLACE = 1n;
const RENAME_EXCHANGE = 2n;
const RENAME_WHITEOUT = 4n;
export const IOCTL_REQUEST = 0x3fffn;

const PATH = UNMAPPED;
const AT_PATH = [AT_FDCWD, PATH] as const;

/** The kernel reads only 16 bits of a mode. */
const anyMode = (usual: bigint): Flags => ({ usual, free: 0xffff_0000n | 0o777n });
const anyInt = (usual: bigint): Flags => ({ usual, free: 0xffff_ffffn });
const only = (...spellings: Spelling[]): Method => ({ stages: [spellings] });
const each = (names: string, ...operands: Operand[]): Spelling[] =>
  names.split(' ').map((name) => spell(name, ...operands));

function open(required: bigint, optional = 0n, path: Operand = PATH): Spelling[] {
  const flags = { usual: required | optional | USUAL_OPEN_FLAGS, free: FREE_OPEN_FLAGS | optional };
  const mode = required & O_CREAT ? anyMode(0o666n) : 0n;
  return opening(
    spell('openat', AT_FDCWD, path, flags, mode),
    spell('open', path, flags, mode),
    spell('openat2', AT_FDCWD, path, 'zeros', OPEN_HOW_BYTES),
    ...(required & O_CREAT ? [] : [spell('open_by_handle_at', AT_FDCWD, UNMAPPED, flags)]),
    inRing('openat', AT_FDCWD, path, 0n, 0n, required | USUAL_OPEN_FLAGS),
  );
}

const MODES = {
  O_RDONLY: { mode: O_RDONLY, needs: ['read'] },
  O_WRONLY: { mode: O_WRONLY, needs: ['write'] },
  O_RDWR: { mode: O_RDWR, needs: ['read', 'write'] },
  // Linux's fourth mode gives a descriptor that can neither read nor write, so Landlock asks for no right.
  O_ACCMODE: { mode: 0o3n, needs: [] },
} as const;

/** Opening a file that is there, for which O_CREAT makes no difference. */
function reopen(name: keyof typeof MODES, flags = 0n): Method {
  const { mode, needs } = MODES[name];
  const withCreat = (operand: Operand): Operand =>
    typeof operand === 'object' ? { ...operand, free: operand.free | O_CREAT } : operand;
  const spellings = open(mode | flags).map((spelling) => ({
    ...spelling,
    operands: spelling.operands.map(withCreat),
  }));
  return { stages: [spellings], needs, detail: ` and ${flags & O_TRUNC ? 'O_TRUNC' : name}` };
}

/** Opening the file in one of these ways, and then a call on its descriptor. */
function onDescriptor(names: readonly (keyof typeof MODES)[], ...spellings: Spelling[]): Method[] {
  return names.map((name) => ({ stages: [...reopen(name).stages, spellings], needs: MODES[name].needs }));
}

const ANY_MODE = ['O_RDONLY', 'O_WRONLY', 'O_RDWR'] as const;

const FOR_METADATA = [...ANY_MODE, 'O_ACCMODE'] as const;

const RENAME = [
  spell('rename', PATH, PATH),
  spell('renameat', ...AT_PATH, ...AT_PATH),
  spell('renameat2', ...AT_PATH, ...AT_PATH, { usual: 0n, free: RENAME_NOREPLACE | RENAME_WHITEOUT }),
  spell('renameat2', ...AT_PATH, ...AT_PATH, RENAME_EXCHANGE),
  inRing('renameat', ...AT_PATH, AT_FDCWD, PATH),
];
/** An entry is gone once it has been renamed, or another has been renamed over it. */
const RENAME_OVER: Method = { stages: [RENAME], needs: ['rename'] };

const CREAT = opening(spell('creat', PATH, anyMode(0o666n)));
const ID = anyInt(0n);

const WRITE: readonly Method[] = [
  only(...reopen('O_WRONLY').stages.flat()),
  reopen('O_RDWR'),
  { ...only(...CREAT), needs: ['truncate'], detail: '' },
];

const METHODS: { readonly [Name in Action]?: readonly Method[] } = {
  read: [
    { ...only(...open(O_RDONLY, 0n, 'address')), harmless: true },
    { ...reopen('O_RDONLY'), target: 'file', detail: '' },
    reopen('O_RDWR'),
  ],
  sysctl: [only(...open(O_RDONLY))],
  write: WRITE,
  access: [only(spell('access', PATH, R_OK), ...each('faccessat faccessat2', ...AT_PATH, R_OK))],
  create: [
    only(...open(O_WRONLY | O_CREAT, O_EXCL), ...CREAT),
    { ...only(...open(O_RDWR | O_CREAT, O_EXCL)), target: 'absent', detail: ' and O_RDWR' },
    { ...only(...open(O_RDONLY | O_CREAT, O_EXCL)), target: 'absent', detail: ' and O_RDONLY' },
    ...WRITE.map((method): Method => ({ detail: ' without O_CREAT', ...method, target: 'present' })),
  ],
  mkdir: [
    only(
      spell('mkdir', PATH, anyMode(0o777n)),
      spell('mkdirat', ...AT_PATH, anyMode(0o777n)),
      inRing('mkdirat', ...AT_PATH),
    ),
  ],
  symlink: [
    only(
      spell('symlink', PATH, PATH),
      spell('symlinkat', PATH, ...AT_PATH),
      inRing('symlinkat', ...AT_PATH, 0n, PATH),
    ),
  ],
  link: [
    only(
      spell('link', PATH, PATH),
      spell('linkat', ...AT_PATH, ...AT_PATH, { usual: 0n, free: 0x400n }),
      inRing('linkat', ...AT_PATH, AT_FDCWD, PATH),
    ),
  ],
  rename: [only(...RENAME)],
  unlink: [
    only(spell('unlink', PATH), spell('unlinkat', ...AT_PATH), inRing('unlinkat', ...AT_PATH)),
    RENAME_OVER,
  ],
  rmdir: [
    only(
      spell('rmdir', PATH),
      spell('unlinkat', ...AT_PATH, AT_REMOVEDIR),
      inRing('unlinkat', ...AT_PATH, 0n, 0n, AT_REMOVEDIR),
    ),
    RENAME_OVER,
  ],
  truncate: [
    only(...each('truncate truncate64', PATH)),
    ...ANY_MODE.map((name) => reopen(name, O_TRUNC)),
    { ...only(...CREAT), needs: ['write'] },
    ...onDescriptor(
      ['O_WRONLY', 'O_RDWR'],
      ...each('ftruncate ftruncate64', 'descriptor'),
      inRing('ftruncate', 'descriptor'),
    ),
  ],
  chmod: [
    only(spell('chmod', PATH, anyInt(0o644n)), ...each('fchmodat fchmodat2', ...AT_PATH, anyInt(0o644n))),
    ...onDescriptor(FOR_METADATA, spell('fchmod', 'descriptor', anyInt(0o644n))),
  ],
  chown: [
    only(...each('chown chown32 lchown lchown32', PATH, ID, ID), spell('fchownat', ...AT_PATH, ID, ID)),
    ...onDescriptor(FOR_METADATA, ...each('fchown fchown32', 'descriptor', ID, ID)),
  ],
  utimes: [
    only(
      ...each('utimensat utimensat_time64 futimesat', ...AT_PATH, UNMAPPED),
      ...each('utimes utime', PATH, UNMAPPED),
    ),
  ],
  setxattr: [
    only(
      ...each('setxattr lsetxattr', PATH, UNMAPPED, UNMAPPED, 0n, {
        usual: XATTR_REPLACE,
        free: XATTR_REPLACE,
      }),
      spell('setxattrat', ...AT_PATH, 0n, UNMAPPED, UNMAPPED, XATTR_ARGS_BYTES),
      inRing('setxattr', 0n, UNMAPPED),
    ),
    ...onDescriptor(FOR_METADATA, spell('fsetxattr', 'descriptor', UNMAPPED, UNMAPPED)),
  ],
  ioctl: onDescriptor(ANY_MODE, spell('ioctl', 'descriptor', anyInt(IOCTL_REQUEST))),
  exec: [only(spell('execve', PATH, UNMAPPED, UNMAPPED), spell('execveat', ...AT_PATH, UNMAPPED, UNMAPPED))],
};

/** O_DIRECTORY. */
export function findDirectoryFlag(arch: string): bigint {
  return arch === 'arm64' ? 0o40000n : 0o200000n;
}

export function listFileMethods(access: Access, arch: string): readonly Method[] {
  if (access.action === 'mknod') {
    const mode = anyMode(FILE_TYPES[access.type] | 0o666n);
    const direct = only(spell('mknodat', ...AT_PATH, mode), spell('mknod', PATH, mode));
    return access.type === 'socket'
      ? [direct, { stages: listUnixBindStages(BigInt(UNIX_ADDRESS_BYTES)) }]
      : [direct];
  }
  if (access.action !== 'list') return METHODS[access.action] ?? [];
  const entries = each('getdents64 getdents readdir', 'descriptor', UNMAPPED, {
    usual: 1024n,
    free: 0xfe00n,
  });
  return [{ stages: [open(O_RDONLY, findDirectoryFlag(arch)), entries] }];
}
