import { codePoint, foldCase, includes } from './characters.js';
import {
  EMPTY,
  EVERYTHING,
  isBoolean,
  type Language,
  literal,
  mapParts,
  NOTHING,
  or,
  sequence,
} from './language.js';

/** What may follow one character in a member of the language. */
export function step(language: Language, code: number): Language {
  if (language.kind === 'text') return derive(language, String.fromCodePoint(code));
  if (language.kind === 'characters') return includes(language.ranges, code) ? EMPTY : NOTHING;
  language.derivatives ??= new Map();
  let next = language.derivatives.get(code);
  if (!next) {
    next = computeStep(language, code);
    language.derivatives.set(code, next);
  }
  return next;
}

function computeStep(language: Language, code: number): Language {
  if (isBoolean(language)) return mapParts(language, (part) => step(part, code));
  if (language.kind === 'condition') return language;
  if (language.kind === 'repeat') return continueWith(step(language.parts[0] as Language, code), language);
  const choices: Language[] = [];
  for (let rest: Language | undefined = language; rest; ) {
    const [head, tail] = splitHead(rest);
    choices.push(continueWith(step(head, code), tail));
    rest = head.nullable && tail !== EMPTY ? tail : undefined;
  }
  return or(choices);
}

/** Alternatives stay at the top, where a search can take them one at a time. */
function continueWith(head: Language, tail: Language): Language {
  return head.kind === 'or' ? mapParts(head, (part) => sequence(part, tail)) : sequence(head, tail);
}

/** A sequence's first part and the rest. */
export function splitHead(language: Language): readonly [head: Language, tail: Language] {
  return language.kind === 'sequence' ? (language.parts as [Language, Language]) : [language, EMPTY];
}

/** What may follow a text in a member of the language. */
export function derive(language: Language, text: string): Language {
  // Only the outermost parts go their own ways. Later alternatives must stay together, so that equal ones merge.
  if (isBoolean(language)) return mapParts(language, (part) => derive(part, text));
  let rest = language;
  let at = 0;
  while (at < text.length && rest !== NOTHING && rest !== EVERYTHING) {
    const [head, tail] = splitHead(rest);
    if (head.kind === 'text') {
      // Paths are mostly long literals, which are compared whole, so that no term is made for each character.
      const given = text.slice(at, at + head.text.length);
      if (head === EMPTY || !startsWith(head, given)) return NOTHING;
      rest = sequence(literal(head.text.slice(given.length), !head.caseSensitive), tail);
      at += given.length;
    } else {
      const code = text.codePointAt(at) as number;
      rest = step(rest, code);
      at += code > 0xffff ? 2 : 1;
    }
  }
  return rest;
}

function startsWith({ text, caseSensitive }: Language, start: string): boolean {
  if (text.startsWith(start)) return true;
  return !caseSensitive && foldCase(text.slice(0, start.length)) === foldCase(start);
}

/** `holding` has the keys of the conditions that hold. */
export function matches(language: Language, text: string, holding?: ReadonlySet<string>): boolean {
  switch (language.kind) {
    case 'and':
      return language.parts.every((part) => matches(part, text, holding));
    case 'or':
      return language.parts.some((part) => matches(part, text, holding));
    case 'not':
      return !matches(language.parts[0] as Language, text, holding);
    case 'condition':
      return holding?.has(language.condition?.key as string) ?? false;
    default:
      return derive(language, text).nullable;
  }
}

/** The literals and sets of characters that decide what a step of any of the languages gives. */
export function listFirst(languages: readonly Language[]): Language[] {
  const reached = new Set(languages);
  // A set's loop takes in what is added on the way, and a term that many share is met once.
  for (const { kind, parts } of reached) {
    for (const part of parts) {
      reached.add(part);
      if (kind === 'sequence' && !part.nullable) break;
    }
  }
  return [...reached].filter(({ kind, text }) => kind === 'characters' || text !== '');
}

const MAX_STEMS = 8;

/** Folded texts, one of which starts every member. */
export function findStems(language: Language): readonly string[] {
  language.stems ??= computeStems(language);
  return language.stems;
}

function computeStems(language: Language): readonly string[] {
  if (language.kind === 'or') return [...new Set(language.parts.flatMap(findStems))];
  if (language.kind === 'and') {
    const shortest = (stems: readonly string[]): number =>
      stems.reduce((least, stem) => Math.min(least, stem.length), Infinity);
    const choices = language.parts.map(findStems);
    return choices.reduce((best, stems) => (shortest(stems) > shortest(best) ? stems : best), ['']);
  }
  const [head, tail] = splitHead(language);
  if (head.kind !== 'text') return head === language ? [''] : findStems(head);
  const stem = foldCase(head.text);
  const endings = tail === EMPTY ? [''] : findStems(tail);
  return endings.length > MAX_STEMS || endings.includes('') ? [stem] : endings.map((ending) => stem + ending);
}

export const firstCharacter = ({ text }: Language): number => codePoint(text);
