// Paths from what a process holds open. They lead through the mounts of the time and place where it was opened.

import { closeSync, openSync, readFileSync, readlinkSync } from 'node:fs';
import { relative } from 'node:path';
import { isWithin, listAncestors } from '../../support/paths.js';
import { keepBetter } from '../permit.js';
import type { Asking, Opening } from '../route.js';
import type { KernelObject, Start } from '../sandbox.js';
import { isOnName } from '../sites.js';
import { doubt, tryDetour } from './detour.js';
import type { Goal } from './goal.js';
import { attemptRead, isSameAsHost, statHost } from './host.js';

/** A directory that is held open: `.` from a descriptor, or a link in /proc. */
export interface OpenDirectory {
  readonly path: string;
  readonly from?: Start;
  /** Such as `descriptor 7`. */
  readonly name: string;
  /** It, and those that `..` leads to; undefined if that could not be asked. */
  readonly lineage: readonly KernelObject[] | undefined;
}

export const O_PATH = 0o10000000;

/** Climbs to each directory that the host has above the goal, and goes down from there. */
export function* tryFromDirectory(goal: Goal, directory: OpenDirectory): Asking<Opening | undefined> {
  const { path, from, name, lineage } = directory;
  if (!lineage) return doubt(`it is not known where ${name} leads`);
  const { hostPath, hostDestination } = goal;
  const above = [...(isOnName(goal.access) ? [] : [hostPath]), ...listAncestors(hostPath)].filter((each) =>
    isWithin(hostDestination ?? hostPath, each),
  );
  let best: Opening | undefined;
  for (const ancestor of above) {
    const stats = statHost(ancestor);
    const levels = lineage.findIndex((object) => isSameAsHost(object, stats));
    if (levels < 0) continue;
    const spell = (entry: string): string => '../'.repeat(levels) + (relative(ancestor, entry) || '.');
    const opening = yield* tryDetour(goal, {
      path: `${path}/${spell(hostPath)}`,
      destination: hostDestination && `${path}/${spell(hostDestination)}`,
      from,
      where: `as ${spell(hostPath)}, from ${name}`,
    });
    best = keepBetter(best, opening);
    if (best?.outcome === 'open') break;
  }
  return best;
}

/**
 * Whether a process's working directory is what its path now leads to. One that was entered before a mount went
 * on top is not, even where that mount shows the same directory. False if we may not look.
 */
export function hasOrdinaryCwd(processDirectory: string): boolean {
  const isOrdinary = attemptRead(() => {
    const [root, cwd] = ['root', 'cwd'].map((link) => readlinkSync(`${processDirectory}/${link}`)) as [
      string,
      string,
    ];
    if (!isWithin(cwd, root)) return false;
    const byPath = `${processDirectory}/root/${relative(root, cwd)}`;
    return readMountId(`${processDirectory}/cwd`) === readMountId(byPath);
  });
  return isOrdinary ?? false;
}

function readMountId(path: string): string | undefined {
  const descriptor = openSync(path, O_PATH);
  try {
    return /^mnt_id:\s*(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${descriptor}`, 'utf8'))?.[1];
  } finally {
    closeSync(descriptor);
  }
}
