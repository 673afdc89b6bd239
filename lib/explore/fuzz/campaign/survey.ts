import { basename } from 'node:path';
import { type Disk, type DiskEntry, join } from '../../../policy/disk.js';
import type { Edge } from '../../../policy/policy.js';
import { type Language, matches, NOTHING } from '../../../policy/sets/index.js';
import { isKernelTree, isLiveTwin } from '../../kernel/index.js';
import { Listings } from '../scope/listings.js';

const LEAST_PER_ROOT = 50;
/** A probe costs more the longer its path is, and tells no more. */
const MAX_DEPTH = 32;
/** A rule may name a tree that has nothing to do with the roots, and a few of its files stand for it. */
const PER_EDGE = 24;
const MAX_SIBLINGS = 4;

export interface SurveyOptions {
  readonly roots: readonly string[];
  readonly edges: readonly Edge[];
  /** How many entries are taken from all roots together. */
  readonly size: number;
  readonly excluded?: Language;
}

/** A sample of what is on disk beneath the roots, and around the paths that a policy names. */
export class Survey {
  readonly disk: Disk;
  /** The paths at which answers are likely to change, whether or not they exist. */
  readonly focus = new Set<string>();
  /** Those nearest to a root come first. */
  readonly entries = new Map<string, DiskEntry>();
  /** The roots that hold more than was taken. */
  readonly sampled: string[] = [];
  readonly #excluded: Language;
  readonly #listings = new Listings();

  constructor(disk: Disk, { roots, edges, size, excluded = NOTHING }: SurveyOptions) {
    this.disk = disk;
    this.#excluded = excluded;
    const share = Math.max(LEAST_PER_ROOT, Math.floor(size / roots.length));
    for (const root of roots) {
      this.focus.add(root);
      const { entry } = disk.locate(root);
      if (entry && !this.#walk(entry, share)) this.sampled.push(root);
    }
    for (const path of new Set(edges.flatMap((edge) => (edge.kind === 'path' ? edge.path : [])))) {
      this.#lookAround(path);
    }
  }

  /** A file in a directory, if one was surveyed. */
  findFileIn(directory: DiskEntry): string | undefined {
    return this.#list(directory).find(
      (name) => this.entries.get(join(directory.path, name))?.type === 'file',
    );
  }

  /** A rule's path, where it leads, its parent, and the siblings that a prefix would take in. */
  #lookAround(written: string): void {
    const { path, entry, parent } = this.disk.locate(written);
    if (matches(this.#excluded, path)) return;
    this.focus.add(path).add(parent.path);
    for (const near of [this.disk.locate(written, false).entry, parent])
      if (near) this.entries.set(near.path, near);
    if (entry) this.#walk(entry, PER_EDGE);
    const prefix = basename(path);
    const siblings =
      path === '/' ? [] : this.#list(parent).filter((name) => name !== prefix && name.startsWith(prefix));
    for (const name of siblings.slice(0, MAX_SIBLINGS)) {
      const sibling = this.disk.child(parent, name);
      if (sibling) this.#walk(sibling, MAX_SIBLINGS);
    }
  }

  /** Breadth first, and never through a symbolic link. Gives whether it took all there is. */
  #walk(start: DiskEntry, size: number): boolean {
    const queue = [{ entry: start, depth: 0 }];
    let whole = true;
    for (const { entry, depth } of queue) {
      if (matches(this.#excluded, entry.path)) continue;
      this.entries.set(entry.path, entry);
      if (entry.type !== 'directory' || !whole) continue;
      const names = this.#list(entry);
      const room = depth < MAX_DEPTH ? size - queue.length : 0;
      whole = names.length <= room;
      for (const name of names.slice(0, room)) {
        const child = this.disk.child(entry, name);
        if (child) queue.push({ entry: child, depth: depth + 1 });
      }
    }
    return whole;
  }

  #list({ path }: DiskEntry): string[] {
    const listing = isKernelTree(path) ? [] : this.#listings.list(path);
    return typeof listing === 'string'
      ? []
      : listing.map(({ name }) => name).filter((name) => !isLiveTwin(name));
  }
}
