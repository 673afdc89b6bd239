import { lstatSync } from 'node:fs';
import { join } from '../../../policy/disk.js';
import { type Language, NOTHING, startWalk, type WalkState } from '../../../policy/sets/index.js';
import { encodePath } from '../../../support/path-bytes.js';
import { listAncestors, parentDirectory } from '../../../support/paths.js';
import type { Budget } from '../../budget.js';
import { isKernelTree } from '../../kernel/index.js';
import { readDirectory } from './listings.js';
import { buildScope, type CoveredEntry, type Scope } from './scope.js';

/** So many are read even where a name would do no harm, since each one that is found there need not be sought further. */
const NEAR_DIRECTORIES = 200;

/** A covered file that has several names. */
interface LinkedFile {
  readonly path: string;
  readonly device: bigint;
  readonly links: number;
  readonly names: Set<string>;
}

export interface LinkedFiles {
  /** By device and inode. */
  readonly files: ReadonlyMap<string, LinkedFile>;
  readonly unseen: readonly string[];
}

export async function findLinkedFiles({ entries }: Scope, budget: Budget): Promise<LinkedFiles> {
  const files = new Map<string, LinkedFile>();
  const unseen: string[] = [];
  for (const { path, type } of entries) {
    if (budget.isDue) await budget.checkpoint(`fuzz: counting the links of ${path}`);
    if (type === 'directory' || type === 'symlink') continue;
    const inode = readInode(path);
    if (inode === undefined) unseen.push(`the hard links of ${path} could not be counted`);
    if (!inode || inode.links < 2) continue;
    const file = files.get(inode.key) ?? { ...inode, path, names: new Set() };
    files.set(inode.key, file);
    file.names.add(path);
  }
  return { files, unseen };
}

/**
 * The other names of the files, among `places`. The search starts in `roots`, widens from the files' own
 * directories to their whole file system, and ends when every name is accounted for. It reads what is excluded too,
 * since the file itself is not: `excluded` only excuses a directory that cannot be read.
 */
export async function findOtherNames(
  { files }: LinkedFiles,
  places: Language,
  { roots, excluded, budget }: { roots: readonly string[]; excluded: Language; budget: Budget },
): Promise<Scope> {
  const wanted = new Map(
    [...files]
      .filter(([, { links, names }]) => names.size < links)
      .map(([key, file]) => [key, { ...file, names: new Set(file.names) }]),
  );
  const devices = new Set([...files.values()].map(({ device }) => device));
  const holders = new Set([...files.values()].map(({ path }) => parentDirectory(path)));
  const starts = new Set([...roots, ...[...holders].flatMap((holder) => [holder, ...listAncestors(holder)])]);
  const entries: CoveredEntry[] = [];
  const unreadable: string[] = [];
  const visited = new Set<string>();

  for (const start of starts) {
    const queue: [string, WalkState][] = [[start, startWalk([places, excluded], start)]];
    for (const [directory, state] of queue) {
      if (wanted.size === 0) break;
      if (visited.has(directory) || isKernelTree(directory)) continue;
      visited.add(directory);
      const isExposed = state.beneath(0) !== false;
      if (!isExposed && visited.size > NEAR_DIRECTORIES) continue;
      if (!devices.has(readInode(directory)?.device ?? -1n)) continue;
      await budget.checkpoint(`fuzz: looking for hard links in ${directory}`);
      const listing = readDirectory(directory);
      if (typeof listing === 'string' && isExposed && !state.matches[1]) unreadable.push(directory);
      for (const entry of typeof listing === 'string' ? [] : listing) {
        const [path, child] = [join(directory, entry.name), state.child(entry.name)];
        if (entry.isDirectory()) queue.push([path, child]);
        const key = entry.isDirectory() || entry.isSymbolicLink() ? undefined : readInode(path)?.key;
        const file = wanted.get(key ?? '');
        if (!file || file.names.has(path)) continue;
        entries.push({ path, type: 'file', original: file.path });
        if (file.names.add(path).size >= file.links) wanted.delete(key as string);
      }
    }
  }

  const [lost] = wanted.values();
  const unseen =
    lost && unreadable[0] ? [`${lost.path} has another hard link, which may be in ${unreadable[0]}`] : [];
  const patterns = entries.map(({ path }) => ({ base: path, segments: [] }));
  return buildScope({ patterns, entries, existingOnly: true, excluded: NOTHING, links: [], unseen });
}

/** Those that are also the file at one of these paths. */
export function selectLinkedFiles({ files }: LinkedFiles, paths: Iterable<string>): LinkedFiles {
  const keys = new Set(Array.from(paths, (path) => readInode(path)?.key));
  return { files: new Map([...files].filter(([key]) => keys.has(key))), unseen: [] };
}

/** Null if it has gone, and undefined if it cannot be seen. */
function readInode(path: string): { key: string; device: bigint; links: number } | null | undefined {
  try {
    const stats = lstatSync(encodePath(path), { bigint: true, throwIfNoEntry: false });
    return stats ? { key: `${stats.dev} ${stats.ino}`, device: stats.dev, links: Number(stats.nlink) } : null;
  } catch {
    return undefined;
  }
}
