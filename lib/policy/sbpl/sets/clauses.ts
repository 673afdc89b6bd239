import type { Rule } from '../../policy.js';
import { type Clause, EVERYTHING, type Language, NOTHING, TextSet } from '../../sets/index.js';
import { describeException, NO_DEFAULT } from '../decision/judge.js';
import { listAlternatives } from '../language/filter.js';
import type { Exception, Operation } from '../language/operations.js';
import type { Hole, RuleOutcome, Statement } from '../language/profile.js';
import { doubt, identifyFilter } from './filters.js';

/** The statements that name one operation. */
export interface Level {
  readonly operation: Operation;
  readonly statements: readonly Statement[];
  readonly exception: Exception | undefined;
}

export interface ClauseSource {
  /** The operation's own level first, and `default` last. */
  readonly levels: readonly Level[];
  readonly holes: readonly Hole[];
  /** If this is given, a rule counts as an allow only where it has this modifier. */
  readonly modifier: string | undefined;
  readonly values: Language;
  translate(filter: NonNullable<Statement['filter']>): Language;
}

/** These change what is logged, and nothing that a program can see. */
const LOGGING =
  /^(report|no-report|no-log|message|[a-z-]*telemetry[a-z-]*|partial-symbolication|deprecated|no-profile)( |$)/;

/** A profile's rules in the order of their rank, as `Judge` has it. */
export function listClauses({ levels, holes, modifier, values, translate }: ClauseSource): Clause[] {
  const clauses: Clause[] = [];
  const add = (language: Language, decision: Clause['decision'], effects: readonly string[] = []): void => {
    if (language !== NOTHING) clauses.push({ accesses: new TextSet(language, values), decision, effects });
  };
  const addRule = (
    language: Language,
    outcome: RuleOutcome,
    rule: Rule,
    all: readonly string[] = [],
  ): void => {
    if (modifier)
      add(language, { outcome: outcome === 'allow' && all.includes(modifier) ? 'allow' : 'deny', rule });
    else
      add(
        language,
        { outcome, rule },
        all.filter((effect) => !LOGGING.test(effect) && effect !== ESCAPE),
      );
  };

  for (const [height, { operation, statements, exception }] of levels.entries()) {
    const latestFirst = listLatestFirst(statements, holes);
    for (const filtered of [true, false]) {
      for (const entry of latestFirst) {
        if ('before' in entry) {
          // A missing file could hold a rule of either rank on this very name.
          const key = `${entry.identity} ${height} ${filtered}`;
          const cause = `${entry.cause}, and could decide this`;
          add(doubt(key, cause), { outcome: 'unknown', cause, rule: entry.rule }, [key]);
        } else if (filtered && entry.filter) {
          for (const filter of listAlternatives(entry.filter))
            addRule(translate(filter), entry.outcome, entry.rule, entry.effects);
        } else if (!filtered && !entry.filter) {
          addRule(EVERYTHING, entry.outcome, entry.rule, entry.effects);
          return clauses;
        }
      }
    }
    if (!exception) continue;
    const text = describeException(operation, exception);
    addRule(exception.doubtful ? doubt(operation.name, text) : EVERYTHING, exception.outcome, { text });
    if (!exception.doubtful) return clauses;
  }
  addRule(EVERYTHING, 'deny', NO_DEFAULT.rule);
  return clauses;
}

/** The modifier that lets a program out of the sandbox. It has topics of its own. */
export const ESCAPE = 'no-sandbox';

/** All that `listClauses` makes of one level. */
export function identifyLevel({ statements, exception }: Level, holes: readonly Hole[]): string {
  const entries = listLatestFirst(statements, holes).map((entry) =>
    'before' in entry
      ? entry.identity
      : [entry.outcome, entry.effects, entry.filter && identifyFilter(entry.filter)],
  );
  return JSON.stringify([exception, entries]);
}

function listLatestFirst(statements: readonly Statement[], holes: readonly Hole[]): (Statement | Hole)[] {
  return [...statements, ...holes].sort((one, other) => placeInFile(other) - placeInFile(one));
}

function placeInFile(entry: Statement | Hole): number {
  return 'before' in entry ? entry.before - 0.5 : entry.order;
}
