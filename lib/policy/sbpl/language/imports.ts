import { statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { PolicyError } from '../../errors.js';
import { checkSize, readSource, type Source, sha256 } from '../../source.js';
import { BindingFault, Fault } from '../scheme/values.js';

const SYSTEM_DIRECTORIES = ['/System/Library/Sandbox/Profiles', '/usr/share/sandbox'];
const MAX_IMPORT_DEPTH = 32;
const MAX_IMPORTS = 1024;

/** Finds and reads a profile's imports, and remembers enough to tell when that would go differently. */
export class Imports {
  /** The files that were found, by path. */
  readonly sources = new Map<string, Source>();
  /** The names that were found through `import_paths`, where a Mac would not look. */
  readonly redirected = new Map<string, string>();
  readonly #absent = new Set<string>();
  readonly #open: string[];
  readonly #outermost: number;
  readonly #extra: readonly string[];
  readonly #standard: readonly string[];
  #count = 0;
  #bytes = 0;

  constructor(main: Source, importPaths: readonly string[], importDir: string | undefined) {
    this.#open = main.file === undefined ? [] : [resolve(main.file)];
    this.#outermost = this.#open.length;
    this.#extra = importPaths;
    this.#standard = importDir === undefined ? SYSTEM_DIRECTORIES : importDir.split(':');
  }

  /** Runs `use` on the file, or returns false if there is none. */
  within(name: string, use: (source: Source) => void): boolean {
    if (++this.#count > MAX_IMPORTS) throw new BindingFault(`more imports than the limit of ${MAX_IMPORTS}`);
    const path = this.#find(name);
    if (path === undefined) return false;
    if (this.#open.includes(path)) {
      throw new BindingFault(
        `import cycle: ${[...this.#open.slice(this.#open.indexOf(path)), path].join(' -> ')}`,
      );
    }
    if (this.#open.push(path) > MAX_IMPORT_DEPTH) {
      throw new BindingFault(`imports are nested past the limit of ${MAX_IMPORT_DEPTH}`);
    }
    use(this.#read(path));
    this.#open.pop();
    return true;
  }

  /** The path of the import that is running, if one is. */
  current(): string | undefined {
    return this.#open.length > this.#outermost ? this.#open.at(-1) : undefined;
  }

  /** The name of the file, if a Mac would find this import in Apple's own directories. */
  nameAmongApples(name: string): string | undefined {
    const directories = name.includes('/') ? [dirname(name)] : this.#standard;
    return directories.some((each) => SYSTEM_DIRECTORIES.includes(each)) ? basename(name) : undefined;
  }

  hashes(): { path: string; sha256: string }[] {
    return Array.from(this.sources, ([path, { text }]) => ({ path, sha256: sha256(text) }));
  }

  isStale(): boolean {
    if ([...this.#absent].some(exists)) return true;
    try {
      return [...this.sources].some(([path, { text }]) => readSource(path).text !== text);
    } catch {
      return true;
    }
  }

  #find(name: string): string | undefined {
    if (name === '' || name.includes('\0')) throw new Fault('an import needs the name of a file');
    const absolute = name.startsWith('/');
    // A copy in `import_paths` stands in for one of Apple's files, however the profile names it.
    const relative = SYSTEM_DIRECTORIES.includes(dirname(name)) ? basename(name) : name;
    const extra = relative.startsWith('/')
      ? []
      : this.#extra.map((directory) => resolve(directory, relative));
    const standard = absolute ? [resolve(name)] : this.#standard.map((directory) => resolve(directory, name));
    for (const path of absolute ? [...standard, ...extra] : [...extra, ...standard]) {
      if (this.#absent.has(path) || !exists(path)) {
        this.#absent.add(path);
        continue;
      }
      if (extra.includes(path)) this.redirected.set(name, path);
      return path;
    }
    return undefined;
  }

  #read(path: string): Source {
    try {
      const source = this.sources.get(path) ?? readSource(path);
      this.#bytes += Buffer.byteLength(source.text);
      checkSize(this.#bytes);
      // Errors quote the offending text, which must not be a way to read any other kind of file.
      if (/^[ \t]*[^\s;]/m.exec(source.text)?.[0].endsWith('(') === false)
        throw new PolicyError('not a profile');
      this.sources.set(path, source);
      return source;
    } catch (error) {
      throw error instanceof PolicyError ? new BindingFault(`cannot import ${path}: ${error.reason}`) : error;
    }
  }
}

/** A file that cannot be examined counts as there, so that reading it reports why. */
function exists(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ENOTDIR';
  }
}
