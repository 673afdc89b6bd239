import { SandboxUnavailable } from '../errors.js';
import type { BpfLayer } from '../policy.js';
import { syscallNumber } from './syscalls.js';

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

/** Linux's number, which is not that of every host that predicts. */
export const ENOSYS = 38;

const LOAD = 0x20;
const AND = 0x54;
const IF_EQUAL = 0x15;
const IF_GREATER = 0x25;
const IF_AT_LEAST = 0x35;
const EXIT = 0x06;

// Offsets in `struct seccomp_data`. Both architectures are little-endian, so an argument's low half is first.
const NUMBER_AT = 0;
const ARCH_AT = 4;
const ARGUMENTS_AT = 16;

const AUDIT_ARCH: Readonly<Record<string, number>> = { x64: 0xc000_003e, arm64: 0xc000_00b7 };
const X32_BIT = 0x4000_0000;

/** A jump skips `ifTrue` or `ifFalse` instructions. */
type Instruction = readonly [code: number, operand: number, ifTrue?: number, ifFalse?: number];

export interface Refusal {
  readonly name: string;
  readonly errno: number;
  /** All must hold: the low 32 bits of argument `index`, ANDed with `mask`, are `equals`. */
  readonly when?: readonly { readonly index: number; readonly mask: number; readonly equals: number }[];
}

/**
 * A filter that allows every call but these. The first refusal that matches wins, and a name that the
 * architecture lacks is skipped. A call through another ABI (i386, x32, AArch32) kills the process, since
 * its numbers mean other calls.
 */
export function refuseCalls(refusals: readonly Refusal[], arch: string): BpfLayer {
  const program = assemble([
    [LOAD, ARCH_AT],
    [IF_EQUAL, auditArch(arch), 0, 2],
    [LOAD, NUMBER_AT],
    [IF_AT_LEAST, X32_BIT, 0, 1],
    [EXIT, RETURN.killProcess],
    ...refusals.flatMap((refusal) => refuse(refusal, arch)),
    [EXIT, RETURN.allow],
  ]);
  return { kind: 'bpf', program };
}

/** Answers ENOSYS to native calls whose number is above `last`. Every other call falls through its end. */
export function enosysAbove(last: number, arch: string): Uint8Array {
  return assemble([
    [LOAD, ARCH_AT],
    [IF_EQUAL, auditArch(arch), 0, 4],
    [LOAD, NUMBER_AT],
    [IF_AT_LEAST, X32_BIT, 2, 0],
    [IF_GREATER, last, 0, 1],
    [EXIT, RETURN.errno + ENOSYS],
  ]);
}

function refuse({ name, errno, when = [] }: Refusal, arch: string): Instruction[] {
  const number = syscallNumber(name, arch);
  if (number === undefined) return [];
  // Built from the end, so that each failed test knows how far away the next refusal is.
  const block: Instruction[] = [[EXIT, RETURN.errno + errno]];
  for (const { index, mask, equals } of when.toReversed()) {
    block.unshift([LOAD, ARGUMENTS_AT + 8 * index], [AND, mask], [IF_EQUAL, equals, 0, block.length]);
  }
  return [[LOAD, NUMBER_AT], [IF_EQUAL, number, 0, block.length], ...block];
}

function auditArch(arch: string): number {
  const value = AUDIT_ARCH[arch];
  if (value === undefined) throw new SandboxUnavailable(`seccomp is supported on x64 and arm64, not ${arch}`);
  return value;
}

function assemble(instructions: readonly Instruction[]): Uint8Array {
  const bytes = Buffer.alloc(8 * instructions.length);
  instructions.forEach(([code, operand, ifTrue = 0, ifFalse = 0], index) => {
    bytes.writeUInt16LE(code, 8 * index);
    bytes.writeUInt8(ifTrue, 8 * index + 2);
    bytes.writeUInt8(ifFalse, 8 * index + 3);
    bytes.writeUInt32LE(operand >>> 0, 8 * index + 4);
  });
  return bytes;
}
