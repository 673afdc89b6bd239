// How long `diff` takes to analyse a change, cold, and how that grows with the number of rules.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { diff } from '../lib/explore/diff/index.js';
import { fixture } from '../lib/index.js';
import { corpus } from '../scripts/corpus.js';
import {
  listDeletions,
  listGlobPairs,
  listLargePairs,
  type Pair,
  prepareAnalysis,
  sbpl,
} from './diff-cases.js';
import { collectGarbage, figure, heading, median, ratio } from './measure.js';

const COLD_SAMPLES = 40;

async function time(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** In a process of its own, in which nothing has run but the loading of the two policies. */
function timeCold(pair: Pair): number {
  const args = [...process.execArgv, process.argv[1] as string, '--one'];
  return Number(execFileSync(process.execPath, args, { input: JSON.stringify(pair), encoding: 'utf8' }));
}

async function measureCorpus(): Promise<void> {
  const pairs = listDeletions();
  const warm: [number, Pair][] = [];
  for (const pair of pairs) warm.push([await time(prepareAnalysis(pair.before, pair.after)), pair]);
  warm.sort(([one], [other]) => one - other);
  heading(`The corpus, with each of ${pairs.length} rules deleted`);
  figure('warm, median', median(warm.map(([milliseconds]) => milliseconds)));
  figure('warm, worst', warm.at(-1)?.[0] as number);
  // Evenly spread over the warm times, from the slowest down.
  const stride = Math.ceil(pairs.length / COLD_SAMPLES);
  const cold = warm.toReversed().flatMap(([, pair], index) => (index % stride === 0 ? timeCold(pair) : []));
  figure(`cold, median of ${cold.length}`, median(cold), 25);
  figure('cold, worst', Math.max(...cold), 250);
}

async function measureScaling(): Promise<void> {
  const names = Array.from({ length: 10_000 }, (_, index) => `d${index}`);
  using tree = fixture(Object.fromEntries(names.map((name) => [name, {}])));
  const directories = names.map((name) => tree.path(name));
  const [small, large] = [listLargePairs(directories.slice(0, 1000)), listLargePairs(directories)];
  heading('The whole of diff, with the kernel, for 1,000 rules and for 10,000');
  for (const [index, { title }] of large.entries()) {
    const times: number[] = [];
    for (const { before, after } of [small[index], small[index], large[index]] as Pair[]) {
      collectGarbage();
      times.push(await time(() => diff(before, after, { progress: false })));
    }
    const [, few, many] = times as [number, number, number];
    figure(`${title}: 1,000`, few);
    figure(`${title}: 10,000`, many);
    ratio('ten times the rules', many / few, 'at most', 15);
  }
}

async function measureDepth(): Promise<void> {
  heading('The whole of diff, with the only real example at the bottom of a tree');
  const [before, after] = [
    sbpl('(allow default)', '(deny file-read* (regex #"/\\.env$"))'),
    sbpl('(allow default)'),
  ];
  const times: number[] = [];
  for (const depth of [100, 100, 1000]) {
    using tree = fixture({ [`${'d/'.repeat(depth)}.env`]: '' });
    times.push(await time(() => diff(before, after, { roots: [tree.root], progress: false })));
  }
  const [, shallow, deep] = times as [number, number, number];
  figure('100 deep', shallow);
  figure('1,000 deep', deep);
  ratio('ten times the depth', deep / shallow, 'at most', 15);
}

if (process.argv.includes('--one')) {
  const { before, after }: Pair = JSON.parse(readFileSync(0, 'utf8'));
  console.log(await time(prepareAnalysis(before, after)));
} else {
  if (existsSync(corpus)) await measureCorpus();
  heading('Globs, cold');
  for (const pair of listGlobPairs()) figure(pair.title, timeCold(pair), 250);
  await measureScaling();
  await measureDepth();
}
