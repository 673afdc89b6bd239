import type { Rule } from '../../policy/policy.js';
import type { Access } from '../../specimen/access.js';
import { deriveQuery } from '../../specimen/queries.js';
import type { Expectation } from '../../specimen/types.js';
import { listAncestors, parentDirectory } from '../../support/paths.js';
import { type Confirmation, type StepOptions, toStep } from '../kernel/index.js';
import { classifyOperation } from './causes.js';
import { type Draft, makeDraft } from './draft.js';
import type { ComparedPolicy, Sides } from './side.js';

interface SideAnswer {
  readonly outcome: Expectation;
  readonly rule: Rule | null;
  readonly observed: boolean;
}

/** An access, and what each side made of it. */
export interface SampledAccess {
  readonly access: Access;
  readonly options: StepOptions;
  readonly before: SideAnswer;
  readonly after: SideAnswer;
}

/** The accesses that have an answer on both sides: the kernel's or, failing that, a model's. */
export async function observe(
  accesses: readonly Access[],
  sides: Sides,
  options: StepOptions,
): Promise<SampledAccess[]> {
  const [first, second] = [
    await sides[0].confirm(accesses, options),
    await sides[1].confirm(accesses, options),
  ];
  return accesses.flatMap((access, index) => {
    const [before, after] = [decide(access, sides[0], first[index]), decide(access, sides[1], second[index])];
    return before && after ? { access, options, before, after } : [];
  });
}

function decide(
  access: Access,
  { model }: ComparedPolicy,
  confirmation: Confirmation | undefined,
): SideAnswer | undefined {
  const decision = model.predict(access);
  const predicted = decision.outcome === 'unknown' ? undefined : decision;
  const outcome = confirmation?.outcome ?? predicted?.outcome;
  const rule = predicted && predicted.outcome === outcome ? predicted.rule : null;
  return outcome && { outcome, rule, observed: confirmation !== undefined };
}

/** A launcher names no rule, so the highest directory that changed stands for what is beneath it. */
export function groupObservations(observations: readonly SampledAccess[]): Draft[] {
  const groups = new Map<string, SampledAccess[]>();
  const changed = observations
    .filter(({ before, after }) => before.outcome !== after.outcome)
    .map((observation) => ({ observation, directory: findDirectory(observation.access) }))
    .sort((one, other) => one.directory.length - other.directory.length);
  for (const { observation, directory } of changed) {
    const { access, after } = observation;
    const { operation, filter } = deriveQuery(access);
    const family = directory ? classifyOperation({ operation, kind: filter.kind }) : access.action;
    const keys = [directory, ...listAncestors(directory)].map(
      (place) => `${after.outcome} ${family} ${place}`,
    );
    const group = keys.map((key) => groups.get(key)).find(Boolean);
    if (group) group.push(observation);
    else groups.set(keys[0] as string, [observation]);
  }
  return [...groups.values()].map(describeGroup);
}

function findDirectory(access: Access): string {
  if (!('path' in access) || !access.path.startsWith('/')) return '';
  return access.action === 'list' ? access.path : parentDirectory(access.path);
}

const isConfirmed = ({ before, after }: SampledAccess): boolean => before.observed && after.observed;

function describeGroup(group: readonly SampledAccess[]): Draft {
  const confirmed = group.filter(isConfirmed);
  const onFile = confirmed.find(({ access }) => access.action === 'read' || access.action === 'write');
  const best = onFile ?? confirmed[0] ?? (group[0] as SampledAccess);
  const { access, options, before, after } = best;
  const accesses = [best, ...group].map((observation) => observation.access);
  return makeDraft(access, {
    probe: toStep(access, options),
    query: deriveQuery(access),
    before: before.outcome,
    after: after.outcome,
    confirmed: isConfirmed(best),
    beforeRule: before.rule,
    afterRule: after.rule,
    actions: [...new Set(accesses.map(({ action }) => action))],
    operations: [...new Set(accesses.map((each) => deriveQuery(each).operation))],
    names: [...new Set(accesses.flatMap((each) => ('name' in each ? each.name : [])))],
    count: group.length,
  });
}
