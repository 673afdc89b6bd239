import {
  CANONICAL_PATHS,
  type ClauseList,
  EVERYTHING,
  TextSet,
  type Topic,
  topicKey,
} from '../../policy/sets/index.js';
import type { StackSets } from '../../policy/stack-sets.js';
import { ruleKey } from '../kernel/index.js';
import { type Difference, ListComparison } from './compare.js';
import { Ranking } from './ranking.js';

/** A difference, and one of the topics in which it shows. */
export interface Instance {
  readonly topic: Topic;
  readonly difference: Difference;
}

/** A `for` loop over it does the work in short pieces, between which the caller may pause. */
type Steps<Result> = Generator<void, Result>;

const NO_MODIFIERS: ClauseList = [
  {
    accesses: new TextSet(EVERYTHING, CANONICAL_PATHS),
    decision: { outcome: 'deny', rule: { text: 'only SBPL has modifiers' } },
  },
];

/** Compares all that two policies decide. */
export class Analysis {
  readonly instances: Instance[] = [];
  /** How many sets of accesses have been compared. */
  compared = 0;
  readonly #sides: readonly [StackSets, StackSets];
  readonly #comparison = new ListComparison();
  readonly #rankings = new Map<ClauseList, Map<number | undefined, Ranking>>();
  readonly #numbers = new Map<Ranking, number>();
  /** Most topics are decided by the same lists as many others. */
  readonly #differences = new Map<string, readonly Difference[]>();

  constructor(before: StackSets, after: StackSets) {
    this.#sides = [before, after];
  }

  *run(): Steps<void> {
    const operations = new Map<string, Map<string, Topic>>();
    const alike = new Map<string, boolean>();
    for (const topic of this.#sides.flatMap((sets) => sets.topics())) {
      if (!alike.has(topic.operation)) alike.set(topic.operation, this.#areAlike(topic.operation));
      if (alike.get(topic.operation)) {
        this.compared++;
        continue;
      }
      const key = `${topic.operation} ${topic.name} ${topic.modifier}`;
      operations.set(key, (operations.get(key) ?? new Map()).set(topicKey(topic), topic));
    }
    for (const topics of operations.values()) {
      for (const instance of yield* this.#compareOperation([...topics.values()]))
        this.instances.push(instance);
      yield;
    }
  }

  #areAlike(operation: string): boolean {
    const [was = [], is = []] = this.#sides.map(({ parts }) =>
      parts.map((part) => part?.fingerprint?.(operation)),
    );
    return was.length === is.length && was.every((text, layer) => text !== undefined && text === is[layer]);
  }

  *#compareOperation(topics: readonly Topic[]): Steps<Instance[]> {
    const main = topics.filter(({ secondary }) => !secondary);
    let instances: Instance[] = [];
    for (const topic of main) instances = instances.concat(yield* this.#compareTopic(topic));
    for (const topic of topics) {
      if (!topic.secondary || !instances.some(isDoubt)) continue;
      // A format that lacks this kind of filter would seem to allow everything.
      if (main.some((other) => this.#countLists(other) !== this.#countLists(topic))) continue;
      const second = yield* this.#compareTopic(topic);
      const open = new Set(second.filter(isDoubt).map(identifyRules));
      const doubted = new Set(instances.filter(isDoubt).map(identifyRules));
      instances = [
        ...instances.filter((instance) => !isDoubt(instance) || open.has(identifyRules(instance))),
        ...second.filter((instance) => !isDoubt(instance) && doubted.has(identifyRules(instance))),
      ];
    }
    return instances;
  }

  *#compareTopic(topic: Topic): Steps<Instance[]> {
    const [before = [], after = []] = this.#sides.map((sets) => this.#rank(sets, topic));
    for (const { clauses } of [...before, ...after]) this.compared += clauses.length;
    const key = [before, after].map((side) => side.map((ranking) => this.#numbers.get(ranking))).join(' ');
    let differences = this.#differences.get(key);
    if (!differences) {
      const found: Difference[] = [];
      for (const difference of this.#comparison.compare(before, after)) {
        if (difference) found.push(difference);
        yield;
      }
      differences = found;
      this.#differences.set(key, differences);
    }
    const { doubt } = topic;
    return differences.map((difference) => ({
      topic,
      difference: doubt ? { ...difference, doubt } : difference,
    }));
  }

  #rank(sets: StackSets, topic: Topic): Ranking[] {
    const lists = sets.decide(topic);
    if (topic.modifier && lists.length === 0) lists.push({ clauses: NO_MODIFIERS, layer: undefined });
    return lists.map(({ clauses, layer }) => {
      const layers = this.#rankings.get(clauses) ?? new Map<number | undefined, Ranking>();
      const ranking = layers.get(layer) ?? new Ranking(clauses, layer);
      this.#rankings.set(clauses, layers.set(layer, ranking));
      if (!this.#numbers.has(ranking)) this.#numbers.set(ranking, this.#numbers.size);
      return ranking;
    });
  }

  #countLists(topic: Topic): string {
    return this.#sides.map((sets) => sets.decide(topic).length).join();
  }
}

const isDoubt = ({ difference }: Instance): boolean => difference.doubt !== undefined;

function identifyRules({ difference: { before, after } }: Instance): string {
  return `${after.outcome} ${ruleKey(before.rule)} ${ruleKey(after.rule)}`;
}
