import type { Asking } from '../route.js';
import type { KernelObject, Start } from '../sandbox.js';
import { isSameObject } from './host.js';
import { locate } from './identity.js';

const LEVELS_AT_ONCE = 16;
/** More than fit in a path. */
const MOST_LEVELS = 1400;

/** A directory, and those that `..` leads to, as far as they can be searched. Undefined if that cannot be asked. */
export function* traceLineage(path: string, from?: Start): Asking<KernelObject[] | undefined> {
  const lineage: KernelObject[] = [];
  while (lineage.length < MOST_LEVELS) {
    const climbs = Array.from({ length: LEVELS_AT_ONCE }, (_, more) => '/..'.repeat(lineage.length + more));
    const answers = yield climbs.map((climb) => locate(path + climb, from));
    for (const { outcome, object } of answers) {
      if (outcome === 'unknown') return undefined;
      if (outcome === 'refused') return lineage;
      lineage.push(object);
    }
    if (reachesRoot(lineage)) return lineage;
  }
  return undefined;
}

/** At the root, `..` stays where it is. Two levels alone could be a directory that is bound beneath itself. */
export function reachesRoot(lineage: readonly KernelObject[]): boolean {
  const top = lineage.at(-1);
  return !!top && lineage.length >= 4 && lineage.slice(-4).every((object) => isSameObject(object, top));
}
