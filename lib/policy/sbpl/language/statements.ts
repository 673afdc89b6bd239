import { procedures, syntaxes } from '../scheme/library.js';
import { ruleAt } from '../scheme/origin.js';
import {
  asValue,
  type Bindings,
  type BuiltIn,
  describe,
  expected,
  Fault,
  Foreign,
  type Machine,
  Opaque,
  type Value,
} from '../scheme/values.js';
import { Constant, MODIFIERS } from './constants.js';
import type { Filter } from './filter.js';
import { asFilter, combine, countParts, FilterValue, printValues } from './filter-builders.js';
import { Operation, operation } from './operations.js';
import type { RuleOutcome, Statement } from './profile.js';

const MESSAGE_OPERATIONS = operation('default-message-filter');
const MESSAGE_FILTER = 'message-filter';
const STEPS_PER_STATEMENT = 10;

class Modifier extends Foreign {
  readonly description = 'a modifier';

  constructor(
    readonly name: string,
    readonly effect = name,
  ) {
    super();
  }
}

/** What the forms around a statement add to it. */
interface StatementContext {
  readonly filters: readonly Filter[];
  readonly modifiers: readonly Modifier[];
  /** Statements here govern the messages on a connection. No query asks about those, so only their text is kept. */
  readonly messages: string[] | undefined;
}

/** The forms that make statements, each of which is added to `statements`. */
export function statementForms(statements: Statement[]): [string, Value][] {
  let context: StatementContext = { filters: [], modifiers: [], messages: undefined };

  function inside(
    change: Partial<StatementContext>,
    body: readonly Value[],
    machine: Machine,
    scope: Bindings,
  ): true {
    const outer = context;
    context = { ...outer, ...change };
    machine.discard(machine.finish(machine.sequence(body, scope)));
    context = outer;
    return true;
  }

  const action =
    (outcome: RuleOutcome): BuiltIn =>
    (args, machine) => {
      const operations = new Set<Operation>();
      const filters: Filter[] = [];
      const given = [...context.modifiers];
      for (const value of args) {
        // Before the first filter, a name from a missing import could be any operation.
        if (value instanceof Opaque && filters.length === 0 && (value.bare || operations.size === 0))
          return value;
        if (value instanceof Operation) operations.add(value);
        else if (value instanceof Modifier) given.push(value);
        else if (value instanceof FilterValue || value instanceof Opaque)
          filters.push(asFilter(value, machine));
        else
          throw new Fault(
            `illegal argument: ${outcome} takes operations, filters and modifiers, not ${describe(value)}`,
          );
      }
      const named = [...operations];
      const modifiers = given.map(({ name }) => name);
      const effects = listEffects(given);
      check(outcome, named, modifiers, context.messages !== undefined);
      const required = filters.length > 0 ? [combine('any', filters), ...context.filters] : context.filters;
      const filter = required.length > 0 ? combine('all', required) : undefined;
      machine.charge(
        STEPS_PER_STATEMENT + modifiers.length + 4 * operations.size * (filter ? countParts(filter) : 1),
      );
      if (context.messages) {
        const printed = printValues(filter ? [new FilterValue(filter)] : [], machine);
        context.messages.push(
          `(${[outcome, ...named.map(({ name }) => name), ...printed, ...effects].join(' ')})`,
        );
        return true;
      }
      const previous = statements.at(-1);
      statements.push({
        order: statements.length,
        outcome,
        operations: shared(named, previous?.operations),
        filter,
        modifiers: shared(modifiers, previous?.modifiers),
        effects: shared(effects, previous?.effects),
        rule: ruleAt(machine.site),
      });
      return true;
    };

  return [
    ...procedures({ allow: action('allow'), deny: action('deny'), with: modifier }, true),
    ...procedures({
      'sbpl-operation?': ([value]) => value instanceof Operation,
      'sbpl-modifier?': ([value]) => value instanceof Modifier,
    }),
    ...syntaxes({
      'with-filter': ([filter, ...body], machine, scope) => {
        const added = asFilter(machine.evaluate(asValue(filter), scope), machine);
        return inside({ filters: [...context.filters, added] }, body, machine, scope);
      },
      'with-modifier': ([first, ...body], machine, scope) => {
        const added = machine.evaluate(asValue(first), scope);
        if (!(added instanceof Modifier))
          return added instanceof Opaque ? added : expected('a modifier', added);
        return inside({ modifiers: [...context.modifiers, added] }, body, machine, scope);
      },
      'apply-message-filter': (body, machine, scope) => {
        const messages: string[] = [];
        inside({ messages, filters: [], modifiers: [] }, body, machine, scope);
        return new Modifier(MESSAGE_FILTER, [MESSAGE_FILTER, ...messages].join(' '));
      },
    }),
  ];
}

/** The order of modifiers does not matter, but that of message filters may, so they make one effect. */
function listEffects(modifiers: readonly Modifier[]): string[] {
  const effects = modifiers.flatMap(({ name, effect }) => (name === MESSAGE_FILTER ? [] : effect));
  const filters = modifiers.flatMap(({ name, effect }) => (name === MESSAGE_FILTER ? effect : []));
  return filters.length > 0 ? [...effects, filters.join(' ')] : effects;
}

/** A generated profile says the same of thousands of paths, and need not keep a list for each. */
function shared<Item>(items: readonly Item[], earlier: readonly Item[] | undefined): readonly Item[] {
  return earlier?.length === items.length && items.every((item, at) => item === earlier[at])
    ? earlier
    : items;
}

const modifier: BuiltIn = (args, machine) => {
  const [name] = args;
  const effect = printValues(args, machine).join(' ');
  if (name instanceof Opaque) return new Modifier('unknown', effect);
  if (name instanceof Constant && MODIFIERS.includes(name.name)) return new Modifier(name.name, effect);
  return expected('the name of a modifier, such as no-log', name);
};

function check(
  outcome: RuleOutcome,
  operations: readonly Operation[],
  modifiers: readonly string[],
  messages: boolean,
): void {
  if (operations.length === 0) throw new Fault(`${outcome} needs at least one operation`);
  if (outcome === 'deny' && modifiers.includes('report')) {
    throw new Fault('the report modifier does not apply to a deny');
  }
  const misplaced = operations.find(
    (each) => each.name === 'storage-class-map' || (!messages && MESSAGE_OPERATIONS.covers(each)),
  );
  if (misplaced) throw new Fault(`the operation ${misplaced.name} is not applicable in this context`);
}
