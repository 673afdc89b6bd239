import type { Protocol } from '../../../specimen/access.js';
import { listAncestors } from '../../../support/paths.js';
import { words } from '../../../support/words.js';
import { fold } from '../paths.js';
import { scanned } from '../scheme/atoms.js';
import { procedures } from '../scheme/library.js';
import { MAX_STRING_LENGTH } from '../scheme/machine.js';
import {
  asNumber,
  asString,
  BindingFault,
  type BuiltIn,
  describe,
  expected,
  Fault,
  Foreign,
  type Machine,
  Opaque,
  Pair,
  Procedure,
  Sym,
  Syntax,
  type Value,
} from '../scheme/values.js';
import { Constant, MAX_PORT, TARGETS, TRANSPORTS, UNIX_TRANSPORTS, VNODE_TYPES } from './constants.js';
import { ADDRESS, EXTENSION, FIELDS, type Field, field, PATH, TARGET, VNODE_TYPE } from './fields.js';
import { type Combination, type Filter, isCombination, type TextFilter } from './filter.js';
import { Pattern } from './pattern.js';
import { printFilter } from './print-filter.js';

const MAX_FILTER_DEPTH = 256;
const MAX_TEXT_LENGTH = 4096;
const MAX_COMPONENTS = 256;
const STEPS_PER_REGEX = 50;

export class FilterValue extends Foreign {
  readonly description = 'a filter';

  constructor(readonly filter: Filter) {
    super();
  }
}

export function asFilter(value: Value | undefined, machine: Machine): Filter {
  if (value instanceof Opaque)
    return {
      kind: 'unknown',
      field: undefined,
      cause: value.cause,
      identity: machine.embedding.identifyDoubt(machine),
    };
  return value instanceof FilterValue ? value.filter : expected('a filter', value);
}

export const countParts = (filter: Filter): number => (isCombination(filter) ? filter.size : 1);

export function combine(kind: Combination['kind'], filters: readonly Filter[]): Filter {
  if (filters.length === 1 && kind !== 'none') return filters[0] as Filter;
  const depth =
    1 + filters.reduce((deepest, each) => Math.max(deepest, isCombination(each) ? each.depth : 0), 0);
  if (depth > MAX_FILTER_DEPTH)
    throw new BindingFault(`filters are nested past the limit of ${MAX_FILTER_DEPTH}`);
  return { kind, filters, depth, size: filters.reduce((size, each) => size + countParts(each), 1) };
}

/** Arguments as SBPL, in full. */
export function printValues(values: readonly Value[], machine: Machine): string[] {
  return values.map((value) => {
    let text = describe(value);
    if (typeof value === 'string') text = JSON.stringify(value);
    else if (value instanceof Constant) text = value.name;
    else if (value instanceof FilterValue) text = printFilter(value.filter, MAX_STRING_LENGTH);
    else if (value instanceof Pair) text = `(${printValues(machine.items(value), machine).join(' ')})`;
    else if (value instanceof Opaque) text = machine.embedding.identifyDoubt(machine);
    machine.chargeText(text.length);
    return text;
  });
}

function unmodelled(name: string, args: readonly string[], on?: Field): FilterValue {
  const identity = `(${[name, ...args].join(' ')})`;
  return new FilterValue({
    kind: 'unknown',
    field: on,
    cause: `the filter ${name} is not modelled`,
    identity,
  });
}

function unmodelledFilter(name: string, on?: Field): BuiltIn {
  return (args, machine) => unmodelled(name, printValues(args, machine), on);
}

function boundedText(value: Value | undefined, machine: Machine): string {
  const text = scanned(value, machine);
  if (text.length > MAX_TEXT_LENGTH)
    throw new BindingFault(`a filter's text is past the limit of ${MAX_TEXT_LENGTH} characters`);
  if (text.length > MAX_COMPONENTS && text.split(/[/.]/).length > MAX_COMPONENTS) {
    throw new BindingFault(`a filter's text has more components than the limit of ${MAX_COMPONENTS}`);
  }
  return text;
}

export function textFilter(kind: TextFilter['kind'], on: Field, written: string): Filter {
  const variable = /\$\{[A-Z_]+(:[^$}]*)?\}/.exec(written)?.[0];
  if (variable) {
    const cause = `a Mac fills in ${variable} as the process runs`;
    return { kind: 'unknown', field: on, cause, identity: `(${on.name}-${kind} ${JSON.stringify(written)})` };
  }
  if (kind === 'subpath' && written === '') throw new Fault('a subpath must not be empty');
  const slashed = on === PATH && kind !== 'prefix' && written.length > 1 && written.endsWith('/');
  const text = slashed ? written.slice(0, -1) : written;
  // A subpath is reported to compile to the same bytes with the slash as without it.
  const doubt =
    slashed && kind === 'literal'
      ? 'nobody has recorded what a literal with a trailing slash matches'
      : undefined;
  return { kind, field: on, written, text, folded: on === PATH ? fold(text) : text, doubt };
}

/** Several arguments are alternatives. */
function each(build: (value: Value | undefined, machine: Machine) => Filter): BuiltIn {
  return (args, machine) => {
    machine.charge(4 * args.length);
    const values = args.length > 0 ? args : [undefined];
    return new FilterValue(
      combine(
        'any',
        values.map((value) => build(value, machine)),
      ),
    );
  };
}

function texts(kind: TextFilter['kind'], on: Field): BuiltIn {
  return each((value, machine) => textFilter(kind, on, boundedText(value, machine)));
}

function regexes(on: Field): BuiltIn {
  return each((value, machine) => {
    const source = boundedText(value, machine);
    machine.charge(STEPS_PER_REGEX + 2 * source.length);
    return { kind: 'regex', field: on, pattern: new Pattern(source) };
  });
}

function constantFilter(on: Field, value: Value | undefined): Filter {
  if (value instanceof Constant)
    return { kind: 'constant', field: on, name: value.name, number: value.number };
  if (typeof value === 'number') return { kind: 'constant', field: on, name: undefined, number: value };
  const name = typeof value === 'boolean' ? String(value) : asString(value);
  return { kind: 'constant', field: on, name, number: undefined };
}

function expectChoice(value: Value | undefined, names: readonly string[]): string {
  const name = value instanceof Constant || value instanceof Sym ? value.name : '';
  return names.includes(name) ? name : expected(`one of ${names.join(', ')}`, value);
}

function closedConstants(on: Field, names: readonly string[]): BuiltIn {
  return each((value) => constantFilter(on, new Constant(expectChoice(value, names))));
}

/** No list of the names that these filters take is complete, so an unbound name among the operands is one. */
function openConstants(on: Field): Syntax {
  const build = each((value) => constantFilter(on, value));
  const procedure = new Procedure(on.name, (args, machine, scope) =>
    build(args.length > 0 ? args : [true], machine, scope),
  );
  const named = (operand: Value, unbound: (name: string) => boolean): Value =>
    operand instanceof Sym && on !== EXTENSION && unbound(operand.name)
      ? new Constant(operand.name)
      : operand;
  return new Syntax((operands, machine, scope) => {
    const unbound = (name: string): boolean => machine.lookUp(name, scope) === undefined;
    const args = operands.map((operand) => machine.evaluate(named(operand, unbound), scope));
    return machine.invoke(procedure, args, scope);
  }, procedure);
}

function network(side: 'local' | 'remote'): BuiltIn {
  return ([transport, ...rest], machine, scope) => {
    const name = expectChoice(transport, [...TRANSPORTS, ...UNIX_TRANSPORTS]);
    if (UNIX_TRANSPORTS.includes(name)) {
      return new FilterValue(
        rest.length > 0
          ? combine(
              'any',
              rest.map((value) => asFilter(value, machine)),
            )
          : { kind: 'unix', field: PATH },
      );
    }
    const protocol = name.startsWith('ip') ? undefined : (name.slice(0, 3) as Protocol);
    const family = ({ 4: 4, 6: 6 } as const)[Number(name.at(-1))];
    const build = each((value) => {
      const [, host, port] = /^(.*):([^:]*)$/s.exec(boundedText(value, machine)) ?? [];
      if (port === undefined) throw new Fault('a network address must be host:port, such as "localhost:*"');
      if (host !== '*' && host !== 'localhost')
        throw new Fault('host must be * or localhost in a network address');
      if (/^[a-z][a-z\d-]*$/.test(port))
        return unmodelled(`${side} with a service name`, [name, host, port], ADDRESS).filter;
      if (port !== '*' && !(/^\d+$/.test(port) && Number(port) <= MAX_PORT)) {
        throw new Fault(`port must be * or a number up to ${MAX_PORT} in a network address`);
      }
      const number = port === '*' ? undefined : Number(port);
      return {
        kind: 'address',
        field: ADDRESS,
        side,
        protocol,
        family,
        localhost: host !== '*',
        port: number,
      };
    });
    return build(rest.length > 0 ? rest : ['*:*'], machine, scope);
  };
}

function combining(kind: Combination['kind']): BuiltIn {
  return (args, machine) => {
    if (kind === 'none' && args.length !== 1) throw new Fault('require-not takes one filter');
    return new FilterValue(
      combine(
        kind,
        args.map((value) => asFilter(value, machine)),
      ),
    );
  };
}

/** The spellings of each text field, by the start that they share. */
function textBuilders(): Record<string, BuiltIn> {
  const stems: [string, Field][] = [
    ...[...FIELDS].filter(([, { takes }]) => takes === 'text'),
    ['iokit-user-client-class', field('iokit-registry-entry-class')],
    ['mount-relative', field('mount-relative-path')],
  ];
  const builders: Record<string, BuiltIn> = {};
  for (const [stem, on] of stems) {
    builders[stem] = builders[`${stem}-literal`] = texts('literal', on);
    builders[`${stem}-prefix`] = texts('prefix', on);
    builders[`${stem}-regex`] = regexes(on);
    if (on.name.endsWith('path')) builders[`${stem}-subpath`] = texts('subpath', on);
  }
  return builders;
}

/** Filters on the process itself, of which a query says nothing. */
const PROCESS_FILTERS =
  words(`require-entitlement require-ancestor-with-entitlement require-target-with-entitlement
  require-responsible-binary-with-entitlement entitlement-is-present entitlement-is-bool-true entitlement-value
  entitlement-value-prefix entitlement-value-regex %entitlement-is-present %entitlement-is-bool-true
  %entitlement-load %entitlement-boolean %entitlement-string debug-mode process-is-installer process-is-plugin`);

export function filterBuilders(): [string, Value][] {
  const open = [...FIELDS.values()].filter((on) => on.takes === 'constant' && on !== ADDRESS);
  return [
    ...open.map((on): [string, Value] => [on.name, openConstants(on)]),
    ['mach-extension', openConstants(EXTENSION)],
    ['granted-extensions', openConstants(EXTENSION)],
    ...procedures(Object.fromEntries(PROCESS_FILTERS.map((name) => [name, unmodelledFilter(name)]))),
    ...procedures(
      { 'require-all': combining('all'), 'require-any': combining('any'), 'require-not': combining('none') },
      true,
    ),
    ...procedures({
      ...textBuilders(),
      literal: texts('literal', PATH),
      subpath: texts('subpath', PATH),
      prefix: texts('prefix', PATH),
      regex: regexes(PATH),
      'path-ancestors': each((value, machine) => {
        const ancestors = listAncestors(boundedText(value, machine));
        const literals = ancestors.map((path) => textFilter('literal', PATH, scanned(path, machine)));
        return combine('any', literals);
      }),
      target: closedConstants(TARGET, TARGETS),
      'vnode-type': closedConstants(VNODE_TYPE, Object.keys(VNODE_TYPES)),
      tty: () => new FilterValue(constantFilter(VNODE_TYPE, 'TTY')),
      local: network('local'),
      from: network('local'),
      remote: network('remote'),
      to: network('remote'),
      'regex-quote': ([text], machine) => boundedText(text, machine).replace(/[\\^$.|?*+()[\]{}]/g, '\\$&'),
      // A profile that is compiled from text, as sandbox-exec does it, is given no entitlements.
      entitlement: () => false,
      _IO: ([group, number]) => asString(group).charCodeAt(0) * 256 + asNumber(number),
      'sbpl-filter?': ([value]) => value instanceof FilterValue,
    }),
  ];
}

/** Apple's lists of related system calls. Their members are not published. */
export function syscallGroup(name: string): Procedure | undefined {
  if (!name.startsWith('syscall-group-')) return undefined;
  return new Procedure(name, unmodelledFilter(name, field('syscall-number')));
}
