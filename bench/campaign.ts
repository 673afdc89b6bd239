// Holds the Landlock model and the lowering of SBPL to the kernel, on random trees, policies and probes:
// npx tsx bench/campaign.ts [probes] [seed]
import { statSync } from 'node:fs';
import fc from 'fast-check';
import { listMutableDirectories, listOpenings } from '../lib/explore/fuzz/campaign/file-trials.js';
import { drawChanges, drawSpellings } from '../lib/explore/fuzz/campaign/random.js';
import { Survey } from '../lib/explore/fuzz/campaign/survey.js';
import { listSystemTrials } from '../lib/explore/fuzz/campaign/system-trials.js';
import { Prober, type Trial, toStep } from '../lib/explore/kernel/index.js';
import { listAccesses } from '../lib/explore/kernel/trial.js';
import type { PolicyInput, StepReport } from '../lib/index.js';
import { loadStack } from '../lib/run/predict.js';
import { currentSystem } from '../lib/run/system.js';
import { Dice } from './explore/dice.js';
import { randomLandlock, randomSbpl, randomTree } from './explore/random-policies.js';

const PATHS_PER_POLICY = 1200;
const CHANGES_PER_POLICY = 60;
const PROGRESS_EVERY = 50;
const SHOWN = 10;

const [wanted = 1_000_000, seed = 1] = process.argv.slice(2).map(Number);
if (!(wanted > 0) || !Number.isInteger(seed)) throw new TypeError('usage: campaign.ts [probes] [seed]');

const newTotals = () => ({
  policies: 0,
  probes: 0,
  allowed: 0,
  denied: 0,
  inconclusive: 0,
  mismatches: 0,
  'denied, yet succeeded': 0,
  'the same by a hard link': 0,
  'the same for chmod': 0,
});
const totals = { landlock: newTotals(), sbpl: newTotals() };
let faults = 0;

function judge(format: keyof typeof totals, policy: PolicyInput, trial: Trial, step: StepReport): void {
  const total = totals[format];
  total.probes++;
  total[step.verdict === 'masked' || step.verdict === 'bypassed' ? 'denied' : step.verdict]++;
  const escaped = step.attempt.outcome === 'ok' && step.sandbox_check.outcome === 'deny';
  let excuse: 'the same by a hard link' | 'the same for chmod' | undefined;
  if (escaped && format === 'sbpl') {
    // Landlock grants a file by its inode, and does not govern chmod. A report says both, as not_enforceable.
    const stats = statSync(step.attempt.requested_path, { throwIfNoEntry: false });
    if (stats?.isFile() && stats.nlink > 1) excuse = 'the same by a hard link';
    if (step.attempt.requested_action === 'chmod') excuse = 'the same for chmod';
  }
  if (escaped) total[excuse ?? 'denied, yet succeeded']++;
  // Where a removal is refused against the model, the verdict withholds judgement. Here that is a fault too.
  const mismatch =
    step.mismatch || (step.reason === 'unexpected_error' && step.attempt.errno_name === 'EACCES');
  if (mismatch) total.mismatches++;
  if ((mismatch || (escaped && !excuse)) && faults++ < SHOWN) {
    console.log(
      JSON.stringify({ policy, probe_plan: listAccesses(trial).map((access) => toStep(access)), step }),
    );
  }
}

const dice = new Dice(seed);
const start = performance.now();
for (let round = 0; totals.landlock.probes + totals.sbpl.probes < wanted; round++) {
  const format = round % 2 ? 'sbpl' : 'landlock';
  const { tree, paths } = randomTree(dice);
  using _ = tree;
  const policy = format === 'sbpl' ? randomSbpl(dice, paths) : randomLandlock(dice, paths);
  const system = currentSystem();
  const roots = [tree.root];
  const survey = new Survey(system.disk, { roots, edges: [], size: 1000 });
  const others = listSystemTrials(loadStack(policy).edges(system), [format]);
  const prober = new Prober(policy, { disk: system.disk, mutable: roots });
  const draw = <Item>(arbitrary: fc.Arbitrary<Item>, numRuns: number): Item[] =>
    fc.sample(arbitrary, { seed: dice.below(2 ** 31), numRuns, unbiased: true });
  const trials = [
    ...draw(drawSpellings(survey, [...survey.entries.keys()]), PATHS_PER_POLICY).flatMap((path) =>
      listOpenings(path, system.disk),
    ),
    ...draw(drawChanges(listMutableDirectories(survey, roots)), CHANGES_PER_POLICY),
    ...others,
  ];
  totals[format].policies++;
  for (const [index, steps = []] of (await prober.run(trials)).entries()) {
    for (const step of steps) judge(format, policy, trials[index] as Trial, step);
  }
  await prober.close();
  if (round % PROGRESS_EVERY === PROGRESS_EVERY - 1) {
    console.log(`${totals.landlock.probes + totals.sbpl.probes} probes, ${faults} faults`);
  }
}

console.log(`${''.padEnd(26)}${'Landlock'.padStart(12)}${'lowered SBPL'.padStart(14)}`);
for (const [name, count] of Object.entries(totals.landlock)) {
  const other = totals.sbpl[name as keyof typeof totals.sbpl];
  console.log(
    name.padEnd(26) + count.toLocaleString('en-US').padStart(12) + other.toLocaleString('en-US').padStart(14),
  );
}
console.log(`\n${faults} faults, with seed ${seed}, in ${((performance.now() - start) / 1000).toFixed(0)} s`);
if (faults > 0) process.exitCode = 1;
