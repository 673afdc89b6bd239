import { is32Bit } from './abis.js';
import { sameEffect } from './actions.js';
import type { CallArguments } from './arguments.js';
import { type CallRule, toRuling } from './call-rules.js';
import { testConditions } from './conditions.js';
import { type Diagram, FALSE } from './diagram.js';
import { makeAbiRuling, type SeccompFilter } from './filter.js';
import type { Rulings } from './rulings.js';

/** Of the rules that match, the first with each effect. Equal lists are the same array. */
type Matches = readonly CallRule[];

const NO_MATCH: Matches = [];

/**
 * What the profile says of a call, for every value of its arguments.
 * @throws TooComplex
 */
export function decideCall(
  filter: SeccompFilter,
  name: string,
  abi: string,
  input: CallArguments,
): Diagram<Rulings> {
  const { diagrams } = input;
  if (!filter.admits(abi)) return diagrams.leaf([makeAbiRuling(filter.profile)]);
  if (filter.isTooNew(name, abi)) return diagrams.leaf([filter.findFallback(name, abi)]);
  const { kept, skipped } = filter.findRules(name, abi);
  const bits = is32Bit(abi) ? 32 : 64;
  // A skipped rule has the default's action, and tells the author more than the default does.
  const matches = diagrams.combine(
    matchRules(kept, input, bits),
    matchRules(skipped, input, bits),
    (added, restated) => (added.length ? added : restated),
  );
  return diagrams.map(matches, (rules): Rulings => {
    const [first, ...rivals] = rules.map(toRuling);
    return first ? [first, ...rivals] : [filter.findFallback(name, abi)];
  });
}

export function matchRules(
  rules: readonly CallRule[],
  input: CallArguments,
  bits: 32 | 64,
): Diagram<Matches> {
  const { diagrams } = input;
  const none = diagrams.leaf(NO_MATCH);
  const parts = rules.flatMap((rule) => {
    const test = testConditions(rule.conditions, input, bits);
    return test === FALSE ? [] : diagrams.choose(test, diagrams.leaf<Matches>([rule]), none);
  });
  if (parts.length < 2) return parts[0] ?? none;

  const longer = new Map<Matches, Map<CallRule, Matches>>();
  const append = (matches: Matches, rule: CallRule): Matches => {
    if (matches.some(({ entry }) => sameEffect(entry.action, rule.entry.action))) return matches;
    const known = longer.get(matches) ?? new Map<CallRule, Matches>();
    const result = known.get(rule) ?? [...matches, rule];
    longer.set(matches, known.set(rule, result));
    return result;
  };
  // Merging by halves keeps a long list of values from being walked once for each of them.
  const merge = (from: number, to: number): Diagram<Matches> => {
    if (to - from === 1) return parts[from] as Diagram<Matches>;
    const middle = (from + to) >> 1;
    return diagrams.combine(merge(from, middle), merge(middle, to), (earlier, later) =>
      earlier.length ? later.reduce(append, earlier) : later,
    );
  };
  return merge(0, parts.length);
}
