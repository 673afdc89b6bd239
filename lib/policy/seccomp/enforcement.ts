import type { Enforcement, Gap, LibseccompLayer, LintFinding, Rule, System } from '../policy.js';
import { errnoOf, kills } from './actions.js';
import { enosysAbove } from './bpf.js';
import { invocationsOf } from './calls.js';
import type { Filter } from './filter.js';
import { droppedRules } from './lint.js';
import { predictAccess } from './model.js';
import type { Clause } from './overlaps.js';

/** The part of an enforcement that depends only on the filter and on the system's libseccomp. */
export interface Plan {
  readonly knows: System['libseccompKnows'];
  readonly layer: LibseccompLayer & { placeOf(rule: number): Rule | undefined };
  /** The calls that the profile names and libseccomp cannot. */
  readonly gaps: ReadonlyMap<string, Gap>;
  readonly warnings: readonly LintFinding[];
  readonly kills: boolean;
}

export function planFor(filter: Filter, knows: System['libseccompKnows']): Plan {
  const { defaultAction } = filter.profile;
  const gaps = new Map<string, Gap>();
  const clauses = filter.names.flatMap((name) => {
    const { added, skipped } = filter.call(name);
    if (knows(name)) return withoutRepeats(added).map((clause) => ({ name, ...clause }));
    const reason = `the profile names ${name}, which this host's libseccomp is too old to know`;
    gaps.set(name, { operation: name, reason, rule: (added[0] ?? skipped[0])?.entry.rule(name) });
    return [];
  });
  const rules = clauses.map(({ name, entry, conditions }) => ({ name, action: entry.action, conditions }));
  return {
    knows,
    layer: {
      kind: 'libseccomp',
      defaultAction,
      rules,
      // The bound comes from the profile alone, so that an old libseccomp changes only the calls in `gaps`.
      preamble: filter.newest ? enosysAbove(filter.newest.number, filter.arch) : new Uint8Array(),
      placeOf: (index) => clauses[index]?.entry.rule(clauses[index].name),
    },
    gaps,
    warnings: droppedRules(filter),
    kills: kills(defaultAction) || rules.some(({ action }) => kills(action)),
  };
}

/** Giving a whole call the same action again changes nothing, and each rule slows the adding of the next. */
function withoutRepeats(clauses: readonly Clause[]): Clause[] {
  const given = new Set<number>();
  return clauses.filter(
    ({ entry, conditions }) => conditions.length > 0 || (!given.has(entry.action) && given.add(entry.action)),
  );
}

export function enforcementOf(filter: Filter, plan: Plan, system: System): Enforcement {
  return {
    backend: 'seccomp',
    lowered: false,
    layers: [plan.layer],
    gaps: [...plan.gaps.values()],
    warnings: plan.warnings,
    kills: plan.kills,
    predict: (access) => predictAccess(filter, access, system),
    explainGap(access, predicted) {
      if (predicted.outcome === 'unknown') return predicted.cause;
      if (plan.gaps.size === 0) return undefined;
      return invocationsOf(access, system).flatMap(({ name }) => plan.gaps.get(name) ?? [])[0]?.reason;
    },
    deniesWith: (access, errno) =>
      invocationsOf(access, system).some(({ name }) =>
        filter.actions(name).some((action) => errnoOf(action) === errno),
      ),
  };
}
