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

/** Each path once: /private/tmp/x goes by /tmp/x, which leads to it on a Mac and on Linux alike. */
export const HOST_PATHS = minus(
  CANONICAL_PATHS,
  or(LINKED_DIRECTORIES.map((directory) => beneath(spellLong(directory), true))),
);

/** The same without /private/tmp itself, which is a path apart from /tmp only where that means the link. */
export const FOLLOWED_HOST_PATHS = minus(
  HOST_PATHS,
  or(LINKED_DIRECTORIES.map((directory) => literal(spellLong(directory), true))),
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
