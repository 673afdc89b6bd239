import type { ExecAccess } from '../../../specimen/access.js';
import { directoryOf } from '../../../support/paths.js';
import { type Disk, type EntryType, join } from '../../disk.js';
import { executedFiles } from '../../landlock/loader.js';
import { fold, isCanonical, LINKED_DIRECTORIES, longSpelling } from '../paths.js';

/** Where a path leads. */
export interface Place {
  readonly path: string;
  /** Undefined if nothing is there, or if that is not known. */
  readonly type: EntryType | undefined;
  /** The symbolic links that were crossed. */
  readonly links: readonly string[];
}

/** The machine on which a profile is judged. */
export interface Host {
  /** Whether the process is one of our workers. */
  readonly worker: boolean;
  /** Whether names that differ in case are different files. */
  readonly caseSensitive: boolean;
  locate(path: string, follow: boolean): Place;
  /** The texts by which a filter may name a resolved path. */
  spellings(path: string): string[];
  /** The `#!` interpreters that a program needs. */
  interpreters(access: ExecAccess): Place[];
}

const NO_LINKS: readonly string[] = [];
const DEVICES = /^\/dev\/(null|zero|random|urandom|tty|ptmx|dtracehelper)$/;

/** A Mac of which nothing is known but its three links into /private and its standard devices. */
export const STOCK_MAC: Host = {
  worker: false,
  caseSensitive: false,
  locate(path, follow) {
    if (!isCanonical(path)) return walk(path, follow);
    const long = longSpelling(path);
    if (long === undefined)
      return { path, type: DEVICES.test(path) ? 'character' : undefined, links: NO_LINKS };
    const link = path.slice(0, '/tmp'.length);
    if (link !== path) return { path: long, type: undefined, links: [link] };
    return follow
      ? { path: long, type: 'directory', links: [link] }
      : { path, type: 'symlink', links: NO_LINKS };
  },
  spellings: (path) => [path],
  interpreters: () => [],
};

/** `..` applies to where a link leads, so `/tmp/..` is /private. */
function walk(written: string, follow: boolean): Place {
  const names = written.split('/');
  const links: string[] = [];
  let path = '/';
  for (const [index, name] of names.entries()) {
    if (name === '' || name === '.') continue;
    path = name === '..' ? directoryOf(path) : join(path, name);
    if (index === names.length - 1 || !LINKED_DIRECTORIES.includes(fold(path))) continue;
    links.push(path);
    path = `/private${path}`;
  }
  const place = STOCK_MAC.locate(path, follow);
  return { ...place, links: [...links, ...place.links] };
}

/** On Linux, a path beneath /etc, /tmp or /var also answers to the name that it has on a Mac. */
export function linuxSpellings(path: string): string[] {
  const long = longSpelling(path);
  return long === undefined || path.slice(0, 4) !== fold(path.slice(0, 4)) ? [path] : [path, long];
}

/** The machine that runs the worker. */
export function realHost(disk: Disk, linux: boolean): Host {
  return {
    worker: true,
    caseSensitive: linux,
    locate(path, follow) {
      const location = disk.locate(path, follow);
      return { path: location.path, type: location.entry?.type, links: location.links };
    },
    spellings: linux ? linuxSpellings : STOCK_MAC.spellings,
    interpreters({ path, cwd }) {
      // On Linux the last file is normally the ELF loader, which a profile knows nothing about.
      const files = executedFiles(disk, path, cwd ?? process.cwd()).files.slice(1, linux ? -1 : undefined);
      return files.map((file) => ({ path: file.path, type: file.entry?.type, links: file.links }));
    },
  };
}
