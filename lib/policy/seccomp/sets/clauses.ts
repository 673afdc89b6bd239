import type { Clause, ClauseList } from '../../sets/types.js';
import { allows, describeAction, RETURN } from '../actions.js';
import { type CallRule, listCallRules, listOutranking, toRuling } from '../call-rules.js';
import { makeAbiRuling, makeStubRuling } from '../filter.js';
import type { Profile } from '../profile.js';
import { describeUnguardable, type Ruling, toDecision, unknown } from '../rulings.js';
import { UNGUARDABLE } from '../syscalls.js';
import type { CallSet, CallSets } from './call-set.js';
import type { Containers } from './containers.js';

/** What `decideCall` says of a call, for all containers at once. The first clause that has a call decides it. */
export function listClauses(
  profile: Profile,
  name: string,
  sets: CallSets,
  containers: Containers,
): ClauseList<CallSet> {
  if (UNGUARDABLE.has(name)) {
    return [{ accesses: sets.all, decision: unknown(describeUnguardable(name)), effects: ['not filtered'] }];
  }
  const clauses: Clause<CallSet>[] = [];
  const add = (accesses: CallSet, ruling: Ruling): void => {
    if (accesses === sets.none || clauses.at(-1)?.accesses === sets.all) return;
    const decision = { ...toDecision([ruling]), rule: ruling.rule() };
    clauses.push({ accesses, decision, effects: listEffects(ruling.action, profile) });
  };
  const findMatches = ({ entry, conditions }: CallRule): CallSet => {
    const applying = containers.findApplying(entry);
    if (conditions.length === 0) return applying;
    const wide = sets.where(conditions, 64).minus([containers.narrow]);
    return applying.and(sets.unite([wide, sets.where(conditions, 32).and(containers.narrow)]));
  };

  const rules = listCallRules(profile, name, true);
  const added = rules.filter(({ entry }) => entry.action !== profile.defaultAction);
  add(containers.findLacking(name), {
    action: RETURN.killThread,
    rule: () => ({ text: `there is no ${name} here` }),
  });
  add(containers.unlisted, makeAbiRuling(profile));
  for (const rule of added) if (rule.conditions.length === 0) add(findMatches(rule), toRuling(rule));
  if (clauses.at(-1)?.accesses === sets.all) return clauses;

  add(containers.findTooNew(name), makeStubRuling(profile));
  const conditional = new Map<CallRule, CallSet>();
  for (const rule of added.filter(({ conditions }) => conditions.length > 0)) {
    const outranked = listOutranking(rule, added).map(({ entry }) => containers.findApplying(entry));
    conditional.set(rule, findMatches(rule).minus(outranked));
  }
  clauses.push(...listOverlap(conditional, name, sets));
  for (const [rule, accesses] of conditional) add(accesses, toRuling(rule));
  // A skipped rule has the default's action, and tells the author more than the default does.
  for (const rule of rules)
    if (rule.entry.action === profile.defaultAction) add(findMatches(rule), toRuling(rule));
  add(sets.all, { action: profile.defaultAction, rule: profile.defaultRule });
  return clauses;
}

function listEffects(action: number, { listener }: Profile): string[] {
  if (allows(action)) return [];
  return [describeAction(action), ...(action === RETURN.notify ? listener : [])];
}

/** The calls that match rules with different effects. Any change to those rules may sway libseccomp's choice. */
function listOverlap(rules: ReadonlyMap<CallRule, CallSet>, name: string, sets: CallSets): Clause<CallSet>[] {
  const byEffect = new Map<number, CallSet[]>();
  for (const [{ entry }, accesses] of rules) {
    const effect = allows(entry.action) ? RETURN.allow : entry.action;
    const group = byEffect.get(effect) ?? [];
    group.push(accesses);
    byEffect.set(effect, group);
  }
  if (byEffect.size < 2) return [];
  const findShared = (groups: readonly CallSet[]): CallSet => {
    if (groups.length < 2) return sets.none;
    const halves = [groups.slice(0, groups.length >> 1), groups.slice(groups.length >> 1)];
    return sets.unite([...halves.map(findShared), sets.intersect(halves.map((half) => sets.unite(half)))]);
  };
  const written = [...rules.keys()].map((rule) => toRuling(rule).rule());
  const cause = `entries with different actions match this ${name}, and libseccomp defines no order for them`;
  return [
    {
      accesses: findShared([...byEffect.values()].map((group) => sets.unite(group))),
      decision: { ...unknown(cause), ...(written[0] && { rule: written[0] }) },
      effects: [written.map(({ text }) => text).join('; ')],
    },
  ];
}
