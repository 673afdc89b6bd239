import { Note } from '../abi.js';
import type { Assessment } from '../policy/stack.js';
import type { PlannedStep } from '../specimen/accept.js';
import { signalName } from '../support/errno.js';
import { attemptOf } from './attempt.js';
import { compare, type RunFacts } from './comparison.js';
import type { Observation } from './observation.js';
import type { AttemptRecord, SandboxCheck, StepReport } from './types.js';
import { type Backend, inconclusive, type Judgement, judge } from './verdict.js';

/** All that is known of a step before any attempt. */
export interface Forecast {
  readonly check: SandboxCheck;
  /** About the attempt itself, whatever the query asks. Undefined if no policy was loaded. */
  readonly assessment?: Assessment | undefined;
  /** Where the attempt's path leads on this host. */
  readonly resolved?: string | undefined;
  /** Why this host cannot make the attempt. */
  readonly unsupported?: string | undefined;
  /** Under Seatbelt: the signals that the profile may send for this attempt. Any other is a stray one. */
  readonly signals?: readonly number[];
}

export interface StepContext extends RunFacts {
  /** Undefined if no worker got the plan. */
  readonly backend: Backend | undefined;
  /** Expectations are judged on predictions. */
  readonly predictionOnly: boolean;
}

/** The expectation that each verdict meets. */
const OBSERVED = {
  allowed: 'allow',
  denied: 'deny',
  masked: 'deny',
  bypassed: undefined,
  inconclusive: undefined,
} as const;

/** Puts a step's three channels side by side. A pure function. */
export function stepReport(
  step: PlannedStep,
  forecast: Forecast,
  seen: Observation | undefined,
  context: StepContext,
): StepReport {
  const { check } = forecast;
  const attempt = attemptOf(step, seen);
  const { verdict, reason, message } = judgementOf(step, forecast, seen, context);
  const notes = seen?.notes ?? 0;
  if (reason === 'refused' || reason === 'unsupported') attempt.error = message;
  if (seen?.outcome === 'ok' && !(notes & Note.moved) && (verdict === 'allowed' || !seen.sides)) {
    attempt.observed_path = forecast.resolved ?? null;
  }
  const comparison = compare(step, check, attempt, context);
  const observed = OBSERVED[verdict];
  const met = context.predictionOnly ? check.outcome === step.expect : meets(step, observed, attempt);
  const signal =
    seen && !attempt.child_pid && forecast.signals?.includes(seen.signal) !== false ? seen.signal : 0;
  return {
    step_id: step.id,
    expect: step.expect ?? null,
    verdict,
    reason,
    message,
    route: null,
    mount: null,
    evidence: context.predictionOnly ? 'prediction' : 'kernel',
    met: step.expect === undefined ? null : met,
    mismatch:
      step.asksAttempt &&
      observed !== undefined &&
      comparison.prediction !== 'unavailable' &&
      comparison.prediction !== observed &&
      !(notes & Note.changed),
    sandbox_check: check,
    attempt,
    deny_signal: signal ? { signal, name: signalName(signal), delta: 1 } : null,
    comparison,
    drift: comparison.conclusion === 'agreement' ? false : null,
  };
}

function judgementOf(
  { access, attempt }: PlannedStep,
  { assessment, unsupported, signals }: Forecast,
  seen: Observation | undefined,
  { backend, predictionOnly }: StepContext,
): Judgement {
  if (!access) return inconclusive('unsupported', `unknown attempt ${attempt.kind}/${attempt.action}`);
  if (!seen || !backend || !assessment) {
    return inconclusive(
      'not_run',
      predictionOnly ? 'nothing was attempted: the evidence is a prediction' : 'no worker ran',
    );
  }
  if (unsupported) return inconclusive('unsupported', unsupported);
  return judge(
    access,
    seen,
    assessment,
    signals?.includes(seen.signal) ? { ...backend, kills: true } : backend,
  );
}

function meets({ expect }: PlannedStep, observed: string | undefined, attempt: AttemptRecord): boolean {
  return observed === expect && (expect === 'deny' || attempt.child_exit_code === attempt.expected_exit_code);
}
