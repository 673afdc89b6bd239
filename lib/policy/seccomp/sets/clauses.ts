import type { Clause, ClauseList } from '../../sets/types.js';
import { allows, describeAction, RETURN } from '../actions.js';
import { type CallRule, listCallRules, listOutranking, toRuling } from '../call-rules.js';
import { makeAbiRuling, makeStubRuling } from '../filter.js';
import type { ParsedProfile } from '../profile.js';
import { describeUnguardable, type Ruling, toDecision, unknown } from '../rulings.js';
import { UNGUARDABLE } from '../syscalls.js';
import type { CallSet, CallSets } from './call-set.js';
import type { Containers } from './containers.js';

type CallClause = Clause<CallSet>;

/** Such a call fails with no filter too, so it is not the filter that refuses it. */
const NO_SUCH_CALL = { outcome: 'allow', rule: { text: 'the architecture has no such call' } } as const;

/** What `decideCall` says of each call, for all containers at once. */
export class CallClauses {
  readonly #profile: ParsedProfile;
  readonly #sets: CallSets;
  readonly #containers: Containers;
  /** What every call gets alike. */
  readonly #common: Readonly<Record<'unlisted' | 'tooNew' | 'fallback', CallClause>>;

  constructor(profile: ParsedProfile, sets: CallSets, containers: Containers) {
    this.#profile = profile;
    this.#sets = sets;
    this.#containers = containers;
    this.#common = {
      unlisted: this.#toClause(containers.unlisted, makeAbiRuling(profile)),
      tooNew: this.#toClause(sets.none, makeStubRuling(profile)),
      fallback: this.#toClause(sets.all, { action: profile.defaultAction, rule: profile.defaultRule }),
    };
  }

  /** The first clause that has a call decides it. */
  list(name: string): ClauseList<CallSet> {
    const { all, none } = this.#sets;
    if (UNGUARDABLE.has(name)) {
      return [{ accesses: all, decision: unknown(describeUnguardable(name)), effects: ['not filtered'] }];
    }
    const clauses: CallClause[] = [];
    for (const clause of this.#rank(name)) {
      if (clause.accesses !== none) clauses.push(clause);
      if (clause.accesses === all) break;
    }
    return clauses;
  }

  *#rank(name: string): Generator<CallClause> {
    const { defaultAction } = this.#profile;
    const { unlisted, tooNew, fallback } = this.#common;
    const rules = listCallRules(this.#profile, name, true);
    const added = rules.filter(({ entry }) => entry.action !== defaultAction);
    yield { accesses: this.#containers.findLacking(name), decision: NO_SUCH_CALL, effects: [] };
    yield unlisted;
    for (const rule of added) if (rule.conditions.length === 0) yield this.#match(rule);
    yield { ...tooNew, accesses: this.#containers.findTooNew(name) };
    if (added.some(({ conditions }) => conditions.length > 0)) yield* this.#rankConditional(name, added);
    // A skipped rule has the default's action, and tells the author more than the default does.
    for (const rule of rules) if (rule.entry.action === defaultAction) yield this.#match(rule);
    yield fallback;
  }

  *#rankConditional(name: string, added: readonly CallRule[]): Generator<CallClause> {
    const clauses = added
      .filter(({ conditions }) => conditions.length > 0)
      .map((rule) => {
        const clause = this.#match(rule);
        const outranked = listOutranking(rule, added).map(({ entry }) =>
          this.#containers.findApplying(entry),
        );
        return { ...clause, accesses: clause.accesses.minus(outranked) };
      });
    const rules = clauses.flatMap(({ decision }) => decision.rule ?? []);
    const cause = `entries with different actions match this ${name}, and libseccomp defines no order for them`;
    yield {
      accesses: findOverlap(clauses, this.#sets),
      decision: { ...unknown(cause), ...(rules[0] && { rule: rules[0] }) },
      // Any change to the rules may sway libseccomp's choice.
      effects: [rules.map(({ text }) => text).join('; ')],
    };
    yield* clauses;
  }

  #match(rule: CallRule): CallClause {
    const applying = this.#containers.findApplying(rule.entry);
    if (rule.conditions.length === 0) return this.#toClause(applying, toRuling(rule));
    const { narrow } = this.#containers;
    const whole = this.#sets.where(rule.conditions, 64).minus([narrow]);
    const lowHalves = this.#sets.where(rule.conditions, 32).and(narrow);
    return this.#toClause(applying.and(this.#sets.unite([whole, lowHalves])), toRuling(rule));
  }

  #toClause(accesses: CallSet, ruling: Ruling): CallClause {
    const { action } = ruling;
    const decision = toDecision([ruling]);
    const listener = action === RETURN.notify ? this.#profile.listener : [];
    return {
      accesses,
      decision: decision.outcome === 'unknown' ? { ...decision, rule: ruling.rule() } : decision,
      effects: allows(action) ? [] : [describeAction(action), ...listener],
    };
  }
}

/** The calls that clauses with different effects both have. */
function findOverlap(clauses: readonly CallClause[], sets: CallSets): CallSet {
  const byEffects = new Map<string, CallSet[]>();
  for (const { accesses, effects } of clauses) {
    const group = byEffects.get(String(effects)) ?? [];
    group.push(accesses);
    byEffects.set(String(effects), group);
  }
  const findShared = (groups: readonly CallSet[]): CallSet => {
    if (groups.length < 2) return sets.none;
    const halves = [groups.slice(0, groups.length >> 1), groups.slice(groups.length >> 1)];
    return sets.unite([...halves.map(findShared), sets.intersect(halves.map((half) => sets.unite(half)))]);
  };
  return findShared([...byEffects.values()].map((group) => sets.unite(group)));
}
