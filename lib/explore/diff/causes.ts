import type { Rule } from '../../policy/policy.js';
import type { Example, Topic } from '../../policy/sets/index.js';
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
  /** The direction, and the rule that was added or, failing that, removed. */
  readonly edit: string;
  /** One rule may name several places, and a change in one must not hide a change in another. */
  readonly places: string;
  readonly rules: string;
  readonly circumstances: readonly string[];
}

function makeKeys({ before, after, found }: Difference): Keys {
  const describe = (text: (stance: Stance) => string | undefined): string =>
    `${text(before)}\0${text(after)}`;
  const edited = after.edited === undefined ? before : after;
  return {
    edit: `${before.outcome} ${after.outcome} ${edited === after} ${identifyRule(edited.rule)}`,
    places: describe((stance) => stance.edited?.replace(/\/$/, '')),
    rules: describe(({ rule }) => identifyRule(rule)),
    circumstances: listCircumstances(found?.example),
  };
}

export function listCircumstances(example: Example | undefined): string[] {
  return (
    example?.holding.flatMap(({ kind, description }) => (kind === 'circumstance' ? description : [])) ?? []
  );
}

/**
 * One group for each cause. A certain cause is a pair of rules. An unknown may stand in for many rules, so a doubt
 * goes by the edit alone. What an edit is shown to do to an operation is not said again as a doubt, or for a
 * narrower circumstance.
 */
export function groupByCause(instances: readonly Instance[]): Instance[][] {
  const known = new Map<Difference, Keys>();
  for (const { difference } of instances)
    if (!known.has(difference)) known.set(difference, makeKeys(difference));
  const weakness = ({ difference }: Instance): number =>
    difference.doubt ? Number.MAX_SAFE_INTEGER : (known.get(difference) as Keys).circumstances.length;

  const groups = new Map<string, Instance[]>();
  const shown = new Map<string, Map<string, readonly string[]>>();
  for (const instance of instances.toSorted((one, other) => weakness(one) - weakness(other))) {
    const { topic, difference } = instance;
    const { edit, places, rules, circumstances } = known.get(difference) as Keys;
    const name = (family: string): string => `${family}\0${edit}\0${topic.kind === 'path' && places}`;
    const family = classifyOperation(topic);
    // Landlock lets a file run once it can be read, unless it handles execute. That is no second cause.
    const cause = name(family === 'running' && shown.has(name('reading')) ? 'reading' : family);
    const accesses = shown.get(cause) ?? new Map<string, readonly string[]>();
    shown.set(cause, accesses);
    const access = topic.name ?? topic.operation;
    const earlier = accesses.get(access);
    const implied = earlier?.every((each) => circumstances.includes(each));
    if (earlier && implied && (difference.doubt || earlier.length < circumstances.length)) continue;
    if (!earlier && !difference.doubt) accesses.set(access, circumstances);
    const key = `${cause}\0${circumstances}\0${difference.doubt ? '?' : rules}`;
    const group = groups.get(key);
    if (group) group.push(instance);
    else groups.set(key, [instance]);
  }
  return [...groups.values()];
}
