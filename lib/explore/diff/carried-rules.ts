// A Landlock rule is bound to an inode, and goes where that goes. So a rule that adds nothing where it stands can
// grant rights elsewhere, once its entry is moved out from under the rules that made it redundant.
import type { Disk, DiskEntry } from '../../policy/disk.js';
import { FS, listRightNames } from '../../policy/landlock/rights.js';
import { isEmpty, type PathGrant, type Ruleset } from '../../policy/landlock/ruleset.js';
import { LandlockSets } from '../../policy/landlock/sets.js';
import type { Rule } from '../../policy/policy.js';
import type { StackSets } from '../../policy/stack-sets.js';
import { type Draft, makeDraft } from './draft.js';
import {
  grantsRefer,
  indexLayers,
  judgeMove,
  type LayerGrants,
  listPlaces,
  listStandings,
  type MoveEnd,
} from './moves.js';

/** A doubt for each rule of the second policy that a move could take to where the first allowed less. */
export function* findCarriedRules(
  before: StackSets,
  after: StackSets,
  disk: Disk,
): Generator<Draft | undefined> {
  const [was, is] = [listRulesets(before), listRulesets(after)];
  if (!is.some(grantsRefer)) return;
  const [earlier, later] = [indexLayers(was), indexLayers(is)];
  const destinations = new Destinations(listPlaces([was, is], disk), later);
  const reported = new Set<Rule>();
  for (const grant of is.flatMap(({ paths }) => paths)) {
    if (reported.has(grant.rule)) continue;
    const draft = findCarryingMove(grant, earlier, later, destinations);
    if (draft) reported.add(grant.rule);
    yield draft;
  }
}

function listRulesets({ parts }: StackSets): Ruleset[] {
  return parts
    .flatMap((part) => (part instanceof LandlockSets ? part.assumeAllPaths() : []))
    .filter((ruleset) => !isEmpty(ruleset));
}

/** What all the layers allow on an entry once `moved`, which is it or a directory above it, is in `directory`. */
function findRights(
  layers: readonly LayerGrants[],
  entry: DiskEntry,
  moved: DiskEntry,
  directory: DiskEntry,
): number {
  return layers.reduce(
    (rights, { handled, grants }) =>
      rights & (~handled | grants.granted(entry, moved) | grants.granted(directory)),
    -1,
  );
}

function findCarryingMove(
  { entry, access, rule }: PathGrant,
  before: readonly LayerGrants[],
  after: readonly LayerGrants[],
  destinations: Destinations,
): Draft | undefined {
  for (let moved = entry; moved.parent; moved = moved.parent) {
    // What is new where the entry stands is a change already.
    const redundant = access & findRights(before, entry, moved, moved.parent);
    if (before.every(({ handled, grants }) => !(redundant & handled & ~grants.granted(entry, moved)))) break;
    for (const { directory } of destinations.list(moved, moved.parent)) {
      const gained =
        redundant &
        findRights(after, entry, moved, directory) &
        ~findRights(before, entry, moved, directory) &
        ~findRights(after, directory, directory, directory);
      if (!gained) continue;
      return makeDraft(undefined, {
        query: { operation: 'refer', filter: { kind: 'path', value: entry.path } },
        doubt: `a rule moves with its inode, so moving ${moved.path} into ${directory.path} would take ${listRightNames(FS, gained).join(', ')} there`,
        afterRule: rule,
        operations: ['refer'],
      });
    }
  }
  return undefined;
}

/** The directories that the second policy lets an entry get to. */
class Destinations {
  readonly #places: readonly MoveEnd[];
  readonly #layers: readonly LayerGrants[];
  readonly #known = new Map<string, MoveEnd[]>();

  constructor(places: readonly MoveEnd[], layers: readonly LayerGrants[]) {
    this.#places = places;
    this.#layers = layers;
  }

  list(entry: DiskEntry, parent: DiskEntry): MoveEnd[] {
    const from = listStandings(this.#layers, entry, parent);
    const direct = this.#listDirect(from, entry.type);
    if (entry.type === 'directory') return direct;
    // A file can also travel inside a directory, to where no file may be made.
    const inside = direct.flatMap(({ standings: [, is = []] }) => this.#listDirect(is, 'directory'));
    return [...new Set([...direct, ...inside])];
  }

  #listDirect(from: MoveEnd['standings'][number], type: DiskEntry['type']): MoveEnd[] {
    const key = JSON.stringify([from, type]);
    const found =
      this.#known.get(key) ??
      this.#places.filter((to) => !to.type && judgeMove(from, to.standings[1] ?? [], type) === 'allowed');
    this.#known.set(key, found);
    return found;
  }
}
