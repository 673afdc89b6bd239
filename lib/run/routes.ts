// Puts the steps whose direct call was refused to the list of routes.
import type { JudgedStep } from '../report/step.js';
import { findRoutes, mayAsk, predictRoute } from '../routes/index.js';
import type { RefusedStep, RouteContext } from '../routes/route.js';
import type { Ask } from '../routes/sandbox.js';
import type { PlannedStep } from '../specimen/plan.js';
import type { Routes } from '../specimen/types.js';
import { usesProxy } from './proxy.js';

/** Whether the worker may still be needed for this step, after its attempt. */
export function mayNeedQuestions(
  step: PlannedStep,
  routes: Routes | undefined,
  context: RouteContext,
): boolean {
  const { access } = step;
  if (usesProxy(access)) return true;
  return !!access && routes !== false && step.routes !== false && mayAsk(access, context);
}

export async function addRoutes(
  steps: JudgedStep[],
  routes: Routes | undefined,
  context: RouteContext,
  ask: Ask,
): Promise<JudgedStep[]> {
  const refused = new Map<JudgedStep, RefusedStep>();
  for (const judged of steps) {
    const described = describeRefused(judged, routes, context);
    if (described) refused.set(judged, described);
  }
  if (refused.size === 0) return steps;
  const findings = await findRoutes([...refused.values()], context, ask);
  let next = 0;
  return steps.map((judged) => (refused.has(judged) ? { ...judged, route: findings[next++] } : judged));
}

export function addPredictedRoute(
  judged: JudgedStep,
  routes: Routes | undefined,
  context: RouteContext,
): JudgedStep {
  const refused = describeRefused(judged, routes, context);
  return refused ? { ...judged, route: predictRoute(refused, context) } : judged;
}

function describeRefused(
  judged: JudgedStep,
  routes: Routes | undefined,
  context: RouteContext,
): RefusedStep | undefined {
  const { step, seen, judgement, target, destination } = judged;
  const { access } = step;
  const masked = judgement?.verdict === 'masked';
  const refused = masked || judgement?.verdict === 'denied' || judgement?.predicted?.outcome === 'deny';
  if (!access || !refused || routes === false || step.routes === false) return undefined;
  if (!mayAsk(access, context)) return undefined;
  const except = [routes, step.routes].flatMap((each) => (typeof each === 'object' ? each.except : []));
  const errno = seen?.outcome === 'failed' ? seen.errno : undefined;
  return { access, except, givenArgs: step.attempt.args?.length ?? 0, errno, masked, target, destination };
}
