// The paths on which a stack's SBPL profiles allow an action.
import type { EntryType } from '../../policy/disk.js';
import { shortSpelling } from '../../policy/sbpl/paths.js';
import { respell } from '../../policy/sbpl/sets/spelling.js';
import {
  actionTopic,
  combineOutcomes,
  type Language,
  type Outcomes,
  type PolicySets,
} from '../../policy/sets/index.js';
import type { Action } from '../../specimen/access.js';
import { listFixedOnMac } from '../entries/fixed.js';
import { Memo } from '../memo.js';
import type { RouteContext } from '../route.js';

const profiles = new Memo<'sets', PolicySets[]>();
const outcomes = new Memo<string, Outcomes>();

/** The sets know /private/tmp/x as /tmp/x. */
export function spellAsInSets(path: string): string {
  return shortSpelling(path) ?? path;
}

let fixed: Language | undefined;

export function listFixedInSets(): Language {
  fixed ??= respell(listFixedOnMac(), true, false);
  return fixed;
}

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
