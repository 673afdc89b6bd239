import { type Condition, OPERATORS, sameCondition } from './conditions.js';
import { MULTIPLEXERS } from './multiplexers.js';
import type { ParsedProfile, ProfileEntry } from './profile.js';
import type { Ruling } from './rulings.js';

/** A rule as libseccomp gets it: the action of an entry for one of its names, where all the conditions hold. */
export interface CallRule {
  readonly entry: ProfileEntry;
  readonly name: string;
  readonly conditions: readonly Condition[];
}

/** The rules for a call in their order, whether or not their entries apply. */
export function listCallRules(profile: ParsedProfile, call: string, multiplexed: boolean): CallRule[] {
  const selectors = multiplexed ? MULTIPLEXERS.get(call) : undefined;
  const entries = selectors ? profile.entries : (profile.entriesByName.get(call) ?? []);
  const rules: CallRule[] = [];
  for (const entry of entries) {
    for (const name of selectors ? entry.names : [call]) {
      if (name !== call && !selectors?.has(name)) continue;
      for (const conditions of entry.alternatives) {
        rules.push({ entry, name, conditions: select(selectors?.get(name), conditions) });
      }
    }
  }
  return rules;
}

/** The earlier rules that `rule` only adds conditions to. libseccomp keeps those in its place. */
export function listOutranking(rule: CallRule, rules: readonly CallRule[]): CallRule[] {
  if (rule.conditions.length < 2) return [];
  return rules
    .slice(0, rules.indexOf(rule))
    .filter(
      ({ conditions }) =>
        conditions.length < rule.conditions.length &&
        conditions.every((condition, at) => sameCondition(condition, rule.conditions[at])),
    );
}

export function toRuling({ entry, name }: CallRule): Ruling {
  return { action: entry.action, rule: () => entry.rule(name) };
}

/**
 * libseccomp copies a rule to its call's multiplexer. The selector takes the place of a test of the first
 * argument, and other tests stay, although the multiplexer has other arguments there.
 */
function select(selector: number | undefined, conditions: readonly Condition[]): readonly Condition[] {
  if (selector === undefined) return conditions;
  const selects = { index: 0, op: OPERATORS.SCMP_CMP_EQ, value: BigInt(selector), valueTwo: 0n };
  return [selects, ...conditions.filter(({ index }) => index > 0)];
}
