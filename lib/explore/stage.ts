import {
  type BigIntStats,
  chmodSync,
  constants,
  copyFileSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { directoryOf } from '../specimen/paths.js';
import { accessesOf, changedNames, scratchName, type Trial } from './trial.js';

/** Should this process be killed, the name says where a spare belongs. */
const SPARE = '.policywitness-kept';
const LARGEST_COPY = 1n << 20n;
/** chmod drops the set-id bits of a file whose group its owner is not in. */
const SET_ID = 0o6000n;

function inspect(path: string): BigIntStats | undefined {
  try {
    return lstatSync(path, { bigint: true, throwIfNoEntry: false });
  } catch (error) {
    if (['ENOTDIR', 'ENAMETOOLONG'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

const isSame = (one: BigIntStats | undefined, other: BigIntStats | undefined): boolean =>
  one !== undefined && one.ino === other?.ino && one.dev === other.dev;

/**
 * The part of the user's tree that one trial may change. No inode of the user's is ever left without a name
 * or exposed to `truncate`. `restore` goes by what is on disk, so it needs no word from a run that failed.
 */
export class Stage {
  readonly #trial: Trial;
  readonly #originals = new Map<string, BigIntStats>();
  /** The names that were free. */
  readonly #vacancies: string[] = [];
  /** The copies that stand in for the user's files, as they were when they were made. */
  readonly #copies: BigIntStats[] = [];

  constructor(trial: Trial) {
    this.#trial = trial;
  }

  /** Whether the trial would destroy an entry of the user's, were it to run after `restore`. */
  get isShielding(): boolean {
    return this.#vacancies.some((name) => name.endsWith(SPARE));
  }

  /** False if the trial cannot be made safe. `restore` must follow either way. */
  prepare(): boolean {
    try {
      for (const name of changedNames(this.#trial)) {
        const stats = inspect(name);
        if (stats) this.#originals.set(name, stats);
        else this.#vacancies.push(name);
      }
      if (![...this.#originals.values()].every(isOursAlone)) return false;
      const { given } = this.#trial;
      if (given?.type === 'directory') mkdirSync(given.path, 0o700);
      else if (given) writeFileSync(given.path, '', { flag: 'wx', mode: 0o600 });
      return accessesOf(this.#trial).every((access) => {
        if (access.action === 'rename') return this.#keepFile(access.to);
        if (access.action === 'unlink') return this.#keepFile(access.path);
        if (access.action === 'truncate') return this.#replaceByCopy(access.path);
        if (access.action === 'rmdir') return this.#replaceDirectory(access.path);
        return access.action !== 'chmod' || !((this.#originals.get(access.path)?.mode ?? 0n) & SET_ID);
      });
    } catch {
      return false;
    }
  }

  /** @throws if someone else has changed the same names. Nothing of theirs, or of the user's, is lost then. */
  restore(): void {
    for (const [path, original] of this.#originals) {
      const present = inspect(path);
      if (isSame(present, original)) continue;
      const refuge = [...this.#vacancies, ...this.#originals.keys()].find((name) =>
        isSame(inspect(name), original),
      );
      // No trial leaves an entry nameless, so someone else has replaced or removed this one.
      if (refuge === undefined) continue;
      if (present && !this.#isDisposable(present)) {
        throw new Error(
          `${path} was changed by someone else during a probe; what it was is kept as ${refuge}`,
        );
      }
      renameSync(refuge, path);
    }
    for (const name of this.#vacancies.toSorted((one, other) => other.length - one.length)) {
      const stats = inspect(name);
      if (!stats) continue;
      if (!this.#isDisposable(stats))
        throw new Error(`${name} was filled by someone else during a probe, and is kept`);
      if (stats.isDirectory()) rmdirSync(name);
      else unlinkSync(name);
    }
  }

  #isDisposable(stats: BigIntStats): boolean {
    if ([...this.#originals.values()].some((original) => isSame(stats, original))) {
      return !stats.isDirectory() && stats.nlink > 1n;
    }
    const untouchedCopy = this.#copies.some(
      (copy) => isSame(copy, stats) && copy.mtimeNs === stats.mtimeNs && copy.size === stats.size,
    );
    // rmdir, and a rename onto a directory, fail unless it is empty.
    return (
      untouchedCopy || stats.isDirectory() || stats.isSymbolicLink() || (stats.isFile() && stats.size === 0n)
    );
  }

  #vacant(name: string): string {
    if (inspect(name)) throw new Error(`${name} exists`);
    this.#vacancies.push(name);
    return name;
  }

  #keepFile(path: string): boolean {
    const original = this.#originals.get(path);
    if (!original) return true;
    // On macOS, link() follows a symbolic link.
    if (original.isDirectory() || (original.isSymbolicLink() && process.platform !== 'linux')) return false;
    const spare = this.#vacant(path + SPARE);
    linkSync(path, spare);
    return isSame(inspect(spare), original);
  }

  /** A copy, and not an empty file, since the sandbox may be set up from this very file. */
  #replaceByCopy(path: string): boolean {
    const original = this.#originals.get(path);
    if (!original) return true;
    if (!original.isFile() || original.size > LARGEST_COPY || !this.#keepFile(path)) return false;
    const copy = this.#vacant(scratchName(directoryOf(path), `copy ${path}`));
    copyFileSync(path, copy, constants.COPYFILE_EXCL);
    this.#copies.push(inspect(copy) as BigIntStats);
    renameSync(copy, path);
    return true;
  }

  #replaceDirectory(path: string): boolean {
    const original = this.#originals.get(path);
    if (!original) return true;
    if (!original.isDirectory() || readdirSync(path).length > 0) return false;
    renameSync(path, this.#vacant(path + SPARE));
    mkdirSync(path);
    chmodSync(path, Number(original.mode & 0o7777n));
    return true;
  }
}

/** Another user's entry may not go back as it was, and a file with several names may have one outside `mutable`. */
function isOursAlone(stats: BigIntStats): boolean {
  const user = process.geteuid?.();
  if (user !== 0 && Number(stats.uid) !== user) return false;
  return stats.isDirectory() || ((stats.isFile() || stats.isSymbolicLink()) && stats.nlink === 1n);
}
