import type { Rule } from '../../policy/policy.js';
import { Allowance, type Clause, type Example, SearchLimit } from '../../policy/sets/index.js';
import type { Expectation } from '../../specimen/types.js';
import { describeEffects, type Edits, findEdits } from './edits.js';
import { type Decider, Overlap } from './overlap.js';
import type { Ranking } from './ranking.js';

/** What one policy says of the accesses of a difference. */
export interface Stance {
  readonly outcome: Expectation;
  /** Null if the policy does not govern them. */
  readonly rule: Rule | null;
  /** If the other policy lacks this clause: a text with which its accesses start. */
  readonly edited?: string | undefined;
}

export interface FoundExample {
  readonly example: Example;
  readonly overlap: Overlap;
}

/** Accesses that one clause decides before the change, and another after it. */
export interface Difference {
  readonly before: Stance;
  readonly after: Stance;
  readonly doubt: string | undefined;
  /** Undefined past a limit. */
  readonly found?: FoundExample;
}

const LENIENCY = { deny: 0, unknown: 1, allow: 2 } as const;
/** Once this many searches have hit their limit, the answer has doubts anyway, and the rest get less. */
const MAX_LONG_SEARCHES = 4;
const SHORT_SEARCH = 10_000;
/** All searches together may do this much work, and this much more for each clause that they are about. */
const TOTAL_WORK = 10_000_000;
const WORK_PER_CLAUSE = 200;
const WORK_PER_PAIR = 20;

/** One direction of a comparison: `strict` has a list that refuses what all the lists of `lenient` let through. */
interface Direction {
  readonly strict: Ranking;
  readonly lenient: readonly Ranking[];
  readonly widens: boolean;
}

/** Finds the differences between the lists of two policies. It yields undefined after a search that found none. */
export class ListComparison {
  #longSearches = 0;
  #workLeft = TOTAL_WORK;

  *compare(before: readonly Ranking[], after: readonly Ranking[]): Generator<Difference | undefined> {
    for (const [index, strict] of before.entries())
      yield* this.#findLoosened({ strict, lenient: after, widens: true }, index);
    for (const [index, strict] of after.entries())
      yield* this.#findLoosened({ strict, lenient: before, widens: false }, index);
  }

  *#findLoosened(direction: Direction, index: number): Generator<Difference | undefined> {
    const { strict, lenient, widens } = direction;
    const { partner, edits } = choosePartner(strict, lenient, index);
    const others = lenient.filter((ranking) => ranking !== partner);
    this.#workLeft =
      Math.max(0, this.#workLeft) +
      WORK_PER_CLAUSE * (strict.clauses.length + (partner?.clauses.length ?? 0));
    for (const [rank, partnerRank] of listPairs(strict, partner, edits)) {
      if (--this.#workLeft < 0) {
        yield TOO_MANY;
        return;
      }
      const own = { ranking: strict, rank };
      const theirs = partner && { ranking: partner, rank: partnerRank };
      const outcomes = relate(strict.at(rank), partner?.at(partnerRank), widens);
      if (!outcomes) continue;
      const stances = [
        toStance(outcomes[0], own, edits.removed),
        toStance(outcomes[1], theirs, edits.added),
      ] as const;
      const [before, after] = widens ? stances : [stances[1], stances[0]];
      const result = this.#search(theirs ? [own, theirs] : [own], outcomes[1] === 'deny' ? [] : others);
      yield result && { before, after, ...result };
    }
  }

  #search(
    deciders: readonly Decider[],
    others: readonly Ranking[],
  ): Omit<Difference, 'before' | 'after'> | undefined {
    const allowance = new Allowance(this.#longSearches < MAX_LONG_SEARCHES ? undefined : SHORT_SEARCH);
    const clauses = deciders.map(({ ranking, rank }) => ranking.at(rank));
    const find = (overlap: Overlap): FoundExample | undefined => {
      const example = overlap.findExample(allowance);
      return example && { example, overlap };
    };
    try {
      let doubt = explainUncertainty(clauses);
      if (!doubt) {
        const certain = new Overlap(deciders, others, true);
        const found = find(certain);
        if (found) return { doubt: undefined, found };
        doubt = clauses.find(({ accesses }) => accesses.doubt)?.accesses.doubt ?? certain.doubt;
      }
      const found = doubt && find(new Overlap(deciders, others, false));
      return found ? { doubt, found } : undefined;
    } catch (error) {
      if (!(error instanceof SearchLimit)) throw error;
      this.#longSearches++;
      return { doubt: error.message };
    } finally {
      this.#workLeft -= WORK_PER_PAIR + allowance.spent;
    }
  }
}

const TOO_MANY: Difference = {
  before: { outcome: 'deny', rule: null },
  after: { outcome: 'allow', rule: null },
  doubt: 'too many of the changed rules overlap with others to compare them all',
};

/** Any list would give the right answer. An equal one leaves nothing to search; `index` names the usual counterpart. */
function choosePartner(
  strict: Ranking,
  lenient: readonly Ranking[],
  index: number,
): { partner: Ranking | undefined; edits: Edits } {
  const size = ({ removed, added }: Edits): number => removed.size + added.size;
  const choices = lenient.map((partner) => ({ partner, edits: findEdits(strict.clauses, partner.clauses) }));
  const [closest] = choices.toSorted((one, other) => size(one.edits) - size(other.edits));
  if (!closest) return { partner: undefined, edits: findEdits(strict.clauses, []) };
  return size(closest.edits) === 0 ? closest : (choices[index] ?? closest);
}

/** The ranks of two clauses that may share an access, and of which one at least is an edit. */
function* listPairs(
  strict: Ranking,
  partner: Ranking | undefined,
  { removed, added }: Edits,
): Generator<[number, number]> {
  for (const rank of removed) {
    for (const other of partner?.findOverlapping(strict.at(rank).accesses) ?? [0]) yield [rank, other];
  }
  for (const other of added) {
    for (const rank of strict.findOverlapping((partner as Ranking).at(other).accesses)) {
      if (!removed.has(rank)) yield [rank, other];
    }
  }
}

/** The outcomes to report where two clauses meet, the strict side's first; undefined if that is no change. */
function relate(
  own: Clause,
  theirs: Clause | undefined,
  widens: boolean,
): readonly [Expectation, Expectation] | undefined {
  const [outcome, other] = [own.decision.outcome, theirs?.decision.outcome ?? 'allow'];
  if (LENIENCY[outcome] < LENIENCY[other]) return ['deny', 'allow'];
  // The same outcome in another way is reported once, and only between formats that both tell such ways apart.
  if (outcome !== other || !widens || !own.effects || !theirs?.effects) return undefined;
  if (describeEffects(own) === describeEffects(theirs)) return undefined;
  return outcome === 'unknown' ? ['deny', 'allow'] : [outcome, outcome];
}

function explainUncertainty(clauses: readonly Clause[]): string | undefined {
  for (const { decision } of clauses.toReversed()) if (decision.outcome === 'unknown') return decision.cause;
  const [own, theirs] = clauses;
  if (own?.decision.outcome !== 'allow') return undefined;
  const [was, is] = [own, theirs as Clause].map((clause) => describeEffects(clause) || 'none');
  return `the rule's modifiers changed from ${was} to ${is}, and what they permit is not modelled`;
}

function toStance(outcome: Expectation, decider: Decider | undefined, edited: ReadonlySet<number>): Stance {
  if (!decider) return { outcome, rule: null };
  const { ranking, rank } = decider;
  const { decision, accesses } = ranking.at(rank);
  const rule =
    decision.rule &&
    (ranking.layer === undefined ? decision.rule : { ...decision.rule, layer: ranking.layer });
  return { outcome, rule: rule ?? null, edited: edited.has(rank) ? (accesses.stems?.[0] ?? '') : undefined };
}
