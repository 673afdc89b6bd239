// What `fuzz` and `diff` may put to the kernel. Whatever generated a trial, it does not run without passing this.
import { randomUUID } from 'node:crypto';
import { statfsSync } from 'node:fs';
import { isOverlay, type MountTable } from '../../policy/command/mount-table.js';
import type { Disk, DiskEntry } from '../../policy/disk.js';
import type { Access } from '../../specimen/access.js';
import { decodeAttempt } from '../../specimen/attempts.js';
import { isBeneathAny } from '../../support/paths.js';
import { followsLinks, listAccesses, listChangedPaths, listPaths, type Trial, toStep } from './trial.js';
import { isLiveTwin, TWIN } from './twins.js';

export const LOOPBACK = '127.0.0.1';
/** The abstract socket on which this process listens for its own probes. */
export const OWN_SOCKET = `@policywitness-${randomUUID()}`;

/** The magic numbers of overlayfs and of FUSE, which may be an overlay too. */
const COPYING_FILE_SYSTEMS = new Set([0x794c7630, 0x65735546]);
/** A twin's name on disk is longer than in a trial. */
const LONGEST_TWIN_PATH = process.platform === 'darwin' ? 960 : 4000;

/** Opening a file in these can have effects, and their entries come and go. */
export const isKernelTree = (path: string): boolean => /^\/(proc|sys|dev(?!\/shm(\/|$)))(\/|$)/.test(path);

/** Where trials take place. */
export interface HarmContext {
  readonly disk: Disk;
  /** Resolved directories, beneath which twins may be made. */
  readonly mutable: readonly string[];
  readonly mounts?: MountTable | undefined;
}

export function isHarmless(trial: Trial, surroundings: HarmContext): boolean {
  const accesses = listAccesses(trial);
  const changed = [...(trial.given ?? []).map(({ path }) => path), ...accesses.flatMap(listChangedPaths)];
  return (
    changed.every((path) => isTwinPlace(path, surroundings)) &&
    accesses.every((access) => isHarmlessAccess(access, surroundings) && isWellFormed(access))
  );
}

/** A path with a link or a detour in it could lead out of the twin. */
function isTwinPlace(written: string, { disk, mutable }: HarmContext): boolean {
  if (!isBeneathAny(written, mutable) || isKernelTree(written) || isLiveTwin(written)) return false;
  const { path, entry, parent } = disk.locate(written, false);
  const [name = '', ...rest] = path.slice(parent.path.length).split('/').filter(Boolean);
  return (
    path === written &&
    !entry &&
    name.includes(TWIN) &&
    !rest.includes('..') &&
    Buffer.byteLength(path) < LONGEST_TWIN_PATH
  );
}

function isHarmlessAccess(access: Access, surroundings: HarmContext): boolean {
  switch (access.action) {
    case 'exec':
    case 'machLookup':
    case 'ioctl':
      return false;
    case 'connect':
    case 'bind':
      return access.host === LOOPBACK && !access.via;
    case 'connectUnix':
      return access.path === OWN_SOCKET;
    case 'signal':
      return access.pid === process.pid;
    case 'syscall':
    case 'env':
    case 'sysctl':
      return true;
    case 'symlink':
      // No later step may reach one of the user's entries through it.
      return access.to.startsWith(TWIN) && !access.to.includes('/');
    case 'write':
      return isOrdinary(access.path, surroundings.disk) && !mayCopyUp(access.path, surroundings);
    default:
      return listChangedPaths(access).length > 0 || isOrdinary(access.path, surroundings.disk);
  }
}

/** Whether there is a question for it. Asking about a write opens the file, where that copies nothing. */
export function isAskable(access: Access, disk: Disk): boolean {
  const paths = access.action === 'write' ? listPaths(access) : listChangedPaths(access);
  const isSafe = (path: string): boolean =>
    followsLinks(access.action) ? isOrdinary(path, disk) : !isKernelTree(path);
  return paths.length > 0 && paths.every(isSafe) && isWellFormed(access);
}

/** Whether a path leads to nothing that reacts to being opened. */
export function isOrdinary(written: string, disk: Disk): boolean {
  const { path, entry, links } = disk.locate(written);
  if (isKernelTree(path) || links.some(isKernelTree)) return false;
  return !entry || entry.type === 'file' || entry.type === 'directory';
}

const copyingDevices = new WeakMap<Disk, Map<number, boolean>>();

/** An overlay copies a file that is opened for writing, which also splits its hard links. */
function mayCopyUp(written: string, { disk, mounts }: HarmContext): boolean {
  const { path, entry } = disk.locate(written);
  if (mounts && isOverlay(mounts.findBacking(path).mount)) return true;
  if (!entry) return false;
  const known = copyingDevices.get(disk) ?? new Map<number, boolean>();
  copyingDevices.set(disk, known);
  if (!known.has(entry.device)) known.set(entry.device, isOnCopyingFileSystem(entry));
  return known.get(entry.device) as boolean;
}

function isOnCopyingFileSystem({ path }: DiskEntry): boolean {
  try {
    return COPYING_FILE_SYSTEMS.has(statfsSync(path).type);
  } catch {
    return true;
  }
}

/** One path that is too long would have a whole batch refused. */
export function isWellFormed(access: Access): boolean {
  try {
    return decodeAttempt(toStep(access).attempt) !== undefined;
  } catch {
    return false;
  }
}
