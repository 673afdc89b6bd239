import { ATOM_PROCEDURES } from './atoms.js';
import { CONSTRUCTORS, isEqual, LIST_PROCEDURES } from './lists.js';
import { SPECIAL_FORMS } from './syntax.js';
import {
  asName,
  asValue,
  type BuiltIn,
  describe,
  Fault,
  isFalse,
  isSame,
  Opaque,
  Procedure,
  Sym,
  Syntax,
  Tail,
  type Value,
} from './values.js';

const LONGEST_MESSAGE = 400;

const same: BuiltIn = ([left, right], machine) => isSame(asValue(left), asValue(right), machine);

/** A profile can reach no file and no stream, so what it prints goes nowhere. */
export const ignore: BuiltIn = () => true;

let symbols = 0;

const CORE: Readonly<Record<string, BuiltIn>> = {
  not: ([value]) => isFalse(asValue(value)),
  'eq?': same,
  'eqv?': same,
  'equal?': ([left, right], machine) => isEqual(asValue(left), asValue(right), machine),
  'boolean?': ([value]) => value === true || isFalse(asValue(value)),
  'procedure?': ([value]) => value instanceof Procedure,
  eval: ([expression], _, scope) => new Tail(asValue(expression), scope),
  gensym: () => new Sym(`gensym ${symbols++}`),
  'defined?': ([name], machine, scope) => {
    if (machine.lookUp(asName(name), scope) !== undefined) return true;
    const doubt = machine.embedding.doubt();
    return doubt !== undefined && new Opaque(doubt);
  },
  error: (args) => {
    const words = args.slice(0, 8).map((value) => (typeof value === 'string' ? value : describe(value)));
    throw new Fault(`the profile stops with an error: ${words.join(' ').slice(0, LONGEST_MESSAGE)}`);
  },
  display: ignore,
  write: ignore,
  newline: ignore,
};

export function procedures(table: Readonly<Record<string, BuiltIn>>, lenient = false): [string, Value][] {
  return Object.entries(table).map(([name, run]) => [name, new Procedure(name, run, lenient)]);
}

export function syntaxes(table: Readonly<Record<string, Syntax['run']>>): [string, Value][] {
  return Object.entries(table).map(([name, run]) => [name, new Syntax(run)]);
}

/** The part of TinyScheme that profiles use. */
export function schemeLibrary(): [string, Value][] {
  return [
    ...syntaxes(SPECIAL_FORMS),
    ...procedures({ ...CORE, ...LIST_PROCEDURES, ...ATOM_PROCEDURES }),
    ...procedures(CONSTRUCTORS, true),
  ];
}
