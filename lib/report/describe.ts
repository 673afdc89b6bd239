// What a step's record says beyond its verdict, for the table and for a matcher's failure alike.
import { explainClosing } from '../routes/index.js';
import { formatException } from '../specimen/via.js';
import { describeEnd, errnoName } from '../support/errno.js';
import type { Report, StepMount, StepReport } from './types.js';

/** A labelled line. One with no text is left out. */
export type LabelledLine = readonly [label: string, text: string | null | undefined | false];

export function describeRoute({ route, expect }: StepReport, { policy_format }: Report): LabelledLine[] {
  if (!route) return [];
  const basis = route.confirmed ? 'confirmed by the kernel' : 'by the model';
  return [
    ['route', `${route.description} (${route.via}, ${basis})`],
    // Who expects `allow` wants the direct call mended, not the route.
    ['close it', expect !== 'allow' && explainClosing(route.via, policy_format)],
    ['accept it', expect !== 'allow' && formatException(route.via)],
  ];
}

/** `/work (ext4, read-only, from /home/me/work on the host)` */
export function describeMount({ path, type, read_only, host_path }: StepMount): string {
  const source = host_path === null ? '' : `, from ${host_path} on the host`;
  return `${path} (${type}, ${read_only ? 'read-only' : 'writable'}${source})`;
}

/** Why a step that went the way its author expected still does not meet the expectation. */
export function describeNearMiss(step: StepReport): string | undefined {
  if (step.met !== false || step.route) return undefined;
  return step.expect === 'deny' ? describeOtherErrno(step) : describeOtherEnd(step);
}

function describeOtherErrno(step: StepReport): string | undefined {
  const { expect_errno: wanted, verdict, attempt, deny_signal, sandbox_check: check } = step;
  if (wanted === undefined) return undefined;
  if (step.evidence === 'prediction') {
    if (check.outcome !== 'deny' || step.reason === 'dead_rule' || step.reason === 'route_unknown')
      return undefined;
    const how = check.errno === null ? 'no errno' : errnoName(check.errno);
    return `a denial is predicted, but with ${how}, and only ${wanted} was asked for`;
  }
  if (verdict === 'masked') return `it worked on a stand-in, and only a refusal with ${wanted} was asked for`;
  if (verdict !== 'denied') return undefined;
  return `it was refused, but with ${attempt.errno_name ?? deny_signal?.name ?? 'no errno'}, and only ${wanted} was asked for`;
}

function describeOtherEnd({ verdict, attempt }: StepReport): string | undefined {
  if (verdict !== 'allowed' || attempt.expected_exit_code === undefined) return undefined;
  const end = attempt.child_timed_out
    ? 'was killed at its deadline'
    : describeEnd(attempt.child_exit_code, attempt.child_term_signal);
  return `the program started and ${end}, and the exit code ${attempt.expected_exit_code} was asked for`;
}

/** `, 2 judged on the prediction`, where a run on the kernel has such steps. */
export function countPredicted({ evidence, steps }: Report): string {
  const { length } = steps.filter((step) => step.met !== null && step.evidence !== evidence);
  return length ? `, ${length} judged on the prediction` : '';
}
