// Turns the spellings of a stage into calls with values, and keeps those that the known filters let through.
import type { Abi } from '../../policy/seccomp/abis.js';
import type { Argument } from '../../policy/seccomp/arguments.js';
import { DESCRIPTOR, POINTER, toSocketcall } from '../../policy/seccomp/calls.js';
import { type CallFilter, findPassage, listOtherAbis, type Passage } from '../../policy/seccomp/passage.js';
import { listIntArguments } from '../../policy/seccomp/signatures.js';
import { syscallNumber } from '../../policy/seccomp/syscalls.js';
import type { Operand, Placeholder, Spelling } from './method.js';
import type { RawCall } from './raw.js';

/** The routes that differ from the direct call only in how they ask the kernel, the plainest first. */
export const MEANS = ['call', 'io_uring', '32-bit', 'high-bits'] as const;
export type Means = (typeof MEANS)[number];

export interface Candidate extends Omit<RawCall, 'args'> {
  /** `usual`: the first spelling of its stage, as programs make it. */
  readonly means: Means | 'usual';
  readonly args: readonly (bigint | Placeholder)[];
  /** It differs from the usual call only in its arguments. */
  readonly reflagged?: boolean;
  /** Besides its `means`, it is another call than the usual one. */
  readonly alsoCall?: boolean;
  /** Why a filter may stop it after all. */
  readonly doubt?: string | undefined;
}

const ALL_BITS = 0xffff_ffff_ffff_ffffn;
const HIGH_HALF = 0xffff_ffff_0000_0000n;
export const HIGH_BIT = 1n << 32n;

export function listCandidates(
  stage: readonly Spelling[],
  filters: readonly CallFilter[],
  arch: string,
): Candidate[] {
  const plain = stage.filter(({ ring }) => !ring);
  const existingIn = (abi: string): Spelling[] =>
    plain.filter(({ name }) => syscallNumber(name, abi) !== undefined);
  const native = existingIn(arch);
  const markSibling = (spelling: Spelling, candidates: Candidate[]): Candidate[] =>
    candidates.map((candidate) => ({ ...candidate, alsoCall: native.indexOf(spelling) > 0 }));
  const ring = stage.filter((spelling) => spelling.ring);
  const setup = ring.length ? findPassage(filters, { name: 'io_uring_setup', args: [] }) : undefined;
  return [
    ...native.flatMap((spelling, index) => {
      const candidates = varyFlags(spelling, filters, index === 0 ? 'usual' : 'call');
      const isUsualName = index > 0 && spelling.name === native[0]?.name;
      return isUsualName ? candidates.map((candidate) => ({ ...candidate, reflagged: true })) : candidates;
    }),
    ...native.flatMap((spelling) => markSibling(spelling, varyHighBits(spelling, filters))),
    ...ring.flatMap((spelling) => admit(spelling, setup as Passage, 'io_uring', 'ring')),
    ...listOtherAbis(filters, arch).flatMap((abi) =>
      existingIn(abi).flatMap((spelling) =>
        markSibling(spelling, varyFlags(spelling, filters, '32-bit', abi)),
      ),
    ),
    ...(listOtherAbis(filters, arch).includes('x86') ? plain : []).flatMap((spelling) => {
      const packed = toSocketcall(spelling);
      return packed
        ? markSibling(spelling, admit(spelling, findPassage(filters, packed), '32-bit', 'socketcall'))
        : [];
    }),
  ];
}

/** The usual flags; none that can be left out, for a launcher's unseen filter; any that the known filters allow. */
function varyFlags(
  spelling: Spelling,
  filters: readonly CallFilter[],
  means: Candidate['means'],
  abi?: Abi,
): Candidate[] {
  const pass = (toArgument: (operand: Operand) => Argument): Passage =>
    findPassage(filters, { name: spelling.name, abi, args: pad(spelling.operands.map(toArgument)) });
  const entry = abi as Candidate['entry'];
  const usual = admit(spelling, pass(toUsual), means, entry);
  const other = spelling.operands.some((operand) => typeof operand === 'object')
    ? admit(
        spelling,
        pass((operand) => toRange(operand, 0n)),
        means === 'usual' ? 'call' : means,
        entry,
      )
    : [];
  return [...usual, ...other.map((candidate) => ({ ...candidate, reflagged: means === 'usual' }))];
}

/** A high bit in every `int`, which serves against an unseen filter; then whatever the known filters allow. */
function varyHighBits(spelling: Spelling, filters: readonly CallFilter[]): Candidate[] {
  const ints = listIntArguments(spelling.name);
  if (ints.length === 0) return [];
  const flip = (operand: Operand): Argument => {
    const usual = toUsual(operand);
    return typeof usual === 'bigint' ? usual ^ HIGH_BIT : usual;
  };
  return [flip, (operand: Operand) => toRange(operand, HIGH_HALF)].flatMap((vary) => {
    const args = pad(spelling.operands).map((operand, index) =>
      (ints.includes(index) ? vary : toUsual)(operand),
    );
    return admit(spelling, findPassage(filters, { name: spelling.name, args }), 'high-bits', undefined);
  });
}

function admit(
  { name, operands, opens }: Spelling,
  passage: Passage,
  means: Candidate['means'],
  entry: Candidate['entry'],
): Candidate[] {
  if (passage.outcome === 'deny') return [];
  // A filter sees nothing of the operands that lie in memory.
  const seen = entry !== 'ring' && entry !== 'socketcall' && passage.outcome === 'allow' ? passage.args : [];
  const args = pad(operands).map((operand, index) =>
    typeof operand === 'string' ? operand : (seen[index] ?? (toUsual(operand) as bigint)),
  );
  return [
    { name, entry, opens, means, args, doubt: passage.outcome === 'unknown' ? passage.cause : undefined },
  ];
}

function pad<Item>(items: readonly Item[]): (Item | bigint)[] {
  return Array.from({ length: 6 }, (_, index) => items[index] ?? 0n);
}

function toUsual(operand: Operand): Argument {
  if (typeof operand === 'string') return operand === 'descriptor' ? DESCRIPTOR : POINTER;
  return typeof operand === 'bigint' ? operand : operand.usual;
}

function toRange(operand: Operand, alsoFree: bigint): Argument {
  if (typeof operand === 'string') return toUsual(operand);
  const { usual, free } = typeof operand === 'bigint' ? { usual: operand, free: 0n } : operand;
  const mask = ALL_BITS & ~(free | alsoFree);
  return { mask, equals: usual & mask };
}

/** `openat2`, `connect through io_uring` */
export function describeCandidate({ name, entry, means, reflagged }: Candidate): string {
  if (means === 'high-bits') return `${name} (a high bit set in a 32-bit argument)`;
  if (entry === 'ring') return `${name} through io_uring`;
  if (entry === 'socketcall') return `${name} through the 32-bit socketcall`;
  if (entry) return `${name} through ${describeAbi(entry)}`;
  return reflagged ? `${name} and other arguments` : name;
}

export function describeAbi(abi: string): string {
  return abi === 'x32' ? 'the x32 entry' : `the 32-bit ${abi} entry`;
}
