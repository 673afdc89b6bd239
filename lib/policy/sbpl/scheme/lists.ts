import {
  asIndex,
  asPair,
  asValue,
  type BuiltIn,
  expected,
  isFalse,
  isSame,
  type Machine,
  makeList,
  Opaque,
  Pair,
  type Value,
} from './values.js';

export function isEqual(first: Value, second: Value, machine: Machine): boolean {
  let [left, right] = [first, second];
  for (; left instanceof Pair && right instanceof Pair; left = left.cdr, right = right.cdr) {
    machine.charge(1);
    if (!isEqual(left.car, right.car, machine)) return false;
  }
  if (!Array.isArray(left) || !Array.isArray(right)) return isSame(left, right, machine);
  machine.charge(left.length + right.length);
  return isEqual(makeList(left), makeList(right), machine);
}

/** `member` and `assoc` with their variants. An opaque key on the way could have been the one. */
function search(equal: typeof isSame, keyed: boolean): BuiltIn {
  return ([wanted, list], machine) => {
    for (let rest = asValue(list); rest !== null; rest = asPair(rest).cdr) {
      machine.charge(1);
      const item = asPair(rest).car;
      const key = keyed ? asPair(item).car : item;
      if (key instanceof Opaque) return key;
      if (equal(asValue(wanted), key, machine)) return keyed ? item : rest;
    }
    return false;
  };
}

/** The arguments of each call that `map` makes. */
function rows(lists: readonly Value[], machine: Machine): Value[][] {
  const columns = lists.map((list) => machine.items(list));
  const length = columns.reduce((least, column) => Math.min(least, column.length), columns[0]?.length ?? 0);
  return Array.from({ length }, (_, index) => columns.map((column) => column[index] as Value));
}

function sorting(pick: (kept: Value, dropped: Value) => Value): BuiltIn {
  return ([test, list], machine, scope) => {
    const kept: Value[] = [];
    const dropped: Value[] = [];
    for (const item of machine.items(list)) {
      const answer = machine.call(test, [item], scope);
      if (answer instanceof Opaque) return answer;
      (isFalse(answer) ? dropped : kept).push(item);
    }
    return pick(makeList(kept), makeList(dropped));
  };
}

const drop: BuiltIn = ([list, count], machine) => {
  const items = machine.items(list);
  return makeList(items.slice(asIndex(count, items.length)));
};

function asVector(value: Value | undefined): readonly Value[] {
  return Array.isArray(value) ? value : expected('a vector', value);
}

/** `car` to `cddddr`. */
function accessors(path = ''): [string, BuiltIn][] {
  const follow: BuiltIn = ([start]) =>
    [...path].reduceRight<Value>(
      (at, step) => (step === 'a' ? asPair(at).car : asPair(at).cdr),
      asValue(start),
    );
  const longer = path.length < 4 ? [...accessors(`${path}a`), ...accessors(`${path}d`)] : [];
  return path ? [[`c${path}r`, follow], ...longer] : longer;
}

/** These only hold their arguments, so an opaque one does not spoil the rest. */
export const CONSTRUCTORS: Readonly<Record<string, BuiltIn>> = {
  cons: ([car, cdr]) => new Pair(asValue(car), asValue(cdr)),
  acons: ([key, value, rest]) => new Pair(new Pair(asValue(key), asValue(value)), asValue(rest)),
  list: (items) => makeList(items),
  vector: (items) => items,
};

export const LIST_PROCEDURES: Readonly<Record<string, BuiltIn>> = {
  ...Object.fromEntries(accessors()),
  'null?': ([value]) => value === null,
  'pair?': ([value]) => value instanceof Pair,
  'atom?': ([value]) => !(value instanceof Pair),
  'list?': ([value], machine) => {
    let rest = value;
    for (; rest instanceof Pair; rest = rest.cdr) machine.charge(1);
    return rest === null;
  },
  length: ([list], machine) => machine.items(list).length,
  reverse: ([list], machine) => makeList(machine.items(list).reverse()),
  append: (lists, machine) =>
    lists
      .slice(0, -1)
      .reduceRight<Value>((tail, list) => makeList(machine.items(list), tail), lists.at(-1) ?? null),
  'list-ref': ([list, index], machine) => {
    const items = machine.items(list);
    return items[asIndex(index, items.length - 1)] as Value;
  },
  'list-tail': drop,
  drop,
  take: ([list, count], machine) => {
    const items = machine.items(list);
    return makeList(items.slice(0, asIndex(count, items.length)));
  },
  'last-pair': ([list], machine) => makeList(machine.items(list).slice(-1)),
  memq: search(isSame, false),
  memv: search(isSame, false),
  member: search(isEqual, false),
  assq: search(isSame, true),
  assv: search(isSame, true),
  assoc: search(isEqual, true),
  apply: ([callee, ...args], machine, scope) =>
    machine.invoke(callee, [...args.slice(0, -1), ...machine.items(args.at(-1) ?? null)], scope),
  map: ([callee, ...lists], machine, scope) => {
    const results = rows(lists, machine).map((args) => machine.call(callee, args, scope));
    return results.find((result) => result instanceof Opaque) ?? makeList(results);
  },
  'for-each': ([callee, ...lists], machine, scope) => {
    for (const args of rows(lists, machine)) machine.discard(machine.call(callee, args, scope));
    return true;
  },
  filter: sorting((kept) => kept),
  partition: sorting((kept, dropped) => makeList([kept, dropped])),
  // Despite its name, TinyScheme's foldr works from the left.
  foldr: ([combine, initial, list], machine, scope) =>
    machine
      .items(list)
      .reduce<Value>((sum, item) => machine.call(combine, [sum, item], scope), asValue(initial)),
  'vector?': ([value]) => Array.isArray(value),
  'vector-length': ([vector]) => asVector(vector).length,
  'vector-ref': ([vector, index]) => asVector(vector)[asIndex(index, asVector(vector).length - 1)] as Value,
  'vector->list': ([vector], machine) => {
    machine.charge(asVector(vector).length);
    return makeList(asVector(vector));
  },
  'list->vector': ([list], machine) => machine.items(list),
};
