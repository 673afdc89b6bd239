import type { Clause, ClauseList } from '../../policy/sets/index.js';
import { findFirst } from './ranking.js';

/** The ranks of the clauses that one list has and the other lacks, or has in another order. */
export interface Edits {
  readonly removed: ReadonlySet<number>;
  readonly added: ReadonlySet<number>;
}

export const describeEffects = ({ effects }: Clause): string =>
  effects?.length ? effects.toSorted().join() : '';

const identify = (clause: Clause): string =>
  `${clause.accesses.key} ${clause.decision.outcome} ${describeEffects(clause)}`;

function areAlike(one: Clause | undefined, other: Clause | undefined): boolean {
  if (!one || !other || one.accesses.key !== other.accesses.key) return false;
  return one.decision.outcome === other.decision.outcome && describeEffects(one) === describeEffects(other);
}

/**
 * What is left of two lists without the clauses that they share in the same order. Two shared clauses never
 * decide one access differently: the earlier would have it on both sides. So each difference involves an edit.
 */
export function findEdits(before: ClauseList, after: ClauseList): Edits {
  let start = 0;
  while (areAlike(before[start], after[start])) start++;
  let tail = 0;
  const room = Math.min(before.length, after.length) - start;
  while (tail < room && areAlike(before.at(-1 - tail), after.at(-1 - tail))) tail++;
  const listMiddle = ({ length }: ClauseList): number[] =>
    Array.from({ length: length - tail - start }, (_, offset) => start + offset);

  const [removed, added] = [new Set(listMiddle(before)), new Set(listMiddle(after))];
  const ranks = new Map([...removed].reverse().map((rank) => [identify(before[rank] as Clause), rank]));
  // The longest run of shared clauses whose ranks rise on both sides. `ends[n]` ends the best one of length n + 1.
  const ends: Shared[] = [];
  for (const rankAfter of added) {
    const rankBefore = ranks.get(identify(after[rankAfter] as Clause));
    if (rankBefore === undefined) continue;
    const length = findFirst(ends.length, (at) => (ends[at] as Shared).rankBefore >= rankBefore);
    ends[length] = { rankBefore, rankAfter, previous: ends[length - 1] };
  }
  for (let shared = ends.at(-1); shared; shared = shared.previous) {
    removed.delete(shared.rankBefore);
    added.delete(shared.rankAfter);
  }
  return { removed, added };
}

interface Shared {
  readonly rankBefore: number;
  readonly rankAfter: number;
  readonly previous: Shared | undefined;
}
