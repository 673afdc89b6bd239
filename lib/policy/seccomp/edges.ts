import type { Edge, Rule } from '../policy.js';
import { type Condition, findArguments, valuesAround, ZEROS } from './conditions.js';
import type { SeccompFilter } from './filter.js';
import { guardableNames } from './syscalls.js';

/** Every call that the profile names, around each of its conditions, and a few that it leaves to the default. */
export function listEdges(filter: SeccompFilter): Edge[] {
  const names = guardableNames(filter.arch);
  const edge = (name: string, args: readonly bigint[], rule: Rule): Edge => ({
    kind: 'syscall',
    name,
    args,
    rule,
  });
  const named = names.flatMap((name) => {
    const { added, skipped } = filter.findRules(name);
    return [...added, ...skipped].flatMap(({ entry, conditions }) =>
      argumentsAround(conditions).map((args) => edge(name, args, entry.rule(name))),
    );
  });
  const applying = new Set(filter.listNames());
  const written = new Set(filter.profile.entries.flatMap((entry) => entry.names));
  const rest = names.filter((name) => !applying.has(name));
  const old = rest.filter((name) => !filter.isTooNew(name));
  const samples = new Set([old[0], old[old.length >> 1], old.at(-1), rest[old.length], rest.at(-1)]);
  const unruled = rest.filter((name) => written.has(name) || samples.has(name));
  return [...named, ...unruled.map((name) => edge(name, ZEROS, filter.findFallback(name).rule()))];
}

/** Arguments that meet every condition, and then each with one argument moved about its bound. */
function argumentsAround(conditions: readonly Condition[]): (readonly bigint[])[] {
  const inside = findArguments(conditions) ?? ZEROS;
  const moved = conditions.flatMap((condition) => {
    const value = inside[condition.index] ?? 0n;
    // The kernel ignores the high half of an `int`, and the filter does not.
    const values = new Set([...valuesAround(condition), value ^ (1n << 32n)]);
    values.delete(value);
    return [...values].map((near) => inside.with(condition.index, near));
  });
  return [inside, ...moved];
}
