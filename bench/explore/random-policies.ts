import { linkSync, symlinkSync } from 'node:fs';
import { basename, dirname, relative } from 'node:path';
import { type Fixture, fixture, type PolicyInput } from '../../lib/index.js';
import { FS } from '../../lib/policy/landlock/rights.js';
import type { Dice } from './dice.js';

const NAMES = ['a', 'ab', 'b', 'b.d', '.c', 'd e'];
const PORTS = [29_180, 29_181, 29_183];
const FILE_RIGHTS = Object.keys(FS).filter((name) => name !== 'resolve_unix');
const OPERATIONS = [
  'file-read*',
  'file-read-data',
  'file-write*',
  'file-write-data',
  'file-write-create',
  'file-write-unlink',
  'file*',
];

/** Nested directories whose names are prefixes of each other, with links of both kinds. `paths` has missing ones too. */
export function randomTree(dice: Dice): { tree: Fixture; paths: string[] } {
  const directories = dice.times(4, 10, () => dice.times(1, 3, () => dice.pick(NAMES)).join('/'));
  const files = directories.flatMap((directory) =>
    dice.some(['f', 'f.txt', 'g.key']).map((name) => `${directory}/${name}`),
  );
  const tree = fixture(Object.fromEntries(files.map((file) => [file, 'content'])));
  const paths = ['.', ...directories, ...directories, ...directories.map(dirname), ...files, 'missing'].map(
    (name) => tree.path(name),
  );
  for (let index = 0; index < 4; index++) {
    const link = tree.path(dice.pick(directories), `link${index}`);
    const target = dice.pick(paths);
    symlinkSync(dice.below(2) ? target : relative(dirname(link), target) || '.', link);
    paths.push(link);
  }
  if (dice.below(2)) linkSync(tree.path(dice.pick(files)), tree.path(dice.pick(directories), 'hard'));
  return { tree, paths };
}

/** One layer or a stack of two, on any ABI up to the kernel's. */
export function randomLandlock(dice: Dice, paths: readonly string[]): PolicyInput {
  return dice.times(1, 2, () => {
    const rights = (): string[] => (dice.below(3) ? dice.some(FILE_RIGHTS) : ['abi.all']);
    const config = {
      abi: 9,
      ruleset: [
        {
          handledAccessFs: rights(),
          ...(dice.below(2) && { scoped: dice.some(['signal', 'abstract_unix_socket']) }),
        },
      ],
      pathBeneath: dice.times(1, 8, () => ({ allowedAccess: rights(), parent: [dice.pick(paths)] })),
      ...(dice.below(2) && {
        netPort: [{ allowedAccess: dice.some(['bind_tcp', 'connect_tcp']), port: dice.some(PORTS) }],
      }),
    };
    return { format: 'landlock', config, abi: dice.below(2) ? undefined : 1 + dice.below(9) };
  });
}

export function randomSbpl(dice: Dice, paths: readonly string[]): PolicyInput {
  const filter = (depth: number): string => {
    const path = dice.pick(paths);
    const spelt = dice.below(2) && path.startsWith('/tmp/') ? `/private${path}` : path;
    const kind = dice.below(depth ? 8 : 6);
    // Above the tree lies whatever else is in the temporary directory.
    if (kind === 4 && path !== paths[0]) return `(regex #"^${dirname(path)}/.*${basename(path).slice(-1)}$")`;
    if (kind === 6) return `(require-all ${filter(0)} (require-not ${filter(0)}))`;
    if (kind === 7) return `(require-any ${filter(0)} ${filter(0)})`;
    if (kind === 5 && path !== paths[0]) return `(prefix "${spelt}")`;
    return `(${kind === 3 ? 'literal' : 'subpath'} "${spelt}")`;
  };
  const outcome = (): string => dice.pick(['allow', 'allow', 'deny']);
  const lines = [
    `(version 1) (${dice.pick(['allow', 'deny'])} default) (allow file-read-metadata)`,
    ...dice.times(
      2,
      8,
      () => `(${outcome()} ${dice.pick(OPERATIONS)} ${dice.pick(OPERATIONS)} ${filter(1)})`,
    ),
    ...dice.times(
      0,
      2,
      () => `(${outcome()} network-outbound (remote ${dice.pick(['ip', 'tcp'])} "*:${dice.pick(PORTS)}"))`,
    ),
  ];
  return { format: 'sbpl', sbpl_source: lines.join('\n') };
}
