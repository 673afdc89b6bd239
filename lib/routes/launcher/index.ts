import type { RouteRow } from '../route.js';
import { DESCRIPTOR_ROUTE } from './descriptor.js';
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
