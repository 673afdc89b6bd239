import { describeErrno } from './errno.js';

/** What a filter returns. libseccomp's actions have the same numbers. The low 16 bits carry data. */
export const RETURN = {
  killProcess: 0x8000_0000,
  killThread: 0,
  trap: 0x0003_0000,
  errno: 0x0005_0000,
  notify: 0x7fc0_0000,
  trace: 0x7ff0_0000,
  log: 0x7ffc_0000,
  allow: 0x7fff_0000,
} as const;

/** An action is the number that the filter returns: one of these, plus the errno for ERRNO and TRACE. */
export const ACTIONS = {
  SCMP_ACT_ALLOW: RETURN.allow,
  SCMP_ACT_LOG: RETURN.log,
  SCMP_ACT_ERRNO: RETURN.errno,
  SCMP_ACT_KILL: RETURN.killThread,
  SCMP_ACT_KILL_THREAD: RETURN.killThread,
  SCMP_ACT_KILL_PROCESS: RETURN.killProcess,
  SCMP_ACT_TRAP: RETURN.trap,
  SCMP_ACT_TRACE: RETURN.trace,
  SCMP_ACT_NOTIFY: RETURN.notify,
} as const;

export type ActionName = keyof typeof ACTIONS;

const KINDS: ReadonlyMap<number, string> = new Map(
  Object.entries(ACTIONS).map(([name, kind]) => [kind, name]),
);

const MAX_ERRNO = 4095;

const readData = (action: number): number => action % 0x1_0000;

export const readKind = (action: number): number => action - readData(action);

export function allows(action: number): boolean {
  return action === RETURN.allow || action === RETURN.log;
}

/** Whether the caller gets SIGSYS. */
export function kills(action: number): boolean {
  return action === RETURN.killThread || action === RETURN.killProcess || action === RETURN.trap;
}

/** The errno with which the call fails, if it does. */
export function readErrno(action: number): number | undefined {
  return readKind(action) === RETURN.errno && readData(action) !== 0 ? readData(action) : undefined;
}

export function denies(action: number): boolean {
  return kills(action) || readErrno(action) !== undefined;
}

/** Whether the caller could not tell the two apart. */
export function sameEffect(one: number, other: number): boolean {
  return one === other || (allows(one) && allows(other));
}

/** Whether the kernel certainly does not carry the call out. An errno of 0 skips it, and reports success. */
export function stops(action: number): boolean {
  return kills(action) || readKind(action) === RETURN.errno;
}

/** What the kernel makes of any number that a filter returns. */
export function normalizeAction(returned: number): number {
  const kind = readKind(returned);
  if (kind === RETURN.errno) return kind + Math.min(readData(returned), MAX_ERRNO);
  if (kind === RETURN.trace) return returned;
  return KINDS.has(kind) ? kind : RETURN.killProcess;
}

/** `SCMP_ACT_ALLOW`, `SCMP_ACT_ERRNO(EPERM)`. `name` keeps an author's spelling. */
export function describeAction(action: number, name = KINDS.get(readKind(action))): string {
  return name === 'SCMP_ACT_ERRNO' ? `${name}(${describeErrno(readData(action))})` : String(name);
}
