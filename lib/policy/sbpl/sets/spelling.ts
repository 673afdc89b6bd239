import {
  and,
  beneath,
  CANONICAL_PATHS,
  derive,
  EVERYTHING,
  type Language,
  literal,
  minus,
  NOTHING,
  or,
  sequence,
  within,
} from '../../sets/index.js';
import { LINKED_DIRECTORIES, longSpelling } from '../paths.js';

const spellLong = (directory: string): string => longSpelling(directory) as string;

/** Of the two spellings of the linked directories, those that no resolved path of this host has. */
const OTHER_SPELLINGS =
  process.platform === 'darwin' ? LINKED_DIRECTORIES : LINKED_DIRECTORIES.map(spellLong);

/** Each path once: /private/tmp/x on a Mac, and /tmp/x elsewhere. */
export const HOST_PATHS = minus(
  CANONICAL_PATHS,
  or(OTHER_SPELLINGS.map((directory) => beneath(directory, true))),
);

/** The same where no link is meant, and so /tmp and /private/tmp themselves are one path too. */
export const FOLLOWED_HOST_PATHS = minus(
  HOST_PATHS,
  or(OTHER_SPELLINGS.map((directory) => literal(directory, true))),
);

/**
 * The paths of this host that a filter matches, given those of a Mac.
 * With `links`, the paths are those of symbolic links, and so /tmp stands for itself.
 */
export function respell(paths: Language, ignoreCase: boolean, links: boolean): Language {
  let result = paths;
  for (const directory of LINKED_DIRECTORIES) {
    const [short, long] = [derive(paths, directory), derive(paths, spellLong(directory))];
    if (short === long) continue;
    const rests = links ? sequence(literal('/'), EVERYTHING) : derive(within(directory), directory);
    const moved = (rest: Language): Language => sequence(literal(directory, ignoreCase), rest);
    result = or([short === NOTHING ? result : minus(result, moved(rests)), moved(and([long, rests]))]);
  }
  return result;
}
