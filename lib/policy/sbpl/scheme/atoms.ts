import { parseNumber } from './reader.js';
import {
  asChar,
  asIndex,
  asName,
  asNumber,
  asString,
  type BuiltIn,
  Char,
  expected,
  type Machine,
  makeList,
  Sym,
  type Value,
} from './values.js';

type Ordered = string | number;

const ORDERS: Readonly<Record<string, (left: Ordered, right: Ordered) => boolean>> = {
  '=': (left, right) => left === right,
  '<': (left, right) => left < right,
  '>': (left, right) => left > right,
  '<=': (left, right) => left <= right,
  '>=': (left, right) => left >= right,
};

/** A string that the caller goes on to scan. */
export function scanned(value: Value | undefined, machine: Machine): string {
  const text = asString(value);
  machine.chargeText(text.length);
  return text;
}

function comparisons(
  name: (sign: string) => string,
  key: (value: Value, machine: Machine) => Ordered,
): Record<string, BuiltIn> {
  return Object.fromEntries(
    Object.entries(ORDERS).map(([sign, holds]): [string, BuiltIn] => [
      name(sign),
      (args, machine) => {
        const keys = args.map((value) => key(value, machine));
        return keys.slice(1).every((right, index) => holds(keys[index] as Ordered, right));
      },
    ]),
  );
}

function joined(parts: readonly string[], machine: Machine): string {
  machine.chargeText(parts.reduce((length, part) => length + part.length, 0));
  return parts.join('');
}

/** With fewer than two arguments, `identity` stands first. */
function arithmetic(combine: (left: number, right: number) => number, identity?: number): BuiltIn {
  return (args) => {
    const numbers = args.map(asNumber);
    if (numbers.length < 2) numbers.unshift(identity ?? asNumber(args[0]));
    return numbers.reduce(combine);
  };
}

const divisor = (value: number): number => value || expected('a divisor other than zero', value);
const radix = (value: Value | undefined): number =>
  value === undefined ? 10 : Math.max(2, asIndex(value, 36));

function characterClass(pattern: RegExp): BuiltIn {
  return ([character]) => pattern.test(asChar(character));
}

/** The procedures on numbers, characters, strings and symbols. */
export const ATOM_PROCEDURES: Readonly<Record<string, BuiltIn>> = {
  ...comparisons((sign) => sign, asNumber),
  '<>': ([left, right]) => asNumber(left) !== asNumber(right),
  'number?': ([value]) => typeof value === 'number',
  'integer?': ([value]) => Number.isInteger(value),
  'zero?': ([value]) => asNumber(value) === 0,
  'positive?': ([value]) => asNumber(value) > 0,
  'negative?': ([value]) => asNumber(value) < 0,
  'even?': ([value]) => asNumber(value) % 2 === 0,
  'odd?': ([value]) => asNumber(value) % 2 !== 0,
  '+': arithmetic((left, right) => left + right, 0),
  '-': arithmetic((left, right) => left - right, 0),
  '*': arithmetic((left, right) => left * right, 1),
  '/': arithmetic((left, right) => left / divisor(right), 1),
  quotient: arithmetic((left, right) => Math.trunc(left / divisor(right))),
  remainder: arithmetic((left, right) => left % divisor(right)),
  modulo: arithmetic((left, right) => ((left % divisor(right)) + right) % right),
  expt: arithmetic((left, right) => left ** right),
  min: arithmetic((left, right) => Math.min(left, right)),
  max: arithmetic((left, right) => Math.max(left, right)),
  logior: arithmetic((left, right) => (left | right) >>> 0, 0),
  logand: arithmetic((left, right) => (left & right) >>> 0, -1),
  succ: ([value]) => asNumber(value) + 1,
  pred: ([value]) => asNumber(value) - 1,
  abs: ([value]) => Math.abs(asNumber(value)),
  'number->string': ([value, base]) => asNumber(value).toString(radix(base)),
  'string->number': ([text, base], machine) => {
    const prefix = { 2: '#b', 8: '#o', 16: '#x' }[radix(base)] ?? '';
    return parseNumber(prefix + scanned(text, machine)) ?? false;
  },

  ...comparisons((sign) => `char${sign}?`, asChar),
  ...comparisons(
    (sign) => `char-ci${sign}?`,
    (value) => asChar(value).toLowerCase(),
  ),
  'char?': ([value]) => value instanceof Char,
  'char->integer': ([character]) => asChar(character).charCodeAt(0),
  'integer->char': ([code]) => new Char(String.fromCharCode(asIndex(code, 0xffff))),
  'char-upcase': ([character]) => new Char(asChar(character).toUpperCase().charAt(0)),
  'char-downcase': ([character]) => new Char(asChar(character).toLowerCase().charAt(0)),
  'char-alphabetic?': characterClass(/[a-z]/i),
  'char-numeric?': characterClass(/\d/),
  'char-whitespace?': characterClass(/\s/),
  'char-upper-case?': characterClass(/[A-Z]/),
  'char-lower-case?': characterClass(/[a-z]/),

  ...comparisons((sign) => `string${sign}?`, scanned),
  ...comparisons(
    (sign) => `string-ci${sign}?`,
    (value, machine) => scanned(value, machine).toLowerCase(),
  ),
  'string?': ([value]) => typeof value === 'string',
  string: (characters, machine) => joined(characters.map(asChar), machine),
  'make-string': ([count, character], machine) => {
    const length = asIndex(count, Number.MAX_SAFE_INTEGER);
    machine.chargeText(length);
    return (character === undefined ? ' ' : asChar(character)).repeat(length);
  },
  'string-length': ([text]) => asString(text).length,
  'string-ref': ([text, index]) => new Char(asString(text).charAt(asIndex(index, asString(text).length - 1))),
  'string-append': (parts, machine) => joined(parts.map(asString), machine),
  'string-copy': ([text]) => asString(text),
  substring: ([value, from, to]) => {
    const text = asString(value);
    const end = to === undefined ? text.length : asIndex(to, text.length);
    return text.slice(asIndex(from, end), end);
  },
  'split-string': ([text, separator], machine) => {
    const parts = scanned(text, machine).split(
      separator instanceof Char ? asChar(separator) : asString(separator),
    );
    machine.charge(2 * parts.length);
    return makeList(parts);
  },
  'string->list': ([text], machine) => {
    machine.charge(2 * asString(text).length);
    return makeList(
      asString(text)
        .split('')
        .map((character) => new Char(character)),
    );
  },
  'list->string': ([list], machine) => joined(machine.items(list).map(asChar), machine),

  'symbol?': ([value]) => value instanceof Sym,
  'symbol->string': ([symbol]) => asName(symbol),
  'string->symbol': ([text], machine) => new Sym(scanned(text, machine)),
};
