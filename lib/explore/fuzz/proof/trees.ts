import type { Disk } from '../../../policy/disk.js';
import { beneath, type Language, not, or, within } from '../../../policy/sets/index.js';
import { findPath } from './examples.js';

const MAX_EXACT_ROOTS = 16;
const MAX_ROOTS = 32;

const knownRoots = new WeakMap<Disk, Map<Language, string[]>>();

/**
 * At least the paths of a language and all beneath them. A search through a language that another follows can
 * take very long, so this gives plain trees, and wider ones where a pattern makes endlessly many.
 */
export function widenToTrees(language: Language, disk: Disk, { strictly = false } = {}): Language {
  const known = knownRoots.get(disk) ?? new Map<Language, string[]>();
  const roots = known.get(language) ?? findRoots(language, disk);
  knownRoots.set(disk, known.set(language, roots));
  return or(roots.map((root) => (strictly ? beneath : within)(root, true)));
}

function findRoots(language: Language, disk: Disk): string[] {
  const roots: string[] = [];
  while (roots.length < MAX_ROOTS) {
    const root = findPath(language, not(or(roots.map((each) => within(each, true)))));
    if (root === undefined) return roots;
    roots.push(roots.length < MAX_EXACT_ROOTS ? root : disk.locate(root, false).parent.path);
  }
  return ['/'];
}
