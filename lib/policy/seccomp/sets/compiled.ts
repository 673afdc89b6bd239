import type { Rule } from '../../policy.js';
import type { CompiledCalls } from '../../sets/types.js';
import { type CallRule, listCallRules } from '../call-rules.js';
import { describeCondition } from '../conditions.js';
import { findMiscompiled } from '../lint/pairs.js';
import { MULTIPLEXERS } from '../multiplexers.js';
import type { ParsedProfile } from '../profile.js';
import type { CallSet, CallSets } from './call-set.js';
import type { Containers } from './containers.js';

type AddedRule = CallRule & { readonly where: CallSet };

/** The rules of each call as libseccomp gets them, in any container. */
export function describeCompiled(
  profile: ParsedProfile,
  sets: CallSets,
  containers: Containers,
): CompiledCalls {
  const listAdded = (name: string): AddedRule[] => {
    const absent = [containers.findLacking(name), containers.unlisted];
    const rules = listCallRules(profile, name, true)
      .filter(({ entry }) => entry.action !== profile.defaultAction)
      .map((rule) => ({ ...rule, where: containers.findApplying(rule.entry).minus(absent) }));
    // A rule without conditions takes the place of all that have some.
    const outright = sets.unite(rules.flatMap(({ conditions, where }) => (conditions.length ? [] : where)));
    return rules
      .map((rule) => (rule.conditions.length ? { ...rule, where: rule.where.minus([outright]) } : rule))
      .filter(({ where }) => where !== sets.none);
  };
  return {
    listMiscompiled() {
      const conditional = profile.entries.filter(({ alternatives }) => alternatives.flat().length > 0);
      const names = new Set([...conditional.flatMap((entry) => entry.names), ...MULTIPLEXERS.keys()]);
      return [...names].flatMap((name): [string, Rule][] => {
        const [, later] =
          findMiscompiled(listAdded(name).filter(({ conditions }) => conditions.length)) ?? [];
        return later ? [[name, later.entry.rule(later.name)]] : [];
      });
    },
    identify: (name) =>
      JSON.stringify([
        profile.defaultAction,
        listAdded(name).map(({ entry, conditions, where }) => [
          entry.action,
          conditions.map(describeCondition),
          where.key,
        ]),
      ]),
  };
}
