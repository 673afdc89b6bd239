import { afterAll, expect } from 'vitest';
import { landlockAbi } from '../support/policies.js';
import { hasProgram, needs } from '../support/prerequisites.js';
import { askLibrary, findFault, runAdversary } from './contest.js';
import { compilePrograms } from './programs.js';
import { drawScenario, JOBS } from './scenarios.js';

// The long form is POLICYWITNESS_RUNS=2000.
const RUNS = Number(process.env.POLICYWITNESS_RUNS ?? 120);
const SEED = process.env.POLICYWITNESS_SEED ?? 1;

const withAdversary = needs({
  'Linux on x64': process.platform === 'linux' && process.arch === 'x64',
  Landlock: landlockAbi > 0,
  bwrap: hasProgram('bwrap'),
  cc: hasProgram('cc'),
});

let programs: ReturnType<typeof compilePrograms> | undefined;
afterAll(() => programs?.remove());

/** The library's step and the adversary's way, for each of the first `count` random sandboxes that start. */
async function* contests(count, routes?) {
  programs ??= compilePrograms();
  for (let index = 0, started = 0; started < count; index++) {
    const scenario = drawScenario(`${SEED}/${index}`);
    const step = await askLibrary(scenario, programs, routes);
    if (!step) continue;
    started++;
    yield { index, scenario, step, way: await runAdversary(scenario, programs) };
  }
}

withAdversary(
  'an independent program does nothing that is denied or masked, and all that is confirmed',
  async () => {
    const faults = [];
    const counts = {};
    const jobs = new Set();
    for await (const { index, scenario, step, way } of contests(RUNS)) {
      const fault = findFault(step, way);
      if (fault) faults.push(`${index}: ${fault}\n${JSON.stringify(scenario)}`);
      const { reason, verdict, route } = step;
      const outcome = route
        ? `${route.via}, ${route.confirmed ? 'confirmed' : 'by the model'}`
        : (reason ?? verdict);
      counts[outcome] = (counts[outcome] ?? 0) + 1;
      if (!reason) jobs.add(scenario.question.job);
    }
    if (process.env.POLICYWITNESS_RUNS) console.table(Object.fromEntries(Object.entries(counts).sort()));
    expect(faults).toEqual([]);
    expect(counts.route_unknown ?? 0).toBeLessThanOrEqual(RUNS / 100);
    expect(counts.denied).toBeGreaterThan(RUNS / 5);
    expect(jobs.size).toBeGreaterThan(JOBS.length * 0.8);
  },
  60_000 + RUNS * 1000,
);

withAdversary('it finds holes in verdicts that are about the one call alone', async () => {
  const ways = new Set();
  for await (const { step, way } of contests(100, false)) {
    if (way && findFault(step, way)) ways.add(way);
    if (ways.size === 5) break;
  }
  expect(ways.size).toBe(5);
});
