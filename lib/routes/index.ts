// Looks for other ways to do what a direct call was refused.
import type { Format } from '../policy/formats.js';
import type { Stack } from '../policy/stack.js';
import type { Access, Action } from '../specimen/access.js';
import type { Via } from '../specimen/via.js';
import { runOnKernel, runWithoutKernel, together } from './asking.js';
import { MEANS } from './calls/candidates.js';
import { ROUTES } from './list.js';
import { Memo } from './memo.js';
import { keepBetter } from './permit.js';
import type {
  Asking,
  LaunchedPath,
  Opening,
  RefusedStep,
  RouteContext,
  RouteFinding,
  RouteRow,
} from './route.js';
import type { Ask } from './sandbox.js';

/** For each step: the first route that is open, or else the first that may be, or else undefined. */
export async function findRoutes(
  steps: readonly RefusedStep[],
  context: RouteContext,
  ask: Ask,
): Promise<(RouteFinding | undefined)[]> {
  const batch = { ...context, onKernel: true };
  const searched = steps.map(({ access }) => mayAsk(access, batch));
  const searches = steps.filter((_, index) => searched[index]).map((step) => searchRoutes(step, batch));
  const findings = await runOnKernel(together(searches), ask);
  let next = 0;
  return searched.map((wasSearched) => (wasSearched ? findings[next++] : undefined));
}

/** False where no route can differ from the direct call, as for a file that is read under Landlock alone. */
export function mayAsk(access: Access, context: RouteContext): boolean {
  return listRoutes(access.action, context.stack).some((row) => row.applies?.(access, context) ?? true);
}

/** The same by the models alone. */
export function predictRoute(step: RefusedStep, context: RouteContext): RouteFinding | undefined {
  return mayAsk(step.access, context) ? runWithoutKernel(searchRoutes(step, context)) : undefined;
}

const rowsByAction = new Memo<Action, readonly RouteRow[]>();

/** The routes that can differ from the direct call of this action, in this stack. */
export function listRoutes(action: Action, stack: Stack): readonly RouteRow[] {
  return rowsByAction.obtain(stack, action, () =>
    ROUTES.filter(
      ({ actions, formats }) =>
        actions.includes(action) && stack.policies.some(({ format }) => formats.includes(format)),
    ),
  );
}

/** How to close a route, as a sentence. `format` is a report's `policy_format`. */
export function explainClosing(via: Via, format: Format | 'stack' | undefined): string | undefined {
  const fixes = ROUTES.filter((row) => row.via === via).map(({ fix }) => fix);
  const particular = format && format !== 'stack' ? fixes.find((fix) => fix[format])?.[format] : undefined;
  return particular ?? fixes[0]?.general;
}

/** A Mac has no seccomp, io_uring, MPTCP, mount namespaces or /proc to ask about. */
const ONLY_ON_LINUX: readonly Via[] = [...MEANS, 'mptcp', 'arguments', 'mount', 'process'];

/** A launcher's profile is not known, and macOS has no harmless way to ask it about a change. */
const UNASKED: Opening = {
  outcome: 'unknown',
  description:
    'on macOS, the routes around a launcher cannot be examined (routes: false asks about the one call alone)',
  confirmed: false,
};

function* searchRoutes(step: RefusedStep, context: RouteContext): Asking<RouteFinding | undefined> {
  const isOnMac = context.onKernel && context.system.kernel.platform === 'darwin';
  const isUnaskable = isOnMac && context.view !== undefined && 'path' in step.access;
  const steps = withNamesake(step);
  let best: RouteFinding | undefined;
  for (const { via, applies, find } of listRoutes(step.access.action, context.stack)) {
    if (step.except?.includes(via) || applies?.(step.access, context) === false) continue;
    if (isOnMac && ONLY_ON_LINUX.includes(via)) continue;
    for (const each of steps) {
      const opening = isUnaskable ? UNASKED : yield* find(each, context);
      if (opening?.outcome === 'open' && !opening.compound) return { via, ...opening };
      best = keepBetter(best, opening && { via, ...opening });
    }
  }
  return best;
}

/** A step is also about the host's entry at its path as written. The direct call met another entry instead of that. */
function withNamesake(step: RefusedStep): RefusedStep[] {
  const { target, destination } = step;
  if (!target?.hostPath || !target.namesake) return [step];
  const aim = (path: LaunchedPath): LaunchedPath => ({ ...path, hostPath: path.namesake ?? path.hostPath });
  return [step, { ...step, masked: true, target: aim(target), destination: destination && aim(destination) }];
}
