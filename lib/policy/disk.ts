import { constants, lstatSync, readdirSync, readlinkSync } from 'node:fs';

export type EntryType = 'file' | 'directory' | 'symlink' | 'socket' | 'fifo' | 'character' | 'block';

export interface Inode {
  readonly mode: number;
  readonly device: number;
  /** A string where a number would lose digits. */
  readonly inode: number | string;
}

/** One name on disk, reached without crossing a symbolic link. */
export interface Entry {
  readonly path: string;
  readonly parent: Entry | undefined;
  readonly type: EntryType;
  readonly device: number;
  /** Two entries are one object when their `device` and `inode` are equal. */
  readonly inode: number | string;
}

/** Where a path leads. */
export interface Location {
  /** With every link resolved. Below a missing directory, the rest is taken as written. */
  readonly path: string;
  /** Undefined if nothing is there. */
  readonly entry: Entry | undefined;
  /** The nearest directory above `path` that exists. */
  readonly parent: Entry;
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

function lstat(path: string): Inode | undefined {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    const inode = Number.isSafeInteger(stats.ino) ? stats.ino : String(lstatSync(path, { bigint: true }).ino);
    return { mode: stats.mode, device: stats.dev, inode };
  } catch {
    return undefined;
  }
}

/** The file system as a worker will see it, looked up on demand and remembered for one call. */
export class Disk {
  readonly root: Entry;
  readonly #lstat: (path: string) => Inode | undefined;
  readonly #entries = new Map<string, Entry | null>();
  #latest: Location | undefined;

  /** `inspect` is lstat, giving undefined for any failure. */
  constructor(inspect: (path: string) => Inode | undefined = lstat) {
    this.#lstat = inspect;
    this.root = { path: '/', parent: undefined, type: 'directory', device: 0, inode: 0, ...inspect('/') };
  }

  /** Forgets what was looked up, after the files may have changed. */
  refresh(): void {
    this.#entries.clear();
    this.#latest = undefined;
  }

  /** Resolves an absolute path as the kernel does. `follow` applies to its last component. */
  locate(path: string, follow = true): Location {
    // Each policy of a stack asks about the same path in turn.
    if (this.#latest?.path === path) return this.#latest;
    // Most paths name an entry of a directory that an earlier path has reached.
    const slash = path.lastIndexOf('/');
    const known = this.#entries.get(path.slice(0, slash));
    if (known?.type !== 'directory' || !(path.charCodeAt(slash + 1) > 0x2e)) return this.#walk(path, follow);
    // Remembering every file of a large plan would cost more than it saves.
    const found = this.#inspect(known, path);
    if (found?.type === 'symlink') return this.#walk(path, follow);
    const entry = found?.type === 'directory' ? this.#lookUp(known, path) : found;
    this.#latest = { path, entry, parent: known, links: NO_LINKS };
    return this.#latest;
  }

  /** The entry of that name in a directory. */
  child(directory: Entry, name: string): Entry | undefined {
    return this.#lookUp(directory, join(directory.path, name));
  }

  /** A directory's entries, in order of name; undefined if it cannot be listed. */
  children(directory: Entry): Entry[] | undefined {
    try {
      const names = readdirSync(directory.path).sort();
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

  #lookUp(parent: Entry, path: string): Entry | undefined {
    let entry = this.#entries.get(path);
    if (entry === undefined) {
      entry = this.#inspect(parent, path) ?? null;
      this.#entries.set(path, entry);
    }
    return entry ?? undefined;
  }

  #inspect(parent: Entry, path: string): Entry | undefined {
    // /proc/self is the worker's own directory, which is not this process's under any other name.
    const isSelf = path === '/proc/self';
    const stats = this.#lstat(isSelf ? '/proc/self/' : path);
    if (!stats) return undefined;
    const type = TYPES.get(stats.mode & constants.S_IFMT) ?? 'file';
    const own = isSelf || parent.inode === parent.path;
    return { path, parent, type, device: stats.device, inode: own ? path : stats.inode };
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
    return readlinkSync(path);
  } catch {
    return undefined;
  }
}
