import { join } from '../../policy/disk.js';
import { ZEROS } from '../../policy/seccomp/conditions.js';
import { guardableNames } from '../../policy/seccomp/syscalls.js';
import { EVERYTHING } from '../../policy/sets/index.js';
import type { Access } from '../../specimen/access.js';
import { isKernelTree, isWellFormed, LOOPBACK, OWN_SOCKET, TWIN } from '../kernel/index.js';
import { DiskSearch, type FoundEntry } from './disk-search.js';
import { SPARE_PORT } from './examples.js';
import { listNamedPaths } from './launch-settings.js';
import type { Sides } from './side.js';

export const ENTRIES_IN_ROOTS = 4000;
const ENTRIES_PER_PLACE = 24;
const MAX_PLACES = 200;

/** Accesses on which two launchers may well differ. `places` are further paths to look at. */
export function listSamples(sides: Sides, roots: readonly string[], places: readonly string[]): Access[] {
  const { disk } = sides[0].system;
  const search = new DiskSearch(disk, roots);
  const named = sides.flatMap(({ launcher, stack, system }) => [
    ...(launcher ? listNamedPaths(launcher) : []),
    ...stack.edges(system).flatMap((edge) => (edge.kind === 'path' ? edge.path : [])),
  ]);
  const starts = new Set([...places, ...named].flatMap((path) => disk.locate(path).entry?.path ?? []));
  const entries = [
    ...roots.flatMap((root) => [
      ...search.walk(EVERYTHING, root, Math.ceil(ENTRIES_IN_ROOTS / roots.length)),
    ]),
    ...[...starts]
      .slice(0, MAX_PLACES)
      .flatMap((start) => [...search.walk(EVERYTHING, start, ENTRIES_PER_PLACE)]),
  ];
  const distinct = new Map(entries.map((entry) => [entry.path, entry]));
  const variables = new Set(
    [process.env, ...sides.map(({ launcher }) => launcher?.env ?? {})].flatMap(Object.keys),
  );
  const accesses: Access[] = [
    ...[...distinct.values()].filter(({ path }) => !isKernelTree(path)).flatMap(listFileSamples),
    ...[...variables].map((name): Access => ({ action: 'env', name })),
    ...(['tcp', 'udp'] as const).flatMap((protocol) =>
      (['connect', 'bind'] as const).map((action) => ({
        action,
        host: LOOPBACK,
        port: SPARE_PORT,
        protocol,
      })),
    ),
    { action: 'signal', pid: process.pid },
    ...(process.platform === 'linux' ? listLinuxSamples() : []),
  ];
  return accesses.filter(isWellFormed);
}

function listFileSamples({ path, type }: FoundEntry): Access[] {
  if (type === 'file') return (['read', 'write', 'unlink'] as const).map((action) => ({ action, path }));
  if (type !== 'directory') return [];
  return [
    { action: 'list', path },
    { action: 'create', path: join(path, TWIN) },
  ];
}

function listLinuxSamples(): Access[] {
  return [
    { action: 'connectUnix', path: OWN_SOCKET },
    ...guardableNames(process.arch).map((name): Access => ({ action: 'syscall', name, args: ZEROS })),
  ];
}
