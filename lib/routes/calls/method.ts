// The terms in which the calls that do a job are listed.
import type { Access } from '../../specimen/access.js';

/** A value that a program may change in the `free` bits, and still do the same job. */
export interface Flags {
  readonly usual: bigint;
  readonly free: bigint;
}

/** `descriptor` is the one that an earlier stage opened, and `address` points to the target's socket address. */
export type Operand = bigint | Flags | 'descriptor' | 'address';

/** One call that can do a stage. Names that an entry lacks are passed over. */
export interface Spelling {
  readonly name: string;
  readonly operands: readonly Operand[];
  /** An operation of io_uring, whose operands are fd, addr, len, off and flags. */
  readonly ring?: boolean;
  readonly opens?: boolean;
}

/** One way to do a job: a call for each stage, in order. A job's first method starts with the usual calls. */
export interface Method {
  readonly stages: readonly (readonly Spelling[])[];
  /** What the other policies must allow on the same path, beyond the job itself. */
  readonly needs?: (path: string) => Access;
  /** For a socket: the family of its address. */
  readonly family?: 4 | 6;
}

/**
 * Stands for every pointer. Nothing is mapped there, so a call that is let through fails with EFAULT before it
 * has done anything.
 */
export const UNMAPPED = 0x1000n;

export function spell(name: string, ...operands: Operand[]): Spelling {
  return { name, operands };
}

export function inRing(name: string, ...operands: Operand[]): Spelling {
  return { name, operands, ring: true };
}

export function opening(...spellings: Spelling[]): Spelling[] {
  return spellings.map((spelling) => ({ ...spelling, opens: true }));
}
