// To mount something at a name that does not exist, a launcher makes an empty entry there on the host.
import type { MountTable } from '../../policy/command/mount-table.js';
import { isEmptyOnHost, statHost } from '../../routes/launcher/host.js';
import { isWithin, parentDirectory } from '../../support/paths.js';

/** The kernel stamps a file by a clock that lags by up to one tick. */
const LONGEST_TICK_MS = 10n;

/** The host's entries that are empty, are mount points inside, and were born after the launch. */
export function findPlaceholders(mounts: MountTable, launchedAtMs: number): string[] {
  const found = mounts.mounts.flatMap(({ path, hostPath: source }) =>
    mounts
      .findStack(path)
      .slice(1)
      .flatMap(({ hostPath, mount }) => {
        const couldBeMade = !mount.readOnly && hostPath !== source;
        return hostPath !== null && isPlaceholder(hostPath, BigInt(launchedAtMs), couldBeMade)
          ? hostPath
          : [];
      }),
  );
  return [...new Set(found)];
}

function isPlaceholder(path: string, launchedAtMs: bigint, couldBeMade: boolean): boolean {
  const stats = statHost(path);
  if (!stats || stats.birthtimeMs < launchedAtMs - LONGEST_TICK_MS) return false;
  // Within a tick of the launch, the user's own new entry is told from one of bwrap's by its mode.
  const mode = stats.mode & 0o777n;
  const looksMade = stats.isFile() ? !(mode & 0o222n) : couldBeMade && mode === 0o755n;
  return (stats.birthtimeMs > launchedAtMs || looksMade) && isEmptyOnHost(path, stats);
}

/** A path that fares on the host as this one would without the placeholder at or above it. */
export function avoidPlaceholders(path: string, placeholders: readonly string[], unusedName: string): string {
  const placeholder = placeholders.find((each) => isWithin(path, each));
  return placeholder
    ? `${parentDirectory(placeholder)}/${unusedName}${path.slice(placeholder.length)}`
    : path;
}
