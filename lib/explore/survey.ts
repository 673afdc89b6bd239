import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import type { Disk, Entry } from '../policy/disk.js';
import type { Edge } from '../policy/policy.js';
import { listFirst } from '../support/issues.js';
import { isWithinAny, withSlash } from '../support/paths.js';

/** How many entries are taken from all roots together, and the least that each root gets. */
const MAX_ENTRIES = 20_000;
const LEAST_PER_ROOT = 500;
/** A rule may name a tree that has nothing to do with the roots, and a few of its files stand for it. */
const PER_EDGE = 24;

/** Opening a file in these can have effects, and their entries come and go. */
export const isKernelTree = (path: string): boolean => /^\/(proc|sys|dev(?!\/shm(\/|$)))(\/|$)/.test(path);

const identityOf = ({ device, inode }: Entry): string => `${device} ${inode}`;

/** What is on disk beneath the roots, and around the paths that a policy names. */
export class Survey {
  readonly disk: Disk;
  readonly edges: readonly Edge[];
  /** The paths at which answers are likely to change, whether or not they exist. */
  readonly focus = new Set<string>();
  /** Those nearest to a root come first. */
  readonly entries = new Map<string, Entry>();
  readonly limits: string[] = [];
  readonly #listings = new Map<string, string[] | undefined>();
  readonly #names = new Map<string, string[]>();

  constructor(disk: Disk, roots: readonly string[], edges: readonly Edge[]) {
    this.disk = disk;
    this.edges = edges;
    const starts = [...new Set(roots)];
    const share = Math.max(LEAST_PER_ROOT, Math.floor(MAX_ENTRIES / starts.length));
    for (const root of starts) {
      this.focus.add(root);
      this.#walkRoot(root, share);
    }
    for (const path of new Set(edges.flatMap((edge) => (edge.kind === 'path' ? edge.path : [])))) {
      this.#lookAround(path);
    }
  }

  /** Every name that was seen for an entry's inode. */
  namesOf(entry: Entry): readonly string[] {
    return this.#names.get(identityOf(entry)) ?? [entry.path];
  }

  /** The entries of a directory that were surveyed. */
  childrenOf(directory: Entry): Entry[] {
    const names = this.#listings.get(directory.path) ?? [];
    const prefix = withSlash(directory.path);
    return names.flatMap((name) => this.entries.get(prefix + name) ?? []);
  }

  #walkRoot(root: string, share: number): void {
    const { entry } = this.disk.locate(root);
    if (!entry) return;
    const { cut, unread } = this.#walk(entry, share);
    if (cut) this.limits.push(`only the ${share} entries nearest to ${root} were surveyed`);
    if (unread.length) this.limits.push(`what is in ${listFirst(unread, 1)} was not surveyed`);
  }

  /** A rule's path, where it leads, its parent, and the siblings that a prefix would take in. */
  #lookAround(written: string): void {
    const { path, entry, parent } = this.disk.locate(written);
    const name = this.disk.locate(written, false);
    this.focus.add(path).add(parent.path);
    if (name.entry) this.#add(name.entry);
    this.#add(parent);
    if (entry) this.#walk(entry, PER_EDGE);
    if (path === '/' || isKernelTree(parent.path)) return;
    const prefix = basename(path);
    const siblings =
      this.#list(parent)?.filter((other) => other !== prefix && other.startsWith(prefix)) ?? [];
    for (const other of siblings.slice(0, 4)) {
      const sibling = this.disk.child(parent, other);
      if (sibling) this.#walk(sibling, 4);
    }
  }

  /** Breadth first, and never through a symbolic link. */
  #walk(start: Entry, budget: number): { cut: boolean; unread: string[] } {
    const queue = [start];
    const unread: string[] = [];
    let cut = false;
    for (const entry of queue) {
      this.#add(entry);
      if (entry.type !== 'directory' || cut) continue;
      const names = isKernelTree(entry.path) ? undefined : this.#list(entry);
      const room = budget - queue.length;
      cut = (names?.length ?? 0) > room;
      const children = names?.slice(0, room).map((name) => this.disk.child(entry, name));
      // A name that is not UTF-8 cannot be put into a probe.
      if (!children || children.includes(undefined)) unread.push(entry.path);
      for (const child of children ?? []) if (child) queue.push(child);
    }
    return { cut, unread };
  }

  #list({ path }: Entry): string[] | undefined {
    if (!this.#listings.has(path)) this.#listings.set(path, listingOf(path));
    return this.#listings.get(path);
  }

  #add(entry: Entry): void {
    if (this.entries.has(entry.path)) return;
    this.entries.set(entry.path, entry);
    const names = this.#names.get(identityOf(entry));
    if (names) names.push(entry.path);
    else this.#names.set(identityOf(entry), [entry.path]);
  }
}

/** The directories among the focus that lie within one of `trees`. */
export function focalDirectories(survey: Survey, trees: readonly string[]): string[] {
  return [...survey.focus].filter(
    (path) => survey.entries.get(path)?.type === 'directory' && isWithinAny(path, trees),
  );
}

function listingOf(path: string): string[] | undefined {
  try {
    return readdirSync(path).sort();
  } catch {
    return undefined;
  }
}
