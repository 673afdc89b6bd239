// Writing, truncating and creating all decide what a name holds, and so does putting another entry there.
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
    const removal = { action: type === 'directory' ? 'rmdir' : 'unlink', path } as const;
    if ((type && !mayBeMet(removal, context)) || isFixed(path, context)) continue;
    if (type && type !== 'directory') {
      const renaming = { effect: toFileMaking(path), by: [{ action: 'rename', path, to: path }] } as const;
      const description = `replaceable${at(path)} by renaming another file over it`;
      ways.push({ needs: [{ effect: removal, by: [] }, renaming], description });
    }
    for (const { what, need } of listMakings(path)) {
      ways.push(
        type
          ? { needs: [removal, need], description: `replaceable${at(path)} by ${what}` }
          : { needs: [need], description: `creatable${at(path)} as ${what.replace('another', 'an empty')}` },
      );
    }
  }
  return ways;
}
