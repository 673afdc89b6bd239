import { basename } from 'node:path';
import fc from 'fast-check';
import { type Disk, join } from '../../../policy/disk.js';
import { isWithinAny, listAncestors } from '../../../support/paths.js';
import { single, type Trial, TWIN } from '../../kernel/index.js';
import { listChanges, listCrossings, listMutableDirectories, listOpenings } from './file-trials.js';
import type { Survey } from './survey.js';

/** `fc.constantFrom` takes its choices as arguments, of which there cannot be this many. */
function oneFrom<Item>(items: readonly Item[]): fc.Arbitrary<Item> {
  return fc.nat(items.length - 1).map((index) => items[index] as Item);
}

/** Ways to write a resolved path: with `.`, `..` and doubled slashes, and through the links that lead into it. */
export function drawSpellings(survey: Survey, paths: readonly string[]): fc.Arbitrary<string> {
  const linksTo = new Map<string, string[]>();
  for (const { path, type } of survey.entries.values()) {
    const target = type === 'symlink' ? survey.disk.locate(path).entry?.path : undefined;
    if (target) linksTo.set(target, [...(linksTo.get(target) ?? []).slice(0, 7), path]);
  }
  return fc
    .tuple(oneFrom(paths), fc.nat(), fc.array(fc.nat(7), { maxLength: 4 }))
    .map(([path, choice, twists]) => {
      const aliases = (linksTo.size > 0 ? [path, ...listAncestors(path)] : []).flatMap((above) =>
        (linksTo.get(above) ?? []).map((link) =>
          above === '/' ? link + path : link + path.slice(above.length),
        ),
      );
      return twistPath([path, ...aliases][choice % (aliases.length + 1)] as string, twists, survey.disk);
    });
}

/** Each twist applies to one slash, from the last one back. */
function twistPath(path: string, twists: readonly number[], disk: Disk): string {
  const names = path.split('/').slice(1);
  let spelt = '';
  let plain = '/';
  names.forEach((name, index) => {
    const twist = twists[names.length - 1 - index];
    spelt += spellSeparator(twist, plain, disk) + name;
    plain = join(plain, name);
  });
  return spelt;
}

/** Most twists leave the slash as it is, and so does the 0 that they shrink to. */
function spellSeparator(twist: number | undefined, directory: string, disk: Disk): string {
  if (twist === 5) return '//';
  if (twist === 6) return '/./';
  // `..` applies to where a link leads, so the way back in is by the real directory's name.
  const name = twist === 7 ? basename(disk.locate(directory).path) : '';
  return name ? `/../${name}/` : '/';
}

const WORDS = fc.oneof(fc.bigInt(0n, 64n), fc.bigInt(0n, 2n ** 64n - 1n));

/** System trials, and system calls with one argument or several changed. */
export function drawVariations(trials: readonly Trial[]): fc.Arbitrary<Trial> {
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

/** Opens one of the paths, in any spelling. */
export function drawOpenings(survey: Survey, paths: readonly string[]): fc.Arbitrary<Trial> {
  return drawFromLists(drawSpellings(survey, paths).map((path) => listOpenings(path, survey.disk)));
}

/** Changes to twins in the directories, of which there must be one. */
export function drawChanges(directories: readonly string[]): fc.Arbitrary<Trial> {
  const directory = oneFrom(directories);
  return drawFromLists(
    fc.oneof(
      directory.map((path) => listChanges(join(path, TWIN))),
      fc.tuple(directory, directory).map(([from, to]) => listCrossings(from, to)),
    ),
  );
}

/** Any trial. What lies outside the roots is not the caller's, and may come and go, so it is not used. */
export function drawTrials(
  survey: Survey,
  { roots, mutable }: { readonly roots: readonly string[]; readonly mutable: readonly string[] },
  system: readonly Trial[],
): fc.Arbitrary<Trial> {
  const paths = [...[...survey.entries.keys()].filter((path) => isWithinAny(path, roots)), '/'];
  const directories = listMutableDirectories(survey, mutable);
  const filtered = system.some(({ access }) => access.action === 'syscall');
  return fc.oneof(
    { weight: 12, arbitrary: drawOpenings(survey, paths) },
    { weight: filtered ? 4 : 1, arbitrary: drawVariations(system) },
    ...(directories.length > 0 ? [{ weight: 2, arbitrary: drawChanges(directories) }] : []),
  );
}

function drawFromLists<Item>(lists: fc.Arbitrary<readonly Item[]>): fc.Arbitrary<Item> {
  return fc.tuple(lists, fc.nat()).map(([items, choice]) => items[choice % items.length] as Item);
}
