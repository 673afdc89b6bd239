import type { Protocol } from '../../../specimen/access.js';
import type { Field } from './fields.js';
import type { Pattern } from './pattern.js';

export interface TextFilter {
  readonly kind: 'literal' | 'subpath' | 'prefix';
  readonly field: Field;
  /** As the profile gave it. */
  readonly written: string;
  readonly text: string;
  /** `text` as a volume that ignores case compares it. */
  readonly folded: string;
  /** Why a match is not certain. */
  readonly doubt: string | undefined;
}

export interface RegexFilter {
  readonly kind: 'regex';
  readonly field: Field;
  readonly pattern: Pattern;
}

export interface ConstantFilter {
  readonly kind: 'constant';
  readonly field: Field;
  readonly name: string | undefined;
  readonly number: number | undefined;
}

/** Whatever is undefined may be anything. */
export interface AddressFilter {
  readonly kind: 'address';
  readonly field: Field;
  readonly side: 'local' | 'remote';
  readonly protocol: Protocol | undefined;
  readonly family: 4 | 6 | undefined;
  readonly localhost: boolean;
  readonly port: number | undefined;
}

export interface UnknownFilter {
  readonly kind: 'unknown';
  readonly field: Field | undefined;
  readonly cause: string;
  /** Equal in two profiles only if the filter surely is. */
  readonly identity: string;
}

export type Leaf =
  | TextFilter
  | RegexFilter
  | ConstantFilter
  | AddressFilter
  /** Any Unix socket. */
  | { readonly kind: 'unix'; readonly field: Field }
  | UnknownFilter;

/** `require-not` is `none` of one filter. */
export interface Combination {
  readonly kind: 'all' | 'any' | 'none';
  readonly filters: readonly Filter[];
  /** Counting a shared filter once for each use. */
  readonly size: number;
  readonly depth: number;
}

export type Filter = Leaf | Combination;

export const isCombination = (filter: Filter): filter is Combination => 'filters' in filter;
export const isText = (filter: Filter): filter is TextFilter => 'text' in filter;

export function listLeaves(filter: Filter | undefined): Leaf[] {
  if (!filter) return [];
  return isCombination(filter) ? filter.filters.flatMap(listLeaves) : [filter];
}

/** The same filter with its leaves changed. What does not change is not copied. */
export function mapLeaves(filter: Filter, change: (leaf: Leaf) => Leaf): Filter {
  if (!isCombination(filter)) return change(filter);
  const filters = filter.filters.map((each) => mapLeaves(each, change));
  return filters.every((each, at) => each === filter.filters[at]) ? filter : { ...filter, filters };
}

/** The filters of which any one makes this one match. */
export function listAlternatives(filter: Filter): Filter[] {
  return filter.kind === 'any' ? filter.filters.flatMap(listAlternatives) : [filter];
}

/** A leaf's text or regex as the profile gave it; empty for any other kind. */
export function readText(leaf: Leaf): string {
  if (leaf.kind === 'regex') return leaf.pattern.source;
  return isText(leaf) ? leaf.written : '';
}

/** The text with which every match starts, if there is one. */
export function findStem(leaf: Filter): string | undefined {
  if (leaf.kind === 'regex') return leaf.pattern.stem || undefined;
  return isText(leaf) ? leaf.text : undefined;
}

/** Text and regex leaves of which one at least matches whenever the filter does. Undefined if there are none. */
export function findBounds(filter: Filter): (TextFilter | RegexFilter)[] | undefined {
  if (isText(filter) || filter.kind === 'regex') return [filter];
  if (filter.kind !== 'all' && filter.kind !== 'any') return undefined;
  const choices = filter.filters.map(findBounds);
  if (filter.kind === 'any')
    return choices.every((bounds) => bounds !== undefined) ? choices.flat() : undefined;
  const precision = (bounds: readonly Leaf[] | undefined): number =>
    bounds ? bounds.reduce((least, leaf) => Math.min(least, findStem(leaf)?.length ?? 0), Infinity) : -1;
  return choices.reduce((best, bounds) => (precision(bounds) > precision(best) ? bounds : best), undefined);
}
