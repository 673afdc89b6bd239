import { LINUX_ERRNOS } from '../../support/linux-errno.js';

/** Aliases come last in the table, so they are the ones that get overwritten. */
const NAMES = new Map(
  Object.entries(LINUX_ERRNOS)
    .toReversed()
    .map(([name, errno]) => [errno, name]),
);

/** Its name, or its digits if it has none. */
export function describeErrno(errno: number): string {
  return NAMES.get(errno) ?? String(errno);
}
