import { constants, lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { decodePath, encodePath } from '../support/path-bytes.js';

export type EntryType = 'file' | 'directory' | 'symlink' | 'socket' | 'fifo' | 'character' | 'block';

/** One name on disk, reached without crossing a symbolic link. */
export interface DiskEntry {
  readonly path: string;
  readonly parent: DiskEntry | undefined;
  readonly type: EntryType;
  readonly device: number;
  /** Two entries are one object when their `device` and `inode` are equal. A string where a number will not do. */
  readonly inode: number | string;
}

/** Where a path leads. */
export interface Location {
  /** With every link resolved. Below a missing directory, the rest is taken as written. */
  readonly path: string;
  /** Undefined if nothing is there. */
  readonly entry: DiskEntry | undefined;
  /** The nearest directory above `path` that exists. */
  readonly parent: DiskEntry;
  /** The symbolic links that were crossed. */
  readonly links: readonly string[];
}

const MAX_LINKS = 40;
const NO_LINKS: readonly string[] = [];
const TYPES: ReadonlyMap<number, EntryType> = new Map([
  [constants.S_IFDIR, 'directory'],
  [constants.S_IFLNK, 'symlink'],
  [constants.S_IFSOCK, 'socket'],
  [constants.S_IFIFO, 'fifo'],
  [constants.S_IFCHR, 'character'],
  [constants.S_IFBLK, 'block'],
]);

/** The components of a path that name no entry. */
const NOT_NAMES = ['', '.', '..'];
/** For a process that may not look at the root, as under Node's permission model. */
const UNSEEN_ROOT: DiskEntry = { path: '/', parent: undefined, type: 'directory', device: 0, inode: 0 };

/** The file system as a worker will see it, looked up on demand and remembered until `refresh`. */
export class Disk {
  readonly root = readEntry('/', undefined) ?? UNSEEN_ROOT;
  readonly #entries = new Map<string, DiskEntry | null>();

  /** Forgets what was looked up, after the files may have changed. Entries that were given out stay as they were. */
  refresh(): void {
    this.#entries.clear();
  }

  /** Resolves an absolute path as the kernel does. `follow` applies to its last component. */
  locate(path: string, follow = true): Location {
    // Most paths name an entry of a directory that an earlier path has reached, and need no walk.
    const slash = path.lastIndexOf('/');
    const parent = this.#entries.get(path.slice(0, slash));
    if (parent?.type === 'directory' && !NOT_NAMES.includes(path.slice(slash + 1))) {
      const entry = this.#lookUp(parent, path);
      if (entry?.type !== 'symlink') return { path, entry, parent, links: NO_LINKS };
    }
    return this.#walk(path, follow);
  }

  /** The entry of that name in a directory. */
  child(directory: DiskEntry, name: string): DiskEntry | undefined {
    return this.#lookUp(directory, join(directory.path, name));
  }

  /** A directory's entries, in order of name; undefined if it cannot be listed. */
  children(directory: DiskEntry): DiskEntry[] | undefined {
    try {
      const names = readdirSync(encodePath(directory.path)).sort();
      return names.flatMap((name) => this.child(directory, name) ?? []);
    } catch {
      return undefined;
    }
  }

  #walk(path: string, follow: boolean): Location {
    const pending = path.split('/').reverse();
    const links: string[] = [];
    let current = this.root;
    for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
      if (name === '' || name === '.') continue;
      const directory = current;
      const entry = name === '..' ? (directory.parent ?? directory) : this.child(directory, name);
      const last = pending.every((rest) => rest === '');
      const text = entry?.type === 'symlink' && (follow || !last) ? linkText(entry.path) : undefined;
      if (entry && text !== undefined && links.push(entry.path) <= MAX_LINKS) {
        pending.push(...text.split('/').reverse());
        if (text.startsWith('/')) current = this.root;
      } else if (entry && text === undefined && (last || entry.type === 'directory')) {
        current = entry;
      } else {
        const rest = [name, ...pending.reverse()].filter((part) => part !== '' && part !== '.');
        return { path: join(directory.path, rest.join('/')), entry: undefined, parent: directory, links };
      }
    }
    return { path: current.path, entry: current, parent: current.parent ?? current, links };
  }

  #lookUp(parent: DiskEntry, path: string): DiskEntry | undefined {
    let entry = this.#entries.get(path);
    if (entry === undefined) {
      entry = readEntry(path, parent) ?? null;
      this.#entries.set(path, entry);
    }
    return entry ?? undefined;
  }
}

function readEntry(path: string, parent: DiskEntry | undefined): DiskEntry | undefined {
  // /proc/self is the worker's own directory, which is not this process's under any other name. So it counts as
  // a directory, and what it holds is known by its path.
  const isWorkers = path === '/proc/self' || path.startsWith('/proc/self/');
  const name = path === '/proc/self' ? '/proc/self/' : encodePath(path);
  try {
    const stats = lstatSync(name, { throwIfNoEntry: false });
    if (!stats) return undefined;
    const type = TYPES.get(stats.mode & constants.S_IFMT) ?? 'file';
    const inode = Number.isSafeInteger(stats.ino) ? stats.ino : String(lstatSync(name, { bigint: true }).ino);
    return { path, parent, type, device: stats.dev, inode: isWorkers ? path : inode };
  } catch {
    return undefined;
  }
}

export function join(directory: string, name: string): string {
  return directory === '/' ? `/${name}` : `${directory}/${name}`;
}

function linkText(path: string): string | undefined {
  // A worker's standard streams are /dev/null, whatever this process's are.
  if (/^\/proc\/self\/fd\/[012]$/.test(path)) return '/dev/null';
  if (path === '/proc/thread-self') return 'self/task/self';
  try {
    return decodePath(readlinkSync(encodePath(path), 'buffer'));
  } catch {
    return undefined;
  }
}
