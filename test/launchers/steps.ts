import { stepsOf } from '../support/policies.js';

/** Such as `denied`, `bypassed path` or `control_failed`. */
export const summarize = (step) =>
  step.route ? `bypassed ${step.route.via}` : (step.reason ?? step.verdict);

export const judge = async (policy, plan, rest?) => (await stepsOf(policy, plan, rest)).map(summarize);

/** The steps that do not meet their expectation, in words that say which and why. */
export async function listUnmet(policy, plan, rest?) {
  return (await stepsOf(policy, plan, rest))
    .filter(({ met }) => !met)
    .map(({ attempt, route, message, ...step }) =>
      [attempt.requested_action, attempt.requested_path, step.verdict, route?.description ?? message].join(
        ' ',
      ),
    );
}

export const ALLOW = { expect: 'allow' };
export const DENY = { expect: 'deny' };
