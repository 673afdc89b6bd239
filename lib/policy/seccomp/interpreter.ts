import { normalizeAction, RETURN } from './actions.js';
import type { CallArguments } from './arguments.js';
import { type Diagram, type Diagrams, FALSE, INPUT, type Test, TooComplex, TRUE } from './diagram.js';
import {
  A,
  ARCH_AT,
  ARGUMENTS_AT,
  type BpfOperand,
  type Instruction,
  type JumpTest,
  NUMBER_AT,
  X,
} from './program.js';
import { calculate, compare, type Word } from './word.js';

/** The fields of `struct seccomp_data` that say which call this is. */
export interface CallHeader {
  readonly number: number;
  readonly arch: number;
}

interface State {
  /** The index of the instruction to run. */
  readonly next: number;
  readonly registers: readonly Word[];
}

interface Fork {
  readonly test: Test;
  readonly ifTrue: State;
  readonly ifFalse: State;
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
  const first = run(program, header, input, { next: 0, registers: Array<Word>(X + 1).fill(0) });
  if (typeof first === 'number') return diagrams.leaf(first);

  // Ways that meet again with the same registers are followed once.
  const ways = new Map<string, { readonly start: number; readonly end: Fork | number }>();
  const forks = [first];
  for (const fork of forks) {
    for (const state of [fork.ifTrue, fork.ifFalse]) {
      const key = describeState(state);
      if (ways.has(key)) continue;
      const end = run(program, header, input, state);
      ways.set(key, { start: state.next, end });
      if (typeof end !== 'number') forks.push(end);
    }
  }

  // Jumps only go forward, so working from the end finds both sides of each fork done.
  const results = new Map<string, Diagram<number>>();
  const find = (state: State): Diagram<number> => results.get(describeState(state)) as Diagram<number>;
  const join = (end: Fork | number): Diagram<number> =>
    typeof end === 'number'
      ? diagrams.leaf(end)
      : diagrams.choose(end.test, find(end.ifTrue), find(end.ifFalse));
  for (const [key, { end }] of [...ways].sort(([, one], [, other]) => other.start - one.start)) {
    results.set(key, join(end));
  }
  return join(first);
}

/** Runs as far as an action, or a jump that depends on the arguments. */
function run(
  program: readonly Instruction[],
  header: CallHeader,
  input: CallArguments,
  state: State,
): Fork | number {
  const { diagrams } = input;
  const registers = [...state.registers];
  for (let { next } = state; ; ) {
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
        if (instruction.operation === 'div' && operand === 0) return RETURN.killThread;
        registers[A] = calculate(diagrams, instruction.operation, accumulator, operand);
        break;
      }
      case 'jump':
        next = instruction.target;
        break;
      case 'branch': {
        const { comparison, operand, ifTrue, ifFalse } = instruction;
        const test = testJump(diagrams, comparison, accumulator, read(operand, registers));
        if ('low' in test)
          return { test, ifTrue: { next: ifTrue, registers }, ifFalse: { next: ifFalse, registers } };
        next = test.value ? ifTrue : ifFalse;
        break;
      }
      case 'return': {
        const action = read(instruction.operand, registers);
        if (typeof action !== 'number') throw new TooComplex();
        return normalizeAction(action);
      }
    }
  }
}

function load(offset: number, header: CallHeader, input: CallArguments): Word {
  if (offset === NUMBER_AT) return header.number;
  if (offset === ARCH_AT) return header.arch;
  const index = offset < ARGUMENTS_AT ? INPUT.instructionPointer : Math.floor((offset - ARGUMENTS_AT) / 8);
  return input.readHalf(index, offset % 8 ? 'high' : 'low');
}

function read(operand: BpfOperand, registers: readonly Word[]): Word {
  return 'constant' in operand ? operand.constant : (registers[operand.register] as Word);
}

function testJump(diagrams: Diagrams, comparison: JumpTest, one: Word, other: Word): Test {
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

function describeState({ next, registers }: State): string {
  const words = registers.map((word) => (typeof word === 'number' ? word : word.map(({ id }) => id).join()));
  return `${next} ${words.join(' ')}`;
}
