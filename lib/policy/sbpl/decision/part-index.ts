import { PATH } from '../language/fields.js';
import {
  type Combination,
  type Filter,
  findBounds,
  type RegexFilter,
  type TextFilter,
} from '../language/filter.js';
import { fold } from '../paths.js';
import { Radix } from './radix.js';
import type { Subject } from './subject.js';

/** Up to this many parts, trying each is cheaper than an index. */
const FEW_PARTS = 16;

const indexes = new WeakMap<Combination, { readonly radix: Radix<Filter>; readonly unfiled: Filter[] }>();

/** The parts that can bear on a combination's answer. Of thousands of exceptions, a path meets only its own. */
export function selectParts(combination: Combination, subject: Subject): readonly Filter[] {
  if (combination.filters.length <= FEW_PARTS || subject.field !== PATH) return combination.filters;
  let index = indexes.get(combination);
  if (!index) {
    index = { radix: new Radix(), unfiled: [] };
    for (const part of combination.filters) {
      const bounds = boundPart(combination, part);
      if (bounds?.every(({ field }) => field === PATH))
        for (const leaf of bounds) fileUnder(leaf, part, index.radix);
      else index.unfiled.push(part);
    }
    indexes.set(combination, index);
  }
  const found = [index.unfiled];
  for (const key of subject.keys) index.radix.find(key, found, subject.open ? '/' : undefined);
  return found.flat();
}

/** Leaves, one of which matches whenever the part makes a difference. */
function boundPart({ kind }: Combination, part: Filter): (TextFilter | RegexFilter)[] | undefined {
  if (kind !== 'all') return findBounds(part);
  return part.kind === 'none' ? findBounds({ ...part, kind: 'any' }) : undefined;
}

export function fileUnder<Item>(leaf: TextFilter | RegexFilter, item: Item, radix: Radix<Item>): void {
  if (leaf.kind !== 'regex') radix.add(leaf.folded, item, leaf.kind);
  else radix.add(leaf.field === PATH ? fold(leaf.pattern.stem) : leaf.pattern.stem, item, 'prefix');
}
