// The paths on which a stack's SBPL profiles allow an action, as a Mac spells them.
import type { EntryType } from '../../policy/disk.js';
import { actionTopic, combineOutcomes, type Outcomes, type PolicySets } from '../../policy/sets/index.js';
import type { Action } from '../../specimen/access.js';
import { Memo } from '../memo.js';
import type { RouteContext } from '../route.js';

const profiles = new Memo<'sets', PolicySets[]>();
const outcomes = new Memo<string, Outcomes>();

/** @throws SearchLimit */
export function decideByProfiles(action: Action, type: EntryType, context: RouteContext): Outcomes {
  const { stack, model, system } = context;
  return outcomes.obtain(model, `${action} ${type}`, () => {
    const sets = profiles.obtain(model, 'sets', () =>
      stack.policies.flatMap((policy) => (policy.format === 'sbpl' && policy.sets?.(system, {})) || []),
    );
    return combineOutcomes(sets.flatMap((each) => each.decide(actionTopic(action, type))));
  });
}
