import type { Access } from '../../specimen/access.js';
import { describePlace } from '../errors.js';
import type { Decision, Rule, System } from '../policy.js';
import { allows, denies, errnoOf, kindOf, sameEffect } from './actions.js';
import { RETURN } from './bpf.js';
import { type Invocation, invocationsOf } from './calls.js';
import { allHold } from './conditions.js';
import type { Filter, Ruling } from './filter.js';
import type { Clause } from './overlaps.js';
import { syscallNumber, UNGUARDABLE } from './syscalls.js';

/** The first of an attempt's calls that is not allowed decides; where all are, the last does. */
export function predictAccess(filter: Filter, access: Access, system: System): Decision {
  let decision: Decision | undefined;
  for (const invocation of invocationsOf(access, system)) {
    decision = decide(filter, invocation);
    if (decision.outcome !== 'allow') break;
  }
  return decision ?? unknown('Linux has no Mach services');
}

/** `SCMP_ACT_ALLOW kill (line 3, column 5)` */
export function cite(rule: Rule): string {
  return `${rule.text} (${describePlace(rule)})`;
}

function decide(filter: Filter, { name, args }: Invocation): Decision {
  if (syscallNumber(name, filter.arch) === undefined) {
    return unknown(`${name} is not a known system call on ${filter.arch}`);
  }
  if (UNGUARDABLE.has(name)) return unknown(`recent kernels carry out ${name} without asking seccomp`);
  const { kept, skipped } = filter.call(name);
  const rulingOf = ({ entry }: Clause): Ruling => ({ action: entry.action, rule: () => entry.rule(name) });
  const miscompiled = filter.miscompiledBy(name);
  if (miscompiled.length) {
    return unknown(`libseccomp may miscompile ${name} because of ${miscompiled.map(cite).join(' and ')}`);
  }
  let values: ReturnType<typeof args> | undefined;
  const matches = ({ conditions }: Clause): boolean | undefined => {
    if (conditions.length === 0) return true;
    values ??= args();
    return allHold(conditions, values);
  };
  const certain = kept.filter(matches).map(rulingOf);
  const possible = kept.filter((clause) => matches(clause) === undefined).map(rulingOf);
  // A skipped clause has the default's action, and tells the author more than the default does.
  const restated = certain.length ? undefined : skipped.find(matches);
  const ruling = certain[0] ?? (restated ? rulingOf(restated) : filter.fallback(name));
  const differs = ({ action }: Ruling): boolean => !sameEffect(action, ruling.action);
  const rival = certain.find(differs);
  if (rival) {
    return unknown(
      `both ${cite(ruling.rule())} and ${cite(rival.rule())} match, and libseccomp defines no order for them`,
    );
  }
  const open = possible.find(differs);
  if (open) return unknown(`${cite(open.rule())} tests an argument that is not known before the attempt`);
  return decisionOf(ruling.action, ruling.rule());
}

function decisionOf(action: number, rule: Rule): Decision {
  if (allows(action)) return { outcome: 'allow', rule };
  const errno = errnoOf(action);
  if (denies(action))
    return errno === undefined ? { outcome: 'deny', rule } : { outcome: 'deny', rule, errno };
  if (kindOf(action) === RETURN.errno) return unknown(`${cite(rule)} skips the call and reports success`);
  const judge = action === RETURN.notify ? "the runtime's listener" : 'a tracer';
  return unknown(`${cite(rule)} leaves the answer to ${judge}`);
}

function unknown(cause: string): Decision {
  return { outcome: 'unknown', cause };
}
