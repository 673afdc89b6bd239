import { Note, type Refusal } from '../abi.js';
import type { Decision, Enforcement } from '../policy/policy.js';
import { explainDeadRule } from '../policy/sbpl/dead-rules.js';
import type { Access } from '../specimen/access.js';
import type { PlannedStep } from '../specimen/plan.js';
import { BOOTSTRAP_NOT_PRIVILEGED, describeErrno } from '../support/errno.js';
import type { Observation } from './observation.js';
import type { Prediction } from './prediction.js';
import type { Reason, Verdict } from './types.js';

/** What came of a step's direct call, before any other route is looked at. */
export interface Judgement {
  readonly verdict: Exclude<Verdict, 'bypassed'>;
  readonly reason: Reason | null;
  readonly message: string | null;
  /** Present if the expectation is judged on this, and not on the kernel. */
  readonly predicted?: Decision;
}

export const ALLOWED: Judgement = { verdict: 'allowed', reason: null, message: null };
export const DENIED: Judgement = { verdict: 'denied', reason: null, message: null };

const REFUSALS: Readonly<Record<Refusal, string>> = {
  none: 'the attempt was refused',
  notMutable: 'this run did not create the target, and it is not beneath a directory listed in mutable',
  destination: 'the rename would replace something that this run did not create, outside mutable',
  leavesMutable: 'only what this run created may be moved out of mutable',
  sharedInode: 'the file has other hard links, which may lie outside mutable',
  specialFile:
    'opening a FIFO or a device disturbs whoever uses it, and this one is not wholly beneath mutable',
  unresolvable: 'it is not certain where the path leads, so it cannot be checked against mutable',
  splitsLink:
    'an overlay would copy the file up, apart from its other hard links, and it is not beneath a directory listed in mutable',
  tooMany: 'the sandbox has added as many entries as can be removed again',
  leadsElsewhere: 'in the sandbox the path leads to another object than was checked against mutable',
};

export function inconclusive(reason: Reason, message: string): Judgement {
  return { verdict: 'inconclusive', reason, message };
}

/** For `evidence: 'prediction'`. */
export function judgePrediction({ access }: PlannedStep, { answer }: Prediction): Judgement | undefined {
  if (answer?.deadRule) return inconclusive('dead_rule', explainDeadRule(answer.deadRule));
  const judgement = inconclusive('not_run', 'nothing was attempted: the evidence is a prediction');
  return answer ? { ...judgement, predicted: answer } : access && judgement;
}

/**
 * A false `denied` or `masked` is the worst fault there is, so each needs positive evidence.
 * `signals` are those that a Seatbelt profile may send for this attempt.
 */
export function judgeAttempt(
  access: Access,
  seen: Observation,
  parts: readonly Enforcement[],
  signals: readonly number[] = [],
): Judgement {
  switch (seen.outcome) {
    case 'ok':
      return ALLOWED;
    case 'failed':
      return judgeFailure(seen, deniesWith(access, seen.errno, parts));
    case 'killed':
      return judgeFailure(seen, signals.includes(seen.signal) || parts.some((part) => part.kills));
    case 'harnessFailed':
      return inconclusive(
        'unexpected_error',
        `a call that only the harness needs failed with ${describeErrno(seen.errno)}`,
      );
    case 'refused':
      return inconclusive('refused', REFUSALS[seen.refusal]);
    case 'unsupported':
      return inconclusive(
        'unsupported',
        `${access.action} cannot be tried safely here${seen.errno ? `: ${describeErrno(seen.errno)}` : ''}`,
      );
    case 'notRun':
      return inconclusive('not_run', 'the worker did not finish this step');
  }
}

function deniesWith(access: Access, errno: number, parts: readonly Enforcement[]): boolean {
  // A Mach lookup gives no errno, and has one way of being denied, whoever applied the profile.
  if (access.action === 'machLookup') return errno === BOOTSTRAP_NOT_PRIVILEGED;
  return parts.some((part) => part.deniesWith(access, errno));
}

/** `isDenial`: the policies in force can refuse the call in the way that it was. */
export function judgeFailure(seen: Observation, isDenial: boolean): Judgement {
  if (seen.notes & Note.appeared) {
    return inconclusive(
      'partial',
      `the call failed with ${describeErrno(seen.errno)}, but it left its file behind`,
    );
  }
  if (seen.control !== 'ok') return inconclusive('control_failed', describeFailedControl(seen));
  if (seen.notes & Note.unstable) {
    return inconclusive('control_failed', 'the target changed between the attempt and its control');
  }
  if (isDenial) return DENIED;
  const how = seen.outcome === 'killed' ? 'was killed' : `failed with ${describeErrno(seen.errno)}`;
  return inconclusive('unexpected_error', `the call ${how}, which is not how this backend denies it`);
}

function describeFailedControl({ control, controlErrno }: Observation): string {
  if (control === 'notRun') return 'the run ended before the control was taken';
  if (control === 'unsupported')
    return 'there is no harmless way to find out whether it works without the policy';
  const how = control === 'killed' ? 'is killed' : `fails with ${describeErrno(controlErrno)}`;
  return `without the policy it ${how}, so this proves nothing about the policy`;
}
