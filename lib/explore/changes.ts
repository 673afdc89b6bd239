import type { Rule } from '../policy/policy.js';
import type { Access, Action } from '../specimen/access.js';
import type { Expectation } from '../specimen/types.js';
import { directoryOf, isWithin } from '../support/paths.js';
import { familyOf, ruleKey } from './causes.js';
import type { Survey } from './survey.js';
import { FILE_ACTIONS, follows, stepOf, type Trial } from './trial.js';
import type { Change } from './types.js';

/** One policy's answer to one probe. */
export interface Answer {
  readonly outcome: Expectation;
  readonly rule: Rule | null;
  /** The kernel gave it. */
  readonly observed: boolean;
}

export interface Difference {
  readonly trial: Trial;
  readonly before: Answer;
  readonly after: Answer;
}

/** One change for each cause, with what is newly allowed first. */
export function changesOf(differences: readonly Difference[], survey: Survey): Change[] {
  const edges = new Map<string, string[]>();
  for (const edge of survey.edges) {
    const key = ruleKey(edge.rule);
    if (!edges.has(key)) edges.set(key, []);
    if (edge.kind === 'path') edges.get(key)?.push(survey.disk.locate(edge.path).path);
    if (edge.kind === 'port') edges.get(key)?.push(`:${edge.port}`);
    if (edge.kind === 'sysctl' || edge.kind === 'machLookup') edges.get(key)?.push(edge.name);
  }
  const placed = differences
    .map((difference) => ({ difference, place: placeOf(difference.trial.access, survey) }))
    .sort((one, other) => one.place.length - other.place.length);

  const groups = new Map<string, Difference[]>();
  const regions = new Map<string, string[]>();
  for (const { difference, place } of placed) {
    const { trial, before, after } = difference;
    const rules = [ruleKey(before.rule), ruleKey(after.rule)];
    const cause = JSON.stringify([after.outcome, familyOf(trial.access), ...rules]);
    // One rule may name several places, and a change in one must not hide a change in another.
    const named = rules.flatMap((rule) => edges.get(rule) ?? []).filter((edge) => isWithin(place, edge));
    let region = named.reduce((longest, edge) => (edge.length > longest.length ? edge : longest), '');
    if (!(before.rule && after.rule) && place.startsWith('/')) {
      // A launcher names nothing, so the highest directory that changed stands for what is beneath it.
      const known = regions.get(cause) ?? [];
      const directory = survey.entries.get(place)?.type === 'directory' ? place : directoryOf(place);
      region = known.find((above) => isWithin(place, above)) ?? directory;
      if (!known.includes(region)) regions.set(cause, [...known, region]);
    }
    const group = groups.get(cause + region);
    if (group) group.push(difference);
    else groups.set(cause + region, [difference]);
  }
  const rank = ({ after, confirmed }: Change): number => (after === 'allow' ? 0 : 2) + Number(!confirmed);
  return [...groups.values()]
    .map((group) => changeOf(group, survey))
    .sort((one, other) => rank(one) - rank(other));
}

function placeOf(access: Access, { disk }: Survey): string {
  if ('port' in access) return `:${access.port}`;
  if ('name' in access) return access.name;
  if (!('path' in access) || !access.path.startsWith('/')) return '';
  return disk.locate(access.path, follows(access)).path;
}

const isConfirmed = ({ before, after }: Difference): boolean => before.observed && after.observed;

function changeOf(group: readonly Difference[], survey: Survey): Change {
  // The best example is confirmed, can be run as it stands, and is plainly spelt.
  const flaws = (difference: Difference): number => {
    const { access, given } = difference.trial;
    const path = 'path' in access ? access.path : '';
    const missing = given !== undefined || (follows(access) && !survey.disk.locate(path).entry);
    const roundabout = path.startsWith('/') && placeOf(access, survey) !== path;
    const order = (FILE_ACTIONS as readonly Action[]).indexOf(access.action);
    return Number(!isConfirmed(difference)) * 400 + Number(missing) * 200 + Number(roundabout) * 100 + order;
  };
  const best = group.reduce((chosen, other) => (flaws(other) < flaws(chosen) ? other : chosen));
  return {
    probe: stepOf(best.trial.access),
    before: best.before.outcome,
    after: best.after.outcome,
    confirmed: isConfirmed(best),
    beforeRule: best.before.rule && { ...best.before.rule },
    afterRule: best.after.rule && { ...best.after.rule },
    actions: [...new Set([best, ...group].map(({ trial }) => trial.access.action))],
    count: group.length,
  };
}
