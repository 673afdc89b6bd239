// From a topic and an example to what a user can ask: a probe, and a query.
import { type EntryType, join } from '../../policy/disk.js';
import { ABSTRACT_SOCKET, type Example, type Topic } from '../../policy/sets/index.js';
import type { Access, Action, Query } from '../../specimen/access.js';
import { formatAddress } from '../../specimen/address.js';
import { DEFAULT_EXEC_TIMEOUT_MS } from '../../specimen/attempts.js';
import { parentDirectory } from '../../support/paths.js';
import { OWN_SOCKET } from '../kernel/index.js';

/** The name of an entry that an example needs, and that does not exist. */
export const NEW_NAME = 'policywitness-example';

/** For each operation and type: its builders, the most direct first. The table is in the order of preference. */
const PATH_ACTIONS: Readonly<Record<string, Partial<Record<EntryType, readonly Action[]>>>> = {
  'file-read-data': { file: ['read'], directory: ['list'], character: ['read'] },
  'file-write-data': { file: ['write'], character: ['write'] },
  'file-write-create': {
    // Landlock lets a link make a regular file where opening a new one would need more.
    file: ['create', 'link'],
    directory: ['mkdir'],
    symlink: ['symlink'],
    fifo: ['mknod'],
    socket: ['mknod'],
    character: ['mknod'],
    block: ['mknod'],
  },
  'file-write-unlink': { file: ['unlink'], directory: ['rmdir'] },
  truncate: { file: ['truncate'] },
  refer: { directory: ['rename', 'link'] },
  'file-link': { file: ['link'] },
  'file-write-mode': { file: ['chmod'] },
  'file-write-owner': { file: ['chown'] },
  'file-write-times': { file: ['utimes'] },
  'file-write-xattr': { file: ['setxattr'] },
  'file-ioctl': { character: ['ioctl'], block: ['ioctl'] },
  'process-exec*': { file: ['exec'] },
  'network-outbound': { socket: ['connectUnix'] },
};

const OTHER_ACTIONS: Readonly<Record<string, Action>> = {
  'network-outbound remote_ip': 'connect',
  'network-bind local_ip': 'bind',
  [`network-outbound ${ABSTRACT_SOCKET}`]: 'connectUnix',
  'syscall-unix syscall_name': 'syscall',
  'sysctl-read sysctl_name': 'sysctl',
  'mach-lookup global_name': 'machLookup',
  'signal target': 'signal',
};

const PREFERENCE = [
  ...Object.keys(OTHER_ACTIONS),
  ...Object.keys(PATH_ACTIONS).map((name) => `${name} path`),
];

/** The builders that can ask about a topic. */
export function listActions({ operation, kind, type = 'file', modifier }: Topic): readonly Action[] {
  if (modifier) return [];
  if (kind === 'path') return PATH_ACTIONS[operation]?.[type] ?? [];
  const action = OTHER_ACTIONS[`${operation} ${kind}`];
  return action ? [action] : [];
}

/** Despite its name, `process-exec*` has accesses of its own. */
export const isWildcard = (operation: string): boolean =>
  operation.endsWith('*') && operation !== 'process-exec*';

/** Lower for a topic that makes a better example: one with a builder, or at least no wildcard. */
export function rankTopic(topic: Topic): number {
  if (listActions(topic).length > 0) return PREFERENCE.indexOf(`${topic.operation} ${topic.kind}`);
  return PREFERENCE.length + Number(isWildcard(topic.operation));
}

export function toAccess(
  action: Action,
  topic: Topic,
  { value = '', args = [] }: Example,
): Access | undefined {
  const path = value;
  switch (action) {
    case 'link':
    case 'rename': {
      if (topic.operation === 'refer')
        return { action, path: join(path, NEW_NAME), to: join(path, `${NEW_NAME}-directory/${NEW_NAME}`) };
      const other = join(parentDirectory(path), `${NEW_NAME}-link`);
      return topic.operation === 'file-link'
        ? { action, path, to: other }
        : { action, path: other, to: path };
    }
    case 'symlink':
      return { action, path, to: 'policywitness-twin-target' };
    case 'mknod':
      return { action, path, type: topic.type as 'fifo' };
    case 'exec':
      return {
        action,
        path,
        args: [],
        env: {},
        cwd: undefined,
        exitCode: 0,
        timeoutMs: DEFAULT_EXEC_TIMEOUT_MS,
      };
    case 'connect':
    case 'bind':
      return { action, host: topic.host as string, port: Number(value), protocol: topic.protocol ?? 'tcp' };
    case 'connectUnix':
      return { action, path: topic.kind === ABSTRACT_SOCKET ? OWN_SOCKET : path };
    case 'signal':
      return value === 'others' ? { action, pid: process.pid } : undefined;
    case 'syscall':
      return { action, name: topic.name as string, args };
    case 'sysctl':
    case 'machLookup':
    case 'env':
      return { action, name: value };
    default:
      return { action, path };
  }
}

/** The operations of SBPL that stand for the two that only Landlock has. */
const IN_SBPL: Readonly<Record<string, string>> = { truncate: 'file-write-data', refer: 'file-link' };

/** Without an example, the query is about the operation as a whole. */
export function toQuery(
  { operation: own, kind, protocol, host, name }: Topic,
  example: Example | undefined,
): Query {
  const operation = IN_SBPL[own] ?? own;
  if (kind === ABSTRACT_SOCKET) return { operation, filter: { kind: 'path', value: `@${NEW_NAME}` } };
  const value = name ?? example?.value;
  if (kind === 'none' || value === undefined) return { operation, filter: { kind: 'none' } };
  return {
    operation,
    filter: host ? { kind, value: formatAddress(host, Number(value)), protocol } : { kind, value },
  };
}
