// The terms in which the calls that do a job are listed.

/** A value that a program may change in the `free` bits, and still do the same job. */
export interface Flags {
  readonly usual: bigint;
  readonly free: bigint;
}

/** The descriptor that an earlier stage opened; a pointer to the target's path or socket address; one to zeros. */
export type Placeholder = 'descriptor' | 'address' | 'zeros';

export type Operand = bigint | Flags | Placeholder;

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
  readonly needs?: readonly ('read' | 'write' | 'truncate' | 'rename')[];
  /** It changes nothing and sends nothing, so it can be done for real. */
  readonly harmless?: boolean;
  /** It serves only where the target is there already, where it is not, or where it is no directory. */
  readonly target?: 'present' | 'absent' | 'file';
  /** What a description adds to the names of its calls. */
  readonly detail?: string;
  /** For a socket: the family of its address. */
  readonly family?: 4 | 6;
}

/**
 * Stands for a pointer in a call that is never made for real. Nothing is mapped there, so a call that is let through fails with EFAULT before it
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
