import { type Dirent, readdirSync } from 'node:fs';
import { listFirst } from '../../../support/issues.js';
import { type Disk, type Entry, join } from '../../disk.js';
import { FILE_RIGHTS, FS } from '../../landlock/rights.js';
import type { PathGrant } from '../../landlock/ruleset.js';
import type { Gap, Rule } from '../../policy.js';
import type { FilePlan } from './file-plan.js';
import type { Area } from './region.js';
import { RIGHTS_OF } from './rights.js';
import { searchFairly, Tree } from './search.js';

/** How many entries are examined in one directory on the way to a path that a filter names. */
const MAX_SIBLINGS = 10_000;
const LISTED_IN_GAPS = 5;

/** No probe makes an ioctl, so that right alone is not worth a listing, nor a look at a listed entry. */
const WORTH_LISTING = ~FS.ioctl_dev;
const MAKE = FS.make_reg | FS.make_dir;

/** Huge, changing, and of no interest to a profile. The sysctls are the exception. */
const KERNEL_TREES = /^\/(sys|proc(?!\/sys\/))(\/|$)/;

/** Grants are never shown: the rule in a report is the profile's own. */
export const LOWERED: Rule = { text: 'granted by the lowered profile' };

const REASONS = {
  split: 'a grant cannot have exceptions, so existing entries are granted one by one, and no new name, in',
  unfinished: 'the search for entries to grant is bounded, and what it did not reach is denied, in',
  links: 'paths are matched after links are resolved, so no rule applies through the links',
  absent:
    'the sandbox cannot create these, so should another process do so during the run, exec is granted on',
};

/** An entry, as both readings of the profile see it, and the rights that its ancestors could not be given. */
interface Stop {
  readonly entry: Entry;
  readonly exact: Area;
  readonly folded: Area;
  readonly rights: number;
  /** Whether a filter names it, or a directory above it other than the root. */
  readonly mentioned: boolean;
  /** The tree that it is searched in; undefined on the way to a path that a filter names. */
  readonly tree?: Tree<Stop> | undefined;
}

/** The grants that give `rights` wherever the profile allows them on this disk, and nowhere else. */
export function grantFiles(plan: FilePlan, rights: number, disk: Disk): { paths: PathGrant[]; gaps: Gap[] } {
  const walk = new Walk(plan, disk);
  walk.visit({ entry: disk.root, exact: plan.exact, folded: plan.folded, rights, mentioned: false }, true);
  walk.search();
  return { paths: walk.grants, gaps: walk.gaps() };
}

class Walk {
  readonly grants: PathGrant[] = [];
  readonly #plan: FilePlan;
  readonly #disk: Disk;
  readonly #mentioned: Tree<Stop>[] = [];
  readonly #elsewhere: Tree<Stop>[] = [];
  readonly #notes: Record<keyof typeof REASONS, string[]> = {
    split: [],
    unfinished: [],
    links: [],
    absent: [],
  };

  constructor(plan: FilePlan, disk: Disk) {
    this.#plan = plan;
    this.#disk = disk;
  }

  /** `named`: a filter names the entry or something beneath it. */
  visit(stop: Stop, named: boolean): void {
    const { entry, exact, folded } = stop;
    const refusedHere = exact.refusedHere(entry.type) | folded.refusedHere(entry.type);
    if (entry.type !== 'directory') {
      if (entry.type === 'symlink' && named) this.#notes.links.push(entry.path);
      this.#grant(entry, stop.rights & FILE_RIGHTS & RIGHTS_OF[entry.type] & ~refusedHere, named);
      return;
    }
    // Listing is the one right on a directory that concerns the directory itself.
    let rights = stop.rights & (exact.refusedBeneath | folded.refusedBeneath | (refusedHere & FS.read_dir));
    if (named && this.#bansOnlyAbsentPrograms(stop, rights)) rights &= ~FS.execute;
    this.#grant(entry, stop.rights & ~rights, named);
    if (!rights) return;
    const mentioned = stop.mentioned || (entry.parent !== undefined && this.#plan.mentioned.has(entry.path));
    const inner = { ...stop, rights, mentioned };
    for (const name of exact.named.keys()) this.#enter(inner, name, true);
    inner.rights &= exact.possibleUnnamed & folded.possible;
    if (!(inner.rights & WORTH_LISTING)) return;
    if (named) this.#list(inner, MAX_SIBLINGS);
    else if (KERNEL_TREES.test(entry.path)) this.#notes.unfinished.push(entry.path);
    else this.#postpone(inner);
  }

  /** An unanchored regex reaches the whole disk, but what the profile names matters most. */
  search(): void {
    const list = (stop: Stop, limit: number): number => this.#list(stop, limit);
    const left = searchFairly(this.#mentioned, list);
    const granted = this.grants.length;
    const beyond = searchFairly(this.#elsewhere, list, () => this.grants.length === granted);
    for (const { entry } of [...left, ...beyond]) this.#notes.unfinished.push(entry.path);
  }

  gaps(): Gap[] {
    return (Object.keys(REASONS) as (keyof typeof REASONS)[]).flatMap((kind) => {
      const paths = this.#notes[kind];
      const reason = `${REASONS[kind]} ${listFirst(paths, LISTED_IN_GAPS)}`;
      return paths.length > 0 ? [{ operation: kind === 'absent' ? 'process-exec*' : 'file*', reason }] : [];
    });
  }

  #enter(
    { entry: parent, exact, folded, rights, mentioned, tree }: Stop,
    name: string,
    named: boolean,
  ): void {
    const [area, twin] = [exact.child(name), folded.child(name)];
    const wanted = named ? rights : rights & WORTH_LISTING;
    const entry = wanted & area.possible & twin.possible ? this.#disk.child(parent, name) : undefined;
    if (entry) this.visit({ entry, exact: area, folded: twin, rights, mentioned, tree }, named);
  }

  #postpone(stop: Stop): void {
    const tree = stop.tree ?? new Tree<Stop>();
    if (!stop.tree) {
      if (stop.mentioned) this.#mentioned.push(tree);
      // Tests keep their files in /tmp, so its trees have the first turn.
      else if (stop.entry.path.startsWith('/tmp/')) this.#elsewhere.unshift(tree);
      else this.#elsewhere.push(tree);
    }
    tree.items.push({ ...stop, tree });
  }

  /** Visits the children that no filter names. Returns how many entries that took. */
  #list(stop: Stop, limit: number): number {
    const { path } = stop.entry;
    const listing = listingOf(path);
    this.#notes.split.push(path);
    if (!listing || listing.length > limit) this.#notes.unfinished.push(path);
    const children = listing?.slice(0, limit) ?? [];
    for (const child of children) {
      const { name } = child;
      if (stop.exact.named.has(name) || (child.isFile() && !(stop.rights & FILE_RIGHTS))) continue;
      // Of the processes only the worker matters, and /proc/self is its directory once it opens that itself.
      const skipped =
        path === '/proc'
          ? name !== 'self' && (child.isSymbolicLink() || /^\d/.test(name))
          : child.isSymbolicLink();
      if (!skipped) this.#enter(stop, name, false);
    }
    return 1 + children.length;
  }

  /**
   * Profiles ban programs that are not installed. Where the sandbox cannot put them there either, the
   * directory is granted whole, which spares a rule for each of the thousand other programs in it.
   */
  #bansOnlyAbsentPrograms({ entry, exact, folded }: Stop, refused: number): boolean {
    if (!(refused & FS.execute) || (refused & MAKE) !== MAKE) return false;
    if ((exact.refusedUnnamed | folded.refusedUnnamed) & FS.execute) return false;
    const banned = ({ named }: Area): string[] =>
      [...named].flatMap(([name, area]) =>
        (area.refusedHere('file') | area.refusedBeneath) & FS.execute ? [name] : [],
      );
    const names = banned(exact);
    if ([...names, ...banned(folded)].some((name) => this.#disk.child(entry, name))) return false;
    for (const name of names) this.#notes.absent.push(join(entry.path, name));
    return true;
  }

  #grant(entry: Entry, access: number, named: boolean): void {
    const derived = !named && entry.path !== '/proc/self';
    if (access) this.grants.push({ entry, path: entry.path, access, derived, rule: LOWERED });
  }
}

function listingOf(path: string): Dirent[] | undefined {
  try {
    return readdirSync(path, { withFileTypes: true });
  } catch {
    return undefined;
  }
}
