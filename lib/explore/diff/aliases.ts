import { lstatSync, readFileSync } from 'node:fs';
import { type MountTable, parseMountTable } from '../../policy/command/mount-table.js';
import type { Disk, DiskEntry } from '../../policy/disk.js';
import { EVERYTHING, type SetOptions } from '../../policy/sets/index.js';
import { parentDirectory } from '../../support/paths.js';
import { DiskSearch } from './disk-search.js';

const ENTRIES_PER_ROOT = 50_000;
const ENTRIES_BESIDE = 2000;

type Aliases = ReturnType<NonNullable<SetOptions['findAliases']>>;

const identify = ({ device, inode }: DiskEntry): string => `${device} ${inode}`;

/** A Landlock rule holds for an inode, and so for its hard links and wherever it is mounted. */
export function makeAliasFinder(disk: Disk, roots: readonly string[]): (entry: DiskEntry) => Aliases {
  const known = new Map<string, Aliases>();
  const search = new DiskSearch(disk, roots);
  const files = new Map<string, Set<string>>();
  const surveyed = new Set<string>();
  let mounts: MountTable | null | undefined;

  const survey = (root: string, most: number): void => {
    if (surveyed.has(root)) return;
    surveyed.add(root);
    for (const { path, type } of search.walk(EVERYTHING, root, most)) {
      const { entry } = type === 'directory' ? {} : disk.locate(path, false);
      if (entry) files.set(identify(entry), (files.get(identify(entry)) ?? new Set<string>()).add(path));
    }
  };

  const find = (entry: DiskEntry): Aliases => {
    const links = entry.type === 'directory' ? 1 : countLinks(entry.path);
    if (links > 1) {
      for (const root of roots) survey(root, ENTRIES_PER_ROOT);
      survey(parentDirectory(entry.path), ENTRIES_BESIDE);
    }
    const names = new Set([entry.path, ...(links > 1 ? (files.get(identify(entry)) ?? []) : [])]);
    mounts ??= readMounts();
    const paths = [...names]
      .flatMap((name) => [name, ...(mounts?.findHostPaths(name) ?? [])])
      .filter((path) => names.has(path) || leadsTo(path, entry, disk));
    return { paths, complete: names.size >= links };
  };

  return (entry) => {
    const aliases = known.get(identify(entry)) ?? find(entry);
    known.set(identify(entry), aliases);
    return aliases;
  };
}

function leadsTo(path: string, entry: DiskEntry, disk: Disk): boolean {
  const found = disk.locate(path, false).entry;
  return found !== undefined && identify(found) === identify(entry);
}

function countLinks(path: string): number {
  return lstatSync(path, { throwIfNoEntry: false })?.nlink ?? 1;
}

function readMounts(): MountTable | null {
  try {
    const text = readFileSync('/proc/self/mountinfo', 'utf8');
    return parseMountTable(text, text) ?? null;
  } catch {
    return null;
  }
}
