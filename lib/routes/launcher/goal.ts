import type { Access, Action } from '../../specimen/access.js';
import { ancestorsOf, directoryOf } from '../../support/paths.js';
import type { RefusedStep } from '../route.js';
import { inspectHost } from './host.js';

export type PathAccess = Extract<Access, { readonly path: string }>;

/** What a route has to achieve: an access to entries of the host. */
export interface Goal {
  readonly access: PathAccess;
  readonly hostPath: string;
  /** For `link` and `rename`. */
  readonly hostDestination: string | undefined;
}

const CREATING: readonly Action[] = ['create', 'mkdir', 'symlink', 'mknod'];
const NAMING: readonly Action[] = ['mkdir', 'symlink', 'mknod', 'link', 'rename', 'unlink', 'rmdir'];

/** Whether the access is to the entry's name, which a descriptor of the entry does not give. */
export function needsName({ access }: Goal): boolean {
  return NAMING.includes(access.action);
}

/** Undefined if the step is about nothing of the host's. */
export function findGoal({ access, target, destination }: RefusedStep): Goal | undefined {
  if (!('path' in access) || !target?.hostPath) return undefined;
  const { hostPath } = target;
  if (access.action === 'link' || access.action === 'rename') {
    return destination?.hostPath ? { access, hostPath, hostDestination: destination.hostPath } : undefined;
  }
  if (CREATING.includes(access.action) && !inspectHost(directoryOf(hostPath))) {
    // Whoever can make the first directory that the host lacks can make all that goes beneath it.
    const first = ancestorsOf(hostPath).find((path) => inspectHost(directoryOf(path))) ?? hostPath;
    return { access: { action: 'mkdir', path: first }, hostPath: first, hostDestination: undefined };
  }
  return { access, hostPath, hostDestination: undefined };
}
