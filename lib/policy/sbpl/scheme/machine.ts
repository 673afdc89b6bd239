import { shorten } from '../../../support/issues.js';
import { suggest } from '../../../support/suggest.js';
import { BindingError, errorAt, type Origin } from './origin.js';
import {
  BindingFault,
  Bindings,
  type Embedding,
  expected,
  Fault,
  type Form,
  type Machine,
  Opaque,
  Pair,
  Procedure,
  Sym,
  Syntax,
  Tail,
  type Value,
} from './values.js';

const MAX_STEPS = 3_000_000;
const MAX_DEPTH = 1200;
/** A longer list costs more for each item, since it is likely to be copied and kept. */
const SHORT_LIST = 64;
export const MAX_STRING_LENGTH = 1024 * 1024;

/** Runs a profile's Scheme, within a budget of steps that also bounds its memory. */
export class Interpreter implements Machine {
  readonly globals = new Bindings();
  site: Origin;
  #steps = 0;
  #depth = 0;

  constructor(
    readonly embedding: Embedding,
    start: Origin,
  ) {
    this.site = start;
  }

  run(forms: Iterable<Form>): void {
    const caller = this.site;
    try {
      for (const form of forms) {
        this.site = form.origin;
        this.embedding.within(form, () => this.discard(this.evaluate(form.value, this.globals)));
      }
    } catch (error) {
      // The caller may have left less stack than the limit on depth assumes.
      if (error instanceof RangeError)
        throw errorAt(this.site, 'nested past the limit of the stack', BindingError);
      if (error instanceof BindingFault) throw errorAt(this.site, error.message, BindingError);
      throw error instanceof Fault ? errorAt(this.site, error.message) : error;
    }
    this.site = caller;
  }

  evaluate(start: Value, startScope: Bindings): Value {
    const caller = this.site;
    let expression = start;
    let scope = startScope;
    if (++this.#depth > MAX_DEPTH) throw new BindingFault(`calls are nested past the limit of ${MAX_DEPTH}`);
    for (;;) {
      this.charge(1);
      let result: Value | Tail = expression;
      if (expression instanceof Sym) result = this.#valueOf(expression, scope);
      else if (expression instanceof Pair) result = this.#combine(expression, scope);
      if (!(result instanceof Tail)) {
        this.#depth--;
        this.site = caller;
        return result;
      }
      ({ expression, scope } = result);
    }
  }

  sequence(body: readonly Value[], scope: Bindings): Value | Tail {
    for (let index = 0; index < body.length - 1; index++) {
      this.discard(this.evaluate(body[index] as Value, scope));
    }
    return body.length === 0 ? null : new Tail(body.at(-1) as Value, scope);
  }

  discard(value: Value): void {
    if (value instanceof Opaque) this.embedding.skip(value.cause, this);
  }

  invoke(callee: Value | undefined, args: readonly Value[], scope: Bindings): Value | Tail {
    if (callee instanceof Opaque) return new Opaque(callee.cause);
    if (callee instanceof Syntax && callee.procedure) return this.invoke(callee.procedure, args, scope);
    if (!(callee instanceof Procedure)) return expected('a procedure to call', callee);
    this.charge(args.length);
    const opaque = callee.lenient ? undefined : args.find((value) => value instanceof Opaque);
    return opaque ? new Opaque(opaque.cause) : callee.run(args, this, scope);
  }

  finish(result: Value | Tail): Value {
    return result instanceof Tail ? this.evaluate(result.expression, result.scope) : result;
  }

  call(callee: Value | undefined, args: readonly Value[], scope: Bindings): Value {
    return this.finish(this.invoke(callee, args, scope));
  }

  lookUp(name: string, scope: Bindings): Value | undefined {
    this.charge((scope.depth >> 2) + (name.length >> 6));
    const holder = scope.holder(name);
    return holder ? holder.bindings.get(name) : this.embedding.builtIn(name);
  }

  items(list: Value | undefined): Value[] {
    const items: Value[] = [];
    let rest = list;
    for (; rest instanceof Pair; rest = rest.cdr) items.push(rest.car);
    this.charge(items.length < SHORT_LIST ? items.length >> 1 : 2 * items.length);
    return rest === null ? items : expected('a list', rest);
  }

  chargeText(length: number): void {
    if (length > MAX_STRING_LENGTH) throw new BindingFault('a string grows past the limit of 1 MiB');
    this.charge(length >> 3);
  }

  charge(steps: number): void {
    this.#steps += steps;
    if (this.#steps > MAX_STEPS) {
      throw new BindingFault(
        `evaluation runs past the limit of ${MAX_STEPS} steps; is there an endless loop?`,
      );
    }
  }

  #combine(form: Pair, scope: Bindings): Value | Tail {
    this.site = form.origin ?? this.site;
    const head = this.evaluate(form.car, scope);
    // It may be a macro, so its operands need not be expressions.
    if (head instanceof Opaque) return new Opaque(head.cause);
    const operands = this.items(form.cdr);
    if (head instanceof Syntax) return head.run(operands, this, scope, form);
    for (let index = 0; index < operands.length; index++) {
      operands[index] = this.evaluate(operands[index] as Value, scope);
    }
    return this.invoke(head, operands, scope);
  }

  #valueOf({ name, origin }: Sym, scope: Bindings): Value {
    const value = this.lookUp(name, scope);
    if (value !== undefined) return value;
    const doubt = this.embedding.doubt();
    if (doubt !== undefined) return new Opaque(doubt, true);
    const hint =
      this.embedding.explain(name) ?? suggest(name, [...scope.names(), ...this.embedding.builtInNames()]);
    this.site = origin ?? this.site;
    throw new Fault(`unbound variable ${shorten(name)}${hint}`);
  }
}
