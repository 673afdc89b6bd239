import { type Dirent, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { listFirst } from '../../../support/issues.js';
import { currentDirectory, isWithin } from '../../../support/paths.js';
import { type Disk, type DiskEntry, type EntryType, join } from '../../disk.js';
import { FILE_RIGHTS, FS } from '../../landlock/rights.js';
import type { PathGrant } from '../../landlock/ruleset.js';
import type { Gap, Rule } from '../../policy.js';
import { FIXTURE_NAME } from '../dead-rules.js';
import { DEVICE_DIRECTORY, type FilePlan } from './file-plan.js';
import type { Pace } from './pace.js';
import type { Area } from './region.js';
import { RIGHTS_OF } from './rights.js';

/** How many listed entries are examined in and beneath the directories that a profile names. */
export const MAX_ENTRIES = 30_000;
/** An unanchored regex reaches the whole disk, where only grants pay for going on. */
const ELSEWHERE = { least: 1000, perGrant: 10, most: 10_000 };
/** So many files of a directory rank with the directory itself. */
const FIRST_FILES = 64;
const MAKE = FS.make_reg | FS.make_dir;
const LISTED_IN_GAPS = 5;

/** Huge, changing, and of no interest to a profile. The sysctls are the exception. */
const KERNEL_TREES = /^\/(sys|proc(?!\/sys\/))(\/|$)/;

/** Grants are never shown: the rule in a report is the profile's own. */
export const LOWERED: Rule = { text: 'granted by the lowered profile' };

const REASONS = {
  split: 'a grant cannot have exceptions, so existing entries are granted one by one, and no new name, in',
  unfinished: 'the walk for entries to grant is bounded, and what it did not reach is denied, in',
  links: 'paths are matched after links are resolved, so no rule applies through the links',
  absent:
    'the sandbox cannot create these, so should another process do so during the run, exec is granted on',
};

/** A directory that could not be granted whole. */
interface Split {
  readonly entry: DiskEntry;
  /** As this host reads its name, and as a Mac does. A right is granted only where both allow it. */
  readonly exact: Area;
  readonly folded: Area;
  /** The rights that are left to grant beneath it. */
  readonly rights: number;
  /** Whether a filter names it, or something beneath it. */
  readonly named: boolean;
  /** Whether a filter names it, or a directory above it other than the root. */
  readonly mentioned: boolean;
}

/** A name to examine. Without `listed`, a filter has named it. */
interface PendingName {
  readonly parent: Split;
  readonly name: string;
  readonly listed?: Dirent;
}

/** The grants that give `rights` wherever the profile allows them on this disk, and nowhere else. */
export async function grantFiles(
  plan: FilePlan,
  rights: number,
  disk: Disk,
  pace: Pace,
): Promise<{ paths: PathGrant[]; gaps: Gap[] }> {
  const walk = new Walk(plan, rights, disk);
  while (walk.step()) if (pace.isDue) await pace.pause();
  return { paths: walk.grants, gaps: walk.gaps() };
}

/**
 * Names are examined in order of rank, which grows with the logarithm of the number of their rivals. So where
 * the walk is cut short, it has finished a small tree however large its neighbours are.
 */
class Walk {
  readonly grants: PathGrant[] = [];
  readonly #disk: Disk;
  readonly #mentioned: ReadonlySet<string>;
  /** Tests keep their files here and in fixtures, so the way to them comes first. */
  readonly #likely = [currentDirectory() ?? '/', tmpdir()];
  /** By rank. */
  readonly #pending: PendingName[][] = [];
  #rank = 0;
  readonly #spent = { nearNames: 0, elsewhere: 0, grantsElsewhere: 0 };
  readonly #notes = {
    split: new Set<string>(),
    unfinished: new Set<string>(),
    links: new Set<string>(),
    absent: new Set<string>(),
  };

  constructor({ exact, folded, mentioned }: FilePlan, rights: number, disk: Disk) {
    this.#disk = disk;
    this.#mentioned = mentioned;
    this.#visitDirectory({ entry: disk.root, exact, folded, rights, named: true, mentioned: false }, 0);
  }

  /** Examines one name. False when none is left. */
  step(): boolean {
    while (this.#rank < this.#pending.length && !this.#pending[this.#rank]?.length) this.#rank++;
    const candidate = this.#pending[this.#rank]?.pop();
    if (!candidate) return false;
    const { parent, listed } = candidate;
    const spent = this.#spent;
    if (!listed || (isNearNames(parent) && spent.nearNames++ < MAX_ENTRIES)) {
      this.#visit(candidate);
    } else if (!isNearNames(parent) && spent.elsewhere < this.#limitElsewhere()) {
      const before = this.grants.length;
      this.#visit(candidate);
      spent.elsewhere++;
      spent.grantsElsewhere += this.grants.length - before;
    } else {
      this.#notes.unfinished.add(parent.entry.path);
    }
    return true;
  }

  gaps(): Gap[] {
    return (Object.keys(REASONS) as (keyof typeof REASONS)[]).flatMap((kind) => {
      const paths = [...this.#notes[kind]];
      const reason = `${REASONS[kind]} ${listFirst(paths, LISTED_IN_GAPS)}`;
      return paths.length > 0 ? [{ operation: kind === 'absent' ? 'process-exec*' : 'file*', reason }] : [];
    });
  }

  #limitElsewhere(): number {
    return Math.min(ELSEWHERE.most, ELSEWHERE.least + ELSEWHERE.perGrant * this.#spent.grantsElsewhere);
  }

  #visit({ parent, name, listed }: PendingName): void {
    const [exact, folded] = [parent.exact.child(name), parent.folded.child(name)];
    const rights = parent.rights & exact.possible & folded.possible;
    const findGrantable = (type: EntryType): number =>
      rights & FILE_RIGHTS & RIGHTS_OF[type] & ~exact.refusedHere(type) & ~folded.refusedHere(type);
    if (!rights || (listed?.isFile() && !findGrantable('file'))) return;
    const entry = this.#disk.child(parent.entry, name);
    const named = !listed;
    if (entry?.type === 'directory') {
      const mentioned = parent.mentioned || this.#mentioned.has(entry.path);
      this.#visitDirectory({ entry, exact, folded, rights, named, mentioned }, this.#rank);
    } else if (entry?.type === 'symlink') {
      if (named) this.#notes.links.add(entry.path);
    } else if (entry) {
      this.#grant(entry, findGrantable(entry.type), named);
    }
  }

  /** `whole.rights` are those that the directories above could not be given. */
  #visitDirectory(whole: Split, rank: number): void {
    const { entry, exact, folded, named } = whole;
    // Listing is the one right on a directory that concerns the directory itself.
    const listing = (exact.refusedHere('directory') | folded.refusedHere('directory')) & FS.read_dir;
    let rights = whole.rights & (exact.refusedBeneath | folded.refusedBeneath | listing);
    if (named && rights & FS.execute && this.#bansOnlyAbsentPrograms(whole)) rights &= ~FS.execute;
    this.#grant(entry, whole.rights & ~rights, named);
    if (!rights) return;
    const split = { ...whole, rights };
    for (const name of exact.named.keys()) this.#enqueue({ parent: split, name }, 0);
    // Nearly all devices are in one place, so the right to control them is not worth a listing elsewhere.
    const worthListing = isWithin(entry.path, DEVICE_DIRECTORY) ? rights : rights & ~FS.ioctl_dev;
    if (worthListing & exact.possibleUnnamed & folded.possible) this.#list(split, rank);
  }

  /** Queues the children that no filter names. */
  #list(parent: Split, rank: number): void {
    const { entry, exact, named, rights } = parent;
    const listing = named || !KERNEL_TREES.test(entry.path) ? readDirectory(entry.path) : undefined;
    this.#notes[listing ? 'split' : 'unfinished'].add(entry.path);
    if (!listing) return;
    const rivals = listing.filter((each) => each.isDirectory()).length;
    let files = 0;
    for (const listed of listing) {
      const { name } = listed;
      const candidate = { parent, name, listed };
      // Of the processes only the worker matters, and /proc/self is its directory once it opens that itself.
      if (exact.named.has(name) || (entry.path === '/proc' && /^\d/.test(name))) continue;
      if (listed.isDirectory() || (entry.path === '/proc' && name === 'self')) {
        const path = join(entry.path, name);
        const likely = FIXTURE_NAME.test(name) || this.#likely.some((each) => isWithin(each, path));
        this.#enqueue(candidate, likely ? 0 : rank + Math.log2(Math.max(1, rivals)));
      } else if (rights & FILE_RIGHTS && !listed.isSymbolicLink()) {
        this.#enqueue(candidate, rank + Math.log2(1 + files++ / FIRST_FILES));
      }
    }
  }

  #enqueue(candidate: PendingName, exactRank: number): void {
    const rank = Math.ceil(exactRank);
    this.#pending[rank] ??= [];
    this.#pending[rank].push(candidate);
    this.#rank = Math.min(this.#rank, rank);
  }

  /**
   * Profiles ban programs that are not installed. Where the sandbox cannot put them there either, the
   * directory is granted whole, which spares a rule for each of the thousand other programs in it.
   */
  #bansOnlyAbsentPrograms({ entry, exact, folded }: Split): boolean {
    if ((exact.refusedUnnamed | folded.refusedUnnamed) & FS.execute) return false;
    const listBanned = ({ named }: Area): [string, Area][] =>
      [...named].filter(([, area]) => (area.refusedHere('file') | area.refusedBeneath) & FS.execute);
    const staysAbsent = ([name, area]: [string, Area]): boolean =>
      !(area.possible & MAKE) && !this.#disk.child(entry, name);
    const banned = listBanned(exact);
    if (![...banned, ...listBanned(folded)].every(staysAbsent)) return false;
    for (const [name] of banned) this.#notes.absent.add(join(entry.path, name));
    return true;
  }

  #grant(entry: DiskEntry, access: number, named: boolean): void {
    const derived = !named && entry.path !== '/proc/self';
    if (access) this.grants.push({ entry, path: entry.path, access, derived, rule: LOWERED });
  }
}

const isNearNames = ({ named, mentioned }: Split): boolean => mentioned || named;

function readDirectory(path: string): Dirent[] | undefined {
  try {
    return readdirSync(path, { withFileTypes: true });
  } catch {
    return undefined;
  }
}
