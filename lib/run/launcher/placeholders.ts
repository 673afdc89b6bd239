// To mount something at a name that does not exist, a launcher makes an empty entry there on the host.
import type { MountTable } from '../../policy/command/mount-table.js';
import { isEmptyOnHost, statHost } from '../../routes/launcher/host.js';
import { directoryOf, isWithin } from '../../support/paths.js';

/** The kernel stamps a file by a clock that lags by up to one tick. */
const LONGEST_TICK_MS = 10n;

/** The host's entries that are empty, are mount points inside, and were born after the launch. */
export function findPlaceholders(mounts: MountTable, launchedAtMs: number): string[] {
  const covered = mounts.mounts.flatMap(({ path }) => mounts.findStack(path)[1]?.hostPath ?? []);
  const beneathRepeats = mounts.mounts.flatMap(({ path }) => mounts.findCovered(path) ?? []);
  return [...new Set([...covered, ...beneathRepeats])].filter((path) =>
    isPlaceholder(path, BigInt(launchedAtMs)),
  );
}

function isPlaceholder(path: string, launchedAtMs: bigint): boolean {
  const stats = statHost(path, false);
  if (!stats || stats.birthtimeMs < launchedAtMs - LONGEST_TICK_MS) return false;
  // Within a tick of the launch, a user's own new file is told from bwrap's by being writable.
  const isNew = stats.birthtimeMs > launchedAtMs || (stats.isFile() && !(stats.mode & 0o222n));
  return isNew && isEmptyOnHost(path, stats);
}

/** A path that fares on the host as this one would without the placeholder at or above it. */
export function avoidPlaceholders(path: string, placeholders: readonly string[], unusedName: string): string {
  const placeholder = placeholders.find((each) => isWithin(path, each));
  return placeholder ? `${directoryOf(placeholder)}/${unusedName}${path.slice(placeholder.length)}` : path;
}
