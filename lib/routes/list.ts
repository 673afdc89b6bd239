import type { RouteRow } from './route.js';

/** Every route, in the order in which they are tried: a step names the first that is open. */
export const ROUTES: readonly RouteRow[] = [];
