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
  readonly #deciders: readonly Decider[];
  readonly #others: readonly Ranking[];
  readonly #certain: boolean;
  #exact: AccessSet | undefined;

  /** With `certain`, an access counts only if it has these outcomes however the doubts turn out. */
  constructor(deciders: readonly Decider[], others: readonly Ranking[], certain: boolean) {
    this.#deciders = deciders;
    this.#others = others;
    this.#certain = certain;
  }

  /** @throws SearchLimit */
  findExample(allowance: Allowance): Example | undefined {
    let accesses = this.#intersect();
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const example = accesses.example(allowance);
      if (!example) return undefined;
      const rivals = this.#listRivals(
        accesses,
        (ranking) => ranking.findCandidates(example),
        (set) => set.has(example),
      );
      if (rivals.length === 0) return example;
      accesses = accesses.minus(rivals);
    }
    return this.accesses.example(allowance);
  }

  /** Whether a rule spells out how the accesses start, so that an example is more than a placeholder. */
  get isNamed(): boolean {
    return this.#deciders.some(
      ({ ranking, rank }) => ranking.at(rank).accesses.stems?.includes('') === false,
    );
  }

  /** The whole set. It is cheap to ask about one access, and may be too large to search. */
  get accesses(): AccessSet {
    if (!this.#exact) {
      const both = this.#intersect();
      this.#exact = both.minus(
        this.#listRivals(
          both,
          (ranking) => ranking.findOverlapping(both),
          () => true,
        ),
      );
    }
    return this.#exact;
  }

  #intersect(): AccessSet {
    return this.#deciders
      .map(({ ranking, rank }) => this.#settle(ranking.at(rank), true))
      .reduce((one, other) => one.and(other));
  }

  /** The sets that other clauses take out of `accesses`, of those that `isRelevant` picks. */
  #listRivals(
    accesses: AccessSet,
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
          .findOverlapping(refused.and(accesses))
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
