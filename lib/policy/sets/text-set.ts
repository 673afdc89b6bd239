import { assume, findConditionalMember, listConditions, possibly, surely } from './conditions.js';
import { findStems, matches } from './derive.js';
import { and, type Language, minus, NOTHING, or } from './language.js';
import type { Allowance } from './search.js';
import type { AccessSet, ClauseList, Example } from './types.js';

/** One rule is mostly asked the same for each operation that it names. */
const examples = new WeakMap<Language, Example | undefined>();

/** Accesses that differ in one text: a path, a name or a port. */
export class TextSet implements AccessSet {
  /** `universe` has the texts that can occur, such as the canonical paths. */
  constructor(
    readonly language: Language,
    readonly universe: Language,
  ) {}

  get key(): number {
    return this.language.id;
  }

  get stems(): readonly string[] {
    return findStems(this.language);
  }

  get doubt(): string | undefined {
    return listConditions(this.language).find(({ kind }) => kind === 'doubt')?.description;
  }

  and(other: this): this {
    return new TextSet(and([this.language, other.language]), and([this.universe, other.universe])) as this;
  }

  minus(others: readonly this[]): this {
    return this.#with(minus(this.language, or(others.map(({ language }) => language))));
  }

  example(allowance: Allowance): Example | undefined {
    const language = and([this.language, this.universe]);
    if (!examples.has(language)) {
      const found = findConditionalMember(language, allowance);
      examples.set(language, found && { value: found.text, holding: found.holding });
    }
    return examples.get(language);
  }

  has({ value = '', holding }: Example): boolean {
    const keys = this.language.conditional ? new Set(holding.map(({ key }) => key)) : undefined;
    return matches(this.language, value, keys);
  }

  settle(bound: 'surely' | 'possibly'): this {
    const favoured = bound === 'possibly';
    return this.#with(
      assume(this.language, ({ kind }, wanted) => (kind === 'doubt' ? wanted === favoured : undefined)),
    );
  }

  #with(language: Language): this {
    return language === this.language ? this : (new TextSet(language, this.universe) as this);
  }
}

/** The texts that are allowed for certain, and denied for certain, on this host. The rest are unknown. */
export interface Outcomes {
  readonly allowed: Language;
  readonly denied: Language;
}

/** What lists of `TextSet` decide together, as languages without conditions. */
export function combineOutcomes(lists: readonly ClauseList[]): Outcomes {
  return {
    allowed: and(lists.map((list) => findDecided(list, 'allow'))),
    denied: or(lists.map((list) => findDecided(list, 'deny'))),
  };
}

/** The texts that a clause with this outcome surely has, and no earlier one with another may have. */
function findDecided(list: ClauseList, outcome: 'allow' | 'deny'): Language {
  const runs: { readonly wanted: boolean; readonly languages: Language[] }[] = [];
  for (const { accesses, decision } of list) {
    const wanted = decision.outcome === outcome;
    if (runs.at(-1)?.wanted !== wanted) runs.push({ wanted, languages: [] });
    runs.at(-1)?.languages.push((wanted ? surely : possibly)((accesses as TextSet).language));
  }
  // Halving keeps the term shallow, however often allows and denies alternate.
  const fold = (part: typeof runs): { decided: Language; disputed: Language } => {
    if (part.length === 1) {
      const { wanted, languages } = part[0] as (typeof runs)[number];
      return { decided: wanted ? or(languages) : NOTHING, disputed: wanted ? NOTHING : or(languages) };
    }
    const [first, second] = [fold(part.slice(0, part.length >> 1)), fold(part.slice(part.length >> 1))];
    return {
      decided: or([first.decided, minus(second.decided, first.disputed)]),
      disputed: or([first.disputed, second.disputed]),
    };
  };
  return fold(runs).decided;
}
