import {
  asName,
  asPair,
  asValue,
  Bindings,
  expected,
  Fault,
  isFalse,
  isSame,
  type Machine,
  makeList,
  Opaque,
  Pair,
  Procedure,
  Sym,
  Syntax,
  Tail,
  type Value,
} from './values.js';

/** A closure can keep its scope alive, so each costs more than the step that made it. */
const STEPS_PER_SCOPE = 4;

type Run = Syntax['run'];

const isWord = (value: Value | undefined, name: string): boolean =>
  value instanceof Sym && value.name === name;

function closure(name: string, parameters: Value, body: readonly Value[], home: Bindings): Procedure {
  return new Procedure(
    name,
    (args, machine) => {
      const scope = new Bindings(home);
      machine.charge(STEPS_PER_SCOPE);
      let rest = parameters;
      let count = 0;
      for (; rest instanceof Pair; rest = rest.cdr) {
        if (count === args.length) throw new Fault(`not enough arguments for ${name}`);
        scope.bindings.set(asName(rest.car), args[count++] as Value);
      }
      // TinyScheme ignores arguments that are left over.
      if (rest !== null) scope.bindings.set(asName(rest), makeList(args.slice(count)));
      return machine.sequence(body, scope);
    },
    true,
  );
}

/** The name and value of `(define name value)` or `(define (name . parameters) . body)`. */
function definition([target, ...body]: readonly Value[], machine: Machine, scope: Bindings): [string, Value] {
  if (!(target instanceof Pair)) return [asName(target), machine.evaluate(body[0] ?? null, scope)];
  const name = asName(target.car);
  return [name, closure(name, target.cdr, body, scope)];
}

function defining(wrap: (value: Value) => Value): Run {
  return (operands, machine, scope) => {
    const [name, value] = definition(operands, machine, scope);
    scope.bindings.set(name, wrap(value));
    if (scope === machine.globals) machine.embedding.noteBinding();
    return new Sym(name);
  };
}

function macro(argumentsOf: (operands: readonly Value[], form: Pair) => readonly Value[]): Run {
  return defining(
    (expander) =>
      new Syntax(
        (operands, machine, scope, form) =>
          new Tail(machine.call(expander, argumentsOf(operands, form), scope), scope),
      ),
  );
}

function readBindings(list: Value | undefined, machine: Machine): { name: string; rest: Value[] }[] {
  return machine.items(list).map((binding) => {
    const [name, ...rest] = machine.items(binding);
    return { name: asName(name), rest };
  });
}

/** A new scope whose initial values are evaluated in the old one. */
function bound(bindings: ReturnType<typeof readBindings>, machine: Machine, outer: Bindings): Bindings {
  const scope = new Bindings(outer);
  for (const { name, rest } of bindings) scope.bindings.set(name, machine.evaluate(asValue(rest[0]), outer));
  return scope;
}

const parallelLet: Run = ([first, ...body], machine, outer) => {
  if (!(first instanceof Sym))
    return machine.sequence(body, bound(readBindings(first, machine), machine, outer));
  const bindings = readBindings(body[0], machine);
  const scope = new Bindings(outer);
  const loop = closure(first.name, makeList(bindings.map(({ name }) => new Sym(name))), body.slice(1), scope);
  scope.bindings.set(first.name, loop);
  const args = bindings.map(({ rest }) => machine.evaluate(asValue(rest[0]), outer));
  return machine.invoke(loop, args, scope);
};

/** As in TinyScheme, `let*` fills a single scope, which makes it `letrec` too. */
const serialLet: Run = ([bindings, ...body], machine, outer) => {
  const scope = new Bindings(outer);
  for (const { name, rest } of readBindings(bindings, machine)) {
    scope.bindings.set(name, machine.evaluate(asValue(rest[0]), scope));
  }
  return machine.sequence(body, scope);
};

const doLoop: Run = ([list, exit, ...body], machine, outer) => {
  const bindings = readBindings(list, machine);
  const [test, ...results] = machine.items(exit);
  for (let scope = bound(bindings, machine, outer); ; ) {
    const done = machine.evaluate(asValue(test), scope);
    if (done instanceof Opaque) return done;
    if (!isFalse(done)) return machine.sequence(results, scope);
    machine.discard(machine.finish(machine.sequence(body, scope)));
    const next = new Bindings(outer);
    for (const { name, rest } of bindings) {
      next.bindings.set(name, machine.evaluate(rest[1] === undefined ? new Sym(name) : rest[1], scope));
    }
    scope = next;
  }
};

/** A test that cannot be settled takes neither branch. */
function branching(choose: (holds: boolean, branches: readonly Value[]) => readonly Value[]): Run {
  return ([test, ...branches], machine, scope) => {
    const value = machine.evaluate(asValue(test), scope);
    return value instanceof Opaque ? value : machine.sequence(choose(!isFalse(value), branches), scope);
  };
}

function shortCircuit(stopsAtFalse: boolean): Run {
  return (operands, machine, scope) => {
    for (const operand of operands.slice(0, -1)) {
      const value = machine.evaluate(operand, scope);
      if (value instanceof Opaque || isFalse(value) === stopsAtFalse) return value;
    }
    return operands.length === 0 ? stopsAtFalse : new Tail(operands.at(-1) as Value, scope);
  };
}

const cond: Run = (clauses, machine, scope) => {
  for (const clause of clauses) {
    const [test, ...body] = machine.items(clause);
    const value = isWord(test, 'else') || machine.evaluate(asValue(test), scope);
    if (isFalse(value)) continue;
    if (value instanceof Opaque || body.length === 0) return value;
    if (!isWord(body[0], '=>')) return machine.sequence(body, scope);
    return machine.invoke(machine.evaluate(asValue(body[1]), scope), [value], scope);
  }
  return null;
};

const evaluateCase: Run = ([subject, ...clauses], machine, scope) => {
  const key = machine.evaluate(asValue(subject), scope);
  if (key instanceof Opaque) return key;
  for (const clause of clauses) {
    const [choices, ...body] = machine.items(clause);
    if (isWord(choices, 'else') || machine.items(choices).some((choice) => isSame(choice, key, machine))) {
      return machine.sequence(body, scope);
    }
  }
  return null;
};

const assign: Run = ([target, expression], machine, scope) => {
  const name = asName(target);
  // An unbound name fails here. A built-in is shadowed, so that no other profile sees the change.
  machine.evaluate(asValue(target), scope);
  const value = machine.evaluate(asValue(expression), scope);
  (scope.holder(name) ?? machine.globals).bindings.set(name, value);
  machine.embedding.noteBinding();
  return null;
};

function fill(template: Value, level: number, machine: Machine, scope: Bindings): Value {
  if (!(template instanceof Pair)) return template;
  const operand = (form: Pair): Value => machine.evaluate(asPair(form.cdr).car, scope);
  const items: Value[] = [];
  let inner = level;
  let rest: Value = template;
  for (; rest instanceof Pair; rest = rest.cdr) {
    machine.charge(4);
    const item: Value = rest.car;
    if (isWord(item, 'unquote') && inner === 1) return makeList(items, operand(rest));
    if (isWord(item, 'unquote') || isWord(item, 'unquote-splicing')) inner--;
    else if (isWord(item, 'quasiquote')) inner++;
    if (inner === 1 && item instanceof Pair && isWord(item.car, 'unquote-splicing')) {
      const spliced = operand(item);
      if (spliced instanceof Opaque) return spliced;
      for (const value of machine.items(spliced)) items.push(value);
    } else {
      items.push(fill(item, inner, machine, scope));
    }
  }
  return makeList(items, rest);
}

export const SPECIAL_FORMS: Readonly<Record<string, Run>> = {
  quote: ([datum]) => asValue(datum),
  quasiquote: ([template], machine, scope) => fill(asValue(template), 1, machine, scope),
  lambda: ([parameters, ...body], _, scope) =>
    parameters === undefined
      ? expected('parameters', parameters)
      : closure('lambda', parameters, body, scope),
  define: defining((value) => value),
  macro: macro((_, form) => [form]),
  'define-macro': macro((operands) => operands),
  'set!': assign,
  begin: (body, machine, scope) => machine.sequence(body, scope),
  let: parallelLet,
  'let*': serialLet,
  letrec: serialLet,
  do: doLoop,
  if: branching((holds, branches) => (holds ? branches.slice(0, 1) : branches.slice(1, 2))),
  when: branching((holds, body) => (holds ? body : [])),
  unless: branching((holds, body) => (holds ? [] : body)),
  and: shortCircuit(true),
  or: shortCircuit(false),
  cond,
  case: evaluateCase,
};
