// A mount or a Landlock rule stays with its entry. So once a directory above it has been renamed, the name is free.
import { join } from '../../policy/disk.js';
import type { Action } from '../../specimen/access.js';
import { directoryOf } from '../../support/paths.js';
import { Memo } from '../memo.js';
import { predictBy, sortModels } from '../models.js';
import { type Need, tryWays, type Way } from '../needs.js';
import { ABILITIES } from '../permit.js';
import { predictPolicies, UNUSED_NAME } from '../policies.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import { type FileAccess, findSite, findTarget, listLooseNames } from '../sites.js';
import { listMovableAbove, listRenameNeeds } from './names.js';
import { CHANGES } from './replace.js';

/** The probes that decide what a name holds. For `link` and `rename` that name is the second. */
export const ON_NAMES: readonly Action[] = [...CHANGES, 'mkdir', 'symlink', 'mknod', 'link', 'rename'];

const movableAbove = new Memo<string, readonly string[]>();

export function* findRemaking(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const access = step.access as FileAccess;
  const hasTwoPaths = access.action === 'link' || access.action === 'rename';
  const target = findTarget(step, context);
  const site = hasTwoPaths ? findSite(access.to, false, step.destination, context) : target;
  if (!target || !site) return undefined;
  const directories = movableAbove.obtain(context, directoryOf(site.hostPath), () =>
    listMovableAbove(site.hostPath, context)
      .flatMap((above) => listLooseNames(above, context))
      .filter((path) => predictPolicies({ action: 'rmdir', path }, context)),
  );
  // A profile goes by names, so it would refuse the new entry as it refused the old.
  if (directories.length === 0 || !predictBy(sortModels(context).sbpl, access)) return undefined;
  if (hasTwoPaths && !listLooseNames(target.hostPath, context).includes(target.path)) return undefined;
  const ways = directories.flatMap((directory) => {
    if (CHANGES.includes(access.action)) return listReplacements(directory);
    // The new directory has the rights that its parent gives, as any new entry there has.
    const path = join(directoryOf(directory), UNUSED_NAME);
    const making = hasTwoPaths ? { ...access, path: target.path, to: path } : { ...access, path };
    const description = `${ABILITIES[access.action]} after renaming ${directory} and making it again`;
    return { needs: [...listRemakingNeeds(directory), making], description };
  });
  return yield* tryWays(ways, step, context);
}

function listRemakingNeeds(directory: string): Need[] {
  return [...listRenameNeeds(directory), { action: 'mkdir', path: directory }];
}

/** Whoever can make the directory again can put at least another directory at the name. */
function listReplacements(directory: string): Way[] {
  return [
    {
      needs: listRemakingNeeds(directory),
      description: `replaceable after renaming ${directory} and making it again`,
    },
    {
      needs: [...listRenameNeeds(directory), { action: 'symlink', path: directory, to: '.' }],
      description: `replaceable after renaming ${directory} and putting a symbolic link in its place`,
    },
  ];
}
