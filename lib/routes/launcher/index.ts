import type { Asking, Opening, RefusedStep, RouteContext, RouteRow } from '../route.js';
import { DESCRIPTOR_ROUTE } from './descriptor.js';
import { findBest } from './detour.js';
import { MOUNT_ROUTE } from './mount.js';
import { PATH_ROUTE } from './path.js';
import { PROCESS_ROUTE } from './process.js';

/** The routes around a launcher's mounts. Each gives the same entry another path, which only mounts tell apart. */
export const LAUNCHER_ROUTES: readonly RouteRow[] = [
  PATH_ROUTE,
  DESCRIPTOR_ROUTE,
  MOUNT_ROUTE,
  PROCESS_ROUTE,
];

/** The best of those that the author has not accepted, for a step that another route needs. */
export function findAroundMounts(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const routes = LAUNCHER_ROUTES.filter(({ via }) => !step.except?.includes(via));
  return findBest(routes.map((route) => route.find(step, context)));
}
