import type { Kernel } from '../../policy.js';
import { is32Bit, listAbis } from '../abis.js';
import { DOCKER_CAPABILITIES } from '../capabilities.js';
import { appliesOn, findRelease, readVersion } from '../container.js';
import { findNewestCall, stubsNewCalls } from '../filter.js';
import type { ParsedProfile, ProfileEntry } from '../profile.js';
import { hasTable, syscallNamesAnywhere, syscallNumber } from '../syscalls.js';
import type { CallSet, CallSets } from './call-set.js';

/** Which containers a profile's sets take in. What a policy fixes is the same in all of them. */
export interface ContainerScope {
  readonly anyHost: boolean;
  readonly arch: string | undefined;
  readonly capabilities: ReadonlySet<string> | undefined;
}

interface KernelEntry {
  readonly arch: string;
  readonly abi: string;
  readonly set: CallSet;
}

/** An ABI whose numbers we know, and how far each group of entries reaches in them, the furthest first. */
interface Numbering {
  readonly abi: string;
  readonly set: CallSet;
  readonly reaches: readonly { readonly applying: CallSet; readonly newest: number }[];
}

/** What `Filter` works out for one container, as the sets of containers in which each thing holds. */
export class Containers {
  /** Where only the low half of an argument is compared. */
  readonly narrow: CallSet;
  /** Calls through an ABI that the profile does not list. */
  readonly unlisted: CallSet;
  readonly #sets: CallSets;
  readonly #kernel: Kernel;
  readonly #scope: ContainerScope;
  readonly #arches: ReadonlyMap<string, CallSet>;
  readonly #kernelEntries: readonly KernelEntry[];
  readonly #numberings: readonly Numbering[];
  readonly #applying = new Map<ProfileEntry, CallSet>();
  readonly #tooNew = new Map<string, CallSet>();
  readonly #lacking = new Map<string, CallSet>();

  constructor(profile: ParsedProfile, sets: CallSets, kernel: Kernel, scope: ContainerScope) {
    this.#sets = sets;
    this.#kernel = kernel;
    this.#scope = scope;
    const { circumstances } = sets;
    this.#arches =
      scope.anyHost && !scope.arch
        ? new Map(circumstances.arches.map((arch) => [arch, sets.where(circumstances.isArch(arch))]))
        : new Map([[scope.arch ?? kernel.arch, sets.all]]);
    this.#kernelEntries = [...this.#arches].flatMap(([arch, set]) =>
      scope.anyHost
        ? listAbis(arch).map((abi, index) => ({
            arch,
            abi,
            set: set.and(sets.where(circumstances.isAbi(index))),
          }))
        : { arch, abi: arch, set },
    );
    this.narrow = this.#select(({ abi }) => is32Bit(abi));
    this.unlisted = this.#select(({ arch, abi }) => abi !== arch && !profile.admits(abi, arch));
    const abis = [...new Set(this.#kernelEntries.map(({ abi }) => abi))].filter(hasTable);
    const groups = this.#groupEntries(stubsNewCalls(profile) ? profile.entries : []);
    this.#numberings = abis.map((abi) => ({
      abi,
      set: this.#select((each) => each.abi === abi),
      reaches: [...groups]
        .flatMap(([applying, entries]) => {
          const newest = findNewestCall(entries, abi)?.number;
          return newest ? { applying, newest } : [];
        })
        .sort((one, other) => other.newest - one.newest),
    }));
  }

  findApplying(entry: ProfileEntry): CallSet {
    const known = this.#applying.get(entry);
    if (known) return known;
    const sets = this.#sets;
    const { includes, excludes } = entry;
    const arches = [...this.#arches].filter(([arch]) => appliesOn(entry, arch)).map(([, set]) => set);
    const listTests = ({ caps, minKernel }: ProfileEntry['includes']): CallSet[] => [
      ...caps.map((name) => this.#findHolding(name)),
      ...(minKernel ? [this.#findAtLeast(minKernel)] : []),
    ];
    const applying = sets
      .intersect([
        arches.length === this.#arches.size ? sets.all : sets.unite(arches),
        ...listTests(includes),
      ])
      .minus(listTests(excludes));
    this.#applying.set(entry, applying);
    return applying;
  }

  /** Where there is no such call. An architecture whose table we lack may have any, and any may gain a new one. */
  findLacking(name: string): CallSet {
    if (!syscallNamesAnywhere().has(name)) return this.#sets.none;
    const abis = this.#numberings
      .map(({ abi }) => abi)
      .filter((abi) => syscallNumber(name, abi) === undefined);
    const key = abis.join();
    const lacking =
      this.#lacking.get(key) ?? this.#sets.all.minus([this.#select(({ abi }) => !abis.includes(abi))]);
    this.#lacking.set(key, lacking);
    return lacking;
  }

  /** Where runc answers ENOSYS, since the entries that apply name only older calls. */
  findTooNew(name: string): CallSet {
    const counts = this.#numberings.map(({ abi, reaches }) => {
      const number = syscallNumber(name, abi) ?? 0;
      return reaches.reduce((count, { newest }) => (newest >= number ? count + 1 : count), 0);
    });
    const sets = this.#sets;
    const key = counts.join();
    const tooNew =
      this.#tooNew.get(key) ??
      sets.unite(
        this.#numberings.map(({ set, reaches }, index) => {
          const groups = reaches.map(({ applying }) => applying);
          return set.and(sets.unite(groups)).minus(groups.slice(0, counts[index]));
        }),
      );
    this.#tooNew.set(key, tooNew);
    return tooNew;
  }

  #select(wanted: (each: KernelEntry) => boolean): CallSet {
    return this.#sets.unite(this.#kernelEntries.filter(wanted).map(({ set }) => set));
  }

  #groupEntries(entries: readonly ProfileEntry[]): Map<CallSet, ProfileEntry[]> {
    const groups = new Map<CallSet, ProfileEntry[]>();
    for (const entry of entries) {
      const group = groups.get(this.findApplying(entry)) ?? [];
      group.push(entry);
      groups.set(this.findApplying(entry), group);
    }
    return groups;
  }

  #findHolding(name: string): CallSet {
    const { anyHost, capabilities } = this.#scope;
    if (anyHost && !capabilities) return this.#sets.where(this.#sets.circumstances.hasCapability(name));
    return (capabilities?.has(name) ?? DOCKER_CAPABILITIES.includes(name)) ? this.#sets.all : this.#sets.none;
  }

  #findAtLeast(version: string): CallSet {
    if (this.#scope.anyHost) return this.#sets.where(this.#sets.circumstances.isKernelAtLeast(version));
    return readVersion(findRelease(this.#kernel)) >= readVersion(version) ? this.#sets.all : this.#sets.none;
  }
}
