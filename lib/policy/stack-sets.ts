import type { Rule } from './policy.js';
import {
  CANONICAL_PATHS,
  type ClauseList,
  combineOutcomes,
  EVERYTHING,
  NOTHING,
  type Outcomes,
  type PolicySets,
  TextSet,
  type Topic,
} from './sets/index.js';

/** One of the lists that must all allow an access. */
export interface PlacedList {
  readonly clauses: ClauseList;
  /** In a stack: the index of its policy. */
  readonly layer: number | undefined;
}

/** The sets of a stack's policies, for one call. */
export class StackSets {
  /** False behind a launcher, which has no rules to read, and where a path may lead elsewhere. */
  readonly modelled: boolean;
  readonly parts: readonly (PolicySets | undefined)[];
  readonly #numbered: boolean;
  readonly #findReferBlockers: () => readonly number[];
  readonly #noRefer: ClauseList;
  #referBlockers: readonly number[] | undefined;

  /** `findReferBlockers` gives the layers that deny `refer` only because of the others, and `noRefer` says so. */
  constructor(
    parts: readonly (PolicySets | undefined)[],
    numbered: boolean,
    findReferBlockers: () => readonly number[],
    noRefer: Rule,
  ) {
    this.parts = parts;
    this.modelled = !parts.includes(undefined);
    this.#numbered = numbered;
    this.#findReferBlockers = findReferBlockers;
    const accesses = new TextSet(EVERYTHING, CANONICAL_PATHS);
    this.#noRefer = [{ accesses, decision: { outcome: 'deny', rule: { ...noRefer, missing: ['refer'] } } }];
  }

  /** Those of each policy, so one may come up twice. */
  topics(): Topic[] {
    return this.parts.flatMap((part) => part?.topics() ?? []);
  }

  decide(topic: Topic): PlacedList[] {
    if (topic.operation === 'refer' && this.parts.length > 1)
      this.#referBlockers ??= this.#findReferBlockers();
    return this.parts.flatMap((part, index) => {
      const blocks = topic.operation === 'refer' && this.#referBlockers?.includes(index);
      const lists = blocks ? [this.#noRefer] : (part?.decide(topic) ?? []);
      return lists.map((clauses) => ({ clauses, layer: this.#numbered ? index : undefined }));
    });
  }

  /** For a topic of paths, names or ports. The rules of seccomp have no say here: ask `predict` about the call. */
  outcomes(topic: Topic): Outcomes {
    if (!this.modelled) return { allowed: NOTHING, denied: NOTHING };
    return combineOutcomes(this.decide(topic).map(({ clauses }) => clauses));
  }
}
