import { describePlace } from '../errors.js';
import type { Decision, Rule } from '../policy.js';
import { allows, denies, RETURN, readErrno, readKind } from './actions.js';

/** An action, and the rule that gives it. */
export interface Ruling {
  readonly action: number;
  rule(): Rule;
}

/** What a call may get. There are several where entries overlap, and libseccomp defines no order for them. */
export type Rulings = readonly [Ruling, ...Ruling[]];

/** `SCMP_ACT_ALLOW kill (line 3, column 5)` */
export function cite(rule: Rule): string {
  const place = describePlace(rule);
  return place ? `${rule.text} (${place})` : rule.text;
}

export function toDecision([ruling, rival]: Rulings): Decision {
  const { action } = ruling;
  const rule = ruling.rule();
  if (rival) {
    return unknown(
      `both ${cite(rule)} and ${cite(rival.rule())} match, and libseccomp defines no order for them`,
    );
  }
  if (allows(action)) return { outcome: 'allow', rule };
  if (denies(action)) {
    const errno = readErrno(action);
    return errno === undefined ? { outcome: 'deny', rule } : { outcome: 'deny', rule, errno };
  }
  if (readKind(action) === RETURN.errno) return unknown(`${cite(rule)} skips the call and reports success`);
  const judge = action === RETURN.notify ? "the runtime's listener" : 'a tracer';
  return unknown(`${cite(rule)} leaves the answer to ${judge}`);
}

export function unknown(cause: string): Extract<Decision, { outcome: 'unknown' }> {
  return { outcome: 'unknown', cause };
}

export function describeTooComplex(name: string): string {
  return `the conditions on ${name} are too complex to analyse`;
}

export function describeUnguardable(name: string): string {
  return `recent kernels carry out ${name} without asking seccomp`;
}
