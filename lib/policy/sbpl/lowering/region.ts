import { type EntryType, join } from '../../disk.js';
import { fold } from '../paths.js';
import type { Reading, Standing } from './rights.js';

/** How many regions that only a directory listing has named are remembered, for each tree. */
const MAX_REMEMBERED = 20_000;

/** What the walk needs to know about one path. */
export interface Area {
  /** The rights that are refused on an entry of this type at the path. */
  refusedHere(type: EntryType): number;
  /** The rights that are allowed at the path or somewhere beneath it. */
  readonly possible: number;
  /** The rights that are refused somewhere beneath it. */
  readonly refusedBeneath: number;
  /** The rights that are allowed at or beneath some child that is not in `named`. */
  readonly possibleUnnamed: number;
  /** The children that filters name. */
  readonly named: ReadonlyMap<string, Area>;
  child(name: string): Area;
}

const NOBODY: ReadonlyMap<string, Area> = new Map();

const refusedOn = ({ refused, refusedByType }: Standing, type: EntryType): number =>
  refusedByType?.[type] ?? refused;

/** Everything beneath a directory in which names make no difference. */
function uniform(standing: Standing): Area {
  const area: Area = {
    refusedHere: (type) => refusedOn(standing, type),
    possible: standing.possible,
    refusedBeneath: standing.refused,
    possibleUnnamed: standing.possible,
    named: NOBODY,
    child: () => area,
  };
  return area;
}

/**
 * The paths that a profile names, as a tree. A right can only change at one of them, or where a regex or prefix
 * reaches, so the tree says what holds for all paths, existing or not. It knows nothing of any disk.
 */
export class Region implements Area {
  readonly named = new Map<string, Region>();
  readonly possible: number;
  readonly refusedBeneath: number;
  readonly possibleUnnamed: number;
  readonly #path: string;
  readonly #reading: Reading;
  readonly #remembered: Map<string, Region>;
  readonly #here: Standing;
  /** What every other child is, unless names matter. */
  readonly #unnamed: Area | undefined;

  /** `beneath` holds the components of each named path, of which the first `depth` lead here. */
  constructor(
    reading: Reading,
    beneath: readonly (readonly string[])[],
    path = '/',
    depth = 0,
    remembered = new Map<string, Region>(),
  ) {
    this.#path = path;
    this.#reading = reading;
    this.#remembered = remembered;
    this.#here = reading.standing(path, false);
    const others = reading.standing(path, true);
    this.#unnamed = others.varying ? undefined : uniform(others);
    this.possibleUnnamed = others.possible;
    this.possible = this.#here.possible | others.possible;
    this.refusedBeneath = others.refused;
    for (const [name, paths] of this.#groups(beneath, depth)) {
      const child = new Region(reading, paths, join(path, name), depth + 1, remembered);
      this.named.set(name, child);
      this.possible |= child.possible;
      this.refusedBeneath |= child.#here.refused | child.refusedBeneath;
    }
  }

  refusedHere(type: EntryType): number {
    return refusedOn(this.#here, type);
  }

  child(name: string): Area {
    const known = this.named.get(this.#key(name)) ?? this.#unnamed;
    if (known) return known;
    const path = join(this.#path, name);
    let region = this.#remembered.get(path);
    if (!region) {
      if (this.#remembered.size >= MAX_REMEMBERED) this.#remembered.clear();
      region = new Region(this.#reading, [], path, 0, this.#remembered);
      this.#remembered.set(path, region);
    }
    return region;
  }

  #key(name: string): string {
    return this.#reading.folded ? fold(name) : name;
  }

  #groups(paths: readonly (readonly string[])[], depth: number): Map<string, (readonly string[])[]> {
    const groups = new Map<string, (readonly string[])[]>();
    for (const components of paths) {
      const name = components[depth];
      if (name === undefined) continue;
      const group = groups.get(this.#key(name));
      if (group) group.push(components);
      else groups.set(this.#key(name), [components]);
    }
    return groups;
  }
}
