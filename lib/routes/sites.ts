// Where a program in the sandbox finds the entry that a step is about.
import { posix } from 'node:path';
import type { DiskEntry } from '../policy/disk.js';
import type { Access, Action } from '../specimen/access.js';
import { isLoopback } from './calls/address.js';
import { sortModels } from './models.js';
import type { LaunchedPath, RefusedStep, RouteContext } from './route.js';

export type FileAccess = Extract<Access, { readonly path: string }>;

/** An entry, or a name for one, with every link on the way resolved. */
export interface Site {
  /** In the sandbox. */
  readonly path: string;
  readonly hostPath: string;
  /** What the host has there. */
  readonly entry: DiskEntry | undefined;
}

const ON_THE_NAME: ReadonlySet<Action> = new Set([
  'mkdir',
  'symlink',
  'mknod',
  'link',
  'rename',
  'unlink',
  'rmdir',
]);
const ONLY_LOOKS: ReadonlySet<Action> = new Set([
  'read',
  'access',
  'list',
  'exec',
  'ioctl',
  'connectUnix',
  'sysctl',
]);

/** Whether it is about a name, and so does not follow a link there. */
export function isOnName({ action }: Access): boolean {
  return ON_THE_NAME.has(action);
}

/** Whether a read-only mount refuses it. */
export function changesFiles({ action }: Access): boolean {
  return !ONLY_LOOKS.has(action);
}

/** Whether the step is judged as on a Mac of which nothing is known, so that this disk says little. */
export function isOnStockMac(context: RouteContext): boolean {
  return !context.onKernel && sortModels(context).sbpl.length > 0;
}

/** The host's entry that a step is about, if any. Behind a launcher, its path may show something else. */
export function findTarget({ access, target }: RefusedStep, context: RouteContext): Site | undefined {
  if (!('path' in access) || !access.path.startsWith('/')) return undefined;
  return findSite(access.path, !isOnName(access), target, context);
}

export function findSite(
  written: string,
  follow: boolean,
  launched: LaunchedPath | undefined,
  context: RouteContext,
): Site | undefined {
  const { disk } = context.system;
  if (context.view) {
    if (!launched?.hostPath) return undefined;
    const { path, hostPath } = launched;
    return { path, hostPath, entry: disk.locate(hostPath, false).entry };
  }
  const { path, entry } = disk.locate(written, follow);
  const judged = isOnStockMac(context) ? posix.resolve(written) : path;
  return { path: judged, hostPath: judged, entry };
}

/** What the host has at the target of a step's access, or of one that a route of that step needs. */
export function findEntry(access: Access, step: RefusedStep, context: RouteContext): DiskEntry | undefined {
  if (access === step.access) return findTarget(step, context)?.entry;
  if (!('path' in access)) return undefined;
  const hostPath = context.view?.mounts?.findBacking(access.path).hostPath ?? access.path;
  return context.system.disk.locate(hostPath, false).entry;
}

/** Every path of the sandbox at which this entry of the host is there itself, on a mount that can be written. */
export function listWritablePaths(hostPath: string, context: RouteContext): string[] {
  if (sharesHostPaths(context)) return [hostPath];
  const mounts = context.view?.mounts;
  if (!mounts) return [];
  return mounts.findPaths(hostPath).filter((path) => {
    const { mount, storage } = mounts.findBacking(path);
    return !mount.readOnly && storage === 'host';
  });
}

/** Those at which its name can be removed too. */
export function listLooseNames(hostPath: string, context: RouteContext): string[] {
  const mounts = context.view?.mounts;
  if (!mounts) return listWritablePaths(hostPath, context);
  // A mount on the entry, even a hidden one, makes that EBUSY at each of its paths.
  if (mounts.isMountPoint(hostPath)) return [];
  return listWritablePaths(hostPath, context).filter((path) => mounts.findBacking(path).mount.path !== path);
}

/** Whether a path of the sandbox leads to this entry of the host. */
export function leadsTo(path: string, hostPath: string, context: RouteContext): boolean {
  if (sharesHostPaths(context)) return path === hostPath;
  return context.view?.mounts?.findHostPaths(path).includes(hostPath) === true;
}

/** A Mac has no mount namespaces. */
function sharesHostPaths({ view, system }: RouteContext): boolean {
  return !view || system.kernel.platform === 'darwin';
}

/** Whether a model that reads the host's disk is right about this path of the sandbox. */
export function isAsOnHost(path: string, context: RouteContext): boolean {
  return leadsTo(path, path, context);
}

/** False where a launcher's mounts or namespaces keep the target away, whichever call asks for it. */
export function isWithinReach(
  { access, masked, target, destination }: RefusedStep,
  context: RouteContext,
): boolean {
  const { view } = context;
  if (!view) return true;
  if (masked) return false;
  const hasOwn = (namespace: string): boolean => view.privateNamespaces.includes(namespace);
  if ('pid' in access) return !hasOwn('pid');
  if ('host' in access) return !hasOwn('net') || (access.action === 'connect' && !isLoopback(access.host));
  if ('path' in access && access.path.startsWith('@')) return !hasOwn('net');
  if (target && destination && target.mount !== destination.mount) return false;
  return [target, destination].every((each) => {
    if (!each || !view.mounts) return true;
    const { mount, storage } = view.mounts.findBacking(each.path);
    if (changesFiles(access) && mount.readOnly) return false;
    // A mount point cannot lose its name.
    const isPinned =
      mount.path === each.path || (each.hostPath !== null && view.mounts.isMountPoint(each.hostPath));
    if (isPinned && isOnName(access)) return false;
    return each.hostPath === null || storage === 'overlay' || leadsTo(each.path, each.hostPath, context);
  });
}
