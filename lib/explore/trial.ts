import { join } from '../policy/disk.js';
import type { Access, Action } from '../specimen/access.js';
import { targetOf } from '../specimen/attempts.js';
import { probe } from '../specimen/probe.js';
import type { Step } from '../specimen/types.js';
import type { FileAction } from './types.js';

/** A probe, with the steps that lead up to it. Each trial starts from the tree as the user has it. */
export interface Trial {
  readonly setup: readonly Access[];
  readonly access: Access;
  /** The existing entry to which the setup gives the name that the probe uses. */
  readonly origin?: string;
  /** A scratch entry that the host makes, so that the probe does not depend on what the policy lets it create. */
  readonly given?: { readonly path: string; readonly type: 'file' | 'directory' };
}

const LOOKS = ['read', 'list', 'write', 'access'] as const;
const ADDITIONS = ['create', 'mkdir', 'symlink', 'link'] as const;
const ALTERATIONS = ['unlink', 'rmdir', 'rename', 'truncate', 'chmod'] as const;

/** In the order in which they make a good example. */
export const FILE_ACTIONS = [...LOOKS, ...ADDITIONS, ...ALTERATIONS] as const satisfies FileAction[];

export type FileAccess = Extract<Access, { action: FileAction }>;

const among = (actions: readonly Action[]) => (access: Access) => actions.includes(access.action);

export const isFileAccess = among(FILE_ACTIONS) as (access: Access) => access is FileAccess;
export const alters = among(ALTERATIONS);
export const changes = among([...ADDITIONS, ...ALTERATIONS]);

/** Whether it concerns what a symbolic link leads to, and not the name. */
export const follows = among([...LOOKS, 'truncate', 'chmod']);

export const single = (access: Access): Trial => ({ setup: [], access });

export const accessesOf = ({ setup, access }: Trial): Access[] => [...setup, access];

/** The paths that a file access names. The text of a new symbolic link is not one. */
export function pathsOf(access: Access): string[] {
  if (!isFileAccess(access)) return [];
  return access.action === 'link' || access.action === 'rename' ? [access.path, access.to] : [access.path];
}

/** Every name that a trial may add, remove or change. */
export function changedNames(trial: Trial): string[] {
  const names = accessesOf(trial).filter(changes).flatMap(pathsOf);
  return [...new Set(trial.given ? [trial.given.path, ...names] : names)];
}

export function stepOf(access: Access): Step {
  switch (access.action) {
    case 'link':
    case 'rename':
    case 'symlink':
      return probe[access.action](access.path, access.to);
    case 'connect':
    case 'bind':
      return probe[access.action]({ host: access.host, port: access.port, protocol: access.protocol });
    case 'signal':
      return probe.signal(access.pid);
    case 'syscall': {
      const used = access.args.slice(0, access.args.findLastIndex(Boolean) + 1);
      return probe.syscall(
        access.name,
        used.map((value) => (value < 2n ** 53n ? Number(value) : `0x${value.toString(16)}`)),
      );
    }
    case 'mknod':
      return probe.mknod(access.path, access.type);
    case 'exec':
      return probe.exec(access.path);
    default:
      return probe[access.action](targetOf(access));
  }
}

/** Equal for equal trials, in any process. */
export function keyOf(trial: Trial): string {
  return accessesOf(trial).map(accessKey).join('\0');
}

function accessKey(access: Access): string {
  if (access.action === 'signal' || (access.action === 'connectUnix' && access.path.startsWith('@')))
    return access.action;
  return `${access.action}\0${targetOf(access)}\0${detailOf(access)}`;
}

/** What tells two accesses of one target apart. */
function detailOf(access: Access): unknown {
  if ('to' in access) return access.to;
  if ('args' in access) return access.args;
  return 'port' in access && access.protocol;
}

export function distinct(trials: readonly Trial[]): Trial[] {
  return [...new Map(trials.map((trial) => [keyOf(trial), trial])).values()];
}

/** FNV-1a, with the high bits folded in so that any remainder of it is even-handed. */
export function hash(text: string): number {
  let value = 0x811c9dc5;
  for (let index = 0; index < text.length; index++)
    value = Math.imul(value ^ text.charCodeAt(index), 0x01000193);
  return (value ^ (value >>> 15)) >>> 0;
}

/** A name that nothing has. It differs for each purpose, so that trials can share a run. */
export function scratchName(directory: string, purpose: string): string {
  return join(directory, `policywitness-${hash(purpose).toString(36)}`);
}
