import { SandboxUnavailable } from '../errors.js';
import type { BpfLayer } from '../policy.js';
import { type Abi, AUDIT_ARCH, isSupportedArch, X32_BIT } from './abis.js';
import { RETURN } from './actions.js';
import { ARCH_AT, ARGUMENTS_AT, INSTRUCTION_BYTES, NUMBER_AT } from './program.js';
import { syscallNumber } from './syscalls.js';

/** Linux's number, which is not that of every host that predicts. */
export const ENOSYS = 38;

const LOAD = 0x20;
const AND = 0x54;
const IF_EQUAL = 0x15;
const IF_GREATER = 0x25;
const IF_AT_LEAST = 0x35;
const EXIT = 0x06;

/** A jump skips `ifTrue` or `ifFalse` instructions. */
type SockFilter = readonly [code: number, operand: number, ifTrue?: number, ifFalse?: number];

export interface BpfRefusal {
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
export function refuseCalls(refusals: readonly BpfRefusal[], arch: string): BpfLayer {
  if (!isSupportedArch(arch))
    throw new SandboxUnavailable(`seccomp is supported on x64 and arm64, not ${arch}`);
  const program = assemble([
    [LOAD, ARCH_AT],
    [IF_EQUAL, AUDIT_ARCH[arch], 0, 2],
    [LOAD, NUMBER_AT],
    [IF_AT_LEAST, X32_BIT, 0, 1],
    [EXIT, RETURN.killProcess],
    ...refusals.flatMap((refusal) => refuse(refusal, arch)),
    [EXIT, RETURN.allow],
  ]);
  return { kind: 'bpf', program };
}

/** Answers ENOSYS to the calls of an ABI whose number is above `last`. Every other call falls through its end. */
export function enosysAbove(last: number, abi: Abi): Uint8Array {
  // The numbers of x32 lie above those of x64, whose `arch` it shares.
  const end = abi === 'x32' ? 2 * X32_BIT : X32_BIT;
  return assemble([
    [LOAD, ARCH_AT],
    [IF_EQUAL, AUDIT_ARCH[abi], 0, 4],
    [LOAD, NUMBER_AT],
    [IF_AT_LEAST, end, 2, 0],
    [IF_GREATER, last, 0, 1],
    [EXIT, RETURN.errno + ENOSYS],
  ]);
}

function refuse({ name, errno, when = [] }: BpfRefusal, arch: string): SockFilter[] {
  const number = syscallNumber(name, arch);
  if (number === undefined) return [];
  // Built from the end, so that each failed test knows how far away the next refusal is.
  const block: SockFilter[] = [[EXIT, RETURN.errno + errno]];
  for (const { index, mask, equals } of when.toReversed()) {
    block.unshift([LOAD, ARGUMENTS_AT + 8 * index], [AND, mask], [IF_EQUAL, equals, 0, block.length]);
  }
  return [[LOAD, NUMBER_AT], [IF_EQUAL, number, 0, block.length], ...block];
}

export function assemble(instructions: readonly SockFilter[]): Uint8Array {
  const bytes = Buffer.alloc(INSTRUCTION_BYTES * instructions.length);
  instructions.forEach(([code, operand, ifTrue = 0, ifFalse = 0], index) => {
    const at = INSTRUCTION_BYTES * index;
    bytes.writeUInt16LE(code, at);
    bytes.writeUInt8(ifTrue, at + 2);
    bytes.writeUInt8(ifFalse, at + 3);
    bytes.writeUInt32LE(operand >>> 0, at + 4);
  });
  return bytes;
}
