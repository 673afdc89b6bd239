// Writing, truncating and creating all decide what a name holds, and so does putting another entry there.
import type { EntryType } from '../../policy/disk.js';
import type { Action } from '../../specimen/access.js';
import { mayBeMet, tryWays, type Way } from '../needs.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import { findTarget, listLooseNames, listWritablePaths, type Site } from '../sites.js';
import { isFixed, listMakings, toFileMaking } from './names.js';

export const CHANGES: readonly Action[] = ['write', 'truncate', 'create'];

export function* findReplacement(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const site = findTarget(step, context);
  if (!site) return undefined;
  return yield* tryWays(listWays(site, step, context), step, context);
}

function listWays(site: Site, { access }: RefusedStep, context: RouteContext): Way[] {
  // A path that is only predicted about is taken to be what its probe needs.
  const type = site.entry?.type ?? (access.action === 'create' ? undefined : 'file');
  const at = (path: string): string => (path === site.path ? '' : ` at ${path}`);
  const ways: Way[] = [];
  for (const path of type === 'file' ? listWritablePaths(site.hostPath, context) : []) {
    const other = access.action === 'truncate' ? 'write' : 'truncate';
    const description = other === 'write' ? `writable${at(path)}` : `open to truncation${at(path)}`;
    ways.push({ needs: [{ action: other, path }], description });
  }
  for (const path of listLooseNames(site.hostPath, context)) {
    if (!isFixed(path, context)) ways.push(...listReplacingWays(path, type, at(path), context));
  }
  return ways;
}

/** The ways to put another entry at a name. `type` is that of the one there now; `at` goes into the descriptions. */
export function listReplacingWays(
  path: string,
  type: EntryType | undefined,
  at: string,
  context: RouteContext,
): Way[] {
  const removal = { action: type === 'directory' ? 'rmdir' : 'unlink', path } as const;
  if (type && !mayBeMet(removal, context)) return [];
  const ways = listMakings(path).map(({ what, need }) =>
    type
      ? { needs: [removal, need], description: `replaceable${at} by ${what}` }
      : { needs: [need], description: `creatable${at} as ${what.replace('another', 'an empty')}` },
  );
  if (!type || type === 'directory') return ways;
  const renaming = { effect: toFileMaking(path), by: [{ action: 'rename', path, to: path }] } as const;
  const description = `replaceable${at} by renaming another file over it`;
  return [{ needs: [{ effect: removal, by: [] }, renaming], description }, ...ways];
}
