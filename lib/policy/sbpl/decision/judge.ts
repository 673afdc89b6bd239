import { describePlace } from '../../errors.js';
import type { Rule } from '../../policy.js';
import { isText, type Leaf } from '../language/filter.js';
import type { Exception, Operation } from '../language/operations.js';
import type { Hole, Profile, RuleOutcome, Statement } from '../language/profile.js';
import { respeller } from './accents.js';
import { match, unsettled } from './match.js';
import { type Alternative, RuleIndex } from './rule-index.js';
import type { Subject } from './subject.js';

/** A decision. A statement that decided stands for itself. */
export type SbplRuling =
  | Statement
  | { readonly outcome: RuleOutcome; readonly rule: Rule }
  /** `varies`: the subject is open, and looking at what is beneath it may settle the matter. */
  | { readonly outcome: 'unknown'; readonly cause: string; readonly varies?: boolean };

export const isStatement = (ruling: SbplRuling): ruling is Statement => 'order' in ruling;
export const isAlternative = (ruling: SbplRuling | Alternative): ruling is Alternative =>
  'statement' in ruling;

/** The statements that name one operation. */
interface OperationRules {
  readonly operation: Operation;
  readonly index: RuleIndex | undefined;
  /** The last one without a filter. */
  readonly bare: Statement | undefined;
  readonly exception: Exception | undefined;
  readonly parent: OperationRules | undefined;
}

export const NO_DEFAULT: { readonly outcome: 'deny'; readonly rule: Rule } = {
  outcome: 'deny',
  rule: { text: 'no rule matches, and a profile without a default denies' },
};

/**
 * Decides an operation as a Mac does: by the last matching filtered rule on its own name, failing that by the
 * last unfiltered one, failing that in the same way by its parent.
 */
export class Judge {
  /** The other spellings of a path that the profile may mean by it. */
  readonly respell: (path: string) => readonly string[];
  readonly #version: number;
  readonly #hole: Hole | undefined;
  readonly #statements = new Map<Operation, Statement[]>();
  readonly #levels = new Map<Operation, OperationRules>();

  constructor({ version, holes, statements }: Profile) {
    this.#version = version;
    this.#hole = holes.at(-1);
    this.respell = respeller(statements);
    for (const statement of statements) {
      for (const operation of statement.operations) {
        const list = this.#statements.get(operation);
        if (list) list.push(statement);
        else this.#statements.set(operation, [statement]);
      }
    }
  }

  decide(operation: Operation, subject: Subject): SbplRuling {
    const ruling = this.decideByAlternative(operation, subject);
    return isAlternative(ruling) ? ruling.statement : ruling;
  }

  /** Where a filtered statement decides, this says by which of its filters. */
  decideByAlternative(operation: Operation, subject: Subject): SbplRuling | Alternative {
    return this.#decideAt(this.#level(operation), operation, subject);
  }

  /** The operations that some statement names. */
  named(): Operation[] {
    return [...this.#statements.keys()];
  }

  /** The statements that name the operation or one above it. */
  bearingOn(operation: Operation | undefined): Statement[] {
    return operation ? [...(this.#statements.get(operation) ?? []), ...this.bearingOn(operation.parent)] : [];
  }

  #decideAt(level: OperationRules, operation: Operation, subject: Subject): SbplRuling | Alternative {
    let last: Alternative | undefined;
    let doubts: Alternative[] | undefined;
    for (const clauses of level.index?.candidates(operation, subject) ?? []) {
      for (let at = clauses.length - 1; at >= 0; at--) {
        const clause = clauses[at] as Alternative;
        if (last && clause.statement.order <= last.statement.order) break;
        const truth = match(clause.filter, operation, subject);
        if (truth) last = clause;
        if (truth !== undefined) continue;
        doubts ??= [];
        doubts.push(clause);
      }
    }
    const floor = last?.statement.order ?? -1;
    // What a missing import says about this very name would outrank all but a later filtered rule.
    const hole = this.#hole && floor < this.#hole.before ? this.#hole : undefined;
    const base: SbplRuling | Alternative = hole
      ? { outcome: 'unknown', cause: `${hole.cause}, and could decide this; give a copy in import_paths` }
      : (last ?? level.bare ?? this.#fallBack(level, operation, subject));
    if (!doubts) return base;
    const first = hole?.before ?? floor + 1;
    return weigh(
      base,
      doubts.filter(({ statement }) => statement.order >= first),
      operation,
      subject,
    );
  }

  #fallBack(
    { exception, parent, operation: own }: OperationRules,
    operation: Operation,
    subject: Subject,
  ): SbplRuling | Alternative {
    if (exception && !exception.doubtful) {
      return { outcome: exception.outcome, rule: { text: describeException(own, exception) } };
    }
    const inherited = parent ? this.#decideAt(parent, operation, subject) : NO_DEFAULT;
    if (!exception || inherited.outcome === exception.outcome || inherited.outcome === 'unknown')
      return inherited;
    return { outcome: 'unknown', cause: describeException(own, exception) };
  }

  #level(operation: Operation): OperationRules {
    let level = this.#levels.get(operation);
    if (!level) {
      const statements = this.#statements.get(operation) ?? [];
      level = {
        operation,
        index: statements.some(({ filter }) => filter) ? new RuleIndex(statements) : undefined,
        bare: statements.findLast(({ filter }) => !filter),
        exception: operation.exception(this.#version),
        parent: operation.parent && this.#level(operation.parent),
      };
      this.#levels.set(operation, level);
    }
    return level;
  }
}

export function describeException({ name }: Operation, { doubtful }: Exception): string {
  return doubtful
    ? `no rule names ${name}, and it is not known whether a wider rule covers it`
    : `${name} is outside default and its wildcards, and stays allowed until a rule names it`;
}

/** Clauses that may match, and would outrank `base`, matter only if one of them says otherwise. */
function weigh(
  base: SbplRuling | Alternative,
  doubts: readonly Alternative[],
  operation: Operation,
  subject: Subject,
): SbplRuling | Alternative {
  const rival = doubts.find(({ statement }) => statement.outcome !== base.outcome);
  if (!rival) return base;
  const hangsOnName = ({ filter }: Alternative): boolean =>
    unsettled(filter, operation, subject).some(
      ({ kind, field }) => field === subject.field && (kind === 'regex' || kind === 'prefix'),
    );
  const varies = subject.open && doubts.some(hangsOnName);
  if (base.outcome === 'unknown') return varies ? { ...base, varies } : base;
  const [leaf] = unsettled(rival.filter, operation, subject);
  const doubt = doubtAbout(leaf as Leaf, subject);
  const { rule, standIn } = rival.statement;
  const cause = standIn ? doubt : `the rule at ${describePlace(rule)} may apply, but ${doubt}`;
  return { outcome: 'unknown', cause, varies };
}

function doubtAbout(leaf: Leaf, subject: Subject): string {
  if (leaf.kind === 'unknown') return leaf.cause;
  if (leaf.field === subject.field) {
    if (isText(leaf) && leaf.doubt) return leaf.doubt;
    if (leaf.kind === 'regex' && leaf.pattern.unsupported) {
      return `its regex has ${leaf.pattern.unsupported}, which a Mac does not read in the usual way`;
    }
  }
  return `the query does not settle its ${leaf.field.name} filter`;
}
