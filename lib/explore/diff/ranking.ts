import {
  type AccessSet,
  type Clause,
  type ClauseList,
  type Example,
  foldCase,
} from '../../policy/sets/index.js';

const ANY_STEM = [''];

/** A list of clauses, filed by their stems so that a search meets only those that could concern it. */
export class Ranking {
  readonly clauses: ClauseList;
  /** In a stack: the index of its policy. */
  readonly layer: number | undefined;
  #index: StemIndex | undefined;

  constructor(clauses: ClauseList, layer: number | undefined) {
    this.clauses = clauses;
    this.layer = layer;
  }

  at(rank: number): Clause {
    return this.clauses[rank] as Clause;
  }

  /** The ranks, in order, of the clauses that may share an access with the set. */
  findOverlapping({ stems = ANY_STEM }: AccessSet): number[] {
    if (stems.includes('')) return this.clauses.map((_, rank) => rank);
    const index = this.#file();
    return inOrder(stems.flatMap((stem) => [...index.findStarts(stem), ...index.findExtensions(stem)]));
  }

  /** The same for one access. */
  findCandidates({ value = '' }: Example): number[] {
    return inOrder(this.#file().findStarts(foldCase(value)));
  }

  #file(): StemIndex {
    this.#index ??= new StemIndex(this.clauses);
    return this.#index;
  }
}

export const inOrder = (ranks: readonly number[]): number[] =>
  [...new Set(ranks)].sort((one, other) => one - other);

class StemIndex {
  readonly #ranks = new Map<string, number[]>();
  readonly #lengths: readonly number[];
  #sorted: readonly string[] | undefined;

  constructor(clauses: ClauseList) {
    for (const [rank, { accesses }] of clauses.entries()) {
      for (const stem of accesses.stems ?? ANY_STEM) {
        const ranks = this.#ranks.get(stem);
        if (ranks) ranks.push(rank);
        else this.#ranks.set(stem, [rank]);
      }
    }
    this.#lengths = [...new Set(Array.from(this.#ranks.keys(), (stem) => stem.length))];
  }

  /** The clauses with a stem that starts the text. */
  findStarts(text: string): number[] {
    return this.#lengths.flatMap(
      (length) => (length <= text.length && this.#ranks.get(text.slice(0, length))) || [],
    );
  }

  /** The clauses with a stem that starts with the text. */
  findExtensions(text: string): number[] {
    this.#sorted ??= [...this.#ranks.keys()].sort();
    const stems = this.#sorted;
    const first = findFirst(stems.length, (at) => (stems[at] as string) >= text);
    let end = first;
    while (stems[end]?.startsWith(text)) end++;
    return stems.slice(first, end).flatMap((stem) => this.#ranks.get(stem) ?? []);
  }
}

/** The least index at which a test holds that, once true, stays true; `length` if there is none. */
export function findFirst(length: number, test: (index: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
