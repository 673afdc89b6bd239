import { withSlash } from '../../support/paths.js';
import { derive, step } from './derive.js';
import { and, EVERYTHING, type Language, minus, NOTHING } from './language.js';
import { RELATIVE_PATHS } from './paths.js';
import { Allowance, findMember, SearchLimit } from './search.js';

const SLASH = 0x2f;
/** Whether a subtree is all alike only saves a walk, so it is not worth a long search. */
const SUBTREE_ALLOWANCE = 5000;

/** The state at a resolved path, for walking the tree beneath it. The languages must have no conditions. */
export function startWalk(languages: readonly Language[], path = '/'): WalkState {
  const table: Table = { states: new Map(), subtrees: new Map() };
  const reach = (text: string): Language[] => languages.map((language) => derive(language, text));
  return new WalkState(table, reach(path), findState(table, reach(withSlash(path))));
}

interface Table {
  readonly states: Map<string, WalkState>;
  readonly subtrees: Map<Language, boolean | undefined>;
}

function findState(table: Table, languages: readonly Language[]): WalkState {
  const key = languages.map(({ id }) => id).join();
  const state = table.states.get(key) ?? new WalkState(table, languages);
  table.states.set(key, state);
  return state;
}

/**
 * What several languages say of one path and of all beneath it. Paths of which they say the same mostly share
 * one object, so it can be the key of a cache.
 */
export class WalkState {
  /** For each language: what may follow this path. */
  readonly languages: readonly Language[];
  /** For each language: whether this path is a member. */
  readonly matches: readonly boolean[];
  readonly #table: Table;
  /** By code point. */
  readonly #next: (WalkState | undefined)[] = [];
  /** No character changes it. */
  readonly #fixed: boolean;
  #inside: WalkState | undefined;

  constructor(table: Table, languages: readonly Language[], inside?: WalkState) {
    this.#table = table;
    this.#inside = inside;
    this.languages = languages;
    this.matches = languages.map(({ nullable }) => nullable);
    this.#fixed = languages.every((language) => language === NOTHING || language === EVERYTHING);
  }

  /** The state after this directory's slash, from which the name of each entry starts. */
  get inside(): WalkState {
    this.#inside ??= this.#step(SLASH);
    return this.#inside;
  }

  /** The state at an entry of this directory. */
  child(name: string): WalkState {
    let state = this.inside;
    for (let at = 0; at < name.length && !state.#fixed; at++) {
      const code = name.codePointAt(at) as number;
      if (code > 0xffff) at++;
      state = state.#next[code] ?? state.#step(code);
    }
    return state;
  }

  /** Whether a language has every path beneath this one (true) or none (false). Undefined: perhaps some. */
  beneath(index: number): boolean | undefined {
    const language = this.inside.languages[index] as Language;
    const { subtrees } = this.#table;
    if (!subtrees.has(language)) subtrees.set(language, classifySubtree(language));
    return subtrees.get(language);
  }

  #step(code: number): WalkState {
    const languages = this.languages.map((language) => step(language, code));
    this.#next[code] = findState(this.#table, languages);
    return this.#next[code];
  }
}

function classifySubtree(language: Language): boolean | undefined {
  const isEmpty = (paths: Language): boolean =>
    findMember(paths, new Allowance(SUBTREE_ALLOWANCE)) === undefined;
  try {
    // One sample rules out one of the two answers.
    if (derive(language, 'x').nullable) return isEmpty(minus(RELATIVE_PATHS, language)) ? true : undefined;
    return isEmpty(and([RELATIVE_PATHS, language])) ? false : undefined;
  } catch (error) {
    if (error instanceof SearchLimit) return undefined;
    throw error;
  }
}
