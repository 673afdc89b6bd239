import { type Dirent, readdirSync } from 'node:fs';
import { type Disk, type EntryType, join } from '../../policy/disk.js';
import {
  findStems,
  foldCase,
  type Language,
  NOTHING,
  startWalk,
  type WalkState,
} from '../../policy/sets/index.js';
import { currentDirectory, isWithinAny } from '../../support/paths.js';
import { isKernelTree, isLiveTwin } from '../kernel/index.js';

/** An example on disk is only a help to the reader, so the look for one is short. */
const ENTRIES_PER_ROOT = 50_000;
const ENTRIES_ELSEWHERE = 2000;
const ENTRIES_PER_CALL = 2_000_000;

export interface FoundEntry {
  readonly path: string;
  readonly type: EntryType;
}

function classify(entry: Dirent): EntryType {
  if (entry.isFile()) return 'file';
  if (entry.isDirectory()) return 'directory';
  if (entry.isSymbolicLink()) return 'symlink';
  if (entry.isCharacterDevice()) return 'character';
  if (entry.isBlockDevice()) return 'block';
  return entry.isFIFO() ? 'fifo' : 'socket';
}

/** Looks for entries of this disk, nearest first. It follows no link. */
export class DiskSearch {
  readonly #disk: Disk;
  readonly #roots: readonly string[];
  readonly #listings = new Map<string, readonly { readonly name: string; readonly type: EntryType }[]>();
  #left = ENTRIES_PER_CALL;

  constructor(disk: Disk, roots: readonly string[]) {
    this.#disk = disk;
    this.#roots = roots;
  }

  /**
   * The members of a language beneath the roots, and then around `near`, which is a member too. Where that says
   * nothing of where to look, `anywhere` has it try the working directory and the top of the disk.
   */
  *findMembers(language: Language, near: string, anywhere: boolean): Generator<FoundEntry> {
    const { entry, parent, links } = this.#disk.locate(near, false);
    const nearby = links.length ? '/' : (entry ?? parent).path;
    const stems = findStems(language);
    const takesIn = (directory: string): boolean =>
      stems.some((stem) => foldCase(`${directory}/`).startsWith(stem));
    for (const root of this.#roots.filter(takesIn)) yield* this.walk(language, root, ENTRIES_PER_ROOT);
    if (nearby === '/' && !anywhere) return;
    const guess = nearby === '/' && currentDirectory();
    if (guess && takesIn(guess)) yield* this.walk(language, guess, ENTRIES_ELSEWHERE);
    yield* this.walk(
      language,
      nearby,
      isWithinAny(nearby, this.#roots) ? ENTRIES_PER_ROOT : ENTRIES_ELSEWHERE,
    );
  }

  /** The members among the first `most` entries at and beneath a resolved path. */
  *walk(language: Language, root: string, most: number): Generator<FoundEntry> {
    const start = startWalk([language], root);
    const type = this.#disk.locate(root, false).entry?.type;
    if (type && start.matches[0]) yield { path: root, type };
    const queue: [string, WalkState][] = type === 'directory' ? [[root, start]] : [];
    let left = most;
    for (const [directory, state] of queue) {
      if (state.inside.languages[0] === NOTHING) continue;
      for (const { name, type } of this.#list(directory)) {
        if (--left < 0 || --this.#left < 0) return;
        const child = state.child(name);
        if (child.languages[0] === NOTHING) continue;
        const path = join(directory, name);
        if (child.matches[0]) yield { path, type };
        if (type === 'directory' && (!isKernelTree(path) || path === '/dev')) queue.push([path, child]);
      }
    }
  }

  #list(directory: string): readonly { readonly name: string; readonly type: EntryType }[] {
    let listing = this.#listings.get(directory);
    if (listing) return listing;
    try {
      listing = readdirSync(directory, { withFileTypes: true })
        .filter(({ name }) => !isLiveTwin(name) && !name.includes('\ufffd'))
        .map((entry) => ({ name: entry.name, type: classify(entry) }))
        .sort((one, other) => (one.name < other.name ? -1 : 1));
    } catch {
      listing = [];
    }
    this.#listings.set(directory, listing);
    return listing;
  }
}
