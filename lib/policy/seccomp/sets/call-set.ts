import { type Allowance, SearchLimit } from '../../sets/search.js';
import type { AccessSet, Example } from '../../sets/types.js';
import { type Argument, CallArguments } from '../arguments.js';
import { type Condition, testConditions } from '../conditions.js';
import { BIT_ORDERS, type BitOrder, Diagrams, FALSE, type Test, TooComplex, TRUE } from '../diagram.js';
import type { Circumstances } from './circumstances.js';

/** Diagrams of sets, for one choice of which inputs are fixed. */
class Evaluation {
  readonly input: CallArguments;
  readonly #tests = new Map<CallSet, Test>();

  constructor(order: BitOrder, inputs: readonly Argument[]) {
    this.input = new CallArguments(new Diagrams(order), inputs);
  }

  test(set: CallSet): Test {
    const test = this.#tests.get(set) ?? set.evaluate(this);
    this.#tests.set(set, test);
    return test;
  }

  choose(test: Test, ifTrue: Test, ifFalse: Test): Test {
    return this.input.diagrams.choose(test, ifTrue, ifFalse);
  }
}

/**
 * Calls of one name, by their arguments and their container. It is only a formula until it is asked for a
 * member, so the calls that two profiles treat alike cost no diagram.
 */
export class CallSet implements AccessSet {
  constructor(
    readonly sets: CallSets,
    readonly key: number,
    readonly evaluate: (evaluation: Evaluation) => Test,
  ) {}

  and(other: this): this {
    return this.sets.intersect([this, other]) as this;
  }

  minus(others: readonly this[]): this {
    return this.sets.subtract(this, others) as this;
  }

  example(allowance: Allowance): Example | undefined {
    allowance.spend(1);
    return this.sets.findExample(this);
  }

  has(example: Example): boolean {
    return this.sets.includes(this, example);
  }
}

/** Makes the sets of one comparison. Equal formulas are the same object. */
export class CallSets {
  readonly circumstances: Circumstances;
  readonly all: CallSet;
  readonly none: CallSet;
  readonly #sets = new Map<string, CallSet>();
  readonly #members = new WeakMap<Example, Evaluation>();
  #search: Evaluation | undefined;

  constructor(circumstances: Circumstances) {
    this.circumstances = circumstances;
    this.all = this.#intern('all', () => TRUE);
    this.none = this.#intern('none', () => FALSE);
  }

  where(conditions: readonly Condition[], bits: 32 | 64 = 64): CallSet {
    if (conditions.length === 0) return this.all;
    const tests = conditions.map(({ index, op, value, valueTwo }) => `${index} ${op} ${value} ${valueTwo}`);
    return this.#intern(`where ${bits} ${tests}`, ({ input }) => testConditions(conditions, input, bits));
  }

  intersect(sets: readonly CallSet[]): CallSet {
    return this.#join('and', sets, this.all, this.none, (evaluation, parts) =>
      parts.reduce((test, part) => evaluation.choose(evaluation.test(part), test, FALSE), TRUE),
    );
  }

  unite(sets: readonly CallSet[]): CallSet {
    return this.#join('or', sets, this.none, this.all, (evaluation, parts) =>
      parts.reduce((test, part) => evaluation.choose(evaluation.test(part), TRUE, test), FALSE),
    );
  }

  subtract(set: CallSet, others: readonly CallSet[]): CallSet {
    const removed = this.unite(others);
    if (removed === this.none || set === this.none) return set;
    if (removed === this.all || removed === set) return this.none;
    return this.#intern(`minus ${set.key} ${removed.key}`, (evaluation) =>
      evaluation.choose(evaluation.test(removed), FALSE, evaluation.test(set)),
    );
  }

  /** Earlier searches may have used up the bound, or have needed the other order. @throws SearchLimit */
  findExample(set: CallSet): Example | undefined {
    if (set === this.none) return undefined;
    const fresh = BIT_ORDERS.map((order) => () => new Evaluation(order, this.circumstances.inputs));
    for (const start of [() => this.#search, ...fresh]) {
      try {
        this.#search = start();
        if (!this.#search) continue;
        const inputs = this.#search.input.findExamples(this.#search.test(set)).get(true);
        return inputs && this.circumstances.toExample(inputs);
      } catch (error) {
        if (!(error instanceof TooComplex)) throw error;
      }
    }
    this.#search = undefined;
    throw new SearchLimit('the conditions on its arguments are too intricate to compare');
  }

  includes(set: CallSet, example: Example): boolean {
    const evaluation =
      this.#members.get(example) ?? new Evaluation(BIT_ORDERS[0], this.circumstances.toInputs(example));
    this.#members.set(example, evaluation);
    return evaluation.test(set) === TRUE;
  }

  #join(
    operator: string,
    sets: readonly CallSet[],
    neutral: CallSet,
    absorbing: CallSet,
    evaluate: (evaluation: Evaluation, parts: readonly CallSet[]) => Test,
  ): CallSet {
    if (sets.includes(absorbing)) return absorbing;
    const parts = sets.filter((set) => set !== neutral);
    if (parts.length < 2) return parts[0] ?? neutral;
    return this.#intern(`${operator} ${parts.map(({ key }) => key)}`, (evaluation) =>
      evaluate(evaluation, parts),
    );
  }

  #intern(formula: string, evaluate: CallSet['evaluate']): CallSet {
    let set = this.#sets.get(formula);
    if (!set) {
      set = new CallSet(this, this.#sets.size, evaluate);
      this.#sets.set(formula, set);
    }
    return set;
  }
}
