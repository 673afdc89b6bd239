import { KINDS } from '../abi.js';
import type { Disk } from '../policy/disk.js';
import type { Decision, Model } from '../policy/policy.js';
import type { Assessment, StackModel } from '../policy/stack.js';
import type { PlannedStep } from '../specimen/plan.js';
import { toSandboxCheck } from './check.js';
import type { SandboxCheck } from './types.js';

/** What the policy says of a step. It never looks at an attempt. */
export interface Prediction {
  readonly check: SandboxCheck;
  /** The model's answer to the step's query. */
  readonly answer?: Decision | undefined;
  /** About the attempt itself, whatever the query asks. Undefined if no policy was loaded. */
  readonly assessment?: Assessment | undefined;
  /** Where the attempt's path leads, for the worker. */
  readonly resolved?: string | undefined;
  /** Under Seatbelt: the signals that the profile may send for this attempt. Any other is a stray one. */
  readonly signals?: readonly number[];
}

const THROUGH_PROXY: Assessment = {
  decision: { outcome: 'unknown', cause: 'only the proxy knows what it allows' },
  unenforceable: undefined,
};

export function predictNothing({ query }: PlannedStep): Prediction {
  return { check: toSandboxCheck(query, undefined) };
}

export function predictStep(
  { access, query, asksAttempt }: PlannedStep,
  model: StackModel<Model>,
): Prediction {
  const assessment = access && ('via' in access ? THROUGH_PROXY : model.assess(access));
  const answer = asksAttempt ? assessment?.decision : query && model.answer(query);
  return { check: toSandboxCheck(query, answer), answer, assessment };
}

/** The same, for a step that is about to be attempted on the host's files. */
export function predictAttempt(step: PlannedStep, model: StackModel<Model>, disk: Disk): Prediction {
  const prediction = predictStep(step, model);
  const { access } = step;
  if (!access || !('path' in access) || !access.path.startsWith('/')) return prediction;
  const { path } = disk.locate(access.path, KINDS[access.action].properties.includes('follows'));
  return addResolved(prediction, access.path, path);
}

export function addResolved(
  { check, answer, assessment }: Prediction,
  written: string,
  resolved: string,
): Prediction {
  const leadsElsewhere = resolved !== written && check.filter_value === written;
  return {
    check: leadsElsewhere ? { ...check, path_diagnostics: { realpath_resolved: resolved } } : check,
    answer,
    assessment,
    resolved,
  };
}
