import { type Dirent, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import type { Disk, Entry } from '../../disk.js';
import { FILE_RIGHTS, FS } from '../../landlock/rights.js';
import type { PathGrant } from '../../landlock/ruleset.js';
import type { Gap, Rule } from '../../policy.js';
import { LINKED_DIRECTORIES, withSlash } from '../paths.js';
import type { FilePlan } from './file-plan.js';
import type { Area } from './region.js';
import { RIGHTS_OF } from './rights.js';

/** How many entries are examined in all beneath the directories that a search has to enter. */
export const MAX_SEARCHED = 10_000;
/** How many are examined in a single directory that a filter names. */
const MAX_SIBLINGS = 10_000;
const LISTED_IN_GAPS = 5;

/** No probe makes an ioctl, so that right is never worth a listing. */
const WORTH_LISTING = ~FS.ioctl_dev;

/** Grants are never shown: the rule in a report is the profile's own. */
export const LOWERED: Rule = { text: 'granted by the lowered profile' };

/** A directory whose children must be granted one by one. */
interface Split {
  readonly entry: Entry;
  readonly exact: Area;
  readonly folded: Area;
  readonly rights: number;
  /** In which queue it and what lies beneath it wait. */
  readonly priority: number;
}

const [MENTIONED, LIKELY, ELSEWHERE] = [0, 1, 2];

/** The grants that give `rights` wherever the profile allows them on this disk, and nowhere else. */
export function grantFiles(plan: FilePlan, rights: number, disk: Disk): { paths: PathGrant[]; gaps: Gap[] } {
  const walk = new Walk(plan, disk);
  walk.visit(disk.root, plan.exact, plan.folded, rights, ELSEWHERE, true);
  walk.search();
  return { paths: walk.grants, gaps: walk.gaps() };
}

class Walk {
  readonly grants: PathGrant[] = [];
  readonly #plan: FilePlan;
  readonly #disk: Disk;
  readonly #queues: Split[][] = [[], [], []];
  readonly #split: string[] = [];
  readonly #unfinished: string[] = [];
  readonly #links: string[] = [];
  #likely: readonly string[] | undefined;

  constructor(plan: FilePlan, disk: Disk) {
    this.#plan = plan;
    this.#disk = disk;
  }

  /** `named`: a filter names the entry or something beneath it. */
  visit(entry: Entry, exact: Area, folded: Area, wanted: number, inherited: number, named: boolean): void {
    const refusedHere = exact.refusedHere(entry.type) | folded.refusedHere(entry.type);
    if (entry.type !== 'directory') {
      if (entry.type === 'symlink' && named) this.#links.push(entry.path);
      this.#grant(entry, wanted & FILE_RIGHTS & RIGHTS_OF[entry.type] & ~refusedHere, named);
      return;
    }
    // Listing is the one right on a directory that concerns the directory itself.
    const refused = exact.refusedBeneath | folded.refusedBeneath | (refusedHere & FS.read_dir);
    this.#grant(entry, wanted & ~refused, named);
    const rights = wanted & refused;
    if (!rights) return;
    const priority = named && entry.parent && this.#plan.mentioned.has(entry.path) ? MENTIONED : inherited;
    for (const [name, area] of exact.named) {
      const twin = folded.child(name);
      const child = rights & area.possible & twin.possible ? this.#disk.child(entry, name) : undefined;
      if (child) this.visit(child, area, twin, rights, priority, true);
    }
    const unnamed = rights & exact.possibleUnnamed & folded.possible;
    if (!(unnamed & WORTH_LISTING)) return;
    const split = { entry, exact, folded, rights: unnamed, priority };
    if (named) this.#list(split, MAX_SIBLINGS);
    else this.#queues[priority === ELSEWHERE && this.#isLikely(entry.path) ? LIKELY : priority]?.push(split);
  }

  /** Breadth first, so that one deep tree cannot use up the budget of its neighbours. */
  search(): void {
    let budget = MAX_SEARCHED;
    for (const queue of this.#queues) {
      for (const split of queue) {
        if (budget > 0 && !isKernelTree(split.entry.path)) budget -= this.#list(split, budget);
        else this.#unfinished.push(split.entry.path);
      }
    }
  }

  gaps(): Gap[] {
    const reasons: [string[], string][] = [
      [
        this.#split,
        'Landlock cannot deny within a grant, so only the existing entries that the profile allows are granted, and no new name, in',
      ],
      [this.#unfinished, `the search for entries to grant is bounded, so what it did not reach is denied in`],
      [
        this.#links,
        'paths are matched after links are resolved, so no rule applies through these links of this host:',
      ],
    ];
    return reasons
      .filter(([paths]) => paths.length > 0)
      .map(([paths, reason]) => ({ operation: 'file*', reason: `${reason} ${some(paths)}` }));
  }

  /** Returns how many entries it looked at. */
  #list({ entry, exact, folded, rights, priority }: Split, limit: number): number {
    const listing = listingOf(entry.path);
    this.#split.push(entry.path);
    if (!listing || listing.length > limit) this.#unfinished.push(entry.path);
    const children = listing?.slice(0, limit) ?? [];
    for (const child of children) {
      const { name } = child;
      if (exact.named.has(name)) continue;
      // The worker's own directory is the one that /proc/self leads to once the worker opens it.
      const own = entry.path === '/proc' && name === 'self';
      if (!own && (child.isSymbolicLink() || (entry.path === '/proc' && /^\d/.test(name)))) continue;
      if (child.isFile() && !(rights & FILE_RIGHTS)) continue;
      const [area, twin] = [exact.child(name), folded.child(name)];
      const found = rights & area.possible & twin.possible ? this.#disk.child(entry, name) : undefined;
      if (found) this.visit(found, area, twin, rights, priority, false);
    }
    return 1 + children.length;
  }

  #grant(entry: Entry, access: number, named: boolean): void {
    const derived = !named && entry.path !== '/proc/self';
    if (access) this.grants.push({ entry, path: entry.path, access, derived, rule: LOWERED });
  }

  /** Where tests keep their files. */
  #isLikely(path: string): boolean {
    this.#likely ??= [...LINKED_DIRECTORIES.slice(0, 2), this.#disk.locate(tmpdir()).path].map(withSlash);
    return this.#likely.some((directory) => path.startsWith(directory));
  }
}

/** Huge, changing, and of no interest to a profile. The sysctls are the exception. */
function isKernelTree(path: string): boolean {
  return /^\/(sys|proc(?!\/sys\/))(\/|$)/.test(path);
}

function listingOf(path: string): Dirent[] | undefined {
  try {
    return readdirSync(path, { withFileTypes: true });
  } catch {
    return undefined;
  }
}

function some(paths: readonly string[]): string {
  const rest = paths.length - LISTED_IN_GAPS;
  return paths.slice(0, LISTED_IN_GAPS).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}
