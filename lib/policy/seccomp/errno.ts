import { LINUX_ERRNOS } from '../../support/linux-errno.js';

/** Its name, or its digits if it has none. */
export function describeErrno(errno: number): string {
  return Object.keys(LINUX_ERRNOS).find((name) => LINUX_ERRNOS[name] === errno) ?? String(errno);
}
