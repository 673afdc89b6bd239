import { BIT_ORDERS, type Diagram, Diagrams, FALSE, type Test, TooComplex, TRUE } from './diagram.js';
import { compare, makeWord, type Word } from './word.js';

/** An argument's value, or the values that it may have: a range, or those with `equals` under `mask`. */
export type Argument =
  | bigint
  | { readonly low: bigint; readonly high: bigint }
  | { readonly mask: bigint; readonly equals: bigint };

export type Half = 'low' | 'high';

export const MAX_ARGUMENT = 0xffff_ffff_ffff_ffffn;
export const LOW_HALF = 0xffff_ffffn;

export const ANY: Argument = { mask: 0n, equals: 0n };

const ARGUMENT_COUNT = 6;
const OUTSIDE = Symbol('outside the ranges');

/** The arguments of one call, as a filter reads them. Those that are left out may have any value. */
export class CallArguments {
  readonly diagrams: Diagrams;
  /** How often an argument has been read. */
  reads = 0;
  readonly #args: readonly Argument[];
  readonly #words: Word[] = [];

  constructor(diagrams: Diagrams, args: readonly Argument[]) {
    this.diagrams = diagrams;
    this.#args = args;
  }

  readHalf(index: number, half: Half): Word {
    this.reads++;
    const at = 2 * index + (half === 'high' ? 1 : 0);
    this.#words[at] ??= this.#makeHalf(index, half);
    return this.#words[at];
  }

  /** Gives `less`, `equal` or `greater`, as all 64 bits of an argument stand to `value`. */
  #compare(index: number, value: bigint, less: Test, equal: Test, greater: Test): Test {
    const { diagrams } = this;
    const low = compare(diagrams, this.readHalf(index, 'low'), cutHalf(value, 'low'), less, equal, greater);
    return compare(diagrams, this.readHalf(index, 'high'), cutHalf(value, 'high'), less, low, greater);
  }

  /** The leaves that these arguments can reach, each with values that do. */
  findExamples<Value>(diagram: Diagram<Value>): Map<Value, readonly bigint[]> {
    const { diagrams } = this;
    const examples = new Map<Value, readonly bigint[]>();
    if ('value' in diagram) return examples.set(diagram.value, this.#complete([]));
    const inside = this.#args.reduce<Test>((test, argument, index) => {
      if (typeof argument === 'bigint' || 'mask' in argument) return test;
      const atLeast = this.#compare(index, argument.low, FALSE, TRUE, TRUE);
      const atMost = this.#compare(index, argument.high, TRUE, TRUE, FALSE);
      return diagrams.choose(test, diagrams.choose(atLeast, atMost, FALSE), FALSE);
    }, TRUE);
    const bounded = diagrams.choose<Value | typeof OUTSIDE>(inside, diagram, diagrams.leaf(OUTSIDE));
    for (const [value, inputs] of diagrams.findExamples(bounded)) {
      if (value !== OUTSIDE) examples.set(value, this.#complete(inputs));
    }
    return examples;
  }

  #makeHalf(index: number, half: Half): Word {
    const argument = this.#args[index] ?? ANY;
    if (typeof argument === 'bigint') return cutHalf(argument, half);
    // In a range, the bits above those of its end are clear.
    const known = cutHalf(
      'mask' in argument ? argument.mask : -1n << BigInt(argument.high.toString(2).length),
      half,
    );
    const set = 'mask' in argument ? cutHalf(argument.equals, half) : 0;
    return makeWord((bit) =>
      (known >>> bit) & 1
        ? this.diagrams.leaf(((set >>> bit) & 1) === 1)
        : this.diagrams.bit(index, half === 'high' ? 32 + bit : bit),
    );
  }

  /** A diagram does not test the bits that are given, so its examples lack them. */
  #complete(inputs: readonly bigint[]): bigint[] {
    return Array.from({ length: Math.max(ARGUMENT_COUNT, this.#args.length) }, (_, index) => {
      const argument = this.#args[index] ?? ANY;
      if (typeof argument === 'bigint') return argument;
      if ('mask' in argument) return (inputs[index] ?? 0n) | (argument.equals & argument.mask);
      return inputs[index] ?? argument.low;
    });
  }
}

/**
 * Every result that `decide` gives for some values of `args`, with such values. Undefined if the diagram is
 * too large in both orders of bits: conditions that pair the bits of two arguments need the second.
 */
export function listResults<Value>(
  args: readonly Argument[],
  decide: (input: CallArguments) => Diagram<Value>,
): Map<Value, readonly bigint[]> | undefined {
  for (const order of BIT_ORDERS) {
    try {
      const input = new CallArguments(new Diagrams(order), args);
      return input.findExamples(decide(input));
    } catch (error) {
      if (!(error instanceof TooComplex)) throw error;
    }
  }
  return undefined;
}

export function cutHalf(value: bigint, half: Half): number {
  return Number((half === 'high' ? value >> 32n : value) & LOW_HALF);
}
