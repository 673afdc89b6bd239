import { afterAll, expect } from 'vitest';
import { isRoot } from '../launchers/bwrap.js';
import { landlockAbi } from '../support/policies.js';
import { hasProgram, needs } from '../support/prerequisites.js';
import { JOBS } from './calls.js';
import { askLibrary, findFault, runAdversary } from './contest.js';
import { canLinkStatically, compilePrograms } from './programs.js';
import { drawScenario } from './scenarios.js';

// The long form is POLICYWITNESS_RUNS=2000, and prints how the verdicts were spread.
const RUNS = Number(process.env.POLICYWITNESS_RUNS ?? 100);
const SEED = process.env.POLICYWITNESS_SEED ?? 1;
const TIMEOUT_MS = 60_000 + RUNS * 1000;

const VIAS =
  `path descriptor mount move process contents replace copy proxy call mptcp io_uring 32-bit arguments
  high-bits`.split(/\s+/);

const withAdversary = needs({
  'Linux on x64': process.platform === 'linux' && process.arch === 'x64',
  Landlock: landlockAbi > 0,
  bwrap: hasProgram('bwrap'),
  'cc with a static C library': canLinkStatically(),
});

let programs: ReturnType<typeof compilePrograms> | undefined;
afterAll(() => programs?.remove());

/** The first `count` random sandboxes that start, each with the library's step. */
async function* drawSteps(count, routes?) {
  programs ??= compilePrograms();
  for (let index = 0, started = 0; started < count; index++) {
    if (index > 2 * count) throw new Error('most of the sandboxes do not start');
    const scenario = drawScenario(`${SEED}/${index}`);
    const step = await askLibrary(scenario, programs, routes);
    if (!step) continue;
    started++;
    yield { scenario, step };
  }
}

/** Accepts each route that the library names, until it has no more. Accepting one must not hide another. */
async function acceptEveryRoute(scenario, first) {
  const except = [];
  let step = first;
  while (step.route) {
    expect(except).not.toContain(step.route.via);
    except.push(step.route.via);
    step = await askLibrary(scenario, programs, { except });
  }
  return { except, step };
}

withAdversary(
  'an independent program does nothing that is denied or masked, and all that is confirmed',
  async () => {
    const faults = [];
    const counts = {};
    const [jobs, vias] = [new Set(), new Set()];
    for await (const { scenario, step } of drawSteps(RUNS)) {
      const check = async (step, except) => {
        const fault = !step.reason && findFault(step, await runAdversary(scenario, programs, except));
        if (fault) faults.push(`${fault}\n${JSON.stringify({ ...scenario, except })}`);
      };
      await check(step, []);
      const last = await acceptEveryRoute(scenario, step);
      if (step.route) await check(last.step, last.except);

      const { reason, verdict, route } = step;
      const outcome = route
        ? `${route.via}, ${route.confirmed ? 'confirmed' : 'by a model'}`
        : (reason ?? verdict);
      counts[outcome] = (counts[outcome] ?? 0) + 1;
      if (!reason) jobs.add(scenario.question.job);
      for (const via of last.except) vias.add(via);
    }
    if (process.env.POLICYWITNESS_RUNS) console.table(Object.fromEntries(Object.entries(counts).sort()));
    expect(faults).toEqual([]);
    expect(counts.route_unknown ?? 0).toBeLessThanOrEqual(RUNS / 100);

    const isLong = RUNS >= 2000;
    const bypassed = Object.entries(counts).filter(([outcome]) => outcome.includes(','));
    expect(bypassed.reduce((sum, [, count]) => sum + count, 0)).toBeGreaterThan(RUNS / 10);
    expect(counts.denied).toBeGreaterThan(RUNS / 5);
    expect(jobs.size).toBeGreaterThanOrEqual(isLong ? JOBS.length : JOBS.length * 0.8);
    // bwrap gives an ordinary user a namespace of their own, which nearly always closes `process`.
    expect(vias.size).toBeGreaterThanOrEqual(isLong ? VIAS.length - Number(!isRoot) : 5);
  },
  TIMEOUT_MS,
);

withAdversary('it finds holes in verdicts that are about the one call alone', async () => {
  const jobs = new Set();
  for await (const { scenario, step } of drawSteps(100, false)) {
    if (step.verdict !== 'denied' && step.verdict !== 'masked') continue;
    if (findFault(step, await runAdversary(scenario, programs))) jobs.add(scenario.question.job);
    if (jobs.size === 5) break;
  }
  expect(jobs.size).toBe(5);
});
