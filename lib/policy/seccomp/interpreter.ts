import { normalizeAction, RETURN } from './actions.js';
import type { CallArguments } from './arguments.js';
import { type Diagram, type Diagrams, FALSE, INPUT, type Test, TooComplex, TRUE } from './diagram.js';
import {
  A,
  ARCH_AT,
  ARGUMENTS_AT,
  type Comparison,
  type Instruction,
  NUMBER_AT,
  type Operand,
  X,
} from './program.js';
import { calculate, compare, type Word } from './word.js';

/** The fields of `struct seccomp_data` that say which call this is. */
export interface CallHeader {
  readonly number: number;
  readonly arch: number;
}

/**
 * The action that a compiled filter gives a call, for every value of its arguments. Where a jump depends on a
 * value that is not fixed, both ways are followed.
 * @throws TooComplex
 */
export function runProgram(
  program: readonly Instruction[],
  header: CallHeader,
  input: CallArguments,
): Diagram<number> {
  const { diagrams } = input;
  // Ways that meet again with the same registers are followed once.
  const known = new Map<string, Diagram<number>>();

  function resume(start: number, registers: readonly Word[]): Diagram<number> {
    const key = `${start} ${registers.map(describeWord).join(' ')}`;
    const result = known.get(key) ?? run(start, [...registers]);
    known.set(key, result);
    return result;
  }

  function run(start: number, registers: Word[]): Diagram<number> {
    for (let next = start; ; ) {
      diagrams.spend();
      const instruction = program[next++] as Instruction;
      const accumulator = registers[A] as Word;
      switch (instruction.kind) {
        case 'load':
          registers[A] = load(instruction.offset, header, input);
          break;
        case 'move':
          registers[instruction.to] = read(instruction.operand, registers);
          break;
        case 'negate':
          registers[A] = calculate(diagrams, 'sub', 0, accumulator);
          break;
        case 'calculate': {
          const operand = read(instruction.operand, registers);
          if (instruction.operation === 'div' && operand === 0) return diagrams.leaf(RETURN.killThread);
          registers[A] = calculate(diagrams, instruction.operation, accumulator, operand);
          break;
        }
        case 'jump':
          next = instruction.target;
          break;
        case 'branch': {
          const { comparison, operand, ifTrue, ifFalse } = instruction;
          const taken = test(diagrams, comparison, accumulator, read(operand, registers));
          if ('low' in taken)
            return diagrams.choose(taken, resume(ifTrue, registers), resume(ifFalse, registers));
          next = taken.value ? ifTrue : ifFalse;
          break;
        }
        case 'return': {
          const action = read(instruction.operand, registers);
          if (typeof action !== 'number') throw new TooComplex();
          return diagrams.leaf(normalizeAction(action));
        }
      }
    }
  }

  return run(0, Array<Word>(X + 1).fill(0));
}

function load(offset: number, header: CallHeader, input: CallArguments): Word {
  if (offset === NUMBER_AT) return header.number;
  if (offset === ARCH_AT) return header.arch;
  const index = offset < ARGUMENTS_AT ? INPUT.instructionPointer : Math.floor((offset - ARGUMENTS_AT) / 8);
  return input.readHalf(index, offset % 8 ? 'high' : 'low');
}

function read(operand: Operand, registers: readonly Word[]): Word {
  return 'constant' in operand ? operand.constant : (registers[operand.register] as Word);
}

function test(diagrams: Diagrams, comparison: Comparison, one: Word, other: Word): Test {
  switch (comparison) {
    case 'equal':
      return compare(diagrams, one, other, FALSE, TRUE, FALSE);
    case 'greater':
      return compare(diagrams, one, other, FALSE, FALSE, TRUE);
    case 'atLeast':
      return compare(diagrams, one, other, FALSE, TRUE, TRUE);
    case 'anyBit':
      return compare(diagrams, calculate(diagrams, 'and', one, other), 0, FALSE, FALSE, TRUE);
  }
}

function describeWord(word: Word): string {
  return typeof word === 'number' ? String(word) : word.map(({ id }) => id).join();
}
