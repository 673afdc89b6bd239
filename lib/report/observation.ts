import type { Outcome, Refusal, Type } from '../abi.js';

/** A file or a namespace, as one side of a launcher sees it. */
export interface Seen {
  readonly type: Type;
  /** Equal for one object. */
  readonly identity: string;
  /** `Trait` bits. */
  readonly traits: number;
}

/** The raw facts about one attempt. */
export interface Observation {
  readonly outcome: Outcome;
  readonly refusal: Refusal;
  readonly errno: number;
  readonly signal: number;
  /** `Note` bits. */
  readonly notes: number;
  readonly control: Outcome;
  readonly controlErrno: number;
  /** Only behind a launcher: what the worker reached, and what the host has there. */
  readonly sides: { readonly inside: Seen; readonly host: Seen } | undefined;
  /** Only for `exec`. */
  readonly child:
    | { readonly pid: number; readonly exitCode: number; readonly stdout: string; readonly stderr: string }
    | undefined;
}
