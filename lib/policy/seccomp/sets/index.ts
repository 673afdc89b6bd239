import type { System } from '../../policy.js';
import type { PolicySets, Topic } from '../../sets/types.js';
import type { ParsedProfile } from '../profile.js';
import { syscallNamesAnywhere } from '../syscalls.js';
import { CallSets } from './call-set.js';
import { Circumstances } from './circumstances.js';
import { CallClauses } from './clauses.js';
import { describeCompiled } from './compiled.js';
import { type ContainerScope, Containers } from './containers.js';
import { listUnread } from './unread.js';

/** The policies of one comparison share a `System`, and only sets of one `CallSets` can be combined. */
const setsBySystem = new WeakMap<System, CallSets>();

let topics: readonly Topic[] | undefined;

const UNKNOWN_CALL = 'no known system call has this name, but a newer kernel may have one';

const toTopic = (name: string): Topic => ({ operation: 'syscall-unix', kind: 'syscall_name', name });

/** Everything that a profile decides: one topic for each system call of any architecture. */
export function makeSets(profile: ParsedProfile, system: System, scope: ContainerScope): PolicySets {
  const sets = setsBySystem.get(system) ?? new CallSets(new Circumstances(system.kernel));
  setsBySystem.set(system, sets);
  const containers = new Containers(profile, sets, system.kernel, scope);
  const clauses = new CallClauses(profile, sets, containers);
  return {
    topics() {
      const known = syscallNamesAnywhere();
      topics ??= [...known].map(toTopic);
      if (!scope.anyHost) return topics;
      const unknown = [...profile.entriesByName.keys()].filter((name) => !known.has(name));
      return [...topics, ...unknown.map((name) => ({ ...toTopic(name), doubt: UNKNOWN_CALL }))];
    },
    decide: ({ kind, name }) => (kind === 'syscall_name' && name ? [clauses.list(name)] : []),
    unread: listUnread(profile.config),
    compiled: describeCompiled(profile, sets, containers),
  };
}
