import type { Model, System } from '../policy/policy.js';
import type { StackModel } from '../policy/stack.js';
import { checkOf } from '../report/check.js';
import type { Forecast } from '../report/step.js';
import type { PlannedStep } from '../specimen/accept.js';
import type { Action } from '../specimen/access.js';
import { whyUnsupported } from './plan.js';

const ON_THE_NAME_ITSELF: ReadonlySet<Action> = new Set([
  'mkdir',
  'symlink',
  'link',
  'rename',
  'unlink',
  'rmdir',
]);

/** What the policy says of a step. It never looks at an attempt. */
export function predictStep({ access, query, asksAttempt }: PlannedStep, model: StackModel<Model>): Forecast {
  const assessment = access && model.assess(access);
  return {
    check: checkOf(query, asksAttempt ? assessment?.decision : query && model.answer(query)),
    assessment,
  };
}

/** The same, for a step that is about to be attempted on this host. */
export function forecastStep(
  step: PlannedStep,
  model: StackModel<Model>,
  { disk, kernel }: System,
): Forecast {
  const { check, assessment } = predictStep(step, model);
  const { access } = step;
  if (!access || !('path' in access) || !access.path.startsWith('/')) {
    return { check, assessment, resolved: undefined, unsupported: access && whyUnsupported(access, kernel) };
  }
  const resolved = disk.locate(access.path, !ON_THE_NAME_ITSELF.has(access.action)).path;
  if (resolved !== access.path && check.filter_value === access.path) {
    check.path_diagnostics = { realpath_resolved: resolved };
  }
  return { check, assessment, resolved, unsupported: undefined };
}
