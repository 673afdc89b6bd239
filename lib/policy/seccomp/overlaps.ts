import { type Condition, OPERATORS, sameCondition } from './conditions.js';
import type { Entry } from './profile.js';

/** What an entry adds to libseccomp for one call: an action, where all the conditions hold. */
export interface Clause {
  readonly entry: Entry;
  readonly conditions: readonly Condition[];
}

/** An earlier clause that `clause` only adds conditions to. libseccomp keeps that one in its place. */
export function outranking(clause: Clause, clauses: readonly Clause[]): Clause | undefined {
  if (clause.conditions.length < 2) return undefined;
  return clauses
    .slice(0, clauses.indexOf(clause))
    .find(
      ({ conditions }) =>
        conditions.length < clause.conditions.length &&
        conditions.every((condition, at) => sameCondition(condition, clause.conditions[at])),
    );
}

/** The first two clauses, in their order, that pass a test. */
export function findPair(
  clauses: readonly Clause[],
  test: (earlier: Clause, later: Clause) => boolean,
): readonly [earlier: Clause, later: Clause] | undefined {
  for (const [at, later] of clauses.entries()) {
    const earlier = clauses.find((candidate, before) => before < at && test(candidate, later));
    if (earlier) return [earlier, later];
  }
  return undefined;
}

/**
 * Whether libseccomp may compile two clauses of one call into a filter that follows neither. It merges them
 * into a tree of 32-bit comparisons, and goes wrong in two ways: it shares a branch between an inequality and
 * another test of the same argument, and it prunes a longer clause as if a test and its opposite were one.
 */
export function mayMiscompile(earlier: Clause, later: Clause): boolean {
  const prunes =
    later.conditions.length > 1 ||
    (earlier.conditions.length > 1 && earlier.entry.action === later.entry.action);
  return earlier.conditions.some((one) =>
    later.conditions.some(
      (other) =>
        one.index === other.index &&
        (branches(one, earlier) || branches(other, later) || (prunes && opposite(one, other))),
    ),
  );
}

/** Whether two calls may share instructions, so that a fault in the code of one can spread to the other. */
export function mayShareCode(one: readonly Clause[], other: readonly Clause[]): boolean {
  const comparisons = (clauses: readonly Clause[]): string[] =>
    clauses.flatMap(({ conditions }) =>
      conditions.map(({ index, value }) => `${index} ${value & 0xffff_ffffn}`),
    );
  const own = new Set(comparisons(one));
  return comparisons(other).some((comparison) => own.has(comparison));
}

/** An inequality that has more conditions beneath it, or whose bound needs more than 32 bits. */
function branches(condition: Condition, { conditions }: Clause): boolean {
  if (condition.op === OPERATORS.SCMP_CMP_EQ || condition.op === OPERATORS.SCMP_CMP_MASKED_EQ) return false;
  return condition !== conditions.at(-1) || condition.value > 0xffff_ffffn;
}

/** libseccomp numbers NE, LT and LE three below EQ, GE and GT. */
function opposite(one: Condition, other: Condition): boolean {
  const masked = Math.max(one.op, other.op) === OPERATORS.SCMP_CMP_MASKED_EQ;
  return !masked && one.value === other.value && Math.abs(one.op - other.op) === 3;
}
