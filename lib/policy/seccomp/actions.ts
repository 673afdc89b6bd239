import { RETURN } from './bpf.js';
import { describeErrno } from './errno.js';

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

const dataOf = (action: number): number => action % 0x1_0000;

export const kindOf = (action: number): number => action - dataOf(action);

export function allows(action: number): boolean {
  return action === RETURN.allow || action === RETURN.log;
}

/** Whether the caller gets SIGSYS. */
export function kills(action: number): boolean {
  return action === RETURN.killThread || action === RETURN.killProcess || action === RETURN.trap;
}

/** The errno with which the call fails, if it does. */
export function errnoOf(action: number): number | undefined {
  return kindOf(action) === RETURN.errno && dataOf(action) !== 0 ? dataOf(action) : undefined;
}

export function denies(action: number): boolean {
  return kills(action) || errnoOf(action) !== undefined;
}

/** Whether the caller could not tell the two apart. */
export function sameEffect(one: number, other: number): boolean {
  return one === other || (allows(one) && allows(other));
}

/** `SCMP_ACT_ALLOW`, `SCMP_ACT_ERRNO(EPERM)` */
export function describeAction(name: ActionName, action: number): string {
  return name === 'SCMP_ACT_ERRNO' ? `${name}(${describeErrno(dataOf(action))})` : name;
}
