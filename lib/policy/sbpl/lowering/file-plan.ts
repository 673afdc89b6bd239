import { sysctlPath } from '../../../specimen/access.js';
import { parentDirectory } from '../../../support/paths.js';
import { SandboxUnavailable } from '../../errors.js';
import type { Judge } from '../decision/judge.js';
import { PATH, SYSCTL_NAME, VNODE_TYPE } from '../language/fields.js';
import { findStem, type Leaf, listLeaves } from '../language/filter.js';
import { SYSCTL_READ, SYSCTL_WRITE } from '../language/operations.js';
import { isCanonical, LINKED_DIRECTORIES, shortSpelling } from '../paths.js';
import { NamePatterns } from './name-patterns.js';
import type { Pace } from './pace.js';
import { type Area, buildRegions } from './region.js';
import { GOVERNED, Reading, SYSCTL_DIRECTORY } from './rights.js';

export const DEVICE_DIRECTORY = '/dev';
const MAX_REGIONS = 100_000;

/** What a profile allows of every path, ready to be laid over a disk. */
export interface FilePlan {
  /** The root as this host reads names. */
  readonly exact: Area;
  /** The root as a Mac reads names. A right is granted only where both allow it. */
  readonly folded: Area;
  /** The paths that the profile's filters name. */
  readonly mentioned: ReadonlySet<string>;
}

export async function planFiles(judge: Judge, pace: Pace): Promise<FilePlan> {
  const statements = new Set(
    [...GOVERNED.keys(), SYSCTL_READ, SYSCTL_WRITE].flatMap((each) => judge.bearingOn(each)),
  );
  const leaves = [...statements].flatMap(({ filter }) => listLeaves(filter));
  const written = [...statements].flatMap(({ filter, standIn }) => (standIn ? [] : listLeaves(filter)));
  const mentioned = new Set(written.flatMap(findTurningPoints));
  // Beneath these, paths have another spelling, or are sysctls or devices, so no answer for a parent carries over.
  const apart = [...LINKED_DIRECTORIES, SYSCTL_DIRECTORY, DEVICE_DIRECTORY];
  const paths = [...new Set([...leaves.flatMap(findTurningPoints), ...apart])];
  const components = paths.map((path) => path.split('/').filter(Boolean));
  if (exceeds(paths)) {
    throw new SandboxUnavailable(
      `the profile names more paths and parents than the lowering's limit of ${MAX_REGIONS}`,
    );
  }
  const typed = leaves.some(({ field }) => field === VNODE_TYPE);
  const patterns = new NamePatterns(leaves);
  const build = (folded: boolean): Promise<Area> =>
    buildRegions({ reading: new Reading(judge, folded, typed), patterns }, components, pace);
  return { exact: await build(false), folded: await build(true), mentioned };
}

function exceeds(paths: readonly string[]): boolean {
  const regions = new Set<string>();
  return paths.some((path) => {
    for (let rest = path; !regions.has(rest); rest = parentDirectory(rest)) regions.add(rest);
    return regions.size > MAX_REGIONS;
  });
}

/** The paths on this host at which a leaf's answer can change. */
function findTurningPoints(leaf: Leaf): string[] {
  const stem = findStem(leaf);
  if (stem === undefined || (leaf.field !== PATH && leaf.field !== SYSCTL_NAME)) return [];
  const written = leaf.field === PATH ? stem : sysctlPath(stem);
  const path = leaf.kind === 'prefix' || leaf.kind === 'regex' ? parentDirectory(written) : written;
  return isCanonical(path) ? [path, shortSpelling(path) ?? path] : [];
}
