import { homedir } from 'node:os';
import { UsageError } from './exit.js';

/**
 * A path from the command line. A shell leaves `~` alone in quotes, and in `--flag=~/x`.
 *
 * @throws UsageError for another user's home, which must not be taken for a name in the working directory.
 */
export function expandHome(path: string): string {
  if (!path.startsWith('~')) return path;
  if (path === '~' || path.startsWith('~/')) return homedir().replace(/(.)\/+$/, '$1') + path.slice(1);
  throw new UsageError(
    `${path}: only ~ and ~/ are expanded; write that directory out, or ./${path} for a file of that name`,
  );
}
