// The routes that do a probe's job by other calls than those that a filter refused.
import { ACTIONS } from '../../specimen/attempts.js';
import { hasLauncher, passesFilters, predictBy, sortModels } from '../models.js';
import { ABILITIES, needBoth, type Permit, toOpening } from '../permit.js';
import { askPolicies, predictPolicies } from '../policies.js';
import type { Asking, Opening, RefusedStep, RouteContext, RouteRow } from '../route.js';
import { isWithinReach } from '../sites.js';
import type { Means } from './candidates.js';
import { askLaunchersFilter, mayPassFilters } from './jobs.js';
import { findOtherCalls } from './search.js';

export function makeCallRoute(via: Means, fix: string): RouteRow {
  return {
    via,
    actions: ACTIONS.filter((action) => !['syscall', 'env', 'machLookup'].includes(action)),
    formats: ['seccomp', 'command'],
    fix: { general: fix },
    applies: (access, context) =>
      hasLauncher(context) || (!passesFilters(access, context) && mayPassFilters(access, context)),
    find: (step, context) => findByMeans(via, step, context),
  };
}

function* findByMeans(means: Means, step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const { access } = step;
  if ('via' in access || !(yield* mayBeFiltered(step, context))) return undefined;
  if (!predictPolicies(access, context)) return undefined;
  const calls = yield* findOtherCalls(access, means, step, context);
  const permit = calls && needBoth(calls, yield* askRest(calls, step, context));
  return (
    permit &&
    toOpening(
      { ...permit, means: undefined, compound: false },
      `${ABILITIES[access.action]} with ${permit.means}`,
    )
  );
}

/** Whether a filter may be what refused a step, so that other calls are worth trying. */
export function* mayBeFiltered(step: RefusedStep, context: RouteContext): Asking<boolean> {
  const { access } = step;
  if (!isWithinReach(step, context)) return false;
  return !passesFilters(access, context) || (yield* askLaunchersFilter(access, context)) !== 'allowed';
}

/** What the policies other than filters say. */
function* askRest(calls: Permit, step: RefusedStep, context: RouteContext): Asking<Permit | undefined> {
  const { access } = step;
  // The calls were made for real, so only a profile that the kernel does not have can still object.
  if (calls.done) {
    const permit = predictBy(sortModels(context).sbpl, access);
    return permit && { ...permit, confirmed: true };
  }
  return yield* askPolicies(access, step, context);
}
