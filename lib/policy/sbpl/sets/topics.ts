import { ABSTRACT_SOCKET, pathTopics, portTopics, type Topic } from '../../sets/index.js';
import { addressSubject, classifyHost, namedSubject, Subject } from '../decision/subject.js';
import {
  ADDRESS,
  EXCLUSIVE,
  FIELDS,
  type Field,
  PATH,
  SYSCTL_NAME,
  TARGET,
  VNODE_TYPE,
} from '../language/fields.js';
import type { Leaf } from '../language/filter.js';
import { BIND, type Operation, OUTBOUND, SIGNAL } from '../language/operations.js';

/** One access can have several values of these at once, so no single value settles their filters. */
const MANY_VALUED = /^extension$|-extension$|attribute|flag|mode|csr|properties|ancestor/;

const toKind = ({ name }: Field): string => name.replaceAll('-', '_');

/** Topics that have all the accesses of an operation between them. `leaves` are the filters that bear on it. */
export function listTopics(operation: Operation, leaves: readonly Leaf[]): Topic[] {
  const { name } = operation;
  const mentioned = new Set(leaves.map(({ field }) => field));
  const fields = listMainFields(operation);
  const main = fields.flatMap((field): Topic[] => {
    if (field === PATH) return pathTopics(name);
    if (field !== ADDRESS) return [{ operation: name, kind: toKind(field) }];
    const usual = OUTBOUND.covers(operation) ? 'remote' : 'local';
    const sides = new Set([usual, ...leaves.flatMap((leaf) => (leaf.kind === 'address' ? leaf.side : []))]);
    return [
      ...[...sides].flatMap((side) => portTopics(name, side === 'remote' ? 'remote_ip' : 'local_ip')),
      ...(operation === OUTBOUND || operation === BIND ? [{ operation: name, kind: ABSTRACT_SOCKET }] : []),
    ];
  });
  const secondary = [...mentioned].flatMap((field): Topic[] =>
    field &&
    field !== VNODE_TYPE &&
    !MANY_VALUED.test(field.name) &&
    !fields.includes(field) &&
    operation.has(field)
      ? [{ operation: name, kind: toKind(field), secondary: true }]
      : [],
  );
  return [...(main.length ? main : [{ operation: name, kind: 'none' }]), ...secondary];
}

function listMainFields(operation: Operation): Field[] {
  if (operation.name === 'default-message-filter') return [];
  if (operation === SIGNAL) return [TARGET];
  if (operation.name.startsWith('sysctl')) return [SYSCTL_NAME];
  return [...EXCLUSIVE].filter((field) => operation.has(field));
}

/** What a topic fixes. Undefined for a kind that SBPL lacks. */
export function toSubject({ kind, type, protocol, host = '*' }: Topic): Subject | undefined {
  if (kind === 'none') return new Subject();
  if (kind === 'remote_ip' || kind === 'local_ip') {
    const side = kind === 'remote_ip' ? 'remote' : 'local';
    return addressSubject({ side, protocol, port: undefined, ...classifyHost(host) });
  }
  const field = kind === ABSTRACT_SOCKET ? PATH : FIELDS.get(kind.replaceAll('_', '-'));
  return field && Object.assign(namedSubject(field, undefined), { type });
}
