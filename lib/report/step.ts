import type { Mount } from '../policy/command/mount-table.js';
import type { LaunchedPath, RouteFinding } from '../routes/route.js';
import type { PlannedStep } from '../specimen/plan.js';
import { formatException } from '../specimen/via.js';
import { errnoName, signalName } from '../support/errno.js';
import { describeAttempt } from './attempt.js';
import { compare } from './comparison.js';
import type { Observation } from './observation.js';
import type { Prediction } from './prediction.js';
import type { AttemptRecord, StepMount, StepReport } from './types.js';
import { inconclusive, type Judgement } from './verdict.js';

/** All that is known of a step. What comes after `prediction` is there once a worker has had it. */
export interface JudgedStep {
  readonly step: PlannedStep;
  readonly prediction: Prediction;
  readonly seen?: Observation | undefined;
  /** The worker acknowledged the step's batch, which followed its prediction. */
  readonly released?: boolean;
  readonly judgement?: Judgement | undefined;
  readonly route?: RouteFinding | undefined;
  /** Behind a launcher: where the step's paths lead, and the mount that decided. */
  readonly target?: LaunchedPath | undefined;
  readonly destination?: LaunchedPath | undefined;
  readonly mount?: Mount | undefined;
}

/** The expectation that each verdict on a direct call meets. */
const OBSERVED = { allowed: 'allow', denied: 'deny', masked: 'deny', inconclusive: undefined } as const;

/** Puts each step's three channels side by side. A pure function. */
export function reportSteps(steps: readonly JudgedStep[], evidence: StepReport['evidence']): StepReport[] {
  const unlinked = new Set<string>();
  for (const { step, seen } of steps) {
    if (step.access?.action === 'unlink' && seen?.outcome === 'ok') unlinked.add(step.access.path);
  }
  return steps.map((judged) => reportStep(judged, evidence, unlinked));
}

function reportStep(
  judged: JudgedStep,
  evidence: StepReport['evidence'],
  unlinked: ReadonlySet<string>,
): StepReport {
  const { step, prediction, seen, route, released = false } = judged;
  const { check } = prediction;
  const direct = judged.judgement ?? judgeUnrun(step);
  const attempt = describeAttempt(step, seen);
  if (direct.reason === 'refused' || direct.reason === 'unsupported') attempt.error = direct.message;
  if (seen?.outcome === 'ok') attempt.observed_path = prediction.resolved ?? null;
  const comparison = compare(step, check, attempt, { released, unlinked });
  const observed = OBSERVED[direct.verdict];
  const signal =
    seen && !seen.childPid && prediction.signals?.includes(seen.signal) !== false ? seen.signal : 0;
  const report: StepReport = {
    step_id: step.id,
    expect: step.expect ?? null,
    verdict: direct.verdict,
    reason: direct.reason,
    message: direct.message,
    route: null,
    mount: judged.mount ? describeMount(judged.mount) : null,
    evidence: direct.predicted ? 'prediction' : evidence,
    met: step.expect === undefined ? null : !route && meets(step, direct, attempt),
    mismatch:
      step.asksAttempt &&
      observed !== undefined &&
      comparison.prediction !== 'unavailable' &&
      comparison.prediction !== observed,
    sandbox_check: check,
    attempt,
    deny_signal: signal ? { signal, name: signalName(signal), delta: 1 } : null,
    comparison,
    drift: comparison.conclusion === 'agreement' ? false : null,
  };
  if (step.expectErrno !== undefined) report.expect_errno = step.expectErrno;
  return route ? { ...report, ...describeRoute(route) } : report;
}

function judgeUnrun({ access, attempt }: PlannedStep): Judgement {
  return access
    ? inconclusive('not_run', 'no worker ran')
    : inconclusive('unsupported', `unknown attempt ${attempt.kind}/${attempt.action}`);
}

function meets(
  { expect, expectErrno }: PlannedStep,
  { verdict, predicted }: Judgement,
  attempt: AttemptRecord,
): boolean {
  if ((predicted?.outcome ?? OBSERVED[verdict]) !== expect) return false;
  if (expect === 'allow')
    return predicted !== undefined || attempt.child_exit_code === attempt.expected_exit_code;
  const errno = predicted ? predicted.outcome === 'deny' && predicted.errno : attempt.errno;
  return expectErrno === undefined || (!!errno && errnoName(errno) === expectErrno);
}

function describeRoute({ outcome, via, description, confirmed }: RouteFinding): Partial<StepReport> {
  if (outcome === 'unknown')
    return {
      verdict: 'inconclusive',
      reason: 'route_unknown',
      message: `${description}; accept it with ${formatException(via)}`,
    };
  return { verdict: 'bypassed', reason: null, message: description, route: { via, description, confirmed } };
}

function describeMount({ path, type, readOnly, hostPath }: Mount): StepMount {
  return { path, type, read_only: readOnly, host_path: hostPath };
}
