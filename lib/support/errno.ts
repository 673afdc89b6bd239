import { constants } from 'node:os';
import { getSystemErrorMap } from 'node:util';
import { LINUX_ERRNOS } from './linux-errno.js';

function namesByNumber(table: object): Map<number, string> {
  // Of two names for a number, such as EAGAIN and EWOULDBLOCK, the first is the usual one.
  return new Map(
    Object.entries(table)
      .reverse()
      .map(([name, number]) => [number as number, name]),
  );
}

/** A Mach lookup gives these in place of an errno. */
export const BOOTSTRAP_NOT_PRIVILEGED = 1100;
const BOOTSTRAP_RESULTS = { BOOTSTRAP_NOT_PRIVILEGED, BOOTSTRAP_UNKNOWN_SERVICE: 1102 };

/** Node names only the errnos that are portable. */
const HOST_ERRNOS: Readonly<Record<string, number>> = {
  ...constants.errno,
  ...(process.platform === 'linux' ? LINUX_ERRNOS : undefined),
  ...BOOTSTRAP_RESULTS,
};
const errnoNames = namesByNumber(HOST_ERRNOS);

/** This host's names and Linux's, since a Linux policy can be predicted anywhere. */
export const ERRNO_NAMES: ReadonlySet<string> = new Set(Object.keys({ ...HOST_ERRNOS, ...LINUX_ERRNOS }));

const descriptions = new Map<number, string>();

export function errnoName(errno: number): string {
  return errnoNames.get(errno) ?? `errno ${errno}`;
}

/** The name that `errnoName` gives to the same errno: EAGAIN for EWOULDBLOCK. */
export function usualErrnoName(name: string): string {
  const errno = HOST_ERRNOS[name];
  return errno === undefined ? name : errnoName(errno);
}

/** `EACCES (permission denied)` */
export function describeErrno(errno: number): string {
  let description = descriptions.get(errno);
  if (description === undefined) {
    const words = getSystemErrorMap().get(-errno)?.[1];
    description = words ? `${errnoName(errno)} (${words})` : errnoName(errno);
    if (words) descriptions.set(errno, description);
  }
  return description;
}

export function signalName(signal: number): string {
  return namesByNumber(constants.signals).get(signal) ?? `signal ${signal}`;
}

/** `was ended by SIGKILL`, `exited with 3` */
export function describeEnd(code: number | undefined, signal: number | undefined): string {
  return signal ? `was ended by ${signalName(signal)}` : `exited with ${code}`;
}
