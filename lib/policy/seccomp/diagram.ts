// Decision diagrams over the bits of a call's arguments. One with boolean leaves is a set of calls, and one
// with other leaves splits all calls into sets.

interface Leaf<Value> {
  readonly id: number;
  readonly level: number;
  readonly value: Value;
}

interface Branch<Value> {
  readonly id: number;
  /** The place of the tested bit in the order. A leaf comes after every bit. */
  readonly level: number;
  readonly low: Diagram<Value>;
  readonly high: Diagram<Value>;
}

export type Diagram<Value> = Leaf<Value> | Branch<Value>;
export type Test = Diagram<boolean>;

/** Whole arguments one after another, or the same bit of each in turn. High bits come first in both. */
export const BIT_ORDERS = ['by-argument', 'by-bit'] as const;

export type BitOrder = (typeof BIT_ORDERS)[number];

/** The numbers that a diagram can test, after the six arguments. The last four describe a container. */
export const INPUT = { instructionPointer: 6, arch: 7, abi: 8, kernel: 9, capabilities: 10 } as const;

const BITS = 64;
const CALL_INPUTS = INPUT.arch;
const INPUT_COUNT = INPUT.capabilities + 1;

/** The container's bits come first in both orders, so that an example keeps them clear if it can. */
const FIRST_CALL_LEVEL = (INPUT_COUNT - CALL_INPUTS) * BITS;
const LEAF_LEVEL = INPUT_COUNT * BITS;

export const TRUE: Test = { id: 1, level: LEAF_LEVEL, value: true };
export const FALSE: Test = { id: 0, level: LEAF_LEVEL, value: false };

/** Ordinary conditions take a few steps for each of their bits, so the bound grows with their number. */
const BASE_STEPS = 100_000;
const STEPS_FOR_A_COMPARISON = 400;

/** Below 2^21, so that two ids and a level fit in one number. */
const MAX_STEPS = 2_000_000;

/** The diagram would pass its bound. */
export class TooComplex extends Error {}

/** Makes diagrams that can be combined with each other. Equal ones are the same object. */
export class Diagrams {
  readonly #order: BitOrder;
  readonly #leaves = new Map<unknown, Diagram<unknown>>();
  readonly #branches = new Map<number, Diagram<unknown>>();
  readonly #choices = new Map<string, Diagram<unknown>>();
  readonly #bits = new Map<number, { readonly input: number; readonly bit: number }>();
  #nextId = 2;
  #steps = 0;
  #limit = BASE_STEPS;

  constructor(order: BitOrder) {
    this.#order = order;
  }

  /** Values are told apart by identity. */
  leaf<Value>(value: Value): Diagram<Value> {
    if (typeof value === 'boolean') return (value ? TRUE : FALSE) as Diagram<Value>;
    let leaf = this.#leaves.get(value);
    if (!leaf) {
      this.spend();
      leaf = { id: this.#nextId++, level: LEAF_LEVEL, value };
      this.#leaves.set(value, leaf);
    }
    return leaf as Diagram<Value>;
  }

  /** Whether a bit of an input is set. Bit 0 is the lowest. */
  bit(input: number, bit: number): Test {
    const depth = BITS - 1 - bit;
    const inCall = this.#order === 'by-argument' ? input * BITS + depth : depth * CALL_INPUTS + input;
    const level = input < CALL_INPUTS ? FIRST_CALL_LEVEL + inCall : (input - CALL_INPUTS) * BITS + depth;
    this.#bits.set(level, { input, bit });
    return this.#branch(level, FALSE, TRUE);
  }

  choose<Value>(test: Test, ifTrue: Diagram<Value>, ifFalse: Diagram<Value>): Diagram<Value> {
    if ('value' in test) return test.value ? ifTrue : ifFalse;
    if (ifTrue === ifFalse) return ifTrue;
    if (test.low === FALSE && test.high === TRUE && test.level < Math.min(ifTrue.level, ifFalse.level)) {
      return this.#branch(test.level, ifFalse, ifTrue);
    }
    const key = `${test.id} ${ifTrue.id} ${ifFalse.id}`;
    let result = this.#choices.get(key) as Diagram<Value> | undefined;
    if (!result) {
      const level = Math.min(test.level, ifTrue.level, ifFalse.level);
      const low = this.choose(lowAt(test, level), lowAt(ifTrue, level), lowAt(ifFalse, level));
      const high = this.choose(highAt(test, level), highAt(ifTrue, level), highAt(ifFalse, level));
      result = this.#branch(level, low, high);
      this.#choices.set(key, result);
    }
    return result;
  }

  /** `merge` is called once for each pair of leaves that some call reaches. */
  combine<One, Other, Value>(
    one: Diagram<One>,
    other: Diagram<Other>,
    merge: (one: One, other: Other) => Value,
  ): Diagram<Value> {
    if ('value' in one && 'value' in other) return this.leaf(merge(one.value, other.value));
    const known = new Map<number, Diagram<Value>>();
    const visit = (left: Diagram<One>, right: Diagram<Other>): Diagram<Value> => {
      const key = pairIds(left, right);
      let result = known.get(key);
      if (!result) {
        const level = Math.min(left.level, right.level);
        result =
          'value' in left && 'value' in right
            ? this.leaf(merge(left.value, right.value))
            : this.#branch(
                level,
                visit(lowAt(left, level), lowAt(right, level)),
                visit(highAt(left, level), highAt(right, level)),
              );
        known.set(key, result);
      }
      return result;
    };
    return visit(one, other);
  }

  map<Value, Result>(diagram: Diagram<Value>, change: (value: Value) => Result): Diagram<Result> {
    return this.combine(diagram, TRUE, change);
  }

  /** Every leaf, with the first inputs in the order of bits that reach it. */
  findExamples<Value>(diagram: Diagram<Value>): Map<Value, bigint[]> {
    const examples = new Map<Value, bigint[]>();
    const seen = new Set<Diagram<Value>>();
    const setBits: number[] = [];
    const visit = (node: Diagram<Value>): void => {
      if (seen.has(node)) return;
      seen.add(node);
      if ('value' in node) return void examples.set(node.value, this.#toInputs(setBits));
      visit(node.low);
      setBits.push(node.level);
      visit(node.high);
      setBits.pop();
    };
    visit(diagram);
    return examples;
  }

  /** Raises the bound, for one more comparison that the policy itself holds. */
  allowComparison(): void {
    this.#limit = Math.min(this.#limit + STEPS_FOR_A_COMPARISON, MAX_STEPS);
  }

  /** @throws TooComplex */
  spend(): void {
    if (++this.#steps > this.#limit) throw new TooComplex();
  }

  #branch<Value>(level: number, low: Diagram<Value>, high: Diagram<Value>): Diagram<Value> {
    this.spend();
    if (low === high) return low;
    const key = pairIds(low, high) * LEAF_LEVEL + level;
    let branch = this.#branches.get(key);
    if (!branch) {
      branch = { id: this.#nextId++, level, low, high };
      this.#branches.set(key, branch);
    }
    return branch as Diagram<Value>;
  }

  #toInputs(levels: readonly number[]): bigint[] {
    const inputs = Array<bigint>(INPUT_COUNT).fill(0n);
    for (const { input, bit } of levels.flatMap((level) => this.#bits.get(level) ?? [])) {
      inputs[input] = (inputs[input] as bigint) | (1n << BigInt(bit));
    }
    return inputs;
  }
}

function pairIds(one: Diagram<unknown>, other: Diagram<unknown>): number {
  return one.id * 2 ** 21 + other.id;
}

function lowAt<Value>(diagram: Diagram<Value>, level: number): Diagram<Value> {
  return diagram.level === level && 'low' in diagram ? diagram.low : diagram;
}

function highAt<Value>(diagram: Diagram<Value>, level: number): Diagram<Value> {
  return diagram.level === level && 'high' in diagram ? diagram.high : diagram;
}
