// The policies of a stack, as routes see them: filters judge calls, and the others judge what a call reaches.
import type { Format } from '../policy/formats.js';
import type { Decision, Model } from '../policy/policy.js';
import { listDirectCalls } from '../policy/seccomp/calls.js';
import { type CallFilter, findPassage, listFilters } from '../policy/seccomp/passage.js';
import type { Access, Action } from '../specimen/access.js';
import { parentDirectory } from '../support/paths.js';
import { Memo } from './memo.js';
import { CONFIRMED, needBoth, type Permit, PREDICTED } from './permit.js';
import type { RouteContext } from './route.js';

export interface Models {
  readonly landlock: readonly Model[];
  readonly sbpl: readonly Model[];
  /** Those of seccomp policies. The filter of a lowered profile is no part of the profile. */
  readonly filters: readonly CallFilter[];
}

const known = new WeakMap<object, Models>();

export function sortModels({ stack, model, system }: RouteContext): Models {
  let models = known.get(model);
  if (!models) {
    const pick = (format: Format): Model[] =>
      model.parts.filter((_, layer) => stack.policies[layer]?.format === format);
    const filters = listFilters(pick('seccomp'), system.kernel.arch);
    models = { landlock: pick('landlock'), sbpl: pick('sbpl'), filters };
    known.set(model, models);
  }
  return models;
}

/** What some models say together. With none there is nothing left to confirm. */
export function predictBy(models: readonly Model[], access: Access): Permit | undefined {
  let permit: Permit | undefined = CONFIRMED;
  for (const model of models) {
    const next = toPermit(model.predict(access));
    if (!next) return undefined;
    permit = permit === CONFIRMED ? next : needBoth(permit, next);
  }
  return permit;
}

export function predictByLandlock(access: Access, context: RouteContext): Permit | undefined {
  const crosses =
    (access.action === 'link' || access.action === 'rename') &&
    parentDirectory(access.path) !== parentDirectory(access.to);
  if (crosses && context.model.referBlockers.length > 0) return undefined;
  return predictBy(sortModels(context).landlock, access);
}

/** The paths on which the Landlock policies have rules. */
export function listGrantedPaths(context: RouteContext): string[] {
  const layers = sortModels(context).landlock.flatMap((model) => model.layers ?? []);
  return layers.flatMap((layer) => (layer.kind === 'landlock' ? layer.paths.map(({ path }) => path) : []));
}

/** The arguments of their calls differ from one access to the next. */
const WITH_OWN_ARGUMENTS: ReadonlySet<Action> = new Set([
  'create',
  'chmod',
  'mknod',
  'signal',
  'connect',
  'bind',
]);
const passages = new Memo<Action, boolean>();

/** Whether the seccomp policies let the direct calls through. Not for `syscall`. */
export function passesFilters(access: Access, context: RouteContext): boolean {
  const { filters } = sortModels(context);
  if (filters.length === 0) return true;
  const passes = (): boolean =>
    listDirectCalls(access, context.system).every((call) => findPassage(filters, call).outcome === 'allow');
  return WITH_OWN_ARGUMENTS.has(access.action)
    ? passes()
    : passages.obtain(context.model, access.action, passes);
}

/** Unlike `view`, this is known before the launch. */
export function hasLauncher({ stack }: RouteContext): boolean {
  return stack.policies.some(({ format }) => format === 'command');
}

function toPermit(decision: Decision): Permit | undefined {
  if (decision.outcome === 'unknown') return { confirmed: false, doubt: decision.cause };
  return decision.outcome === 'allow' ? PREDICTED : undefined;
}
