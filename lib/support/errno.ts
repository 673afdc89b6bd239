import { constants } from 'node:os';
import { getSystemErrorMap } from 'node:util';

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

let errnoNames: Map<number, string> | undefined;
const descriptions = new Map<number, string>();

export function errnoName(errno: number): string {
  errnoNames ??= namesByNumber({ ...constants.errno, ...BOOTSTRAP_RESULTS });
  return errnoNames.get(errno) ?? `errno ${errno}`;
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
