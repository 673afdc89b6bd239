import type { AccessSet, Allowance, Clause, Example } from '../../policy/sets/index.js';
import type { Ranking } from './ranking.js';

/** A clause, as the one that decides in its list. */
export interface Decider {
  readonly ranking: Ranking;
  readonly rank: number;
}

/** After this many examples that turned out to be another clause's, all such clauses are taken away at once. */
const MAX_ROUNDS = 16;

/**
 * The accesses that given clauses decide, and that some other lists let through.
 *
 * Taking every clause of higher rank away at the start would make the set far too large to search. So an example
 * is drawn first, and only what stands in its way is taken away.
 */
export class Overlap {
  /** Why the answer could be another if doubts were left open, as far as the search has shown. */
  doubt: string | undefined;
  /** Its accesses, and perhaps more. */
  bound: AccessSet;
  readonly #deciders: readonly Decider[];
  readonly #others: readonly Ranking[];
  readonly #certain: boolean;

  /** With `certain`, an access counts only if it has these outcomes however the doubts turn out. */
  constructor(deciders: readonly Decider[], others: readonly Ranking[], certain: boolean) {
    this.#deciders = deciders;
    this.#others = others;
    this.#certain = certain;
    this.bound = deciders
      .map(({ ranking, rank }) => this.#settle(ranking.at(rank), true))
      .reduce((one, other) => one.and(other));
  }

  /** @throws SearchLimit */
  findExample(allowance: Allowance): Example | undefined {
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const example = this.bound.example(allowance);
      if (!example || this.has(example, allowance)) return example;
    }
    const { bound } = this;
    this.bound = bound.minus(
      this.#listRivals(
        (ranking) => ranking.findOverlapping(bound),
        () => true,
      ),
    );
    return this.bound.example(allowance);
  }

  /** Whether an access belongs to it. One that does not is taken out of `bound`, with those like it. */
  has(example: Example, allowance?: Allowance): boolean {
    if (!this.bound.has(example)) return false;
    const findRanks = (ranking: Ranking): number[] => {
      const ranks = ranking.findCandidates(example);
      allowance?.spend(ranks.length);
      return ranks;
    };
    const rivals = this.#listRivals(findRanks, (set) => set.has(example));
    if (rivals.length > 0) this.bound = this.bound.minus(rivals);
    return rivals.length === 0;
  }

  /** Whether a rule spells out how the accesses start, so that an example is more than a placeholder. */
  get isNamed(): boolean {
    return this.#deciders.some(
      ({ ranking, rank }) => ranking.at(rank).accesses.stems?.includes('') === false,
    );
  }

  /** The sets that other clauses take out of it, of those that `isRelevant` picks. */
  #listRivals(
    findRanks: (ranking: Ranking) => number[],
    isRelevant: (set: AccessSet) => boolean,
  ): AccessSet[] {
    const rivals: AccessSet[] = [];
    const consider = (set: AccessSet, sources: readonly Clause[]): void => {
      if (!isRelevant(set)) return;
      rivals.push(set);
      for (const { decision, accesses } of sources)
        this.doubt ??= decision.outcome === 'unknown' ? decision.cause : accesses.doubt;
    };
    for (const { ranking, rank } of this.#deciders) {
      const { outcome } = ranking.at(rank).decision;
      for (const earlier of findRanks(ranking)) {
        if (earlier >= rank) break;
        const clause = ranking.at(earlier);
        consider(this.#settle(clause, clause.decision.outcome === outcome), [clause]);
      }
    }
    for (const ranking of this.#others) {
      for (const rank of findRanks(ranking)) {
        const clause = ranking.at(rank);
        if (!this.#refuses(clause)) continue;
        const refused = this.#settle(clause, false);
        if (!isRelevant(refused)) continue;
        const exempt = ranking
          .findOverlapping(refused.and(this.bound))
          .filter((earlier) => earlier < rank && !this.#refuses(ranking.at(earlier)));
        const exemptions = exempt.map((earlier) => ranking.at(earlier));
        consider(refused.minus(exemptions.map((each) => this.#settle(each, true))), [clause, ...exemptions]);
      }
    }
    return rivals;
  }

  #refuses({ decision }: Clause): boolean {
    return this.#certain ? decision.outcome !== 'allow' : decision.outcome === 'deny';
  }

  /** For certainty, a clause with the wanted outcome counts where it surely matches, and another where it may. */
  #settle({ accesses }: Clause, wanted: boolean): AccessSet {
    return (this.#certain && accesses.settle?.(wanted ? 'surely' : 'possibly')) || accesses;
  }
}
