import { re2 } from '../../../support/libraries.js';
import { derive, type Language, literal, matches, NOTHING, sequence, startWalk } from '../../sets/index.js';
import { fold } from '../paths.js';
import { regexLanguage } from './regex-language.js';
import { type Branches, isDot, type Parsed, parseRegex, type Term } from './regex-syntax.js';

const MAX_COMPILED = 512;
const CACHES = [new Map<string, RE2JS>(), new Map<string, RE2JS>()] as const;
const NEVER = '[^\\x00-\\x{10ffff}]';

/** A regex of a profile. Its literal parts answer most questions, and RE2 the rest, in linear time. */
export class Pattern {
  readonly unsupported: string | undefined;
  /** The text with which every match starts; empty unless the regex is anchored. */
  readonly stem: string;
  readonly branches: Branches;
  /** The stem, and the longest other text that every match holds; as written, then folded. */
  readonly #literals: readonly (readonly [stem: string, required: string])[];
  /** The regex is nothing but one literal, with or without anchors. */
  readonly #plain: { readonly start: boolean; readonly end: boolean } | undefined;
  /** What RE2 is given. Without their stems, the regexes of a generated profile are mostly the same one. */
  readonly #rest: Branches;
  readonly #skipsStem: boolean;
  #rendered: string | undefined;
  readonly #languages: (Language | undefined)[] = [];
  #latest:
    | { readonly start: string; readonly folded: boolean; readonly truth: boolean | undefined }
    | undefined;

  /** @throws Fault */
  constructor(
    readonly source: string,
    parsed: Parsed = parseRegex(source),
  ) {
    ({ branches: this.branches, unsupported: this.unsupported } = parsed);
    const terms = this.branches.length === 1 ? (this.branches[0] as readonly Term[]) : [];
    const start = terms[0]?.kind === 'start' && terms[0].repeat === '';
    const end = terms.at(-1)?.kind === 'end' && terms.at(-1)?.repeat === '';
    const runs = literalRuns(terms.slice(start ? 1 : 0, end ? -1 : undefined));
    const others = start && runs.length > 1 ? runs.slice(1) : runs;
    const required = others.reduce((longest, run) => (run.length > longest.length ? run : longest));
    this.stem = start ? (runs[0] as string) : '';
    const rest = terms.slice(1 + [...this.stem].length);
    this.#skipsStem = start && !hasStart(rest);
    this.#rest = this.#skipsStem ? [rest] : this.branches;
    this.#plain = terms.length > 0 && runs.length === 1 ? { start, end } : undefined;
    this.#literals = [
      [this.stem, required],
      [fold(this.stem), fold(required)],
    ];
  }

  /** With `folded`, the text has been folded, and case is ignored. */
  test(text: string, folded: boolean): boolean {
    const [stem, required] = this.#literalsFor(folded);
    if (!text.startsWith(stem) || !text.includes(required)) return false;
    if (!this.#plain) return this.#run(text, folded);
    return !this.#plain.end || (this.#plain.start ? text === required : text.endsWith(required));
  }

  /** Whether the regex matches every path that goes on from this start (true), none (false), or perhaps some. */
  testBeneath(start: string, folded: boolean): boolean | undefined {
    const [stem] = this.#literalsFor(folded);
    if (!start.startsWith(stem)) return stem.startsWith(start) ? undefined : false;
    // Each operation asks about the same start in turn.
    if (this.#latest?.start !== start || this.#latest.folded !== folded) {
      const rest = derive(this.language(folded), start);
      const truth = rest === NOTHING ? false : takesAllPaths(rest) || undefined;
      this.#latest = { start, folded, truth };
    }
    return this.#latest.truth;
  }

  /** The texts that it matches. */
  language(folded: boolean): Language {
    const language = this.#languages[Number(folded)] ?? regexLanguage(this.branches, folded);
    this.#languages[Number(folded)] = language;
    return language;
  }

  /** A short text that should match. */
  example(): string {
    return makeExample(this.branches);
  }

  #literalsFor(folded: boolean): readonly [string, string] {
    return this.#literals[folded ? 1 : 0] as readonly [string, string];
  }

  /** The text is known to start with the stem. */
  #run(text: string, folded: boolean): boolean {
    this.#rendered ??= (this.#skipsStem ? '^' : '') + render(this.#rest);
    const skipped = this.#skipsStem ? this.#literalsFor(folded)[0].length : 0;
    return compiled(this.#rendered, folded).test(text.slice(skipped));
  }
}

type RE2JS = ReturnType<ReturnType<typeof re2>['RE2JS']['compile']>;

/** A compiled regex takes tens of kilobytes, so only the latest are kept, for all profiles together. */
function compiled(source: string, folded: boolean): RE2JS {
  const cache = CACHES[folded ? 1 : 0];
  let regex = cache.get(source);
  if (!regex) {
    const { RE2JS } = re2();
    regex = RE2JS.compile(source, RE2JS.DOTALL | (folded ? RE2JS.CASE_INSENSITIVE : 0));
    if (cache.size >= MAX_COMPILED) cache.delete(cache.keys().next().value as string);
    cache.set(source, regex);
  }
  return regex;
}

function hasStart(terms: readonly Term[]): boolean {
  return terms.some(
    (term) => term.kind === 'start' || (term.kind === 'group' && term.branches.some(hasStart)),
  );
}

/** The stretches of plain characters, with one break for each other term. */
function literalRuns(terms: readonly Term[]): string[] {
  const runs = [''];
  for (const term of terms) {
    if (term.kind === 'character' && term.repeat === '') runs[runs.length - 1] += term.text;
    else runs.push('');
  }
  return runs;
}

function render(branches: Branches): string {
  return branches.map((terms) => terms.map((term) => renderAtom(term) + term.repeat).join('')).join('|');
}

const quote = (code: number): string => `\\x{${code.toString(16)}}`;

function renderAtom(term: Term): string {
  switch (term.kind) {
    case 'character':
      return quote(term.text.codePointAt(0) as number);
    case 'set': {
      const ranges = term.ranges.map((range) => range.map(quote).join('-'));
      return isDot(term) ? '.' : `[${term.negated ? '^' : ''}${ranges.join('')}]`;
    }
    case 'never':
      return NEVER;
    case 'start':
      return '(?:^)';
    case 'end':
      return '(?:$)';
    case 'group':
      return `(?:${render(term.branches)})`;
  }
}

const takingAll = new WeakMap<Language, boolean>();

function takesAllPaths(rest: Language): boolean {
  // One sample spares most searches.
  const known =
    takingAll.get(rest) ??
    (matches(rest, 'x/y') && startWalk([sequence(literal('/'), rest)]).beneath(0) === true);
  takingAll.set(rest, known);
  return known;
}

function makeExample(branches: Branches): string {
  const parts = branches[0]?.map((term) => {
    if (term.kind === 'set') return term.repeat === '?' ? '' : term.example;
    if (term.repeat === '*' || term.repeat === '?') return '';
    if (term.kind === 'group') return makeExample(term.branches);
    return term.kind === 'character' ? term.text : '';
  });
  return parts?.join('') ?? '';
}
