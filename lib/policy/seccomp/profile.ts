import { fieldName, type Key } from '../../support/issues.js';
import { type Document, parseJson, validate } from '../document.js';
import { PolicyError } from '../errors.js';
import { quoteLongNumbers } from '../long-numbers.js';
import type { Rule } from '../policy.js';
import type { Source } from '../source.js';
import { toScmpArch } from './abis.js';
import { ACTIONS, type ActionName, describeAction, RETURN } from './actions.js';
import { type Condition, describeCondition, normalizeConditions, OPERATORS } from './conditions.js';
import { type EntryData, profileSchemas } from './schema.js';

const EPERM = 1;
const MAX_ERRNO = 4094;

/** The kernel takes no more instructions than this, and each distinct rule with conditions needs some. */
const MAX_CONDITIONAL_RULES = 4096;

/** One element of `syscalls`. */
export interface ProfileEntry {
  readonly names: readonly string[];
  readonly action: number;
  /** The entry applies where all the conditions of any one alternative hold. Each is sorted by argument. */
  readonly alternatives: readonly (readonly Condition[])[];
  readonly includes: EntryData['includes'];
  readonly excludes: EntryData['excludes'];
  /** What it says about one of its names. */
  rule(name: string): Rule;
  /** The same, placed at the name itself. */
  ruleAtName(name: string): Rule;
}

/** A profile as written, before a host and a set of capabilities choose among its entries. */
export interface ParsedProfile {
  readonly defaultAction: number;
  readonly entries: readonly ProfileEntry[];
  /** For each name as written, the entries that have it. */
  readonly entriesByName: ReadonlyMap<string, readonly ProfileEntry[]>;
  /** The whole OCI configuration, if the profile is part of one. */
  readonly config: unknown;
  /** Who answers for SCMP_ACT_NOTIFY, and what it is told. */
  readonly listener: readonly string[];
  defaultRule(): Rule;
  /** Whether the filter for a host of this architecture takes the calls of another ABI. */
  admits(abi: string, arch: string): boolean;
  /** What kills a call through any other ABI. */
  architecturesRule(): Rule;
}

/** A part of the document. Keys are relative to it. */
interface Part {
  place(...keys: Key[]): ReturnType<Document['place']>;
  fail(key: string, reason: string): never;
}

/** @throws PolicyError */
export function readProfile(source: Source, written: boolean): ParsedProfile {
  const document = parseJson(source, written, (text) => quoteLongNumbers(text, written));
  const isConfig = ['ociVersion', 'linux'].some((key) => key in Object(document.data));
  const data = validate(profileSchemas()[isConfig ? 'config' : 'profile'], document);
  const root = isConfig ? ['linux', 'seccomp'] : [];
  const top = findPart(document, root);
  if (data.archMap.length && data.architectures.length) {
    top.fail('archMap', 'give either archMap or architectures');
  }
  if (data.defaultAction === 'SCMP_ACT_NOTIFY') {
    top.fail('defaultAction', 'runc refuses SCMP_ACT_NOTIFY as the default');
  }
  const defaultAction = readAction(data.defaultAction, data.defaultErrno, data.defaultErrnoRet, (reason) =>
    top.fail('defaultErrnoRet', reason),
  );
  const entries = data.syscalls.map((entry, index) => {
    const part = findPart(document, [...root, 'syscalls', index]);
    if (isConfig) refuseDockerKeys(entry, part);
    return readEntry(entry, part);
  });
  const conditional = entries.reduce(
    (sum, { names, alternatives }) =>
      sum + (alternatives.flat().length ? names.length * alternatives.length : 0),
    0,
  );
  if (conditional > MAX_CONDITIONAL_RULES) {
    top.fail('syscalls', `${conditional} rules have conditions, past the limit of ${MAX_CONDITIONAL_RULES}`);
  }
  let defaultRule: Rule | undefined;
  let architecturesRule: Rule | undefined;
  return {
    defaultAction,
    entries,
    entriesByName: indexByName(entries),
    config: isConfig ? document.data : undefined,
    listener: [data.listenerPath, data.listenerMetadata].flatMap((text) => text || []),
    admits(abi, arch) {
      const mapped = data.archMap.find(({ architecture }) => architecture === toScmpArch(arch));
      return (mapped?.subArchitectures ?? data.architectures).includes(toScmpArch(abi));
    },
    architecturesRule() {
      architecturesRule ??= {
        text: 'SCMP_ACT_KILL for a call through an ABI that the profile does not list',
        ...top.place(data.archMap.length ? 'archMap' : 'architectures'),
      };
      return architecturesRule;
    },
    defaultRule() {
      defaultRule ??= {
        text: `defaultAction ${describeAction(defaultAction, data.defaultAction)}`,
        ...top.place('defaultAction'),
      };
      return defaultRule;
    },
  };
}

function indexByName(entries: readonly ProfileEntry[]): Map<string, ProfileEntry[]> {
  const index = new Map<string, ProfileEntry[]>();
  for (const entry of entries) {
    for (const name of entry.names) {
      const named = index.get(name);
      if (named) named.push(entry);
      else index.set(name, [entry]);
    }
  }
  return index;
}

function readEntry(data: EntryData, part: Part): ProfileEntry {
  if (data.name && data.names.length) part.fail('name', 'give either name or names');
  const names = data.name ? [data.name] : data.names;
  if (data.action === 'SCMP_ACT_NOTIFY' && names.includes('write')) {
    part.fail('action', 'runc refuses SCMP_ACT_NOTIFY for write');
  }
  const action = readAction(data.action, data.errno, data.errnoRet, (reason) =>
    part.fail('errnoRet', reason),
  );
  const conditions = data.args.map((condition) => ({ ...condition, op: OPERATORS[condition.op] }));
  // libseccomp takes one condition for each argument. Given more, runc makes a rule of every condition.
  const repeats = new Set(conditions.map(({ index }) => index)).size < conditions.length;
  const alternatives = (repeats ? conditions.map((condition) => [condition]) : [conditions]).map(
    normalizeConditions,
  );
  const rules = new Map<string, Rule>();
  let place: ReturnType<Part['place']> | undefined;
  const rule = (name: string): Rule => {
    let known = rules.get(name);
    if (!known) {
      const tests = conditions.map(describeCondition).join(repeats ? ' or ' : ' and ');
      const text = `${describeAction(action, data.action)} ${name}${tests && ` if ${tests}`}`;
      place ??= part.place();
      known = { text, ...place };
      rules.set(name, known);
    }
    return known;
  };
  return {
    names: [...new Set(names)],
    action,
    alternatives,
    includes: data.includes,
    excludes: data.excludes,
    rule,
    ruleAtName: (name) => ({
      ...rule(name),
      ...(data.name ? part.place('name') : part.place('names', names.indexOf(name))),
    }),
  };
}

/** An entry without an errno gets EPERM, whatever the default's is. */
function readAction(
  name: ActionName,
  named: number | null | undefined,
  numbered: number | null | undefined,
  fail: (reason: string) => never,
): number {
  const kind = ACTIONS[name];
  if (kind !== RETURN.errno && kind !== RETURN.trace) return kind;
  const errno = named ?? numbered ?? EPERM;
  if (errno !== (numbered ?? errno)) {
    fail(`Docker returns this errno, and Podman the one named beside it (${errno}); make them agree`);
  }
  if (kind === RETURN.errno && errno > MAX_ERRNO) fail(`an errno is at most ${MAX_ERRNO}, received ${errno}`);
  return kind + errno;
}

function refuseDockerKeys(entry: EntryData, part: Part): void {
  const reason = 'runc ignores this key, which only Docker and Podman read';
  if (entry.name) part.fail('name', reason);
  if (entry.errno && typeof entry.errnoRet !== 'number') part.fail('errno', reason);
  for (const key of ['includes', 'excludes'] as const) {
    const { arches, caps, minKernel } = entry[key];
    if (arches.length || caps.length || minKernel) part.fail(key, reason);
  }
}

function findPart(document: Document, path: readonly Key[]): Part {
  return {
    place: (...keys) => document.place([...path, ...keys]),
    fail(key, reason) {
      throw new PolicyError(`${fieldName([...path, key])}: ${reason}`, document.place([...path, key]));
    },
  };
}
