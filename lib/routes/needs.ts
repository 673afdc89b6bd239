// Whether a program can do each of several things in turn, by any call that the author has not accepted.
import type { Access } from '../specimen/access.js';
import { askLaunchersFilter, mayPassFilters } from './calls/jobs.js';
import { findOtherCalls } from './calls/search.js';
import { passesFilters, sortModels } from './models.js';
import { CONFIRMED, keepBetter, needBoth, type Permit, toOpening } from './permit.js';
import { askPolicies, predictPolicies } from './policies.js';
import type { Asking, Opening, RefusedStep, RouteContext } from './route.js';

/** An access or, where they differ, what the other policies judge and the accesses whose calls can bring it about. */
export type Need = Access | { readonly effect: Access; readonly by: readonly Access[] };

/** One way to take a route. */
export interface Way {
  readonly needs: readonly Need[];
  readonly description: string;
}

/** What the policies other than filters say of an access. */
export type EffectJudge = (
  effect: Access,
  step: RefusedStep,
  context: RouteContext,
) => Asking<Permit | undefined>;

/** The first way that is open, or else the first that may be. */
export function* tryWays(
  ways: Iterable<Way>,
  step: RefusedStep,
  context: RouteContext,
  judge: EffectJudge = askPolicies,
): Asking<Opening | undefined> {
  let best: Opening | undefined;
  for (const { needs, description } of ways) {
    const permit = yield* askNeeds(needs, step, context, judge);
    best = keepBetter(best, permit && toOpening(permit, description));
    if (best?.outcome === 'open') break;
  }
  return best;
}

export function* askNeeds(
  needs: readonly Need[],
  step: RefusedStep,
  context: RouteContext,
  judge: EffectJudge = askPolicies,
): Asking<Permit | undefined> {
  const effects = needs.map((need) => ('effect' in need ? need.effect : need));
  if (!needs.every((need) => mayBeMet(need, context))) return undefined;
  let permit: Permit | undefined = CONFIRMED;
  for (const need of needs) {
    permit &&= needBoth(permit, yield* askFilters('by' in need ? need.by : [need], step, context));
  }
  for (const effect of effects) permit &&= needBoth(permit, yield* judge(effect, step, context));
  return permit;
}

/** Whether the models leave any hope. */
export function mayBeMet(need: Need, context: RouteContext): boolean {
  const [effect, choices] = 'effect' in need ? [need.effect, need.by] : [need, [need]];
  const isFiltered = sortModels(context).filters.length > 0 && choices.length > 0;
  if (isFiltered && !choices.some((access) => mayPassFilters(access, context))) return false;
  return predictPolicies(effect, context) !== undefined;
}

/** Whether the filters let through some calls for one of these accesses. */
export function* askFilters(
  choices: readonly Access[],
  step: RefusedStep,
  context: RouteContext,
): Asking<Permit | undefined> {
  if (choices.length === 0) return CONFIRMED;
  for (const access of choices) {
    if (passesFilters(access, context) && (yield* askLaunchersFilter(access, context)) !== 'refused')
      return CONFIRMED;
  }
  for (const access of choices) {
    const permit = yield* findOtherCalls(access, undefined, step, context);
    if (permit) return permit;
  }
  return undefined;
}
