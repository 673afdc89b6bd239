import { basename, normalize } from 'node:path';
import { type Disk, type EntryType, join } from '../../../policy/disk.js';
import { derive, type Language, literal, matches, NAME, NOTHING } from '../../../policy/sets/index.js';
import { isWithin } from '../../../support/paths.js';
import type { Budget } from '../../budget.js';
import { isKernelTree } from '../../kernel/index.js';
import type { Glob } from './glob.js';
import type { HostAliases } from './host-mounts.js';
import { type Listings, readType } from './listings.js';
import { ANY_NAMES, type PathPattern, type Segment } from './pattern.js';
import { buildScope, type CoveredEntry, type Scope } from './scope.js';

/** What every walk of one call shares. */
export interface WalkContext {
  readonly disk: Disk;
  readonly listings: Listings;
  readonly aliases: HostAliases;
  readonly excluded: Language;
  readonly budget: Budget;
}

export interface WalkOptions {
  /** Which symbolic links bring what they lead to into the scope: none, those on the way to a name, or all. */
  readonly follow: 'none' | 'directories' | 'all';
  /** A directory that is covered brings all that it holds. */
  readonly contents: boolean;
  readonly existingOnly: boolean;
}

/** Finds all that the globs cover, however much that is. It reads directories, and looks at no file. */
export async function walkScope(
  globs: readonly Glob[],
  context: WalkContext,
  options: WalkOptions,
): Promise<Scope> {
  const found: Found = { patterns: [], entries: new Map(), links: new Map(), unseen: [] };
  for (const { start, segments } of globs) {
    await new Walk(segments, context, options, found).run(start);
  }
  const directories = options.contents
    ? [...found.entries.values()].filter(({ type }) => type === 'directory')
    : [];
  const contents = new Walk([ANY_NAMES], context, options, found);
  for (const { path } of directories) await contents.run(path);
  return buildScope({
    ...found,
    entries: [...found.entries.values()],
    links: [...found.links.values()],
    existingOnly: options.existingOnly,
    excluded: context.excluded,
  });
}

interface Found {
  readonly patterns: PathPattern[];
  readonly entries: Map<string, CoveredEntry>;
  readonly links: Map<string, PathPattern>;
  readonly unseen: string[];
}

/** A path that has matched the segments before `at`. */
interface Position {
  readonly path: string;
  readonly at: number;
  /** The symbolic links that were followed to get here. */
  readonly links: readonly PathPattern[];
}

const NO_LINKS: readonly PathPattern[] = [];
/** They hold nothing, so a link to one of them protects nothing. */
const EMPTY_DEVICES = ['/dev/null', '/dev/zero'];

class Walk {
  readonly #segments: readonly Segment[];
  readonly #context: WalkContext;
  readonly #options: WalkOptions;
  readonly #found: Found;
  /** From this position on, the segments match without another name. */
  readonly #end: number;
  /** For each position: the directories that have been read at it. */
  readonly #visited: Set<string>[];
  #directories: Position[] = [];
  /** Symbolic links and other mounts of a directory, with where they lead. Most lead to what is covered already. */
  #detours: (Position & { readonly isLink: boolean })[] = [];

  constructor(segments: readonly Segment[], context: WalkContext, options: WalkOptions, found: Found) {
    this.#segments = segments;
    this.#context = context;
    this.#options = options;
    this.#found = found;
    this.#end = segments.findLastIndex((segment) => segment !== ANY_NAMES) + 1;
    this.#visited = segments.map(() => new Set());
  }

  async run(start: string): Promise<void> {
    const { path, links } = this.#context.disk.locate(start, this.#options.follow === 'none');
    this.#enter({ path: normalize(path), at: 0, links: this.#describeLinks(links, path, 0) }, true);
    await this.#readDirectories();
    const taken = new Set<string>();
    for (const detour of this.#detours) {
      if (taken.size === taken.add(`${detour.at} ${detour.isLink} ${detour.path}`).size) continue;
      if (detour.isLink) this.#followLink(detour);
      else this.#enter(detour, true, false);
      await this.#readDirectories();
    }
    this.#detours = [];
  }

  #followLink({ path: link, at, links: earlier }: Position): void {
    const { path, entry, links } = this.#context.disk.locate(link);
    const coversTarget = at >= this.#end && this.#options.follow === 'all';
    const mayHold = at < this.#segments.length && (!entry || entry.type === 'directory');
    if (EMPTY_DEVICES.includes(path) || !(coversTarget || mayHold)) return;
    const known = this.#found.entries.has(path);
    this.#enter(
      { path: normalize(path), at, links: [...earlier, ...this.#describeLinks(links, path, at)] },
      coversTarget,
    );
    const target = known ? undefined : this.#found.entries.get(path);
    if (target) this.#found.entries.set(path, { ...target, link });
  }

  /** A link may lead to `target` itself, or to a directory above it. */
  #describeLinks(links: readonly string[], target: string, at: number): PathPattern[] {
    const rest = this.#segments.slice(at);
    return links.map((base) => {
      const isAbove = this.#context.disk.locate(base).path !== target;
      const segments: Segment[] = isAbove ? [ANY_NAMES, literal(basename(target)), ...rest] : rest;
      return { base, segments: segments.length > 0 ? segments : [ANY_NAMES] };
    });
  }

  /** Adds a pattern that starts at a resolved path, unless the walk has been there. */
  #enter(position: Position, coversItself: boolean, seeksAliases = true): void {
    const { path, at, links } = position;
    const { disk, aliases } = this.#context;
    const type = disk.locate(path, false).entry?.type;
    const isLeaf =
      at === this.#segments.length || (type !== undefined && type !== 'directory' && type !== 'symlink');
    if (isLeaf ? this.#found.entries.has(path) : this.#visited[at]?.has(path)) return;
    let segments = this.#segments.slice(at);
    if (at >= this.#end && isLeaf) segments = [];
    else if (at >= this.#end && !coversItself) segments = [NAME, ANY_NAMES];
    this.#found.patterns.push({ base: path, segments });
    if (!this.#options.existingOnly) for (const link of links) this.#found.links.set(link.base, link);
    if (type) this.#arrive(position, type, coversItself);
    if (!seeksAliases || this.#options.follow === 'none') return;
    for (const alias of aliases.findAbove(path))
      this.#detours.push({ path: alias, at, links: NO_LINKS, isLink: false });
  }

  #arrive(position: Position, type: EntryType, coversItself = true): void {
    const { path, links } = position;
    const { excluded, aliases } = this.#context;
    if (excluded !== NOTHING && matches(excluded, path)) return;
    if (position.at >= this.#end && coversItself && !this.#found.entries.has(path)) {
      this.#found.entries.set(path, { path, type });
      for (const link of links) this.#found.links.set(link.base, link);
    }
    if (this.#options.follow !== 'none') {
      if (type === 'symlink') this.#detours.push({ ...position, isLink: true });
      for (const alias of aliases.findAt(path))
        this.#detours.push({ ...position, path: alias, isLink: false });
    }
    for (let at = position.at; type === 'directory' && at < this.#segments.length; at++) {
      const visited = this.#visited[at] as Set<string>;
      if (visited.size < visited.add(path).size) this.#directories.push({ path, at, links });
      if (this.#segments[at] !== ANY_NAMES) break;
    }
  }

  async #readDirectories(): Promise<void> {
    const { budget } = this.#context;
    for (const directory of this.#directories) {
      if (budget.isDue) await budget.checkpoint(`fuzz: reading ${directory.path}`);
      this.#read(directory);
    }
    this.#directories = [];
  }

  #read({ path, at, links }: Position): void {
    const listing = isKernelTree(path) ? 'its entries come and go' : this.#context.listings.list(path);
    if (typeof listing === 'string') {
      // The file systems of the kernel hold no file of anyone's, so they count only where a requirement starts there.
      const counts =
        !isKernelTree(path) ||
        this.#found.patterns.some(({ base }) => isKernelTree(base) && isWithin(path, base));
      if (counts) this.#found.unseen.push(`what is in ${path} could not be examined (${listing})`);
      return;
    }
    const segment = this.#segments[at] as Segment;
    const next = segment === ANY_NAMES ? at : at + 1;
    for (const entry of listing) {
      if (next < this.#end && entry.isFile()) continue;
      if (segment !== ANY_NAMES && !derive(segment, entry.name).nullable) continue;
      this.#arrive({ path: join(path, entry.name), at: next, links }, readType(entry));
    }
  }
}
