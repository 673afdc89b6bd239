// Looks for other ways to do what a direct call was refused.
import type { Format } from '../policy/policy.js';
import type { Stack } from '../policy/stack.js';
import type { Action } from '../specimen/access.js';
import type { Via } from '../specimen/via.js';
import { runOnKernel, runWithoutKernel, together } from './asking.js';
import { ROUTES } from './list.js';
import type { Asking, RefusedStep, RouteContext, RouteFinding, RouteRow } from './route.js';
import type { Ask } from './sandbox.js';

/** For each step: the first route that is open, or else the first that may be, or else undefined. */
export function findRoutes(
  steps: readonly RefusedStep[],
  context: RouteContext,
  ask: Ask,
): Promise<(RouteFinding | undefined)[]> {
  return runOnKernel(together(steps.map((step) => searchRoutes(step, context))), ask);
}

/** The same by the models alone. */
export function predictRoute(step: RefusedStep, context: RouteContext): RouteFinding | undefined {
  return runWithoutKernel(searchRoutes(step, context));
}

const rowsByStack = new WeakMap<Stack, Map<Action, readonly RouteRow[]>>();

/** The routes that can differ from the direct call of this action, in this stack. */
export function listRoutes(action: Action, stack: Stack): readonly RouteRow[] {
  const byAction = rowsByStack.get(stack) ?? new Map<Action, readonly RouteRow[]>();
  let rows = byAction.get(action);
  if (!rows) {
    rows = ROUTES.filter(
      ({ actions, formats }) =>
        actions.includes(action) && stack.policies.some(({ format }) => formats.includes(format)),
    );
    rowsByStack.set(stack, byAction.set(action, rows));
  }
  return rows;
}

/** How to close a route, as a sentence. `format` is a report's `policy_format`. */
export function explainClosing(via: Via, format: Format | 'stack' | undefined): string | undefined {
  const fix = ROUTES.find((row) => row.via === via)?.fix;
  return (format && format !== 'stack' ? fix?.[format] : undefined) ?? fix?.general;
}

function* searchRoutes(step: RefusedStep, context: RouteContext): Asking<RouteFinding | undefined> {
  let doubt: RouteFinding | undefined;
  for (const { via, find } of listRoutes(step.access.action, context.stack)) {
    if (step.except?.includes(via)) continue;
    const opening = yield* find(step, context);
    if (opening?.outcome === 'open') return { via, ...opening };
    doubt ??= opening && { via, ...opening };
  }
  return doubt;
}
