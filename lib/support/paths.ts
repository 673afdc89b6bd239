import { dirname } from 'node:path';
import type { Key } from './issues.js';
import { inField, RequestError } from './request-error.js';

/** In bytes, without the NUL. */
const LONGEST_PATH = process.platform === 'darwin' ? 1023 : 4095;

export const LEADING_TILDE =
  'starts with ~, which only a shell expands; write the home directory out, or ./~ for a file of that name';

/** The working directory, unless it has been deleted. */
export function currentDirectory(): string | undefined {
  try {
    return process.cwd();
  } catch {
    return undefined;
  }
}

/**
 * Unlike path.resolve, this keeps a `..` that may follow a symbolic link, and a trailing slash.
 *
 * @throws RequestError if it needs the working directory, and there is none.
 */
export function absolute(path: string, base?: string): string {
  if (path.startsWith('/')) return path;
  let directory = base ?? currentDirectory();
  if (directory === undefined)
    throw new RequestError([], `${path} is relative, and the working directory no longer exists`);
  let rest = path;
  for (let dots = /^\.\.?(\/+|$)/.exec(rest); dots; dots = /^\.\.?(\/+|$)/.exec(rest)) {
    if (rest.startsWith('..')) directory = dirname(directory);
    rest = rest.slice(dots[0].length);
  }
  return rest === '' ? directory : withSlash(directory) + rest;
}

/** Text that is about to become a C string. @throws RequestError */
export function checkedText(text: string, field: Key, longest = LONGEST_PATH): string {
  if (text === '') throw new RequestError([field], 'is empty');
  if (text.length * 3 > longest && Buffer.byteLength(text) > longest) {
    throw new RequestError([field], `is past the limit of ${longest} bytes, the system's longest`);
  }
  if (text.includes('\0')) throw new RequestError([field], 'holds a NUL byte');
  // It would reach the system as U+FFFD, which names another file.
  if (/\p{Surrogate}/u.test(text)) throw new RequestError([field], 'holds half of a surrogate pair');
  return text;
}

/** How the paths of a plan become this host's. */
export interface PathBase {
  /** Where a relative one starts. The default is the working directory. */
  readonly directory?: string | undefined;
  readonly hostPath?: ((written: string) => string) | undefined;
}

/** @throws RequestError */
export function checkedPath(path: string, field: Key, base?: PathBase): string {
  if (path.startsWith('~')) throw new RequestError([field], LEADING_TILDE);
  const whole = path && inField(field, () => absolute(path, base?.directory));
  return checkedText(base?.hostPath?.(whole) ?? whole, field);
}

/** The directory that holds whatever the last component of `path` is, or is the start of. */
export function parentDirectory(path: string): string {
  return path.slice(0, Math.max(1, path.lastIndexOf('/')));
}

/** The directories above a path, from the nearest to the root. */
export function listAncestors(path: string): string[] {
  const ancestors: string[] = [];
  for (let rest = path; rest.length > 1; ancestors.push(rest)) rest = parentDirectory(rest);
  return ancestors;
}

/** The start of every path beneath a directory. */
export function withSlash(directory: string): string {
  return directory === '/' ? directory : `${directory}/`;
}

/** Whether a resolved path is `directory`, or lies in it. */
export function isWithin(path: string, directory: string): boolean {
  return path === directory || path.startsWith(withSlash(directory));
}

export function isWithinAny(path: string, directories: readonly string[]): boolean {
  return directories.some((directory) => isWithin(path, directory));
}

/** As `isWithinAny`, but a directory does not count as lying in itself. */
export function isBeneathAny(path: string, directories: readonly string[]): boolean {
  return directories.some((directory) => path !== directory && isWithin(path, directory));
}
