import { basename } from 'node:path';
import { type EntryType, join } from '../../../policy/disk.js';
import { ENTRY_TYPES } from '../../../policy/sets/index.js';
import type { Access } from '../../../specimen/access.js';
import { parentDirectory } from '../../../support/paths.js';
import { TWIN } from '../../kernel/index.js';
import type { FileAction } from '../types.js';

/** What one call needs of one path. `rename` and `link` have two ends, and so two operations. */
export interface RequiredOperation {
  readonly action: FileAction | 'mknod';
  /** What is at the path, or is being put there. */
  readonly type: EntryType;
  /** It puts an entry at the path. */
  readonly makes: boolean;
}

export const on = (action: RequiredOperation['action'], type: EntryType): RequiredOperation => ({
  action,
  type,
  makes: false,
});
export const making = (action: RequiredOperation['action'], type: EntryType): RequiredOperation => ({
  action,
  type,
  makes: true,
});

const OPENED: readonly EntryType[] = ['file', 'fifo', 'character', 'block'];
const NOT_DIRECTORIES = ENTRY_TYPES.filter((type) => type !== 'directory');
const NOT_LINKS = ENTRY_TYPES.filter((type) => type !== 'symlink');

/** The types of entry that each action is taken on, and the one that it makes. In the order of a good example. */
const TYPES: Readonly<Record<FileAction, { on?: readonly EntryType[]; makes?: EntryType }>> = {
  read: { on: OPENED },
  list: { on: ['directory'] },
  write: { on: OPENED },
  access: { on: NOT_LINKS },
  create: { makes: 'file' },
  mkdir: { makes: 'directory' },
  symlink: { makes: 'symlink' },
  link: { on: NOT_DIRECTORIES },
  unlink: { on: NOT_DIRECTORIES },
  rmdir: { on: ['directory'] },
  rename: { on: ENTRY_TYPES },
  truncate: { on: ['file'] },
  chmod: { on: NOT_LINKS },
  chown: { on: NOT_LINKS },
  utimes: { on: NOT_LINKS },
  setxattr: { on: NOT_LINKS },
};

export const FILE_ACTIONS = Object.keys(TYPES) as FileAction[];

/** The action's own operations, on files, on directories and on the other types that are `present`. */
export function listOperations(action: FileAction, present: ReadonlySet<EntryType>): RequiredOperation[] {
  const { on: types = [], makes } = TYPES[action];
  if (makes) return [making(action, makes)];
  return types
    .filter((type) => type === 'file' || type === 'directory' || present.has(type))
    .map((type) => on(action, type));
}

/** Every way of putting an entry at a name. */
export const MAKINGS: readonly RequiredOperation[] = [
  making('create', 'file'),
  making('symlink', 'symlink'),
  making('mkdir', 'directory'),
  making('rename', 'file'),
  making('link', 'file'),
  making('rename', 'symlink'),
  making('rename', 'directory'),
  ...(['fifo', 'socket', 'character', 'block'] as const).map((type) => making('mknod', type)),
];

/** A free name beside a path. */
export const nameBeside = (path: string, mark = TWIN): string =>
  join(parentDirectory(path), basename(path).startsWith(TWIN) ? `${mark}-other` : mark);

/** The call that makes an operation. `other` is the second end of a `rename` or a `link`. */
export function toAccess(
  { action, type, makes }: RequiredOperation,
  path: string,
  other = nameBeside(path),
): Access {
  switch (action) {
    case 'link':
    case 'rename':
      return makes ? { action, path: other, to: path } : { action, path, to: other };
    case 'symlink':
      return { action, path, to: `${TWIN}-target` };
    case 'mknod':
      return { action, path, type: type as 'fifo' };
    default:
      return { action, path };
  }
}
