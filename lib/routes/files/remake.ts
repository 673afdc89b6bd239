// A mount or a Landlock rule stays with its entry. So once a directory above it has been renamed, the name is free.
import { join } from '../../policy/disk.js';
import { directoryOf } from '../../support/paths.js';
import { Memo } from '../memo.js';
import { predictBy, sortModels } from '../models.js';
import { type Need, tryWays, type Way } from '../needs.js';
import { predictPolicies, UNUSED_NAME } from '../policies.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import { findTarget, listLooseNames } from '../sites.js';
import { listMovableAbove, listRenameNeeds } from './names.js';

const waysByDirectory = new Memo<string, readonly Way[]>();

export function* findRemaking(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const site = findTarget(step, context);
  // A profile goes by names, so it would refuse the new entry as it refused the old.
  if (!site || !predictBy(sortModels(context).sbpl, step.access)) return undefined;
  const ways = waysByDirectory.obtain(context, directoryOf(site.hostPath), () =>
    listMovableAbove(site.hostPath, context)
      .flatMap((above) => listLooseNames(above, context))
      .filter((directory) => predictPolicies({ action: 'rmdir', path: directory }, context))
      .flatMap(listWays),
  );
  return ways.length > 0 ? yield* tryWays(ways, step, context) : undefined;
}

function listWays(directory: string): Way[] {
  const rename = listRenameNeeds(directory);
  // The new directory has the rights that its parent gives, as any new entry there has.
  const file: Need = { action: 'create', path: join(directoryOf(directory), UNUSED_NAME) };
  return [
    {
      needs: [...rename, { action: 'mkdir', path: directory }, file],
      description: `replaceable by renaming ${directory} and making it again`,
    },
    {
      needs: [...rename, { action: 'symlink', path: directory, to: '.' }],
      description: `replaceable by renaming ${directory} and putting a symbolic link in its place`,
    },
  ];
}
