import { isWithin } from '../../../support/paths.js';
import { type EntryType, join } from '../../disk.js';
import type { WalkState } from '../../sets/index.js';
import { fold } from '../paths.js';
import type { NamePatterns } from './name-patterns.js';
import type { Pace } from './pace.js';
import { type PathRights, type Reading, refusedOn, SYSCTL_DIRECTORY } from './rights.js';

/** What a profile allows at and beneath one path, whether or not anything is there. */
export interface Area {
  /** The rights that are refused on an entry of this type at the path. */
  refusedHere(type: EntryType): number;
  /** The rights that are allowed at the path or somewhere beneath it. */
  readonly possible: number;
  /** The rights that are refused somewhere beneath it. */
  readonly refusedBeneath: number;
  /** The rights that are allowed at or beneath some child that is not in `named`. */
  readonly possibleUnnamed: number;
  /** The rights that are refused at or beneath some such child. */
  readonly refusedUnnamed: number;
  /** The children that filters name. */
  readonly named: ReadonlyMap<string, Area>;
  child(name: string): Area;
}

/** What all the regions of one tree have in common. */
interface RegionTree {
  readonly reading: Reading;
  readonly patterns: NamePatterns;
}

/** Where a directory stands in the automaton of the nearest named path above it. */
interface Listed {
  readonly state: WalkState;
  /** The first path that reaches a state is judged, and stands for all the others. */
  readonly regions: Map<WalkState | string, Region>;
}

type Components = readonly string[];

const NOBODY: ReadonlyMap<string, Region> = new Map();

/**
 * The root of a tree of the paths that a profile names. A right can only change at one of them, or where a
 * regex or prefix reaches, so the tree says what holds for every path.
 */
export function buildRegions(shared: RegionTree, paths: readonly Components[], pace: Pace): Promise<Area> {
  return buildRegion(shared, '/', paths, 0, pace);
}

/** The first `depth` components of each of `paths` lead here. */
async function buildRegion(
  shared: RegionTree,
  path: string,
  paths: readonly Components[],
  depth: number,
  pace: Pace,
): Promise<Region> {
  if (pace.isDue) await pace.pause();
  const groups = new Map<string, Components[]>();
  for (const components of paths) {
    const name = components[depth];
    if (name === undefined) continue;
    const key = shared.reading.folded ? fold(name) : name;
    const group = groups.get(key);
    if (group) group.push(components);
    else groups.set(key, [components]);
  }
  const named = new Map<string, Region>();
  for (const [name, group] of groups)
    named.set(name, await buildRegion(shared, join(path, name), group, depth + 1, pace));
  return new Region(shared, path, named);
}

/** Everything beneath a directory in which names make no difference. */
function uniform(standing: PathRights): Area {
  const area: Area = {
    refusedHere: (type) => refusedOn(standing, type),
    possible: standing.possible,
    refusedBeneath: standing.refused,
    possibleUnnamed: standing.possible,
    refusedUnnamed: standing.refused,
    named: NOBODY,
    child: () => area,
  };
  return area;
}

class Region implements Area {
  readonly named: ReadonlyMap<string, Area>;
  readonly possible: number;
  readonly refusedBeneath: number;
  readonly possibleUnnamed: number;
  readonly refusedUnnamed: number;
  readonly #shared: RegionTree;
  readonly #path: string;
  readonly #here: PathRights;
  readonly #others: PathRights;
  #uniform: Area | undefined;
  #listed: Listed | undefined;

  /** `within` is what the parent knows of all its unnamed children, if this is one. */
  constructor(shared: RegionTree, path: string, named: ReadonlyMap<string, Region>, within?: PathRights) {
    this.named = named;
    this.#shared = shared;
    this.#path = path;
    this.#here = shared.reading.standing(path, false, within);
    this.#others = shared.reading.standing(path, true, within);
    this.possibleUnnamed = this.#others.possible;
    this.refusedUnnamed = this.#others.refused;
    this.possible = this.#here.possible | this.possibleUnnamed;
    this.refusedBeneath = this.refusedUnnamed;
    for (const child of named.values()) {
      this.possible |= child.possible;
      this.refusedBeneath |= child.#here.refused | child.refusedBeneath;
    }
  }

  refusedHere(type: EntryType): number {
    return refusedOn(this.#here, type);
  }

  child(name: string): Area {
    const { reading, patterns } = this.#shared;
    const named = this.named.size > 0 ? this.named.get(reading.folded ? fold(name) : name) : undefined;
    if (named) return named;
    if (!this.#others.varying) {
      this.#uniform ??= uniform(this.#others);
      return this.#uniform;
    }
    const path = join(this.#path, name);
    this.#listed ??= { state: patterns.startAt(this.#path, reading.folded), regions: new Map() };
    const { regions } = this.#listed;
    const state = this.#listed.state.child(name);
    // The rules on sysctls are on their names, which the automaton does not read.
    const key = isWithin(path, SYSCTL_DIRECTORY) ? path : state;
    let region = regions.get(key);
    if (!region) {
      region = new Region(this.#shared, path, NOBODY, this.#others);
      region.#listed = { state, regions };
      regions.set(key, region);
    }
    return region;
  }
}
