import type { Clause, ClauseList } from '../../policy/sets/index.js';
import { findFirst, inOrder } from './ranking.js';

/** The ranks of the clauses that one list has and the other lacks, or has in another order. */
export interface Edits {
  readonly removed: ReadonlySet<number>;
  readonly added: ReadonlySet<number>;
}

export const describeEffects = ({ effects }: Clause): string =>
  effects?.length ? effects.toSorted().join() : '';

const identify = (clause: Clause): string =>
  `${clause.accesses.key} ${clause.decision.outcome} ${describeEffects(clause)}`;

function sayTheSame(one: Clause, other: Clause): boolean {
  return one.decision.outcome === other.decision.outcome && describeEffects(one) === describeEffects(other);
}

function areAlike(one: Clause | undefined, other: Clause | undefined): boolean {
  return one !== undefined && one.accesses.key === other?.accesses.key && sayTheSame(one, other);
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
  const [was, is] = [
    sortRuns(before, start, before.length - tail),
    sortRuns(after, start, after.length - tail),
  ];
  const [removed, added] = [new Set(was), new Set(is)];
  const places = new Map(was.map((rank, place) => [identify(before[rank] as Clause), place]));
  // The longest series of shared clauses in the same order. `ends[n]` ends the best one of length n + 1.
  const ends: Shared[] = [];
  for (const rank of is) {
    const place = places.get(identify(after[rank] as Clause));
    if (place === undefined) continue;
    const length = findFirst(ends.length, (at) => (ends[at] as Shared).place >= place);
    ends[length] = { place, rank, previous: ends[length - 1] };
  }
  for (let shared = ends.at(-1); shared; shared = shared.previous) {
    removed.delete(was[shared.place] as number);
    added.delete(shared.rank);
  }
  return { removed: new Set(inOrder([...removed])), added: new Set(inOrder([...added])) };
}

interface Shared {
  /** Among the sorted ranks of the first list. */
  readonly place: number;
  /** In the second list. */
  readonly rank: number;
  readonly previous: Shared | undefined;
}

/** The ranks in a range. Neighbours that say the same are put in a fixed order, since theirs does not matter. */
function sortRuns(clauses: ClauseList, start: number, end: number): number[] {
  let run = 0;
  const entries = clauses.slice(start, end).map((clause, offset) => {
    if (offset > 0 && !sayTheSame(clause, clauses[start + offset - 1] as Clause)) run++;
    return { rank: start + offset, run, key: clause.accesses.key };
  });
  return entries
    .sort((one, other) => one.run - other.run || Number(one.key > other.key) - Number(one.key < other.key))
    .map(({ rank }) => rank);
}
