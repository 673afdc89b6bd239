// Reads picomatch's syntax into languages. Its own regular expressions look ahead, so they cannot be intersected.
import {
  and,
  anyExcept,
  characters,
  EMPTY,
  EVERYTHING,
  type Language,
  literal,
  minus,
  or,
  type Range,
  repeat,
  sequence,
} from '../../../policy/sets/index.js';
import { RequestError } from '../../../support/request-error.js';
import { ANY_NAMES, type Segment } from './pattern.js';

/** A path as it was written, up to the first wildcard, and the rest. */
export interface Glob {
  readonly start: string;
  readonly segments: readonly Segment[];
}

const MAX_ALTERNATIVES = 256;
const ANY_CHARACTER = anyExcept('/');
const ANY_TEXT = repeat(ANY_CHARACTER);
const TOKEN = /\\.|\[[!^]?\]?(?:\[:[a-z]+:\]|\\.|[^\]/])*\]|[?*+@!]\(|\*+|./gsu;
const CLASSES: Readonly<Record<string, string>> = {
  alnum: 'a-zA-Z0-9',
  alpha: 'a-zA-Z',
  ascii: '\x01-\x7f',
  blank: ' \t',
  cntrl: '\x01-\x1f\x7f',
  digit: '0-9',
  graph: '!-~',
  lower: 'a-z',
  print: ' -~',
  punct: '!-/:-@[-`{-~',
  space: ' \t-\r',
  upper: 'A-Z',
  word: 'a-zA-Z0-9_',
  xdigit: 'a-fA-F0-9',
};

/** A piece of a glob: one token, or the alternatives in braces or parentheses. */
type Piece = string | { readonly opener: string; readonly choices: readonly (readonly Piece[])[] };

/** One for each way of choosing among alternatives that span several names. @throws RequestError */
export function parseGlob(text: string): Glob[] {
  const tokens = text.match(TOKEN) ?? [];
  return expand(readPieces(tokens, findClosers(tokens), 0, tokens.length)).map((pieces) => {
    const names = splitAt(pieces, '/');
    const magic = names.findIndex((name) => !name.every(isPlain));
    const fixed = names.slice(0, magic < 0 ? undefined : magic).map(toText);
    const start = fixed.length === 1 && fixed[0] === '' && names.length > 1 ? '/' : fixed.join('/') || '.';
    return { start, segments: names.slice(fixed.length).flatMap(toSegments) };
  });
}

/** For each opening brace or parenthesis: where it is closed. One that never is stands for itself. */
function findClosers(tokens: readonly string[]): Map<number, number> {
  const closers = new Map<number, number>();
  const open: number[] = [];
  for (const [at, token] of tokens.entries()) {
    if (/^(\{|[?*+@!]?\()$/.test(token)) open.push(at);
    const wanted = tokens[open.at(-1) ?? -1] === '{' ? '}' : ')';
    if (token === wanted && open.length > 0) closers.set(open.pop() as number, at);
  }
  return closers;
}

function readPieces(
  tokens: readonly string[],
  closers: Map<number, number>,
  from: number,
  to: number,
): Piece[] {
  const pieces: Piece[] = [];
  for (let at = from; at < to; at++) {
    const opener = tokens[at] as string;
    const end = closers.get(at);
    if (end === undefined) {
      pieces.push(...(/^[?*+@!]\($/.test(opener) ? opener : [opener]));
      continue;
    }
    const inner = readPieces(tokens, closers, at + 1, end);
    const choices = splitAt(inner, opener === '{' ? ',' : '|');
    const range = opener === '{' && /^(.)\.\.(.)$/su.exec(inner.every(isPlain) ? toText(inner) : '');
    if (range) pieces.push(`[${range.slice(1).sort().join('-')}]`);
    else if (opener === '{' && choices.length === 1) pieces.push('\\{', ...inner, '\\}');
    else pieces.push({ opener, choices });
    at = end;
  }
  return pieces;
}

function splitAt(pieces: readonly Piece[], separator: string): Piece[][] {
  const parts: Piece[][] = [[]];
  for (const piece of pieces) {
    if (piece === separator) parts.push([]);
    else parts.at(-1)?.push(piece);
  }
  return parts;
}

const spansNames = (piece: Piece): boolean =>
  typeof piece === 'string' ? piece === '/' || piece === '**' : piece.choices.flat().some(spansNames);

function expand(pieces: readonly Piece[]): Piece[][] {
  let expanded: Piece[][] = [[]];
  for (const piece of pieces) {
    const spans = typeof piece !== 'string' && spansNames(piece);
    if (spans && !['{', '(', '@('].includes(piece.opener)) {
      throw new RequestError([], `has / or ** inside ${piece.opener}), which can hold only part of a name`);
    }
    const endings = spans ? piece.choices.flatMap(expand) : [[piece]];
    if (expanded.length * endings.length > MAX_ALTERNATIVES) {
      throw new RequestError([], `is past the limit of ${MAX_ALTERNATIVES} alternatives that hold / or **`);
    }
    expanded = expanded.flatMap((start) => endings.map((ending) => [...start, ...ending]));
  }
  return expanded;
}

const isPlain = (piece: Piece): piece is string => typeof piece === 'string' && !/^(\*|\?|\[.)/s.test(piece);

const toText = (pieces: readonly Piece[]): string =>
  pieces.map((piece) => (piece as string).replace(/^\\(.)$/su, '$1')).join('');

function toSegments(name: readonly Piece[]): Segment[] {
  const text = name.every(isPlain) ? toText(name) : undefined;
  if (text === '..') throw new RequestError([], 'has .. after a wildcard');
  if (text !== undefined) return text === '' || text === '.' ? [] : [literal(text)];
  return name.length === 1 && name[0] === '**' ? [ANY_NAMES] : [toNames(name)];
}

function toNames(pieces: readonly Piece[]): Language {
  return pieces.reduceRight((rest: Language, piece) => {
    if (typeof piece === 'string') return sequence(toCharacters(piece), rest);
    const choice = or(piece.choices.map(toNames));
    switch (piece.opener) {
      case '?(':
        return sequence(or([EMPTY, choice]), rest);
      case '*(':
        return sequence(repeat(choice), rest);
      case '+(':
        return sequence(choice, repeat(choice), rest);
      case '!(':
        return minus(sequence(ANY_TEXT, rest), sequence(choice, rest === EMPTY ? EMPTY : EVERYTHING));
      default:
        return sequence(choice, rest);
    }
  }, EMPTY);
}

function toCharacters(token: string): Language {
  if (isPlain(token)) return literal(toText([token]));
  const written: string = token;
  if (!written.startsWith('[')) return written === '?' ? ANY_CHARACTER : ANY_TEXT;
  const negated = /^\[[!^]/.test(written);
  const members = written
    .slice(negated ? 2 : 1, -1)
    .replace(/\[:([a-z]+):\]/g, (all, name) => CLASSES[name] ?? all);
  const ranges = Array.from(members.matchAll(/\\?(.)(?:-\\?(.))?/gsu), ([, low = '', high = low]): Range => {
    return [low.codePointAt(0) as number, high.codePointAt(0) as number];
  });
  const set = and([
    ANY_CHARACTER,
    characters(
      ranges.filter(([low, high]) => low <= high),
      { negated },
    ),
  ]);
  // A name such as `[id]` matches itself too.
  return /^\[\w+\]$/.test(written) ? or([set, literal(written)]) : set;
}
