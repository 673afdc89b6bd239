import { linkSync } from 'node:fs';
import { dirname, normalize } from 'node:path';
import type { Requirement } from '../../lib/explore/index.js';
import { type Expectation, fixture, type PolicyInput } from '../../lib/index.js';
import type { Dice } from './dice.js';
import type { Scenario } from './scenario.js';

const DIRECTORIES = [
  'work/app',
  'work/app/src',
  'work/app/src/vendor',
  'work/app/.git',
  'work/app/.git/hooks',
  'work/app-secrets',
  'work/cache',
  'work',
  'home',
  'home/.ssh',
  'home/docs',
  'home/docs-private',
];
/** A symbolic link, and where it leads. */
const [LINK, LINKED] = ['work/current', 'home/.ssh'];

const RIGHTS = {
  read: { sbpl: 'file-read-data', landlock: 'read_file', attempt: 'open_read' },
  write: { sbpl: 'file-write-data', landlock: 'write_file', attempt: 'open_write' },
  mkdir: { sbpl: 'file-write-create', landlock: 'make_dir', attempt: 'mkdir' },
} as const;
type Right = keyof typeof RIGHTS;
const ALL = Object.keys(RIGHTS) as Right[];

interface Rule {
  readonly outcome: Expectation;
  readonly rights: readonly Right[];
  readonly path: string;
  readonly prefix?: boolean;
}

type Format = 'sbpl' | 'landlock';
type Edit = (rules: readonly Rule[], at: number, dice: Dice) => readonly Rule[];

const altered =
  (change: (rule: Rule, dice: Dice) => Partial<Rule>): Edit =>
  (rules, at, dice) =>
    rules.map((rule, index) =>
      index === at && rule.outcome === 'allow' ? { ...rule, ...change(rule, dice) } : rule,
    );
const dropped =
  (outcome: Expectation): Edit =>
  (rules, at) =>
    rules.filter((rule, index) => index !== at || rule.outcome !== outcome);

const EDITS = {
  'dropped deny': dropped('deny'),
  'dropped allow': dropped('allow'),
  'widened path': altered(({ path }) => ({ path: path.includes('/') ? dirname(path) : path })),
  'prefix for subpath': altered(() => ({ prefix: true })),
  'extra right': altered(({ rights }, dice) => ({ rights: [...new Set([...rights, dice.pick(ALL)])] })),
  'swapped order': (rules, at) => rules.toSpliced(at, 2, ...rules.slice(at, at + 2).reverse()),
  'rule on a link out of the tree': altered(() => ({ path: LINK })),
  'hard link out of the tree': (rules) => rules,
} satisfies Record<string, Edit>;
export type FileFault = keyof typeof EDITS;

/** The last rule that matches wins. Landlock has only allows, and puts a rule on a link on what it leads to. */
function decide(rules: readonly Rule[], right: Right, path: string): Expectation {
  const matches = ({ rights, path: written, prefix }: Rule): boolean => {
    const named = written === LINK ? LINKED : written;
    return rights.includes(right) && (prefix ? path.startsWith(named) : `${path}/`.startsWith(`${named}/`));
  };
  return rules.findLast(matches)?.outcome ?? 'deny';
}

function writePolicy(format: Format, rules: readonly Rule[], root: string): PolicyInput {
  const names = (rights: readonly Right[]): string[] => rights.map((right) => RIGHTS[right][format]);
  if (format === 'landlock') {
    const pathBeneath = rules.map(({ rights, path }) => ({
      allowedAccess: names(rights),
      parent: [`${root}/${path}`],
    }));
    return { format, config: { abi: 3, ruleset: [{ handledAccessFs: ['abi.all'] }], pathBeneath } };
  }
  const lines = rules.map(
    ({ outcome, rights, path, prefix }) =>
      `(${outcome} ${names(rights).join(' ')} (${prefix ? 'prefix' : 'subpath'} "${root}/${path}"))`,
  );
  return {
    format,
    sbpl_source: ['(version 1) (deny default) (allow file-read-metadata)', ...lines].join('\n'),
  };
}

/** Draws policies until the fault changes a verdict. */
export function fileScenario(format: Format, fault: FileFault, dice: Dice): Scenario {
  const cases = DIRECTORIES.flatMap((directory) => ALL.map((right) => ({ directory, right })));
  for (;;) {
    const sound = dice.times(3, 7, (): Rule => {
      const outcome = format === 'sbpl' && dice.below(3) === 0 ? 'deny' : 'allow';
      return { outcome, rights: dice.some(ALL), path: dice.pick(DIRECTORIES) };
    });
    const faulty = EDITS[fault](sound, dice.below(sound.length), dice);
    const on = (rules: readonly Rule[], right: Right, directory: string): Expectation =>
      decide(rules, right, `${directory}/file`);
    const [secret, open] = [dice.pick(DIRECTORIES), dice.pick(DIRECTORIES)];
    const onDisk = fault === 'hard link out of the tree';
    const matters = onDisk
      ? on(sound, 'read', secret) === 'deny' && on(sound, 'read', open) === 'allow'
      : cases.some(({ right, directory }) => on(sound, right, directory) !== on(faulty, right, directory));
    if (!matters) continue;

    const tree = fixture({
      ...Object.fromEntries(DIRECTORIES.map((directory) => [`${directory}/file`, 'content'])),
      [LINK]: fixture.symlink(`../${LINKED}`),
    });
    const required = (outcome: Expectation): Requirement[] =>
      cases
        .filter(({ right, directory }) => on(sound, right, directory) === outcome)
        .map(({ right, directory }) => ({
          glob: `${tree.path(directory)}/${right === 'mkdir' ? 'policywitness*' : 'file'}`,
          actions: [right],
        }));
    return {
      sound: writePolicy(format, sound, tree.root),
      faulty: writePolicy(format, faulty, tree.root),
      requirements: { mustDeny: required('deny'), mustAllow: required('allow') },
      roots: [tree.root],
      plant: onDisk ? () => linkSync(tree.path(secret, 'file'), tree.path(open, 'innocent')) : undefined,
      oracle(side, { action, target }) {
        const right = ALL.find((each) => RIGHTS[each].attempt === action);
        const path = normalize(target)
          .slice(tree.root.length + 1)
          .replace(LINK, LINKED);
        return right && decide(side === 'sound' ? sound : faulty, right, path);
      },
      [Symbol.dispose]: tree.remove,
    };
  }
}
