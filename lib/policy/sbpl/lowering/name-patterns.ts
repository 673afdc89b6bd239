import { listAncestors, parentDirectory } from '../../../support/paths.js';
import { EVERYTHING, type Language, literal, sequence, startWalk, type WalkState } from '../../sets/index.js';
import { PATH } from '../language/fields.js';
import { findStem, type Leaf } from '../language/filter.js';
import { fold, spellAsOnMac } from '../paths.js';

/** The regexes and prefixes of a profile: all that can tell apart two paths that no filter names. */
export class NamePatterns {
  /** By the folded directory in which each starts to match. */
  readonly #leaves = new Map<string, Leaf[]>();

  constructor(leaves: readonly Leaf[]) {
    for (const leaf of new Set(leaves)) {
      if (leaf.field !== PATH || (leaf.kind !== 'regex' && leaf.kind !== 'prefix')) continue;
      const directory = fold(parentDirectory(findStem(leaf) ?? '/'));
      const list = this.#leaves.get(directory);
      if (list) list.push(leaf);
      else this.#leaves.set(directory, [leaf]);
    }
  }

  /** An automaton for what is beneath a named directory. The profile treats paths alike that end in one state. */
  startAt(directory: string, folded: boolean): WalkState {
    const path = spellAsOnMac(directory);
    const leaves = [path, ...listAncestors(path)].flatMap((each) => this.#leaves.get(fold(each)) ?? []);
    return startWalk([...new Set(leaves.map((leaf) => toLanguage(leaf, folded)))], path);
  }
}

function toLanguage(leaf: Leaf, folded: boolean): Language {
  if (leaf.kind === 'regex') return leaf.pattern.language(folded);
  return sequence(literal(findStem(leaf) as string, folded), EVERYTHING);
}
