import type { Rule } from '../../policy/policy.js';
import type { CompiledCalls } from '../../policy/sets/index.js';
import type { StackSets } from '../../policy/stack-sets.js';
import { type Draft, makeDraft } from './draft.js';

const listFilters = ({ parts }: StackSets): CompiledCalls[] => parts.flatMap((part) => part?.compiled ?? []);

const indexMiscompiled = (filters: readonly CompiledCalls[]): Map<string, Rule> =>
  new Map(filters.flatMap((filter) => filter.listMiscompiled()));

/** A doubt about each call whose rules changed, if the filter of either side may not follow them. */
export function compareMiscompiled(before: StackSets, after: StackSets): Draft[] {
  const [was, is] = [listFilters(before), listFilters(after)];
  const [earlier, later] = [indexMiscompiled(was), indexMiscompiled(is)];
  return [...new Set([...earlier.keys(), ...later.keys()])].flatMap((name) => {
    // A layer that is only added can allow nothing, however it is compiled.
    const kept = new Set(is.map((filter) => filter.identify(name)));
    if (was.every((filter) => kept.has(filter.identify(name)))) return [];
    return makeDraft(undefined, {
      query: { operation: 'syscall-unix', filter: { kind: 'syscall_name', value: name } },
      doubt: `the entries for ${name} changed, and libseccomp may merge two of them into a filter that follows neither`,
      beforeRule: earlier.get(name) ?? null,
      afterRule: later.get(name) ?? null,
      operations: ['syscall-unix'],
      names: [name],
    });
  });
}
