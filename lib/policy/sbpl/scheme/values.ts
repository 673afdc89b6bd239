import { shorten } from '../../../support/issues.js';
import type { Origin } from './origin.js';

const MAX_SCOPES = 1000;

/** A fault in the running profile. The machine knows where it is, and adds the place. */
export class Fault extends Error {}

/** A fault against one of our own limits, or our rules on imports. */
export class BindingFault extends Fault {}

/** Symbols are equal by name. Each one that was read keeps its own place. */
export class Sym {
  constructor(
    readonly name: string,
    readonly origin?: Origin,
  ) {}
}

export class Char {
  constructor(readonly text: string) {}
}

/** Immutable, so no list is circular. The empty list is `null`. */
export class Pair {
  constructor(
    readonly car: Value,
    readonly cdr: Value,
    readonly origin?: Origin,
  ) {}
}

/** The `#f` of a param that is not set. It remembers the name, for the error that follows. */
export class Unset {
  constructor(readonly param: string) {}
}

/** A value that hangs on an import which is missing here. */
export class Opaque {
  /** `bare`: it is a name that the import may define, not something computed from one. */
  constructor(
    readonly cause: string,
    readonly bare = false,
  ) {}
}

/** An operation, filter, modifier or constant: a value that Scheme only passes around. */
export abstract class Foreign {
  abstract readonly description: string;
}

/** An expression in tail position, left for the machine's loop so that iteration takes no stack. */
export class Tail {
  constructor(
    readonly expression: Value,
    readonly scope: Bindings,
  ) {}
}

export type BuiltIn = (args: readonly Value[], machine: Machine, scope: Bindings) => Value | Tail;

export class Procedure {
  /** Unless it is `lenient`, a procedure that is given an opaque value is not run, and gives one. */
  constructor(
    readonly name: string,
    readonly run: BuiltIn,
    readonly lenient = false,
  ) {}
}

/** A special form or a macro: it gets its operands unevaluated. */
export class Syntax {
  /** `procedure` stands in where it is passed to `apply` or `map`. */
  constructor(
    readonly run: (operands: readonly Value[], machine: Machine, scope: Bindings, form: Pair) => Value | Tail,
    readonly procedure?: Procedure,
  ) {}
}

export type Value =
  | null
  | boolean
  | number
  | string
  | readonly Value[]
  | Sym
  | Char
  | Pair
  | Unset
  | Opaque
  | Foreign
  | Procedure
  | Syntax;

export interface Form {
  readonly value: Value;
  readonly origin: Origin;
}

export class Bindings {
  readonly bindings = new Map<string, Value>();
  readonly depth: number;

  constructor(readonly parent?: Bindings) {
    this.depth = parent ? parent.depth + 1 : 0;
    if (this.depth > MAX_SCOPES) throw new BindingFault(`scopes are nested past the limit of ${MAX_SCOPES}`);
  }

  /** The innermost scope that binds the name. */
  holder(name: string): Bindings | undefined {
    let scope: Bindings | undefined = this;
    while (scope && !scope.bindings.has(name)) scope = scope.parent;
    return scope;
  }

  *names(): Iterable<string> {
    for (let scope: Bindings | undefined = this; scope; scope = scope.parent) yield* scope.bindings.keys();
  }
}

/** What a built-in procedure can ask of the interpreter. */
export interface Machine {
  readonly embedding: Embedding;
  readonly globals: Bindings;
  /** The innermost form that is running and has a place in a source. */
  readonly site: Origin;
  /** @throws PolicyError */
  run(forms: Iterable<Form>): void;
  evaluate(expression: Value, scope: Bindings): Value;
  /** Runs all but the last statement, and leaves that one as a tail. */
  sequence(body: readonly Value[], scope: Bindings): Value | Tail;
  /** Takes the value of something that was run for its effects. */
  discard(value: Value): void;
  invoke(callee: Value | undefined, args: readonly Value[], scope: Bindings): Value | Tail;
  finish(result: Value | Tail): Value;
  call(callee: Value | undefined, args: readonly Value[], scope: Bindings): Value;
  lookUp(name: string, scope: Bindings): Value | undefined;
  /** The items of a proper list. */
  items(list: Value | undefined): Value[];
  /** Accounts for a string that is about to be built or scanned. */
  chargeText(length: number): void;
  charge(steps: number): void;
}

/** The language that is embedded in Scheme. */
export interface Embedding {
  /** The value of a name that the profile has not bound. */
  builtIn(name: string): Value | undefined;
  builtInNames(): Iterable<string>;
  /** Why a name that is bound nowhere may still be bound on a Mac. */
  doubt(): string | undefined;
  /** What to say after "unbound variable", where there is something better than the nearest name. */
  explain(name: string): string | undefined;
  /** A statement could not be run, so it may have done anything. */
  skip(cause: string, machine: Machine): void;
  /** A text for something that could not be run, which another profile shares only if it would do the same. */
  identifyDoubt(machine: Machine): string;
  /** The running form may have changed what a name means to later ones. */
  noteBinding(): void;
  /** Runs a top-level form. */
  within(form: Form, run: () => void): void;
}

export function isFalse(value: Value): boolean {
  return value === false || value instanceof Unset;
}

export function makeList(items: readonly Value[], tail: Value = null): Value {
  return items.reduceRight<Value>((rest, item) => new Pair(item, rest), tail);
}

/** `eqv?` */
export function isSame(left: Value, right: Value, machine: Machine): boolean {
  if (left instanceof Sym) return right instanceof Sym && isSame(left.name, right.name, machine);
  if (typeof left === 'string') machine.chargeText(left.length);
  if (left instanceof Char) return right instanceof Char && left.text === right.text;
  return left === right || (isFalse(left) && isFalse(right));
}

export function describe(value: Value | undefined): string {
  if (value === undefined) return 'nothing';
  if (value === null) return 'the empty list';
  if (typeof value === 'boolean') return value ? '#t' : '#f';
  if (typeof value === 'number') return String(value);
  if (typeof value === 'string') return JSON.stringify(shorten(value));
  if (value instanceof Unset) return `#f, because the param ${shorten(value.param)} is not set`;
  if (value instanceof Sym) return `the symbol ${shorten(value.name)}`;
  if (value instanceof Char) return `#\\${value.text}`;
  if (value instanceof Procedure) return `the procedure ${shorten(value.name)}`;
  if (value instanceof Foreign) return value.description;
  if (value instanceof Syntax) return 'a macro';
  if (value instanceof Opaque) return 'a value from a missing import';
  return value instanceof Pair ? 'a list' : 'a vector';
}

export function expected(what: string, received: Value | undefined): never {
  throw new Fault(`expected ${what}, received ${describe(received)}`);
}

export const asValue = (value: Value | undefined): Value =>
  value === undefined ? expected('another argument', value) : value;
export const asString = (value: Value | undefined): string =>
  typeof value === 'string' ? value : expected('a string', value);
export const asNumber = (value: Value | undefined): number =>
  typeof value === 'number' ? value : expected('a number', value);
export const asChar = (value: Value | undefined): string =>
  value instanceof Char ? value.text : expected('a character', value);
export const asName = (value: Value | undefined): string =>
  value instanceof Sym ? value.name : expected('a name', value);
export const asPair = (value: Value | undefined): Pair =>
  value instanceof Pair ? value : expected('a pair', value);

export function asIndex(value: Value | undefined, last: number): number {
  const index = asNumber(value);
  return Number.isInteger(index) && index >= 0 && index <= last
    ? index
    : expected(`an index from 0 to ${last}`, value);
}
