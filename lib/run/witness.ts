import { PolicyError } from '../policy/errors.js';
import type { Kernel } from '../policy/policy.js';
import { Stack } from '../policy/stack.js';
import type { Report } from '../report/types.js';
import { accept } from '../specimen/accept.js';
import { optionsSchema } from '../specimen/schema.js';
import type { Specimen, WitnessOptions } from '../specimen/types.js';
import { checked } from '../support/request-error.js';
import { Draft } from './draft.js';
import { predictStep } from './forecast.js';
import { inTurn } from './queue.js';
import { run } from './run.js';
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
  const draft = new Draft(host);
  let options: WitnessOptions = {};
  try {
    if (given !== undefined) options = checked(optionsSchema, given, 'options');
    options.signal?.throwIfAborted();
    draft.evidence = options.evidence ?? 'kernel';
    const request = accept(specimen);
    draft.request = request;
    let stack: Stack;
    try {
      stack = new Stack(request.specimen.policy);
    } catch (error) {
      if (host.platform !== 'darwin' || draft.evidence !== 'kernel' || !(error instanceof PolicyError))
        throw error;
      stack = (await import('./seatbelt/index.js')).stackBeyondModel(request.specimen.policy, error);
    }
    draft.stack = stack;

    if (draft.evidence === 'prediction') {
      const model = stack.model(currentSystem(host));
      draft.warn(model);
      draft.forecasts = request.steps.map((step) => predictStep(step, model));
    } else {
      await inTurn(request.steps, options.signal, () => run(draft, request, stack, options));
    }
  } catch (error) {
    options.signal?.throwIfAborted();
    return draft.failed(error);
  }
  options.signal?.throwIfAborted();
  return draft.completed();
}
