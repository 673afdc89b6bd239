import { basename } from 'node:path';
import type { Disk } from '../policy/disk.js';
import type { Access } from '../specimen/access.js';
import { decodeAttempt } from '../specimen/attempts.js';
import { isBeneathAny } from '../support/paths.js';
import { isKernelTree } from './survey.js';
import { LOOPBACK, OWN_SOCKET } from './system-trials.js';
import { accessesOf, changedNames, changes, follows, stepOf, type Trial } from './trial.js';

/** Whether a trial may be put to the kernel. Whatever generated it, nothing runs without passing this. */
export function isHarmless(trial: Trial, disk: Disk, mutable: readonly string[]): boolean {
  return (
    changedNames(trial).every((name) => isChangeable(name, disk, mutable)) &&
    trial.origin === undefined &&
    trial.given === undefined &&
    accessesOf(trial).every((access) => isHarmlessAccess(access, disk) && isWellFormed(access))
  );
}

/** Only a free name of our own. One with a link or a detour in it could lead somewhere else after an earlier step. */
function isChangeable(name: string, disk: Disk, mutable: readonly string[]): boolean {
  if (!isBeneathAny(name, mutable) || isKernelTree(name)) return false;
  const { path, entry } = disk.locate(name, false);
  return path === name && !entry && basename(name).includes('policywitness');
}

function isOrdinary(written: string, disk: Disk): boolean {
  const { path, entry, links } = disk.locate(written);
  if (isKernelTree(path) || links.some(isKernelTree)) return false;
  return !entry || entry.type === 'file' || entry.type === 'directory';
}

function isHarmlessAccess(access: Access, disk: Disk): boolean {
  switch (access.action) {
    case 'exec':
    case 'machLookup':
      return false;
    case 'connect':
    case 'bind':
      return access.host === LOOPBACK;
    case 'connectUnix':
      return access.path === OWN_SOCKET;
    case 'signal':
      return access.pid === process.pid;
    case 'syscall':
    case 'env':
    case 'sysctl':
      return true;
    case 'create':
    case 'mkdir':
    case 'symlink':
      return !disk.locate(access.path, false).entry;
    default:
      if (!changes(access)) return isOrdinary(access.path, disk);
      return !follows(access) || disk.locate(access.path, false).entry?.type !== 'symlink';
  }
}

/** One path that is too long would have a whole run refused. */
export function isWellFormed(access: Access): boolean {
  try {
    return decodeAttempt(stepOf(access).attempt) !== undefined;
  } catch {
    return false;
  }
}

/** Whether it changes, if only for a moment, an entry that the user has. */
export function touchesExisting(trial: Trial, disk: Disk): boolean {
  return changedNames(trial).some((name) => disk.locate(name, false).entry);
}
