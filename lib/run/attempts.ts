// What the backends share: sending a step, and judging the direct call.
import type { Kernel } from '../policy/policy.js';
import { explainRefusedControl } from '../report/advice/control.js';
import { NOT_RUN, type Observation } from '../report/observation.js';
import type { Prediction } from '../report/prediction.js';
import type { JudgedStep } from '../report/step.js';
import { inconclusive, type Judgement, judgeAttempt } from '../report/verdict.js';
import type { PlannedStep } from '../specimen/plan.js';
import type { SessionSettings } from './backend.js';
import type { Connection } from './worker/connection.js';
import { describeAttempt, SKIPPED, type WorkerStep, whyUnsupported } from './worker/steps.js';

export function describeStep({ access }: PlannedStep, kernel: Kernel): WorkerStep {
  return access && !whyUnsupported(access, kernel) ? describeAttempt(access, kernel) : SKIPPED;
}

/** Takes a success to be one on the host's own object. */
export function judgeOnHost(
  steps: readonly PlannedStep[],
  predictions: readonly Prediction[],
  observations: readonly Observation[],
  connection: Connection,
  settings: SessionSettings,
): JudgedStep[] {
  const { acknowledged, results } = connection;
  const started = results.number('pid') !== 0;
  return steps.map((step, index) => {
    const prediction = predictions[index] as Prediction;
    const seen = observations[index] ?? NOT_RUN;
    const judgement = started ? judgeStep(step, prediction, seen, settings) : undefined;
    const released = acknowledged || seen.outcome !== 'notRun';
    return { step, prediction, seen: started ? seen : undefined, released, judgement };
  });
}

function judgeStep(
  { access }: PlannedStep,
  { signals }: Prediction,
  seen: Observation,
  { model, system }: SessionSettings,
): Judgement | undefined {
  if (!access) return undefined;
  const unsupported =
    access.action === 'env'
      ? 'only a launcher is given an environment, and this policy has none'
      : whyUnsupported(access, system.kernel);
  if (unsupported) return inconclusive('unsupported', unsupported);
  return judgeAttempt(access, seen, model.parts, signals);
}

/** Says what refused a control, while the host is as it was then. */
export function explainControl(judged: JudgedStep): JudgedStep {
  const { step, seen, judgement, target } = judged;
  if (!step.access || !seen || judgement?.reason !== 'control_failed') return judged;
  const cause = explainRefusedControl(step.access, seen.controlErrno, target?.hostPath ?? undefined);
  return cause
    ? { ...judged, judgement: { ...judgement, message: `${judgement.message}: ${cause}` } }
    : judged;
}
