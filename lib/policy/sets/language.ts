// Regular languages with intersection and complement. Equal terms are one object, which keeps the number of
// a term's derivatives finite and lets each remember its own.
import {
  addOtherCases,
  foldCase,
  invertRanges,
  LAST_CODE_POINT,
  mergeRanges,
  type Range,
} from './characters.js';

/** Something that holds or does not, whatever the text is. */
export interface SetCondition {
  /** Equal for the same condition in two policies. */
  readonly key: string;
  /** A `doubt` cannot be decided. A `circumstance` can, and is false on this host. */
  readonly kind: 'doubt' | 'circumstance';
  /** For people: the cause of the doubt, or a clause such as `/opt/app exists`. */
  readonly description: string;
}

type LanguageKind = 'text' | 'characters' | 'sequence' | 'repeat' | 'and' | 'or' | 'not' | 'condition';

/** A set of texts. Make one with the functions of this file. */
export class Language {
  static #count = 0;
  readonly id = Language.#count++;
  /** Whether the empty text is a member. It means nothing if the language is `conditional`. */
  nullable = false;
  /** Whether it holds a condition. */
  conditional: boolean;
  /** Whether it may tell two cases of a letter apart. */
  caseSensitive: boolean;
  text = '';
  ranges: readonly Range[] = NO_RANGES;
  condition: SetCondition | undefined = undefined;
  stems: readonly string[] | undefined = undefined;
  derivatives: Map<number, Language> | undefined = undefined;

  constructor(
    readonly kind: LanguageKind,
    readonly parts: readonly Language[] = [],
  ) {
    this.conditional = kind === 'condition' || parts.some((part) => part.conditional);
    this.caseSensitive = parts.some((part) => part.caseSensitive);
  }
}

const NO_RANGES: readonly Range[] = [];
/** Forgetting the terms bounds the memory. It costs only time: an equal term is then made a second time. */
const MAX_TERMS = 300_000;
const terms = new Map<string, Language>();

function remember(key: string, language: Language, fields: Partial<Language>): Language {
  if (terms.size >= MAX_TERMS) terms.clear();
  terms.set(key, Object.assign(language, fields));
  return language;
}

function compose(kind: LanguageKind, parts: readonly Language[], nullable: boolean): Language {
  let key: string = kind;
  for (const part of parts) key += ` ${part.id}`;
  return terms.get(key) ?? remember(key, new Language(kind, parts), { nullable });
}

export const NOTHING = new Language('or');
export const EVERYTHING: Language = Object.assign(new Language('and'), { nullable: true });
/** The empty text alone. */
export const EMPTY: Language = Object.assign(new Language('text'), { nullable: true });

/** One text, or with `ignoreCase` each of its spellings. */
export function literal(text: string, ignoreCase = false): Language {
  if (text === '') return EMPTY;
  const caseSensitive = !ignoreCase && (foldCase(text) !== text || text.toUpperCase() !== text);
  const key = (caseSensitive ? '=' : '~') + text;
  return terms.get(key) ?? remember(key, new Language('text'), { text, caseSensitive });
}

/** Any one character of the ranges or, if `negated`, outside them. */
export function characters(
  members: readonly Range[],
  { negated = false, ignoreCase = false } = {},
): Language {
  const given = ignoreCase ? addOtherCases(members) : mergeRanges(members);
  const ranges = negated ? invertRanges(given) : given;
  if (ranges.length === 0) return NOTHING;
  const caseSensitive = !ignoreCase && members.length > 0;
  const key = `[${caseSensitive} ${ranges.join(' ')}`;
  return terms.get(key) ?? remember(key, new Language('characters'), { ranges, caseSensitive });
}

/** Every text if the condition holds, and none otherwise. It may stand only beneath `and`, `or` and `not`. */
export function provided(condition: SetCondition): Language {
  const key = `?${condition.key}\0${condition.description}`;
  return terms.get(key) ?? remember(key, new Language('condition'), { condition });
}

export function sequence(...parts: readonly Language[]): Language {
  return parts.reduceRight((tail, head) => prepend(head, tail), EMPTY);
}

function prepend(head: Language, tail: Language): Language {
  if (head === NOTHING || tail === NOTHING) return NOTHING;
  if (head === EMPTY) return tail;
  if (tail === EMPTY) return head;
  if (head === EVERYTHING && tail.nullable) return EVERYTHING;
  if (head.kind !== 'sequence') return compose('sequence', [head, tail], head.nullable && tail.nullable);
  const heads: Language[] = [];
  let rest = head;
  for (; rest.kind === 'sequence'; rest = rest.parts[1] as Language) heads.push(rest.parts[0] as Language);
  return sequence(...heads, rest, tail);
}

/** Any number of members, one after the other. */
export function repeat(body: Language): Language {
  if (body === NOTHING || body === EMPTY) return EMPTY;
  if (body.kind === 'repeat' || body === EVERYTHING) return body;
  const [first] = body.ranges;
  return first?.[0] === 0 && first[1] === LAST_CODE_POINT ? EVERYTHING : compose('repeat', [body], true);
}

export function not(body: Language): Language {
  if (body === NOTHING) return EVERYTHING;
  if (body === EVERYTHING) return NOTHING;
  return body.kind === 'not' ? (body.parts[0] as Language) : compose('not', [body], !body.nullable);
}

export function and(parts: readonly Language[]): Language {
  return connect('and', parts, EVERYTHING, NOTHING);
}

export function or(parts: readonly Language[]): Language {
  return connect('or', parts, NOTHING, EVERYTHING);
}

export function minus(whole: Language, removed: Language): Language {
  return and([whole, not(removed)]);
}

function connect(
  kind: 'and' | 'or',
  given: readonly Language[],
  neutral: Language,
  decisive: Language,
): Language {
  const members = new Set<Language>();
  for (const part of given) {
    if (part === decisive) return decisive;
    if (part.kind !== kind) members.add(part);
    else for (const inner of part.parts) members.add(inner);
  }
  const parts = [...members];
  if (parts.length < 2) return parts[0] ?? neutral;
  if (parts.some((part) => part.kind === 'not' && members.has(part.parts[0] as Language))) return decisive;
  parts.sort((one, other) => one.id - other.id);
  const nullable =
    kind === 'and' ? parts.every((part) => part.nullable) : parts.some((part) => part.nullable);
  return compose(kind, parts, nullable);
}

/** An `and`, `or` or `not` of other parts. */
export function mapParts(language: Language, change: (part: Language) => Language): Language {
  if (language.kind === 'not') return not(change(language.parts[0] as Language));
  return (language.kind === 'and' ? and : or)(language.parts.map((part) => change(part)));
}

export const isBoolean = ({ kind }: Language): boolean => kind === 'and' || kind === 'or' || kind === 'not';
