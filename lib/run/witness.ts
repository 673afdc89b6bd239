import type { Kernel } from '../policy/policy.js';
import { Stack } from '../policy/stack.js';
import { predictStep } from '../report/prediction.js';
import type { Report } from '../report/types.js';
import { judgePrediction } from '../report/verdict.js';
import { accept, type Request } from '../request/accept.js';
import type { Specimen } from '../request/specimen.js';
import { optionsSchema } from '../specimen/schema.js';
import type { WitnessOptions } from '../specimen/types.js';
import { checked } from '../support/request-error.js';
import { chooseTimeout, Deadline } from './deadline.js';
import { inTurn } from './queue.js';
import { assembleReport, type Heading, NOTHING_STARTED, reportFailure } from './report.js';
import { addPredictedRoute } from './routes.js';
import { addDenialLog } from './seatbelt/denial-log.js';
import { startSession } from './start.js';
import { currentSystem, kernel } from './system.js';

/**
 * Starts a real worker under a policy, and reports for each probe what was expected, what the policy
 * predicts and what the kernel did.
 *
 * It resolves for every outcome, a bad request included, and rejects only when it is aborted.
 */
export function witness(specimen: Specimen, options?: WitnessOptions): Promise<Report> {
  return witnessOn(kernel(), specimen, options);
}

/** `witness`, taking the host to be of this kind. */
export async function witnessOn(host: Kernel, specimen: Specimen, given?: WitnessOptions): Promise<Report> {
  let options: WitnessOptions = {};
  let request: Request | undefined;
  let report: Report;
  try {
    if (given !== undefined) options = checked(optionsSchema, given, 'options');
    options.signal?.throwIfAborted();
    const accepted = accept(specimen, options.evidence ?? 'kernel');
    request = accepted;
    report =
      options.evidence === 'prediction'
        ? predictReport(accepted, host, options)
        : await inTurn(accepted.steps, options.signal, () => runOnce(accepted, host, options));
  } catch (error) {
    report = reportFailure({ kernel: host, evidence: options.evidence ?? 'kernel', request }, error);
  }
  options.signal?.throwIfAborted();
  return report;
}

async function runOnce(request: Request, host: Kernel, options: WitnessOptions): Promise<Report> {
  const timeoutMs = chooseTimeout(request.specimen._test_overrides?.worker_timeout_ms, options.timeoutMs);
  const deadline = new Deadline(timeoutMs, options.signal);
  const started = Date.now();
  const session = await startSession(request, host, deadline);
  if ('error' in session) return reportFailure(session.heading, session.error);
  const report = await session.run(request.steps, deadline, { routes: options.routes, last: true });
  return options.denialLog ? addDenialLog(report, Date.now() - started, options.signal) : report;
}

function predictReport(request: Request, host: Kernel, { routes }: WitnessOptions): Report {
  const stack = new Stack(request.specimen.policy);
  const system = currentSystem(host);
  const model = stack.model(system);
  const context = { stack, model, system };
  const steps = request.steps.map((step) => {
    const prediction = predictStep(step, model);
    return addPredictedRoute(
      { step, prediction, judgement: judgePrediction(step, prediction) },
      routes,
      context,
    );
  });
  const heading: Heading = { kernel: host, evidence: 'prediction', request, stack, model };
  return assembleReport(heading, steps, NOTHING_STARTED);
}
