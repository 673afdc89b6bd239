import { BindingFault, Fault } from '../scheme/values.js';

const MAX_GROUP_DEPTH = 50;
const BRACKET = /\[(\^?)(\]?(?:\[:[a-z]+:\]|[^\]])*)\]/y;
const INTERVAL = /\{\d+(,\d*)?\}/y;

/** A dot is the negation of no ranges. */
interface CharacterSet {
  readonly kind: 'set';
  /** Code points, with both ends included. */
  readonly ranges: readonly (readonly [low: number, high: number])[];
  readonly negated: boolean;
  readonly example: string;
}

/** One piece of a regex. `repeat` is `*`, `+`, `?` or empty. */
export type Term = { repeat: string } & (
  | { readonly kind: 'character'; readonly text: string }
  | CharacterSet
  | { readonly kind: 'start' | 'end' | 'never' }
  | { readonly kind: 'group'; readonly branches: Branches }
);

export type Branches = readonly (readonly Term[])[];

export interface Parsed {
  readonly branches: Branches;
  /** A construct that a Mac is known or said to misread. The terms then match all that it might. */
  readonly unsupported: string | undefined;
}

const anything = (repeat = ''): Term => ({ kind: 'set', ranges: [], negated: true, example: 'x', repeat });
const toCode = (character: string): number => character.codePointAt(0) as number;

export const isDot = (term: Term | undefined): boolean => term?.kind === 'set' && term.ranges.length === 0;

/** Reads Apple's dialect, which is close to POSIX extended. */
export function parseRegex(source: string): Parsed {
  let at = 0;
  let unsupported: string | undefined;
  const fail = (reason: string): never => {
    throw new Fault(`not a valid regex: ${reason}`);
  };
  const sticky = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at - 1;
    const match = pattern.exec(source);
    if (match) at = pattern.lastIndex;
    return match;
  };
  const next = (): string => {
    const character = String.fromCodePoint(source.codePointAt(at) ?? fail('it ends with a backslash'));
    at += character.length;
    return character;
  };

  function bracket(): Term {
    const [, negated, body = ''] = sticky(BRACKET) ?? fail('a bracket is never closed');
    const odd = /.-$/.test(body) ? 'a - at the end of a bracket' : /\[:[a-z]+:\]|\\[dswDSW]/.exec(body)?.[0];
    if (odd !== undefined) {
      unsupported ??= odd;
      return anything();
    }
    const ranges = Array.from(body.matchAll(/(.)(?:-(.))?/gsu), ([, low = '', high = low]) => ({
      low,
      high,
    }));
    if (ranges.length === 0) fail('a bracket is empty');
    if (ranges.some(({ low, high }) => toCode(low) > toCode(high))) {
      fail('a range runs backwards');
    }
    const codes = ranges.map(({ low, high }) => [toCode(low), toCode(high)] as const);
    const outside = [...'x0_'].find((each) => !ranges.some(({ low, high }) => low <= each && each <= high));
    const example = (negated ? outside : ranges[0]?.low) ?? '~';
    return { kind: 'set', ranges: codes, negated: negated !== '', example, repeat: '' };
  }

  function group(depth: number): Term {
    if (depth > MAX_GROUP_DEPTH)
      throw new BindingFault(`a regex's groups are nested past the limit of ${MAX_GROUP_DEPTH}`);
    const extended = source[at] === '?';
    if (extended) at++;
    const inner = branches(depth);
    if (source[at++] !== ')') fail('a parenthesis is never closed');
    if (!extended) return { kind: 'group', branches: inner, repeat: '' };
    // A Mac compiles such a group, and was seen not to match with it.
    unsupported ??= 'a group that starts with (?';
    return { kind: 'never', repeat: '' };
  }

  function atom(character: string, depth: number): Term {
    if (character === '(') return group(depth + 1);
    if (character === '[') return bracket();
    if (character === '.') return anything();
    if (character === '^' || character === '$')
      return { kind: character === '^' ? 'start' : 'end', repeat: '' };
    const text = character === '\\' ? next() : character;
    if (character !== '\\' || !/[a-z\d]/i.test(text)) return { kind: 'character', text, repeat: '' };
    unsupported ??= `\\${text}`;
    return { kind: 'group', branches: [[anything('?')]], repeat: '' };
  }

  function branches(depth: number): Branches {
    let terms: Term[] = [];
    const all = [terms];
    while (at < source.length && source[at] !== ')') {
      const character = next();
      const last = terms.at(-1);
      if (character === '|') {
        terms = [];
        all.push(terms);
      } else if ('*+?'.includes(character)) {
        if (!last) return fail(`${character} has nothing to repeat`);
        last.repeat = last.repeat === '' || last.repeat === character ? character : '*';
      } else if (character === '{' && last && sticky(INTERVAL)) {
        unsupported ??= 'a count in braces';
        terms[terms.length - 1] = anything('*');
      } else {
        terms.push(atom(character, depth));
      }
    }
    return all;
  }

  const parsed = branches(0);
  if (at < source.length) fail('a parenthesis closes nothing');
  return { branches: parsed, unsupported };
}
