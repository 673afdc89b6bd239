// Plants 100 seeded one-rule faults, and counts those that fuzz or diff finds: npx tsx bench/faults.ts [seed]
import { diff, fuzz } from '../lib/explore/index.js';
import { Dice } from './explore/dice.js';
import { type FileFault, fileScenario } from './explore/file-faults.js';
import type { Scenario } from './explore/scenario.js';
import { type SeccompFault, seccompScenario } from './explore/seccomp-faults.js';
import { median } from './measure.js';

const FAULTS = 100;
const TARGET = 98;
const LIMIT_MS = 2000;
/** Leaves the time to clean up and to report. */
const BUDGET_MS = 1800;

const EITHER: FileFault[] = ['widened path', 'extra right', 'dropped allow', 'hard link out of the tree'];
const SBPL: FileFault[] = [...EITHER, 'dropped deny', 'swapped order', 'prefix for subpath'];
const LANDLOCK: FileFault[] = [...EITHER, 'rule on a link out of the tree'];
const SECCOMP: SeccompFault[] = [
  'dropped deny',
  'bound off by one',
  'wrong operator',
  'wrong argument',
  'swapped order',
];

const seed = Number(process.argv[2] ?? 1);
const dice = new Dice(seed);
const kinds = [
  ...SBPL.map((fault) => ({ name: `SBPL: ${fault}`, draw: () => fileScenario('sbpl', fault, dice) })),
  ...LANDLOCK.map((fault) => ({
    name: `Landlock: ${fault}`,
    draw: () => fileScenario('landlock', fault, dice),
  })),
  ...SECCOMP.map((fault) => ({ name: `seccomp: ${fault}`, draw: () => seccompScenario(fault, dice) })),
].map((kind) => ({ ...kind, planted: 0, byDiff: 0, byFuzz: 0, times: [] as number[] }));

/** The milliseconds that a search took, if it found the fault in time. */
async function timed(search: () => Promise<boolean>): Promise<number | undefined> {
  const start = performance.now();
  const found = await search();
  const elapsed = performance.now() - start;
  return found && elapsed <= LIMIT_MS ? elapsed : undefined;
}

/** Only a change that the kernel and the oracle both confirm counts. */
async function diffFinds({ sound, faulty, roots, oracle }: Scenario): Promise<boolean> {
  const { changes } = await diff(sound, faulty, { roots, mutable: roots, timeoutMs: BUDGET_MS });
  return changes.some(
    ({ probe, before, after, confirmed }) =>
      confirmed &&
      probe &&
      oracle('sound', probe.attempt) === before &&
      oracle('faulty', probe.attempt) === after,
  );
}

async function fuzzFinds({ faulty, roots, requirements, oracle }: Scenario): Promise<boolean> {
  if (!requirements) return false;
  const { findings } = await fuzz(faulty, {
    roots,
    mutable: roots,
    ...requirements,
    seed,
    timeoutMs: BUDGET_MS,
  });
  return findings.some(({ kind, specimen, step }) => {
    const attempt = specimen.probe_plan.at(-1)?.attempt;
    return kind === 'violation' && attempt && oracle('faulty', attempt) !== step.expect;
  });
}

async function falseAlarmsOn({ sound, roots, requirements }: Scenario): Promise<number> {
  const { findings, failures, coverage } = await fuzz(sound, {
    roots,
    mutable: roots,
    ...requirements,
    seed,
  });
  const { changes } = await diff(sound, structuredClone(sound), { roots, mutable: roots });
  const alarms = [...findings, ...failures, ...coverage.filter(({ proved }) => !proved), ...changes];
  for (const alarm of alarms) console.log('false alarm:', JSON.stringify(alarm).slice(0, 2000));
  return alarms.length;
}

let falseAlarms = 0;
for (let index = 0; index < FAULTS; index++) {
  const kind = kinds[index % kinds.length] as (typeof kinds)[number];
  using scenario = kind.draw();
  falseAlarms += await falseAlarmsOn(scenario);
  scenario.plant?.();
  const [byDiff, byFuzz] = [await timed(() => diffFinds(scenario)), await timed(() => fuzzFinds(scenario))];
  kind.planted++;
  kind.byDiff += Number(byDiff !== undefined);
  kind.byFuzz += Number(byFuzz !== undefined);
  const quickest = Math.min(byDiff ?? Infinity, byFuzz ?? Infinity);
  if (quickest < Infinity) kind.times.push(quickest);
  else console.log(`missed: ${kind.name}`, JSON.stringify([scenario.sound, scenario.faulty]));
}

const row = (name: string, cells: readonly (string | number)[]): void =>
  console.log(name.padEnd(42) + cells.map((cell) => String(cell).padStart(9)).join(''));
row('fault', ['planted', 'found', 'by diff', 'by fuzz']);
for (const { name, planted, times, byDiff, byFuzz } of kinds)
  row(name, [planted, times.length, byDiff, byFuzz]);
const times = kinds.flatMap((kind) => kind.times);
console.log(
  `\n${times.length} of ${FAULTS} found within ${LIMIT_MS} ms each (target ${TARGET}), with seed ${seed}`,
);
console.log(`median ${median(times)?.toFixed(0)} ms, slowest ${Math.max(...times).toFixed(0)} ms`);
console.log(`${falseAlarms} findings on the ${FAULTS} unchanged policies`);
if (times.length < TARGET || falseAlarms > 0) process.exitCode = 1;
