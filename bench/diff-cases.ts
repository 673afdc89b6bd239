// Pairs of policies for the benchmark of `diff` and for its tests, and the analysis without the kernel.
import { Budget } from '../lib/explore/budget.js';
import type { Change } from '../lib/explore/diff/index.js';
import { compareModels, type PartialDiff } from '../lib/explore/diff/models.js';
import { ComparedPolicy } from '../lib/explore/diff/side.js';
import type { PolicyInput } from '../lib/policy/formats.js';
import { currentSystem } from '../lib/run/system.js';
import { sbplProfiles } from '../scripts/corpus.js';

export interface Pair {
  readonly title: string;
  readonly before: PolicyInput;
  readonly after: PolicyInput;
}

/** Loads both policies, and gives a function that finds their changes as `diff` does, but confirms none. */
export function prepareAnalysis(
  before: PolicyInput,
  after: PolicyInput,
  roots: string[] = [],
): () => Promise<Change[]> {
  const system = currentSystem();
  const sides = [
    new ComparedPolicy('before', before, system, []),
    new ComparedPolicy('after', after, system, []),
  ] as const;
  return async () => {
    const progress: PartialDiff = { drafts: [], compared: 0 };
    await compareModels(sides, roots, new Budget({ progress: false }), progress);
    return progress.drafts.map(({ change }) => change);
  };
}

const TOKEN = /;.*|#"[^"]*"|"(?:\\.|[^"\\])*"|[()]/g;

/** Where each `allow` and `deny` starts and ends. */
function findRules(text: string): [start: number, end: number][] {
  const open: number[] = [];
  const rules: [number, number][] = [];
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === '(') open.push(index);
    const start = token === ')' ? open.pop() : undefined;
    if (start !== undefined && /^\((allow|deny)\s/.test(text.slice(start, start + 7)))
      rules.push([start, index + 1]);
  }
  return rules;
}

/** Each SBPL profile of the corpus, against itself without one of its rules. The title is that rule. */
export function listDeletions(): Pair[] {
  const seen = new Set<string>();
  return sbplProfiles().flatMap(({ text, params }) =>
    findRules(text).flatMap(([start, end]): Pair[] => {
      // A fragment starts with the profile that it extends, whose rules have had their turn.
      if (seen.has(text.slice(0, end))) return [];
      seen.add(text.slice(0, end));
      const without = `${text.slice(0, start)}#t${text.slice(end)}`;
      return [
        {
          title: text.slice(start, end),
          before: { format: 'sbpl', sbpl_source: text, params },
          after: { format: 'sbpl', sbpl_source: without, params },
        },
      ];
    }),
  );
}

export function sbpl(...rules: string[]): PolicyInput {
  return { format: 'sbpl', sbpl_source: ['(version 1)', ...rules].join('\n') };
}

/** The glob `** /.xN/** /*.kN`, as agents' sandboxes write it. */
const denyGlob = (index: number): string =>
  `(deny file-read* file-write* (regex #"^/(.*/)?\\.x${index}/(.*/)?[^/]*\\.k${index}$"))`;

export function listGlobPairs(): Pair[] {
  const globs = Array.from({ length: 24 }, (_, index) => denyGlob(index));
  const before = sbpl('(allow default)', ...globs);
  const redundant = '(deny file-read* (regex #"^/w/(.*/)?\\.x7/a/[^/]*\\.k7$"))';
  return [
    { title: '24 globs, one deleted', before, after: sbpl('(allow default)', ...globs.toSpliced(11, 1)) },
    {
      title: '24 globs, and one that is redundant',
      before,
      after: sbpl('(allow default)', ...globs, redundant),
    },
    {
      title: '24 globs, in the reverse order',
      before,
      after: sbpl('(allow default)', ...globs.toReversed()),
    },
    { title: '24 globs, all deleted', before, after: sbpl('(allow default)') },
  ];
}

/** Policies with a rule for each of these directories. */
export function listLargePairs(directories: readonly string[]): Pair[] {
  const landlock = (parent: readonly string[]): PolicyInput => ({
    format: 'landlock',
    config: { abi: 6, pathBeneath: [{ allowedAccess: ['abi.all'], parent }] },
  });
  const profile = (paths: readonly string[]): PolicyInput =>
    sbpl('(allow default)', ...paths.map((path) => `(deny file-read* (subpath "${path}"))`));
  const half = directories.length >> 1;
  return Object.entries({ Landlock: landlock, SBPL: profile }).flatMap(([name, make]) => [
    {
      title: `${name}, one rule deleted`,
      before: make(directories),
      after: make(directories.toSpliced(half, 1)),
    },
    {
      title: `${name}, every rule replaced`,
      before: make(directories.slice(0, half)),
      after: make(directories.slice(half)),
    },
  ]);
}
