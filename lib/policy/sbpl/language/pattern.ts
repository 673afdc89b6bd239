import { re2 } from '../../../support/libraries.js';
import { fold } from '../paths.js';
import { type Branches, isDot, type Parsed, parseRegex, type Term } from './regex-syntax.js';

const MAX_COMPILED = 512;
const CACHES = [new Map<string, RE2JS>(), new Map<string, RE2JS>()] as const;
const NEVER = '[^\\x00-\\x{10ffff}]';

/**
 * `whole` matches a text. The others are given the start of a text that goes on: `viable` matches if some
 * continuation might match, and `settled` only if every one does.
 */
type Mode = 'whole' | 'viable' | 'settled';

/** A regex of a profile. Its literal parts answer most questions, and RE2 the rest, in linear time. */
export class Pattern {
  readonly unsupported: string | undefined;
  /** The text with which every match starts; empty unless the regex is anchored. */
  readonly stem: string;
  readonly branches: Branches;
  /** The stem, and the longest text that every match holds; as written, then folded. */
  readonly #literals: readonly (readonly [stem: string, required: string])[];
  /** The regex is nothing but one literal, with or without anchors. */
  readonly #plain: { readonly start: boolean; readonly end: boolean } | undefined;
  /** What RE2 is given. Without their stems, the regexes of a generated profile are mostly the same one. */
  readonly #rest: Branches;
  readonly #skipsStem: boolean;
  readonly #rendered: Partial<Record<Mode, string>> = {};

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
    const required = runs.reduce((longest, run) => (run.length > longest.length ? run : longest));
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
    if (!this.#plain) return this.#run('whole', text, folded);
    return !this.#plain.end || (this.#plain.start ? text === required : text.endsWith(required));
  }

  /** Whether the regex matches every longer text that starts so (true), none (false), or perhaps some. */
  testBeneath(start: string, folded: boolean): boolean | undefined {
    const [stem, required] = this.#literalsFor(folded);
    if (!start.startsWith(stem)) return stem.startsWith(start) ? undefined : false;
    const holds = start.includes(required);
    if (this.#plain) {
      if (!this.#plain.end && holds) return true;
      return this.#plain.start ? false : undefined;
    }
    if (holds && this.#run('settled', start, folded)) return true;
    return this.#run('viable', start, folded) ? undefined : false;
  }

  /** A short text that should match. */
  example(): string {
    return exampleOf(this.branches);
  }

  #literalsFor(folded: boolean): readonly [string, string] {
    return this.#literals[folded ? 1 : 0] as readonly [string, string];
  }

  /** The text is known to start with the stem. */
  #run(mode: Mode, text: string, folded: boolean): boolean {
    this.#rendered[mode] ??= (this.#skipsStem ? '^' : '') + render(this.#rest, mode, true);
    const skipped = this.#skipsStem ? this.#literalsFor(folded)[0].length : 0;
    return compiled(this.#rendered[mode], folded).test(text.slice(skipped));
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

/** `last`: nothing in the regex follows these branches. */
function render(branches: Branches, mode: Mode, last: boolean): string {
  const sequence = (written: readonly Term[]): string => {
    const terms = mode === 'settled' && last ? withOpenEnd(written) : written;
    return terms.map((term, index) => renderTerm(term, mode, last && index === terms.length - 1)).join('');
  };
  return branches.map(sequence).join('|');
}

const quote = (code: number): string => `\\x{${code.toString(16)}}`;

function renderTerm(term: Term, mode: Mode, last: boolean): string {
  const consuming = (source: string): string =>
    (mode === 'viable' ? `(?:${source}|$)` : source) + term.repeat;
  switch (term.kind) {
    case 'character':
      return consuming(quote(term.text.codePointAt(0) as number));
    case 'set':
      return consuming(
        isDot(term)
          ? '.'
          : `[${term.negated ? '^' : ''}${term.ranges.map((range) => range.map(quote).join('-')).join('')}]`,
      );
    case 'never':
      return NEVER + term.repeat;
    case 'start':
      return `(?:^)${term.repeat}`;
    case 'end':
      return `(?:${mode === 'settled' ? NEVER : '$'})${term.repeat}`;
    case 'group':
      return `(?:${render(term.branches, mode, last && term.repeat === '')})${term.repeat}`;
  }
}

/** A final `.*$`, `.+$` or `(/.*)?$` takes whatever follows, so a text need only reach it. */
function withOpenEnd(terms: readonly Term[]): readonly Term[] {
  const takesAll = (term: Term | undefined): boolean =>
    isDot(term) && (term?.repeat === '*' || term?.repeat === '+');
  const anchored = terms.at(-1)?.kind === 'end';
  const body = anchored ? terms.slice(0, -1) : terms;
  const final = body.at(-1);
  if (takesAll(final)) return [...body.slice(0, -1), { kind: 'group', branches: [[]], repeat: '' }];
  if (!anchored || final?.kind !== 'group') return terms;
  const open = final.branches.filter((branch) => takesAll(branch.at(-1)));
  return open.length > 0 ? [...body.slice(0, -1), { kind: 'group', branches: open, repeat: '' }] : terms;
}

function exampleOf(branches: Branches): string {
  const parts = branches[0]?.map((term) => {
    if (term.kind === 'set') return term.repeat === '?' ? '' : term.example;
    if (term.repeat === '*' || term.repeat === '?') return '';
    if (term.kind === 'group') return exampleOf(term.branches);
    return term.kind === 'character' ? term.text : '';
  });
  return parts?.join('') ?? '';
}
