// All that a launcher's mount table can show: which of the host's paths the sandbox has, and which it may change.
import { isOverlay, type Mount, type MountTable } from '../../../policy/command/mount-table.js';
import { EVERYTHING, type Language, minus, or, within } from '../../../policy/sets/index.js';
import { isWithin } from '../../../support/paths.js';
import { followsLinks } from '../../kernel/trial.js';
import { ANY_NAMES, extend, joinSegments, SOMETHING_BENEATH } from '../scope/pattern.js';
import type { RequiredOperation } from './operations.js';

const READS: ReadonlySet<RequiredOperation['action']> = new Set(['read', 'list', 'access']);

/** The host's paths on which the mounts do not stand in the way of an operation. */
export function findMountedPaths(table: MountTable | undefined, { action }: RequiredOperation): Language {
  if (!table) return EVERYTHING;
  const reads = READS.has(action);
  const open = table.mounts.filter(({ readOnly }) => reads || !readOnly);
  // Any directory of the host may be a layer of an overlay that the launcher made.
  if (open.some((mount) => isOverlay(mount) && table.findBacking(mount.path).storage === 'overlay'))
    return EVERYTHING;
  return or(
    open.flatMap((mount) => {
      // A mount point cannot be removed or replaced.
      const held = followsLinks(action) ? joinSegments([ANY_NAMES]) : SOMETHING_BENEATH;
      const rest = minus(held, or(listCovers(mount, table).map((path) => within(path))));
      return table.findHostPaths(mount.path).map((hostPath) => extend(hostPath, rest));
    }),
  );
}

/** The mount points beneath a mount, from its own root. */
function listCovers({ path }: Mount, { mounts }: MountTable): string[] {
  return mounts
    .filter((other) => other.path !== path && isWithin(other.path, path))
    .map((other) => (path === '/' ? other.path : other.path.slice(path.length)));
}
