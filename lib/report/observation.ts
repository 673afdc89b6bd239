import type { Outcome, Refusal } from '../abi.js';
import type { KernelObject } from '../routes/sandbox.js';

/** The raw facts about one attempt or question. */
export interface Observation {
  readonly outcome: Outcome;
  readonly refusal: Refusal;
  readonly errno: number;
  readonly signal: number;
  /** `Note` bits. */
  readonly notes: number;
  readonly control: Outcome;
  readonly controlErrno: number;
  /** Behind a launcher, and for a question: the file or the namespace that the worker reached. */
  readonly seen: KernelObject;
  readonly parent: KernelObject;
  /** If that is a namespace: the host's of the same kind. */
  readonly hostNamespace: KernelObject;
  /** 0 unless a program was started. */
  readonly childPid: number;
  readonly childExitCode: number;
  /** What a program printed, or a question's answer. */
  readonly stdout: Buffer;
  readonly stderr: Buffer;
}

export const UNKNOWN_OBJECT: KernelObject = {
  type: 'unknown',
  device: 0n,
  inode: 0n,
  changedNs: 0n,
  modifiedNs: 0n,
  traits: 0,
};

export const NOT_RUN: Observation = {
  outcome: 'notRun',
  refusal: 'none',
  errno: 0,
  signal: 0,
  notes: 0,
  control: 'notRun',
  controlErrno: 0,
  seen: UNKNOWN_OBJECT,
  parent: UNKNOWN_OBJECT,
  hostNamespace: UNKNOWN_OBJECT,
  childPid: 0,
  childExitCode: -1,
  stdout: Buffer.alloc(0),
  stderr: Buffer.alloc(0),
};
