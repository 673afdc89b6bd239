import { basename } from 'node:path';
import { type Disk, join } from '../../policy/disk.js';
import { assume, type Example, type TextSet, type Topic } from '../../policy/sets/index.js';
import { parentDirectory } from '../../support/paths.js';
import { NEW_NAME } from './accesses.js';
import type { Instance } from './analysis.js';
import { classifyOperation } from './causes.js';
import type { FoundExample } from './compare.js';
import { DiskSearch } from './disk-search.js';

/** It is below the range from which systems hand ports out. */
export const SPARE_PORT = 29_173;

/** Values that the kernel can be asked about, or that read better than a placeholder. */
const PREFERRED: Readonly<Record<string, readonly string[]>> = {
  remote_ip: [String(SPARE_PORT), String(SPARE_PORT + 1)],
  local_ip: [String(SPARE_PORT), String(SPARE_PORT + 1)],
  sysctl_name: ['kernel.ostype'],
  global_name: ['com.example.service'],
  target: ['others'],
};
const ENTRIES_TO_OFFER = 3;
const MAX_ROUNDS = 16;

/** Finds examples that mean more to a reader than the shortest one. */
export class Examples {
  readonly #disk: Disk;
  readonly #roots: readonly string[];
  readonly #search: DiskSearch;

  constructor(disk: Disk, roots: readonly string[]) {
    this.#disk = disk;
    this.#roots = roots;
    this.#search = new DiskSearch(disk, roots);
  }

  /** Entries that exist or, for an operation that creates, new names in directories that do. */
  *findReal(instance: Instance): Generator<Example> {
    const { topic } = instance;
    const { found } = instance.difference;
    if (!found || topic.kind !== 'path') return;
    if (creates(topic)) {
      yield* this.#findNewNames(instance);
      return;
    }
    for (let round = 0; round < MAX_ROUNDS; round++) {
      if (yield* this.#findEntries(topic, found)) return;
    }
  }

  /** Gives false on meeting an entry that another rule decides. The next walk will steer clear of that rule. */
  *#findEntries(topic: Topic, { example, overlap }: FoundExample): Generator<Example, boolean> {
    const { value = '/', holding } = example;
    const { language } = overlap.bound as TextSet;
    const here = assume(language, ({ key }) => holding.some((condition) => condition.key === key));
    // A file that neither a root nor a rule points at is a fair example of reading, and of nothing else.
    const anywhere = classifyOperation(topic) === 'reading';
    let left = ENTRIES_TO_OFFER;
    for (const { path, type } of this.#search.findMembers(here, value, anywhere)) {
      if (type !== topic.type) continue;
      if (!overlap.has({ value: path, holding })) return false;
      yield { value: path, holding };
      if (--left === 0) break;
    }
    return true;
  }

  /** The last is the one that the search gave. */
  *makeUp(instance: Instance): Generator<Example> {
    const { found } = instance.difference;
    if (!found) return;
    if (instance.topic.kind === 'path') yield* this.#findNewNames(instance);
    const preferred = (PREFERRED[instance.topic.kind] ?? []).map((value) => ({ ...found.example, value }));
    yield* preferred.filter((example) => found.overlap.has(example));
    yield found.example;
  }

  *#findNewNames({ difference: { found } }: Instance): Generator<Example> {
    if (!found) return;
    const { value = '/' } = found.example;
    const parent = parentDirectory(value);
    const paths = [
      ...[...this.#roots, value, parent].map((directory) => join(directory, NEW_NAME)),
      ...this.#roots.map((root) => join(root, basename(value))),
      value,
    ];
    for (const path of paths) {
      const example = { ...found.example, value: path };
      if (found.overlap.has(example) && this.#isFree(path)) yield example;
    }
  }

  #isFree(path: string): boolean {
    const { entry, parent } = this.#disk.locate(path, false);
    return !entry && parent.path === parentDirectory(path);
  }
}

const creates = ({ operation }: Topic): boolean =>
  operation === 'file-write-create' || operation === 'network-bind';
