import type { ExecAccess } from '../../../specimen/access.js';
import { parentDirectory } from '../../../support/paths.js';
import { type Disk, type EntryType, join, type Location } from '../../disk.js';
import { executedFiles } from '../../landlock/loader.js';
import type { IsResolved } from '../dead-rules.js';
import { fold, isCanonical, LINKED_DIRECTORIES, longSpelling, spellAsOnMac } from '../paths.js';

/** Where a path leads, as a Mac spells it. */
export interface ResolvedPath {
  readonly path: string;
  /** Undefined if nothing is there, or if that is not known. */
  readonly type: EntryType | undefined;
  /** The symbolic links that were crossed. */
  readonly links: readonly string[];
}

/** The machine on which a profile is judged. */
export interface SbplHost {
  /** Whether the process is one of our workers. */
  readonly worker: boolean;
  /** Whether names that differ in case are different files. */
  readonly caseSensitive: boolean;
  /** False on a real Mac, whose kernel shows what a dead rule does. */
  readonly flagsDeadRules: boolean;
  /** `respelt`: the user wrote the path with its /private. */
  locate(path: string, follow: boolean, respelt?: boolean): ResolvedPath;
  /** The `#!` interpreters that a program needs. */
  interpreters(access: ExecAccess): ResolvedPath[];
}

const NO_LINKS: readonly string[] = [];
const DEVICES = /^\/dev\/(null|zero|random|urandom|tty|ptmx|dtracehelper)$/;

/** A Mac of which nothing is known but its three links into /private and its standard devices. */
export function stockMac(isResolved: IsResolved): SbplHost {
  return {
    worker: false,
    caseSensitive: false,
    flagsDeadRules: true,
    locate(path, follow) {
      const place = locateOnMac(path, follow);
      return place.links.length > 0 && isResolved(path) ? { ...place, links: place.links.slice(1) } : place;
    },
    interpreters: () => [],
  };
}

function locateOnMac(path: string, follow: boolean): ResolvedPath {
  if (!isCanonical(path)) return walk(path, follow);
  const long = longSpelling(path);
  if (long === undefined)
    return { path, type: DEVICES.test(path) ? 'character' : undefined, links: NO_LINKS };
  const link = path.slice(0, '/tmp'.length);
  if (link !== path) return { path: long, type: undefined, links: [link] };
  return follow
    ? { path: long, type: 'directory', links: [link] }
    : { path, type: 'symlink', links: NO_LINKS };
}

/** `..` applies to where a link leads, so `/tmp/..` is /private. */
function walk(written: string, follow: boolean): ResolvedPath {
  const names = written.split('/');
  const links: string[] = [];
  let path = '/';
  for (const [index, name] of names.entries()) {
    if (name === '' || name === '.') continue;
    path = name === '..' ? parentDirectory(path) : join(path, name);
    if (index === names.length - 1 || !LINKED_DIRECTORIES.includes(fold(path))) continue;
    links.push(path);
    path = `/private${path}`;
  }
  const place = locateOnMac(path, follow);
  return { ...place, links: [...links, ...place.links] };
}

/** The machine that runs the worker. On Linux, /etc, /tmp and /var count as the links that they are on a Mac. */
export function realHost(disk: Disk, linux: boolean, isResolved: IsResolved): SbplHost {
  const mac = stockMac(isResolved);
  const toPlace = ({ path, entry, links }: Location, crossed = NO_LINKS): ResolvedPath =>
    linux
      ? {
          path: spellAsOnMac(path),
          type: entry?.type,
          links: links.length > 0 ? [...crossed, ...links.map(spellAsOnMac)] : crossed,
        }
      : { path, type: entry?.type, links };
  return {
    worker: true,
    caseSensitive: linux,
    flagsDeadRules: linux,
    locate: (path, follow, respelt) =>
      toPlace(disk.locate(path, follow), respelt ? NO_LINKS : mac.locate(path, follow).links),
    interpreters({ path, cwd }) {
      // On Linux the last file is normally the ELF loader, which a profile knows nothing about.
      const files = executedFiles(disk, path, cwd).files.slice(1, linux ? -1 : undefined);
      return files.map((file) => toPlace(file));
    },
  };
}
