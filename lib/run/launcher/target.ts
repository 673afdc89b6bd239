// Works out what a path leads to behind a launcher, and which of the host's paths stands for it.
import { Trait } from '../../abi.js';
import type { Backing, MountTable } from '../../policy/command/mount-table.js';
import type { Disk } from '../../policy/disk.js';
import { isEmptyOnHost, isPresent, isSameAsHost, statHost } from '../../routes/launcher/host.js';
import type { LaunchedPath } from '../../routes/route.js';
import type { Answer, KernelObject } from '../../routes/sandbox.js';
import type { Side } from '../../specimen/types.js';
import { isBeneathAny, isWithinAny, parentDirectory } from '../../support/paths.js';

/** One path of a step. */
export interface WrittenPath {
  readonly path: string;
  readonly follow: boolean;
  /** The step may put an entry there. */
  readonly adds: boolean;
  readonly side: Side | undefined;
}

/**
 * `host`: the host's object at that path. `other`: something else that is real, such as a volume or an image's
 * file. `standIn`: /dev/null, an empty cover, or a new entry of the launcher's own tmpfs. `missing`: nothing.
 */
export type Identity = 'host' | 'other' | 'standIn' | 'missing' | 'unknown';

export interface Target extends LaunchedPath {
  readonly identity: Identity;
  readonly storage: Backing['storage'] | undefined;
  readonly object: KernelObject;
  readonly parent: KernelObject;
  /** Where a change would land on the host; null if it would not, or if that is not known. */
  readonly backingPath: string | null;
  /** What the guard and the control use; null if the host has nothing like it. */
  readonly controlPath: string | null;
  /** Whether the host has an entry at `controlPath`, other than a placeholder. */
  readonly isOnHost: boolean;
  /** Whether the host has a directory for the path as written, other than a placeholder or a volume's empty mount point. */
  readonly hasHostDirectory: boolean;
}

export interface Surroundings {
  readonly mounts: MountTable | undefined;
  readonly placeholders: readonly string[];
  readonly disk: Disk;
  /** With their links resolved. */
  readonly mutable?: readonly string[];
}

/** `located` is the worker's answer to where the path leads. */
export function findTarget(
  written: WrittenPath,
  located: Answer,
  { mounts, placeholders, disk, mutable = [] }: Surroundings,
): Target {
  const { object, parent } = located;
  const path = located.path ?? written.path;
  const backing = located.path === undefined ? undefined : mounts?.findBacking(path);
  const samePath = disk.locate(written.path, written.follow).path;
  const isHosts = leadsToHosts(written, located, samePath, backing);
  const backingPath = isHosts
    ? written.path
    : confirmBacking(written, located, chooseHostPath(path, backing, mounts, mutable));
  const hidden = findHidden(
    [...(backing && mounts ? listCovered(path, mounts) : []), samePath],
    written.adds,
  );
  const identity = isHosts ? 'host' : identify(written, located, backing, backingPath, hidden, placeholders);

  let controlPath = identity === 'host' || identity === 'other' ? backingPath : null;
  // Each process has its own /proc/self, and every procfs shows the one kernel.
  if (backing?.mount.type === 'proc') controlPath = written.path;
  // A new entry in a volume must be recorded where it lands, whoever is asked about.
  else if (written.side === 'host' && !(written.adds && controlPath)) controlPath = written.path;
  controlPath ??= hidden ?? (identity === 'other' ? null : written.path);

  const resolved = controlPath === null ? undefined : disk.locate(controlPath, written.follow);
  const about = written.side === 'host' ? samePath : (resolved?.path ?? null);
  return {
    path,
    mount: backing?.mount,
    hostPath: written.side === 'sandbox' ? null : about,
    namesake:
      written.side === undefined && about !== samePath ? findHidden([samePath], written.adds) : undefined,
    identity,
    storage: backing?.storage,
    object,
    parent,
    backingPath,
    controlPath,
    isOnHost: !!resolved?.entry && !isWithinAny(resolved.path, placeholders),
    hasHostDirectory:
      hasDirectory(samePath) &&
      !isWithinAny(parentDirectory(samePath), placeholders) &&
      !(backingPath && !isHosts && isInBareMountPoint(samePath, backing)),
  };
}

function leadsToHosts(
  written: WrittenPath,
  { object, parent }: Answer,
  samePath: string,
  backing?: Backing,
): boolean {
  const onHost = statHost(written.path, written.follow);
  if (isPresent(object)) return isSameAsHost(object, onHost);
  // A mode may keep the worker out of a directory that is the host's.
  if (object.type === 'unknown' && backing) return backing.hostPath === samePath;
  return !onHost && isSameAsHost(parent, statHost(parentDirectory(samePath), true));
}

/** The host may have several paths to one entry, and `mutable` may use any of them. */
function chooseHostPath(
  path: string,
  backing: Backing | undefined,
  mounts: MountTable | undefined,
  mutable: readonly string[],
): string | undefined {
  if (!backing?.hostPath) return undefined;
  const aliases = mutable.length > 0 ? mounts?.findHostPaths(path) : undefined;
  return aliases?.find((alias) => isBeneathAny(alias, mutable)) ?? backing.hostPath;
}

/** The mount table of another machine names devices that mean something else here, so the inode must agree too. */
function confirmBacking({ path }: WrittenPath, { object, parent }: Answer, hostPath?: string): string | null {
  if (!hostPath) return null;
  const agrees = isPresent(object)
    ? isSameAsHost(object, statHost(hostPath, false))
    : object.type === 'unknown' || isSameAsHost(parent, statHost(parentDirectory(hostPath), false));
  return agrees ? hostPath + (path.endsWith('/') && hostPath !== '/' ? '/' : '') : null;
}

/** The host's paths beneath the mount that holds a path, from the top down, but for those that are covers themselves. */
function listCovered(path: string, mounts: MountTable): string[] {
  const isCover = (hostPath: string): boolean => {
    const stats = statHost(hostPath);
    return !!stats && (stats.isCharacterDevice() || isEmptyOnHost(hostPath, stats));
  };
  return mounts
    .findStack(path)
    .slice(1)
    .flatMap(({ hostPath, mount }) =>
      hostPath === null || (mount.path === path && hostPath !== path && isCover(hostPath)) ? [] : hostPath,
    );
}

/** The first of the paths that the host has or, for a new entry, has a directory for. */
function findHidden(paths: readonly string[], adds: boolean): string | undefined {
  return paths.find((path) => statHost(path, false)) ?? (adds ? paths.find(hasDirectory) : undefined);
}

function hasDirectory(path: string): boolean {
  return !!statHost(parentDirectory(path), true)?.isDirectory();
}

function isInBareMountPoint(path: string, backing: Backing | undefined): boolean {
  const directory = parentDirectory(path);
  const stats = directory === backing?.mount.path ? statHost(directory) : undefined;
  return !!stats && isEmptyOnHost(directory, stats);
}

function identify(
  { adds }: WrittenPath,
  { object, parent, path }: Answer,
  backing: Backing | undefined,
  backingPath: string | null,
  hidden: string | undefined,
  placeholders: readonly string[],
): Identity {
  if (!isPresent(object)) {
    if (object.type === 'unknown' && backingPath) return 'other';
    if (!adds || object.type === 'unknown' || !isPresent(parent)) return 'missing';
    if (!backing) return 'unknown';
    return backing.storage === 'memory' ? 'standIn' : 'other';
  }
  const beneath = hidden === undefined ? undefined : statHost(hidden, false);
  // A container has a /dev/null of its own, where the host has a device too.
  if (object.type === 'nullDevice' && beneath && !beneath.isCharacterDevice()) return 'standIn';
  if (!backing) return 'unknown';
  // A file in procfs has content, although its size is 0.
  const isEmpty = object.traits & Trait.empty && !(object.traits & Trait.procfs);
  if (!isEmpty || hidden === undefined || !beneath || isSameAsHost(object, beneath)) return 'other';
  if (backing.storage === 'memory') return 'standIn';
  if (backing.mount.path !== path) return 'other';
  // An empty volume hides nothing, unless it is there to keep a name from being made.
  const hides = placeholders.includes(hidden) ? backing.mount.readOnly : !isEmptyOnHost(hidden, beneath);
  return hides ? 'standIn' : 'other';
}
