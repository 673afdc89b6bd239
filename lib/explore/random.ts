import { basename } from 'node:path';
import fc from 'fast-check';
import { type Entry, join } from '../policy/disk.js';
import { ancestorsOf, isWithinAny } from '../support/paths.js';
import { escapesOf, type Secret } from './escapes.js';
import { alterationsOf, crossings, looksAt, scratchTrials } from './file-trials.js';
import type { Survey } from './survey.js';
import { single, type Trial } from './trial.js';

/** `fc.constantFrom` takes its choices as arguments, of which there cannot be this many. */
function oneFrom<Item>(items: readonly Item[]): fc.Arbitrary<Item> {
  return fc.nat(items.length - 1).map((index) => items[index] as Item);
}

/** Ways to write a resolved path: with `.`, `..` and doubled slashes, and through the links that lead into it. */
export function spellings(survey: Survey, paths: readonly string[]): fc.Arbitrary<string> {
  const linksTo = new Map<string, string[]>();
  for (const { path, type } of survey.entries.values()) {
    const target = type === 'symlink' ? survey.disk.locate(path).entry?.path : undefined;
    if (target) linksTo.set(target, [...(linksTo.get(target) ?? []).slice(0, 7), path]);
  }
  return fc
    .tuple(oneFrom(paths), fc.nat(), fc.array(fc.nat(7), { maxLength: 4 }))
    .map(([path, choice, twists]) => {
      const aliases = [path, ...ancestorsOf(path)].flatMap((above) =>
        (linksTo.get(above) ?? []).map((link) =>
          above === '/' ? link + path : link + path.slice(above.length),
        ),
      );
      return twisted([path, ...aliases][choice % (aliases.length + 1)] as string, twists, survey);
    });
}

/** Each twist applies to one slash, from the last one back. */
function twisted(path: string, twists: readonly number[], survey: Survey): string {
  const names = path.split('/').slice(1);
  let spelt = '';
  let plain = '/';
  names.forEach((name, index) => {
    const twist = twists[names.length - 1 - index];
    spelt += separatorFor(twist, survey.disk.locate(plain).entry) + name;
    plain = join(plain, name);
  });
  return spelt;
}

/** Most twists leave the slash as it is, and so does the 0 that they shrink to. */
function separatorFor(twist: number | undefined, directory: Entry | undefined): string {
  if (twist === 5) return '//';
  if (twist === 6) return '/./';
  // `..` applies to where a link leads, so the way back in is by the real directory's name.
  return twist === 7 && directory?.parent ? `/../${basename(directory.path)}/` : '/';
}

const WORDS = fc.oneof(fc.bigInt(0n, 64n), fc.bigInt(0n, 2n ** 64n - 1n));

/** System trials, and system calls with one argument or several changed. */
export function systemVariations(trials: readonly Trial[]): fc.Arbitrary<Trial> {
  const edits = fc.array(fc.tuple(fc.nat(5), WORDS), { maxLength: 3 });
  return fc.tuple(oneFrom(trials), edits).map(([trial, changed]) => {
    const { access } = trial;
    if (access.action !== 'syscall') return trial;
    return single({
      ...access,
      args: changed.reduce((args, [index, value]) => args.with(index, value), access.args),
    });
  });
}

/** What random trials are drawn from. */
export interface Ground {
  readonly survey: Survey;
  /** The trees whose entries are used. What lies elsewhere is not the caller's, and may come and go. */
  readonly roots: readonly string[];
  readonly mutable: readonly string[];
  readonly system: readonly Trial[];
  readonly secrets: readonly Secret[];
}

function entriesWithin(survey: Survey, trees: readonly string[]): Entry[] {
  return [...survey.entries.values()].filter(({ path }) => isWithinAny(path, trees));
}

/** Any trial on this ground. Not every one is harmless. */
export function randomTrials(ground: Ground): fc.Arbitrary<Trial> {
  const { survey, roots, mutable, system } = ground;
  const paths = [...entriesWithin(survey, roots).map(({ path }) => path), '/'];
  const filtered = system.some(({ access }) => access.action === 'syscall');
  return fc.oneof(
    { weight: 12, arbitrary: anyOf(spellings(survey, paths).map((path) => looksAt(path, survey))) },
    { weight: filtered ? 4 : 1, arbitrary: systemVariations(system) },
    ...(mutable.length ? [{ weight: 3, arbitrary: changingTrials(ground) }] : []),
  );
}

/** Trials that change something beneath `mutable`, which must not be empty. */
export function changingTrials({ survey, mutable, secrets }: Ground): fc.Arbitrary<Trial> {
  const changeable = entriesWithin(survey, mutable);
  const directory = oneFrom(changeable.filter(({ type }) => type === 'directory').map(({ path }) => path));
  const lists = [
    directory.map(scratchTrials),
    fc.tuple(directory, directory).map(([from, to]) => crossings(from, to)),
    oneFrom(changeable).map(alterationsOf),
  ];
  if (secrets.length) {
    lists.push(fc.tuple(oneFrom(secrets), directory).map(([secret, to]) => escapesOf(secret, to, mutable)));
  }
  return anyOf(fc.oneof(...lists).filter((trials) => trials.length > 0));
}

export function anyOf<Item>(lists: fc.Arbitrary<readonly Item[]>): fc.Arbitrary<Item> {
  return fc.tuple(lists, fc.nat()).map(([items, choice]) => items[choice % items.length] as Item);
}
