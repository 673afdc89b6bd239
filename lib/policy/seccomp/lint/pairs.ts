import { sameEffect } from '../actions.js';
import { listResults } from '../arguments.js';
import type { CallRule } from '../call-rules.js';
import { type Condition, OPERATORS } from '../conditions.js';
import { matchRules } from '../decide.js';

type Pair = readonly [CallRule, CallRule];

/** Two rules with different effects that match the same call, in their order. */
export function findRivals(rules: readonly CallRule[]): Pair | undefined {
  if (rules.length < 2) return undefined;
  for (const [earlier, later] of listResults([], (input) => matchRules(rules, input, 64))?.keys() ?? []) {
    if (earlier && later) return [earlier, later];
  }
  return undefined;
}

/** Rules of `losers`, each with a rule of `winners` that gives one of its calls another effect. */
export function listOverridden(losers: readonly CallRule[], winners: readonly CallRule[]): Pair[] {
  if (losers.length === 0 || winners.length === 0) return [];
  const results = listResults([], (input) =>
    input.diagrams.combine(
      matchRules(losers, input, 64),
      matchRules(winners, input, 64),
      ([loser], matches) => {
        const winner = loser && matches.find(({ entry }) => !sameEffect(entry.action, loser.entry.action));
        return winner && ([loser, winner] as const);
      },
    ),
  );
  return [...(results?.keys() ?? [])].filter((pair) => pair !== undefined);
}

/** The first two rules, in their order, that libseccomp may miscompile. */
export function findMiscompiled(rules: readonly CallRule[]): Pair | undefined {
  for (const [at, later] of rules.entries()) {
    const earlier = rules.find((candidate, before) => before < at && mayMiscompile(candidate, later));
    if (earlier) return [earlier, later];
  }
  return undefined;
}

/**
 * Whether libseccomp may compile two rules of one call into a filter that follows neither. This is a guess,
 * since `lint` has no compiled filter to read. libseccomp merges rules into a tree of 32-bit comparisons, and
 * goes wrong in two ways: it shares a branch between an inequality and another test of the same argument, and
 * it prunes a longer rule as if a test and its opposite were one.
 */
function mayMiscompile(earlier: CallRule, later: CallRule): boolean {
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

/** An inequality that has more conditions beneath it, or whose bound needs more than 32 bits. */
function branches(condition: Condition, { conditions }: CallRule): boolean {
  if (condition.op === OPERATORS.SCMP_CMP_EQ || condition.op === OPERATORS.SCMP_CMP_MASKED_EQ) return false;
  return condition !== conditions.at(-1) || condition.value > 0xffff_ffffn;
}

/** libseccomp numbers NE, LT and LE three below EQ, GE and GT. */
function opposite(one: Condition, other: Condition): boolean {
  const masked = Math.max(one.op, other.op) === OPERATORS.SCMP_CMP_MASKED_EQ;
  return !masked && one.value === other.value && Math.abs(one.op - other.op) === 3;
}
