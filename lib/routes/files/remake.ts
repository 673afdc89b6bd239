// A mount or a Landlock rule stays with its entry. So once a directory above it is gone, the name is free.
import { join } from '../../policy/disk.js';
import type { Action } from '../../specimen/access.js';
import { isWithin, parentDirectory } from '../../support/paths.js';
import { isFixed, listMovableAbove, listRenameNeeds, walkBeneath } from '../entries/names.js';
import { CHANGES } from '../entries/replace.js';
import { Memo } from '../memo.js';
import { hasLauncher, listGrantedPaths, predictBy, sortModels } from '../models.js';
import { mayBeMet, type Need, tryWays, type Way } from '../needs.js';
import { ABILITIES } from '../permit.js';
import { predictPolicies, UNUSED_NAME } from '../policies.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import { type FileAccess, findSite, findTarget, isOnName, listLooseNames } from '../sites.js';
import { findLinks } from './links.js';

/** The probes that decide what a name holds. For `link` and `rename` that name is the second. */
export const ON_NAMES: readonly Action[] = [...CHANGES, 'mkdir', 'symlink', 'mknod', 'link', 'rename'];

/** A directory or a symbolic link to one, in the sandbox and on the host. */
interface Directory {
  readonly path: string;
  readonly hostPath: string;
  readonly isLink?: boolean;
}

/** A way to fill a directory's name again. A link leads to `place`. */
interface Refilling extends Way {
  readonly place?: string;
}

const movableAbove = new Memo<string, readonly Directory[]>();
const removals = new Memo<string, readonly Need[]>();

export function* findRemaking(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const access = step.access as FileAccess;
  const hasTwoPaths = access.action === 'link' || access.action === 'rename';
  const target = findTarget(step, context);
  const site = hasTwoPaths ? findSite(access.to, false, step.destination, context) : target;
  if (!target || !site) return undefined;
  const links = yield* findLinks(hasTwoPaths ? access.to : access.path, !isOnName(access), site, context);
  const { landlock, sbpl } = sortModels(context);
  // A profile goes by names, so it would refuse a new entry at the resolved path as it refused the old.
  const isHeldByEntry = (landlock.length > 0 || hasLauncher(context)) && predictBy(sbpl, access);
  const directories = [
    ...(isHeldByEntry ? listAbove(site.hostPath, context) : []),
    ...links.flatMap((link) => [...listLinkNames(link, context), ...listAbove(link, context)]),
  ];
  if (directories.length === 0) return undefined;
  if (hasTwoPaths && !listLooseNames(target.hostPath, context).includes(target.path)) return undefined;
  const job = hasTwoPaths ? { ...access, path: target.path } : access;
  return yield* tryWays(listWays(directories, job, context), step, context);
}

function listAbove(entry: string, context: RouteContext): readonly Directory[] {
  return movableAbove.obtain(context, parentDirectory(entry), () =>
    listMovableAbove(entry, context)
      .flatMap((hostPath) => listLooseNames(hostPath, context).map((path) => ({ path, hostPath })))
      .filter(({ path }) => predictPolicies({ action: 'rmdir', path }, context)),
  );
}

function listLinkNames(hostPath: string, context: RouteContext): Directory[] {
  if (isFixed(hostPath, context)) return [];
  return listLooseNames(hostPath, context).map((path) => ({ path, hostPath, isLink: true }));
}

/** Removing comes last, since it takes a look at all that a directory holds. */
function* listWays(
  directories: readonly Directory[],
  access: FileAccess,
  context: RouteContext,
): Generator<Way> {
  const ability = CHANGES.includes(access.action) ? 'replaceable' : ABILITIES[access.action];
  for (const verb of ['renaming', 'removing']) {
    for (const directory of directories) {
      const { path, isLink } = directory;
      const name = isLink ? `the symbolic link ${path}` : path;
      for (const { needs, description, place } of listRefillings(directory, access, context)) {
        if (verb === 'removing' && place && isWithin(place, path)) continue;
        if (!needs.every((need) => mayBeMet(need, context))) continue;
        const freeing =
          verb === 'renaming'
            ? listRenameNeeds(path, isLink ? 'unlink' : 'rmdir')
            : removals.obtain(context, path, () => listRemovalNeeds(directory, context));
        if (freeing.length === 0) continue;
        yield {
          needs: [...needs, ...freeing],
          description: `${ability} after ${verb} ${name} and ${description}`,
        };
      }
    }
  }
}

function listRefillings(
  { path: directory, isLink }: Directory,
  access: FileAccess,
  context: RouteContext,
): Refilling[] {
  const mkdir = { action: 'mkdir', path: directory } as const;
  const symlink = { action: 'symlink', path: directory, to: '.' } as const;
  const making = isLink ? 'making a directory in its place' : 'making it again';
  // Whoever can make the directory again can put at least another directory at the name.
  if (CHANGES.includes(access.action)) {
    return [
      { needs: [mkdir], description: making },
      { needs: [symlink], description: 'putting a symbolic link in its place' },
    ];
  }
  const makeIn = (place: string): FileAccess => {
    const path = join(place, UNUSED_NAME);
    return access.action === 'link' || access.action === 'rename'
      ? { ...access, to: path }
      : { ...access, path };
  };
  const parent = parentDirectory(directory);
  return [
    // The new directory has the rights that its parent gives, as any new entry there has.
    { needs: [mkdir, makeIn(parent)], description: making },
    ...Array.from(new Set([parent, ...listGrantedPaths(context)]), (place) => ({
      needs: [symlink, makeIn(place)],
      description: `putting a symbolic link to ${place} in its place`,
      place,
    })),
  ];
}

/** Removing a directory with all that it holds. Empty if a mount or a model keeps some of it there. */
function listRemovalNeeds({ path, hostPath, isLink }: Directory, context: RouteContext): Need[] {
  if (isLink) return [{ action: 'unlink', path }];
  const needs: Need[] = [{ action: 'rmdir', path }];
  const top = context.system.disk.locate(hostPath, false).entry;
  for (const entry of top ? walkBeneath(top, context) : []) {
    const inside = join(path, entry.path.slice(hostPath.length + 1));
    const removal = { action: entry.type === 'directory' ? 'rmdir' : 'unlink', path: inside } as const;
    if (!listLooseNames(entry.path, context).includes(inside) || !mayBeMet(removal, context)) return [];
    needs.push(removal);
  }
  return needs;
}
