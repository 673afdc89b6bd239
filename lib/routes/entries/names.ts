// What it takes to remove a name, and to put an entry at one.
import type { DiskEntry } from '../../policy/disk.js';
import { spellAsOnMac } from '../../policy/sbpl/paths.js';
import { matches } from '../../policy/sets/index.js';
import type { Access } from '../../specimen/access.js';
import { isWithinAny, listAncestors } from '../../support/paths.js';
import { sortModels } from '../models.js';
import type { Need } from '../needs.js';
import type { RouteContext } from '../route.js';
import { hidesFixture, listFixedOnMac } from './fixed.js';

const KERNEL_TREES = ['/proc', '/sys'];
/** Of a larger directory, the rest is not examined. */
const MAX_ENTRIES = 1000;

/** Whether the name is beyond a program's power for reasons that no policy changes. */
export function isFixed(path: string, context: RouteContext): boolean {
  if (sortModels(context).sbpl.length > 0) return matches(listFixedOnMac(), spellAsOnMac(path));
  return path === '/' || isWithinAny(path, KERNEL_TREES);
}

/** The directories above a path that a program might rename, nearest first. */
export function listMovableAbove(path: string, context: RouteContext): string[] {
  return listAncestors(path).filter(
    (directory) => !hidesFixture(directory, path) && !isFixed(directory, context),
  );
}

/** Making a regular file, which under Landlock takes no right to write it: a file can be linked there. */
export function toFileMaking(path: string): Access {
  return { action: 'link', path, to: path };
}

/** Each type of entry that anybody can make, with what making it needs. */
export function listMakings(path: string): { readonly what: string; readonly need: Need }[] {
  const file = toFileMaking(path);
  const by: Access[] = [{ action: 'create', path }, file, { action: 'rename', path, to: path }];
  return [
    { what: 'another file', need: { effect: file, by } },
    { what: 'a symbolic link', need: { action: 'symlink', path, to: '.' } },
    { what: 'a directory', need: { action: 'mkdir', path } },
    { what: 'a FIFO', need: { action: 'mknod', path, type: 'fifo' } },
    { what: 'a socket', need: { action: 'mknod', path, type: 'socket' } },
    { what: 'a device node', need: { action: 'mknod', path, type: 'character' } },
    ...(process.getuid?.() === 0
      ? [{ what: 'a device node', need: { action: 'mknod', path, type: 'block' } as const }]
      : []),
  ];
}

/** Renaming a directory or a link to one where it is. The question about removal is the one that knows of modes and mount points. */
export function listRenameNeeds(directory: string, removal: 'rmdir' | 'unlink' = 'rmdir'): Need[] {
  return [
    { effect: { action: removal, path: directory }, by: [] },
    { action: 'rename', path: directory, to: directory },
  ];
}

/** The first entries beneath a directory, at any depth. */
export function* walkBeneath(top: DiskEntry, context: RouteContext): Generator<DiskEntry> {
  const pending = [top];
  for (let seen = 0, directory = pending.pop(); directory; directory = pending.pop()) {
    for (const entry of context.system.disk.children(directory) ?? []) {
      if (seen++ === MAX_ENTRIES) return;
      yield entry;
      if (entry.type === 'directory') pending.push(entry);
    }
  }
}
