import { checkedPath, type PathBase } from '../support/paths.js';
import { RequestError } from '../support/request-error.js';
import type { Access, Query } from './access.js';
import { ATTEMPTS, decodeAttempt, formatTarget } from './attempts.js';
import type { SandboxQuery } from './types.js';

const VALUED_KINDS: ReadonlySet<string> = new Set([
  'path',
  'global_name',
  'local_name',
  'iokit_registry_entry_class',
  'iokit_user_client_class',
  'sysctl_name',
  'remote_ip',
  'local_ip',
  'target',
  'syscall_name',
  'syscall_number',
  'ioctl_command',
]);

export function isKnownFilterKind(kind: string): boolean {
  return kind === 'none' || VALUED_KINDS.has(kind);
}

/** The query that an attempt stands for. */
export function deriveQuery(access: Access): Query {
  const { operation, filterKind: kind } = ATTEMPTS[access.action];
  const value = access.action === 'signal' ? 'others' : formatTarget(access);
  return {
    operation,
    filter: 'protocol' in access ? { kind, value, protocol: access.protocol } : { kind, value },
  };
}

/** @throws RequestError */
export function decodeQuery({ operation, filter }: SandboxQuery, base?: PathBase): Query {
  if (!filter || filter.kind === 'none') return { operation, filter: { kind: 'none' } };
  const { kind, protocol } = filter;
  let value = filter.value ?? undefined;
  try {
    if ((value === undefined || String(value).trim() === '') && VALUED_KINDS.has(kind)) {
      throw new RequestError(['value'], `is blank, and the kind ${kind} needs one`);
    }
    const abstractSocket = operation.startsWith('network') && String(value).startsWith('@');
    if (kind === 'path' && !abstractSocket) value = checkedPath(String(value), 'value', base);
  } catch (error) {
    throw error instanceof RequestError ? error.beneath('filter') : error;
  }
  return { operation, filter: protocol ? { kind, value, protocol } : { kind, value } };
}

/** The attempt that a query describes, for the formats that have no operations of their own. */
export function findAccess({ operation, filter }: Query): Access | undefined {
  const wanted = operation === 'process-exec' ? 'process-exec*' : operation;
  const row = Object.values(ATTEMPTS).find(
    (candidate) =>
      candidate.operation === wanted &&
      candidate.filterKind === filter.kind &&
      !candidate.keys.includes('to'),
  );
  if (!row || (filter.kind === 'target' && filter.value !== 'others')) return undefined;
  const target = filter.kind === 'target' ? String(process.pid) : String(filter.value);
  try {
    return decodeAttempt({ kind: row.kind, action: row.action, target, protocol: filter.protocol });
  } catch {
    return undefined;
  }
}
