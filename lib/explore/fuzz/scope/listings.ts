import { type Dirent, readdirSync } from 'node:fs';
import type { EntryType } from '../../../policy/disk.js';
import { decodePath, encodePath } from '../../../support/path-bytes.js';

/** Reads each directory once for a call, however many requirements cover it. */
export class Listings {
  readonly #known = new Map<string, readonly Dirent[] | string>();

  /** A directory's entries, or the code of the error that keeps them from view. One that has gone has none. */
  list(directory: string): readonly Dirent[] | string {
    const listing = this.#known.get(directory) ?? readDirectory(directory);
    this.#known.set(directory, listing);
    return listing;
  }
}

export function readDirectory(directory: string): readonly Dirent[] | string {
  const path = encodePath(directory);
  try {
    const entries = readdirSync(path, { withFileTypes: true });
    // Node reads a name that is not UTF-8 with replacement characters, and finds nothing by that.
    if (!entries.some(({ name }) => name.includes('\uFFFD'))) return entries;
    const raw = readdirSync(path, { withFileTypes: true, encoding: 'buffer' });
    return raw.map((entry) => Object.assign(entry as unknown as Dirent, { name: decodePath(entry.name) }));
  } catch (error) {
    const { code = 'EIO' } = error as NodeJS.ErrnoException;
    return code === 'ENOENT' || code === 'ENOTDIR' ? [] : code;
  }
}

export function readType(entry: Dirent): EntryType {
  if (entry.isFile()) return 'file';
  if (entry.isDirectory()) return 'directory';
  if (entry.isSymbolicLink()) return 'symlink';
  if (entry.isSocket()) return 'socket';
  if (entry.isFIFO()) return 'fifo';
  return entry.isBlockDevice() ? 'block' : 'character';
}
