import { shorten } from '../../../support/issues.js';
import type { Decision, Rule } from '../../policy.js';
import type { Operation } from '../language/operations.js';
import { printFilter } from '../language/print-filter.js';
import { isAlternative, type Judge } from './judge.js';
import type { Alternative } from './rule-index.js';
import type { Subject } from './subject.js';

/** A rule with up to this many filters can be read whole. */
const FEW_FILTERS = 4;
const LONGEST_PART = 200;

const abridged = new WeakMap<Alternative, Rule>();

/** The judge's answer as a user gets it. */
export function decide(judge: Judge, operation: Operation, subject: Subject): Decision {
  const ruling = judge.decideByAlternative(operation, subject);
  if (isAlternative(ruling)) return { outcome: ruling.outcome, rule: citeRule(ruling) };
  return ruling.outcome === 'unknown'
    ? { outcome: 'unknown', cause: ruling.cause }
    : { outcome: ruling.outcome, rule: ruling.rule };
}

/** An attempt needs both. Where both say the same, the first is the one to name. */
export function both(first: Decision, second: Decision): Decision {
  return rank(second) > rank(first) ? second : first;
}

function rank({ outcome, deadRule }: Decision): number {
  if (outcome === 'deny') return deadRule ? 3 : 4;
  if (outcome === 'allow') return deadRule ? 1 : 0;
  return 2;
}

/** Adds what a reader of the rule would not guess, as a comment. */
export function withCause(decision: Decision, cause: string): Decision {
  if (decision.outcome === 'unknown') return { ...decision, cause: `${cause}: ${decision.cause}` };
  const { rule } = decision;
  return { ...decision, rule: { ...rule, text: `${shorten(rule.text, LONGEST_PART)} ; ${cause}` } };
}

/** A long rule is cut down to the filter that matched. */
function citeRule(clause: Alternative): Rule {
  const { statement, outcome, filter, position, count } = clause;
  if (count <= FEW_FILTERS || statement.standIn) return statement.rule;
  let rule = abridged.get(clause);
  if (!rule) {
    const operations = statement.operations.map(({ name }) => name).join(' ');
    const shown = `${position > 1 ? '… ' : ''}${shorten(printFilter(filter, LONGEST_PART), LONGEST_PART)}${position < count ? ' …' : ''}`;
    rule = {
      ...statement.rule,
      text: `(${outcome} ${operations} ${shown}) ; filter ${position} of ${count}`,
    };
    abridged.set(clause, rule);
  }
  return rule;
}
