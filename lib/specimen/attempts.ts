import { checkedPath, checkedText, type PathBase } from '../support/paths.js';
import { RequestError } from '../support/request-error.js';
import type { Access, Action, PathAction } from './access.js';
import { formatAddress, parseAddress, parseNamedAddress } from './address.js';
import type { Attempt } from './types.js';

export const DEFAULT_EXEC_TIMEOUT_MS = 10_000;
const LONGEST_SOCKET_PATH = process.platform === 'darwin' ? 103 : 107;
const LONGEST_ARGUMENT = 131_071;
const OPTIONAL_KEYS = [
  'to',
  'args',
  'protocol',
  'env',
  'cwd',
  'exit_code',
  'timeout_ms',
  'type',
  'via',
] as const;
/** Landlock's spellings, as in `make_char`, are taken too. */
const NODE_TYPES = {
  fifo: 'fifo',
  socket: 'socket',
  sock: 'socket',
  character: 'character',
  char: 'character',
  block: 'block',
} as const;

export interface AttemptRow {
  /** Its names in a specimen. */
  readonly kind: string;
  readonly action: string;
  /** The attempt's outcome when it fails. */
  readonly failure: `${string}_failed`;
  /** The query that is derived from it. */
  readonly operation: string;
  readonly filterKind: string;
  /** It takes several operations, so no single query is comparable to it. */
  readonly compound: boolean;
  readonly keys: readonly string[];
}

function row(
  name: string,
  failure: string,
  operation: string,
  filterKind = 'path',
  { compound = false, keys = [] as string[] } = {},
): AttemptRow {
  const [kind = '', action = ''] = name.split('/');
  return { kind, action, failure: `${failure}_failed`, operation, filterKind, compound, keys };
}

/** Every kind of attempt, by the name of its builder. */
export const ATTEMPTS: Readonly<Record<Action, AttemptRow>> = {
  read: row('file/open_read', 'open', 'file-read-data'),
  write: row('file/open_write', 'open', 'file-write-data'),
  access: row('file/access', 'access', 'file-read-data'),
  list: row('file/list', 'open', 'file-read-data'),
  create: row('file/create', 'open', 'file-write-create', 'path', { compound: true }),
  mkdir: row('file/mkdir', 'mkdir', 'file-write-create'),
  symlink: row('file/symlink', 'symlink', 'file-write-create', 'path', { keys: ['to'] }),
  link: row('file/link', 'link', 'file-link', 'path', { compound: true, keys: ['to'] }),
  rename: row('file/rename', 'rename', 'file-write-unlink', 'path', { compound: true, keys: ['to'] }),
  unlink: row('file/unlink', 'unlink', 'file-write-unlink'),
  rmdir: row('file/rmdir', 'rmdir', 'file-write-unlink'),
  truncate: row('file/truncate', 'truncate', 'file-write-data'),
  chmod: row('file/chmod', 'chmod', 'file-write-mode'),
  chown: row('file/chown', 'chown', 'file-write-owner'),
  utimes: row('file/utimes', 'utimes', 'file-write-times'),
  setxattr: row('file/setxattr', 'setxattr', 'file-write-xattr'),
  mknod: row('file/mknod', 'mknod', 'file-write-create', 'path', { keys: ['type'] }),
  ioctl: row('file/ioctl', 'ioctl', 'file-ioctl', 'path', { compound: true }),
  env: row('env/get', 'env', 'env', 'name'),
  exec: row('exec/spawn', 'exec', 'process-exec*', 'path', {
    keys: ['args', 'env', 'cwd', 'exit_code', 'timeout_ms'],
  }),
  signal: row('signal/send', 'signal', 'signal', 'target'),
  syscall: row('syscall/call', 'syscall', 'syscall-unix', 'syscall_name', { keys: ['args'] }),
  connect: row('network/connect', 'connect', 'network-outbound', 'remote_ip', { keys: ['protocol', 'via'] }),
  bind: row('network/bind', 'bind', 'network-bind', 'local_ip', { keys: ['protocol'] }),
  connectUnix: row('network/connect_unix', 'connect', 'network-outbound'),
  sysctl: row('sysctl/read', 'sysctl', 'sysctl-read', 'sysctl_name'),
  machLookup: row('mach_lookup/bootstrap_look_up', 'lookup', 'mach-lookup', 'global_name'),
};

export const ACTIONS = Object.keys(ATTEMPTS) as readonly Action[];

const BY_WIRE_ACTION = new Map(ACTIONS.map((action) => [ATTEMPTS[action].action, action]));

/** The builder that an attempt's names stand for. */
export function findAction(kind: string, wireAction: string): Action | undefined {
  // The original tool's other spelling.
  if (kind === 'mach' && wireAction === 'lookup') return 'machLookup';
  const action = BY_WIRE_ACTION.get(wireAction);
  return action && ATTEMPTS[action].kind === kind ? action : undefined;
}

/** An access's `target`, as a specimen writes it. */
export function formatTarget(access: Access): string {
  if ('path' in access) return access.path;
  if ('name' in access) return access.name;
  return access.action === 'signal' ? String(access.pid) : formatAddress(access.host, access.port);
}

/** Undefined for an unknown kind, which spoils only its own step. @throws RequestError */
export function decodeAttempt(attempt: Attempt, base?: PathBase): Access | undefined {
  const action = findAction(attempt.kind, attempt.action);
  if (!action) {
    for (const key of ['kind', 'action', 'target'] as const) checkedText(attempt[key] || ' ', key);
    return undefined;
  }
  refuseForeignKeys(attempt, ATTEMPTS[action]);
  const { target } = attempt;
  switch (action) {
    case 'symlink':
      return { action, path: checkedPath(target, 'target', base), to: checkedText(attempt.to ?? '', 'to') };
    case 'link':
    case 'rename':
      return {
        action,
        path: checkedPath(target, 'target', base),
        to: checkedPath(attempt.to ?? '', 'to', base),
      };
    case 'mknod':
      if (!attempt.type) throw new RequestError(['type'], 'is required: fifo, socket, character or block');
      return { action, path: checkedPath(target, 'target', base), type: NODE_TYPES[attempt.type] };
    case 'env':
      if (target.includes('='))
        throw new RequestError(['target'], 'must be the name of a variable, without =');
      return { action, name: checkedText(target, 'target') };
    case 'exec':
      return decodeExec(attempt, base);
    case 'signal':
      // 0 and the negative numbers name whole groups of processes.
      if (!/^[1-9]\d{0,8}$/.test(target)) throw new RequestError(['target'], 'must be a process id above 0');
      return { action, pid: Number(target) };
    case 'syscall':
      return { action, name: checkedText(target, 'target'), args: decodeSyscallArgs(attempt.args ?? []) };
    case 'connect':
    case 'bind':
      if (attempt.via && attempt.protocol === 'udp')
        throw new RequestError(['via'], 'a proxy carries TCP only');
      if (attempt.via) return { action, ...parseNamedAddress(target), protocol: 'tcp', via: attempt.via };
      return { action, ...parseAddress(target), protocol: attempt.protocol ?? 'tcp' };
    case 'connectUnix': {
      const path = target.startsWith('@') ? target : checkedPath(target, 'target', base);
      return {
        action,
        path: checkedText(path, 'target', LONGEST_SOCKET_PATH + Number(path.startsWith('@'))),
      };
    }
    case 'sysctl':
      if (/(^|\.)\/*(\.|$)/.test(checkedText(target, 'target', 1000))) {
        throw new RequestError(['target'], 'must be a dotted name, such as kernel.ostype');
      }
      return { action, name: target };
    case 'machLookup':
      return { action, name: checkedText(target, 'target', 127) };
    default:
      return { action: action satisfies PathAction, path: checkedPath(target, 'target', base) };
  }
}

function refuseForeignKeys(attempt: Attempt, { kind, action, keys }: AttemptRow): void {
  // The original tool takes an empty `args` on any attempt.
  const foreign = OPTIONAL_KEYS.find(
    (key) => attempt[key] !== undefined && !keys.includes(key) && (key !== 'args' || attempt.args?.length),
  );
  if (foreign) throw new RequestError([foreign], `does not apply to ${kind}/${action}`);
}

function decodeExec(
  { target, args = [], env = {}, cwd, exit_code, timeout_ms }: Attempt,
  base: PathBase | undefined,
): Access {
  const texts = args.map((argument, index) => {
    if (typeof argument !== 'string') throw new RequestError(['args', index], 'must be a string');
    return argument && checkedText(argument, 'args', LONGEST_ARGUMENT);
  });
  for (const [name, value] of Object.entries(env)) checkedText(`${name}=${value}`, 'env', LONGEST_ARGUMENT);
  return {
    action: 'exec',
    path: checkedPath(target, 'target', base),
    args: texts,
    env,
    cwd: cwd === undefined ? undefined : checkedPath(cwd, 'cwd', base),
    exitCode: exit_code ?? 0,
    timeoutMs: timeout_ms ?? DEFAULT_EXEC_TIMEOUT_MS,
  };
}

function decodeSyscallArgs(args: readonly (string | number)[]): bigint[] {
  if (args.length > 6) throw new RequestError(['args'], 'is past the limit of 6 arguments');
  return Array.from({ length: 6 }, (_, index) => {
    const argument = args[index] ?? 0;
    const exact =
      typeof argument === 'number'
        ? Number.isSafeInteger(argument)
        : /^(-?\d{1,20}|0x[\da-f]{1,16})$/i.test(argument);
    const value = exact ? BigInt(argument) : undefined;
    if (value === undefined || value >= 2n ** 64n || value < -(2n ** 63n)) {
      throw new RequestError(['args', index], 'must be a 64-bit integer; past 2^53, a bigint or a string');
    }
    return BigInt.asUintN(64, value);
  });
}
