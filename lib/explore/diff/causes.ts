import type { Rule } from '../../policy/policy.js';
import type { Topic } from '../../policy/sets/index.js';
import type { Instance } from './analysis.js';
import type { Difference, Stance } from './compare.js';

/** One rule that opens a tree is one cause for all ways of reading it, and one for all ways of changing it. */
export function classifyOperation({
  operation,
  kind,
  modifier,
}: Pick<Topic, 'operation' | 'kind' | 'modifier'>): string {
  if (modifier) return modifier;
  if (kind === 'remote_ip' || kind === 'local_ip') return 'ports';
  if (kind !== 'path') return 'other';
  if (/^file-(read|test-existence|search)/.test(operation)) return 'reading';
  return /^process|^file-map-executable/.test(operation) ? 'running' : 'changing';
}

/** The calls of one seccomp entry, and the ports of one Landlock rule, are one rule. */
function identifyRule(rule: Rule | null): string {
  const place =
    rule?.pointer?.replace(/\/(names|port)\/\d+$/, '') ?? (rule?.line && `${rule.line}:${rule.column}`);
  return rule && place !== undefined ? `${rule.layer} ${rule.file} ${place}` : '';
}

interface Keys {
  /** The direction, the rules that were edited, and the circumstances. */
  readonly edit: string;
  /** One rule may name several places, and a change in one must not hide a change in another. */
  readonly places: string;
  readonly rules: string;
}

function makeKeys({ before, after, found }: Difference): Keys {
  const describe = (text: (stance: Stance) => string | undefined): string =>
    `${text(before)}\0${text(after)}`;
  const edited = describe(
    ({ outcome, rule, edited }) => outcome + (edited === undefined ? '' : identifyRule(rule)),
  );
  return {
    edit: `${edited}\0${found && describeCircumstances(found.example.holding)}`,
    places: describe(({ edited }) => edited?.replace(/\/$/, '')),
    rules: describe(({ rule }) => identifyRule(rule)),
  };
}

export function describeCircumstances(holding: readonly { kind: string; description: string }[]): string {
  return holding
    .flatMap(({ kind, description }) => (kind === 'circumstance' ? description : []))
    .join(' and ');
}

/**
 * One group for each cause. A certain cause is a pair of rules. An unknown may stand in for many rules, so
 * a doubt goes by the edit alone, and is left out where the same edit has a certain effect on the same operation.
 */
export function groupByCause(instances: readonly Instance[]): Instance[][] {
  const known = new Map<Difference, Keys>();
  const groups = new Map<string, Instance[]>();
  const certain = new Map<string, Set<string>>();
  const isCertain = ({ difference }: Instance): boolean => !difference.doubt;
  for (const instance of [...instances.filter(isCertain), ...instances.filter((each) => !isCertain(each))]) {
    const { topic, difference } = instance;
    const keys = known.get(difference) ?? makeKeys(difference);
    known.set(difference, keys);
    const edit = `${classifyOperation(topic)}\0${keys.edit}\0${topic.kind === 'path' && keys.places}`;
    const access = topic.name ?? topic.operation;
    if (!difference.doubt) certain.set(edit, (certain.get(edit) ?? new Set<string>()).add(access));
    else if (certain.get(edit)?.has(access)) continue;
    const key = difference.doubt ? `?${edit}` : edit + keys.rules;
    const group = groups.get(key);
    if (group) group.push(instance);
    else groups.set(key, [instance]);
  }
  return [...groups.values()];
}
