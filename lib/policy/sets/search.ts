import { addOtherCases, pickCharacters, type Range } from './characters.js';
import { derive, firstCharacter, listFirst, splitHead, step } from './derive.js';
import { EMPTY, EVERYTHING, type Language, NOTHING } from './language.js';

/** A set is too intricate to search. Whatever hung on the answer is a doubt. */
export class SearchLimit extends Error {
  override readonly name = 'SearchLimit';

  constructor(message = 'the rules are too intricate to compare within the limit of a search') {
    super(message);
  }
}

/** The work that a search may still do, counted in terms. Several searches can share one. */
export class Allowance {
  spent = 0;
  readonly #most: number;

  /** The default lasts a few tenths of a second. */
  constructor(terms = 400_000) {
    this.#most = terms;
  }

  /** @throws SearchLimit */
  spend(terms: number): void {
    this.spent += terms;
    if (this.spent > this.#most) throw new SearchLimit();
  }
}

/** What may follow `text`: the members of all of `inside` and none of `outside`. */
interface SearchState {
  readonly text: string;
  readonly inside: readonly Language[];
  readonly outside: readonly Language[];
}

/**
 * A shortest member of a language without conditions, or undefined if it has none.
 *
 * The automaton of a whole policy is far too large. So each alternative is followed by itself, and a state is
 * skipped if an earlier one had the same terms to match and fewer to avoid.
 *
 * @throws SearchLimit
 */
export function findMember(language: Language, allowance = new Allowance()): string | undefined {
  const byLength: SearchState[][] = [];
  const seen = new Map<string, (readonly Language[])[]>();
  const enqueue = (text: string, inside: readonly Language[], outside: readonly Language[]): void => {
    for (const state of splitAlternatives({ text, inside, outside }, allowance)) {
      byLength[text.length] ??= [];
      byLength[text.length]?.push(state);
    }
  };
  enqueue('', [language], []);
  for (let length = 0; length < byLength.length; length++) {
    for (const state of byLength[length] ?? []) {
      const { text, inside, outside } = state;
      if (inside.every((term) => term.nullable) && !outside.some((term) => term.nullable)) return text;
      if (!isNew(state, seen, allowance)) continue;
      const forced = findForcedText(state);
      if (forced) {
        const advance = (term: Language): Language => derive(term, forced);
        enqueue(text + forced, inside.map(advance), outside.map(advance));
        continue;
      }
      for (const code of listNextCharacters(state)) {
        const advance = (term: Language): Language => step(term, code);
        const next = inside.map(advance);
        allowance.spend(next.length);
        if (!next.includes(NOTHING)) enqueue(text + String.fromCodePoint(code), next, outside.map(advance));
      }
    }
  }
  return undefined;
}

/** The same texts, as states with no `and`, `or` or `not` inside, and no `or` or `not` outside. */
function splitAlternatives(whole: SearchState, allowance: Allowance): SearchState[] {
  const states: SearchState[] = [];
  const pending = [whole];
  for (let state = pending.pop(); state; state = pending.pop()) {
    const { text } = state;
    const inside = new Set<Language>();
    const outside = new Set<Language>();
    const add = (term: Language, wanted: boolean): void => {
      if (term.kind === 'not') add(term.parts[0] as Language, !wanted);
      else if (term.kind === (wanted ? 'and' : 'or')) for (const part of term.parts) add(part, wanted);
      else (wanted ? inside : outside).add(term);
    };
    for (const term of state.inside) add(term, true);
    for (const term of state.outside) add(term, false);
    allowance.spend(1 + inside.size + outside.size);
    const terms = [...inside];
    if (inside.has(NOTHING) || outside.has(EVERYTHING) || terms.some((term) => outside.has(term))) continue;
    const choice = terms.find((term) => term.kind === 'or');
    const others = terms.filter((term) => term !== choice);
    const avoided = [...outside];
    if (!choice) states.push({ text, inside: others, outside: avoided });
    for (const part of choice?.parts.toReversed() ?? []) {
      pending.push({ text, inside: [...others, part], outside: avoided });
    }
  }
  return states;
}

function isNew(
  state: SearchState,
  seen: Map<string, (readonly Language[])[]>,
  allowance: Allowance,
): boolean {
  const key = state.inside
    .map(({ id }) => id)
    .sort()
    .join();
  const earlier = seen.get(key) ?? [];
  allowance.spend(earlier.length >> 3);
  const avoided = new Set(state.outside);
  if (earlier.some((outside) => outside.every((term) => avoided.has(term)))) return false;
  earlier.push(state.outside);
  seen.set(key, earlier);
  return true;
}

/** A literal with which the text must go on. Its other cases need no look unless some term tells them apart. */
function findForcedText({ inside, outside }: SearchState): string | undefined {
  const caseMatters = [...inside, ...outside].some((term) => term.caseSensitive);
  return inside
    .map((term) => splitHead(term)[0])
    .find((head) => head.text !== '' && (head.caseSensitive || !caseMatters))?.text;
}

const casesByCharacter = new Map<number, readonly Range[]>();

function listCases(code: number): readonly Range[] {
  const cases = casesByCharacter.get(code) ?? addOtherCases([[code, code]]);
  casesByCharacter.set(code, cases);
  return cases;
}

function listNextCharacters({ inside, outside }: SearchState): number[] {
  if (inside.includes(EMPTY)) return [];
  const wanted = listFirst(inside);
  const written = wanted.filter(({ text }) => text !== '').map(firstCharacter);
  const sets = new Map<number | Language, readonly Range[]>();
  for (const term of [...wanted, ...listFirst(outside)]) {
    if (term.kind === 'characters') sets.set(term, term.ranges);
    else if (term.caseSensitive)
      sets.set(firstCharacter(term), [[firstCharacter(term), firstCharacter(term)]]);
    else sets.set(-1 - firstCharacter(term), listCases(firstCharacter(term)));
  }
  return pickCharacters([...sets.values()], written);
}
