import { type PolicyInput, policySchema } from '../policy/formats.js';
import type { LintFinding, Model } from '../policy/policy.js';
import { Stack, type StackModel } from '../policy/stack.js';
import { toSandboxCheck } from '../report/check.js';
import { predictStep } from '../report/prediction.js';
import type { SandboxCheck } from '../report/types.js';
import { lintRoutes } from '../routes/lint.js';
import { planStep } from '../specimen/plan.js';
import { decodeQuery } from '../specimen/queries.js';
import { querySchema, stepSchema } from '../specimen/schema.js';
import type { SandboxQuery, Step } from '../specimen/types.js';
import { checked, RequestError } from '../support/request-error.js';
import { currentSystem } from './system.js';

/** @throws TypeError or PolicyError */
export function loadStack(policy: unknown): Stack {
  return new Stack(checked(policySchema, policy, 'policy'));
}

/**
 * What a policy says of each query: a probe, or `{ operation, filter }`. No probe is tried and no addon
 * is needed. An SBPL profile answers as on a stock Mac, without a look at this disk.
 *
 * @throws PolicyError for a policy that does not compile, and TypeError for malformed input.
 */
export function predict(policy: PolicyInput, queries: readonly (Step | SandboxQuery)[]): SandboxCheck[] {
  const model = loadStack(policy).model(currentSystem());
  if (!Array.isArray(queries)) throw new RequestError(['queries'], 'must be an array');
  const checks: SandboxCheck[] = [];
  try {
    for (const query of queries) checks.push(predictOne(model, query));
  } catch (error) {
    throw error instanceof RequestError ? error.beneath('queries', checks.length) : error;
  }
  return checks;
}

/** @throws RequestError */
export function predictOne(model: StackModel<Model>, input: unknown): SandboxCheck {
  if (typeof input === 'object' && input !== null && 'attempt' in input) {
    return predictStep(planStep(checked(stepSchema, input), ''), model).check;
  }
  const query = decodeQuery(checked(querySchema, input));
  return toSandboxCheck(query, model.answer(query));
}

/**
 * The mistakes that can be found by reading a policy, each with its place and a fix.
 *
 * @throws PolicyError for a policy that does not compile, and TypeError for malformed input.
 */
export function lint(policy: PolicyInput): LintFinding[] {
  const stack = loadStack(policy);
  const system = currentSystem();
  const findings = [...stack.lint(system), ...lintRoutes(stack, system)];
  return findings.map((finding) => ({ ...finding, rule: { ...finding.rule } }));
}
