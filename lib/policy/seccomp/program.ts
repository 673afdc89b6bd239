import { PolicyError } from '../errors.js';
import type { AluOperation } from './word.js';

export const INSTRUCTION_BYTES = 8;

/** The kernel's BPF_MAXINSNS. */
export const MAX_INSTRUCTIONS = 4096;

// The layout of `struct seccomp_data`. Every supported architecture is little-endian, so low halves are first.
export const NUMBER_AT = 0;
export const ARCH_AT = 4;
export const ARGUMENTS_AT = 16;
const DATA_BYTES = 64;

const MEMORY_WORDS = 16;

/** Registers are numbered: the words of memory, and then these two. */
export const A = MEMORY_WORDS;
export const X = MEMORY_WORDS + 1;

export type BpfOperand = { readonly constant: number } | { readonly register: number };

export type JumpTest = 'equal' | 'greater' | 'atLeast' | 'anyBit';

/** An instruction of classic BPF. Targets are indexes into the program. */
export type Instruction =
  | { readonly kind: 'load'; readonly offset: number }
  | { readonly kind: 'move'; readonly to: number; readonly operand: BpfOperand }
  | { readonly kind: 'calculate'; readonly operation: AluOperation; readonly operand: BpfOperand }
  | { readonly kind: 'jump'; readonly target: number }
  | {
      readonly kind: 'branch';
      readonly comparison: JumpTest;
      readonly operand: BpfOperand;
      readonly ifTrue: number;
      readonly ifFalse: number;
    }
  | { readonly kind: 'negate' }
  | { readonly kind: 'return'; readonly operand: BpfOperand };

/** The bit of an opcode that makes X the operand, in place of the constant. */
const BPF_X = 0x08;

const OPERATIONS: Readonly<Record<number, AluOperation>> = {
  4: 'add',
  20: 'sub',
  36: 'mul',
  52: 'div',
  68: 'or',
  84: 'and',
  100: 'lsh',
  116: 'rsh',
  164: 'xor',
};

const COMPARISONS: Readonly<Record<number, JumpTest>> = {
  21: 'equal',
  37: 'greater',
  53: 'atLeast',
  69: 'anyBit',
};

/**
 * Reads an array of `struct sock_filter`. Every run of the result ends in a `return`.
 * @throws PolicyError for an instruction that seccomp does not take.
 */
export function decodeProgram(bytes: Uint8Array): Instruction[] {
  const length = bytes.length / INSTRUCTION_BYTES;
  if (!Number.isInteger(length) || length < 1 || length > MAX_INSTRUCTIONS) {
    throw new PolicyError(
      `a filter has 1 to ${MAX_INSTRUCTIONS} instructions of ${INSTRUCTION_BYTES} bytes, received ${bytes.length} bytes`,
    );
  }
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  return Array.from({ length }, (_, index) => {
    const instruction = decodeInstruction(view, index);
    if (!instruction)
      throw new PolicyError(`instruction ${index} of the filter is not one that seccomp takes`);
    if (findFurthestSuccessor(instruction, index) >= length) {
      throw new PolicyError(`instruction ${index} leads past the end of the filter`);
    }
    return instruction;
  });
}

function decodeInstruction(view: DataView, index: number): Instruction | undefined {
  const at = index * INSTRUCTION_BYTES;
  const code = view.getUint16(at, true);
  const constant = view.getUint32(at + 4, true);
  const operand = code & BPF_X ? { register: X } : { constant };
  const comparison = COMPARISONS[code & ~BPF_X];
  if (comparison) {
    const ifTrue = index + 1 + view.getUint8(at + 2);
    return { kind: 'branch', comparison, operand, ifTrue, ifFalse: index + 1 + view.getUint8(at + 3) };
  }
  const operation = OPERATIONS[code & ~BPF_X];
  if (operation) {
    const shifts = operation === 'lsh' || operation === 'rsh';
    const undefinedResult = operation === 'div' ? constant === 0 : shifts && constant >= 32;
    return 'constant' in operand && undefinedResult ? undefined : { kind: 'calculate', operation, operand };
  }
  // In a load or a store, the lowest bit of the opcode chooses X.
  const register = code & 1 ? X : A;
  const inMemory = constant < MEMORY_WORDS;
  switch (code) {
    case 0x20: // ld [k]
      return constant < DATA_BYTES && constant % 4 === 0 ? { kind: 'load', offset: constant } : undefined;
    case 0x00: // ld #k
    case 0x01:
      return { kind: 'move', to: register, operand: { constant } };
    case 0x80: // ld len
    case 0x81:
      return { kind: 'move', to: register, operand: { constant: DATA_BYTES } };
    case 0x60: // ld M[k]
    case 0x61:
      return inMemory ? { kind: 'move', to: register, operand: { register: constant } } : undefined;
    case 0x02: // st M[k]
    case 0x03:
      return inMemory ? { kind: 'move', to: constant, operand: { register } } : undefined;
    case 0x07: // tax
      return { kind: 'move', to: X, operand: { register: A } };
    case 0x87: // txa
      return { kind: 'move', to: A, operand: { register: X } };
    case 0x84: // neg
      return { kind: 'negate' };
    case 0x05: // ja k
      return { kind: 'jump', target: index + 1 + constant };
    case 0x06: // ret #k
      return { kind: 'return', operand: { constant } };
    case 0x16: // ret a
      return { kind: 'return', operand: { register: A } };
    default:
      return undefined;
  }
}

function findFurthestSuccessor(instruction: Instruction, index: number): number {
  if (instruction.kind === 'branch') return Math.max(instruction.ifTrue, instruction.ifFalse);
  if (instruction.kind === 'jump') return instruction.target;
  return instruction.kind === 'return' ? index : index + 1;
}
