import type { Disk } from '../../policy/disk.js';
import {
  Allowance,
  beneath,
  CANONICAL_PATHS,
  type Example,
  type Language,
  literal,
  SearchLimit,
  TextSet,
  within,
} from '../../policy/sets/index.js';
import { listAncestors } from '../../support/paths.js';
import type { Instance } from './analysis.js';

const MAX_ROUNDS = 32;

/**
 * The instance with an example that could be met on this disk; undefined if it has none.
 *
 * A Landlock rule is about what is at its path now, and a rule of SBPL about whatever might be. So the two
 * differ on a regular file at the path of a directory, which is no reason to call them different.
 */
export function keepPossible(instance: Instance, disk: Disk): Instance | undefined {
  const { topic, difference } = instance;
  if (topic.kind !== 'path' || !difference.found) return instance;
  const { overlap } = difference.found;
  const allowance = new Allowance();
  const excluded: TextSet[] = [];
  let example: Example | undefined = difference.found.example;
  try {
    for (let round = 0; example && round < MAX_ROUNDS; round++) {
      const impossible = findImpossible(example.value as string, instance, disk);
      if (impossible) excluded.push(new TextSet(impossible, CANONICAL_PATHS));
      else if (round === 0) return instance;
      else if (overlap.has(example))
        return { topic, difference: { ...difference, found: { overlap, example } } };
      example = overlap.bound.minus(excluded).example(allowance);
    }
  } catch (error) {
    if (!(error instanceof SearchLimit)) throw error;
  }
  return example && instance;
}

/** A path that cannot be the resolved path of such an entry, with others that cannot for the same reason. */
function findImpossible(path: string, { topic }: Instance, disk: Disk): Language | undefined {
  for (const directory of listAncestors(path).reverse()) {
    const { entry } = disk.locate(directory, false);
    if (!entry) return undefined;
    if (entry.type !== 'directory') return beneath(directory);
  }
  const { entry } = disk.locate(path, false);
  if (!entry || entry.type === topic.type || topic.operation === 'file-write-create') return undefined;
  return entry.type === 'directory' ? literal(path) : within(path);
}
