import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { PolicyMatchers } from '../lib/testing/matchers.js';
import { figure, heading, race, ratio } from './measure.js';
import {
  dist,
  library,
  makeLandlock,
  makeReads,
  makeWork,
  passing,
  run,
  tree,
  type Work,
} from './workload.js';

interface Expect {
  (policy: unknown): PolicyMatchers & { toDoNothing(): Promise<void> };
  extend(matchers: object): void;
}

const { probe } = library;

export async function benchLauncher(): Promise<void> {
  const work = makeWork(16);
  const drop = ['--unshare-user', '--cap-drop', 'ALL'];
  const flags = ({ project }: Work): string[] => [
    ...drop,
    '--ro-bind',
    '/',
    '/',
    '--tmpfs',
    join(project, 'shut'),
  ];
  const times = await race({
    witness: (turn) =>
      passing({
        policy: { format: 'command', argv: ['bwrap', ...flags(work(turn))] },
        probe_plan: makeReads(work(turn)),
      }),
    bare: (turn) => run('bwrap', [...flags(work(turn)), 'true']),
  });
  heading('16 probes through bwrap');
  figure('witness()', times.witness);
  figure('bwrap true through execFile', times.bare);
  ratio('witness() over that', times.witness / times.bare, 'at most', 1.5);
}

async function timed(work: () => Promise<void>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function benchMatchers(): Promise<void> {
  // Jest's own `expect` works outside a test run, but only Jest answers an import of its globals.
  const require = createRequire(import.meta.url);
  const { expect } = require('expect') as { expect: Expect };
  require.cache[require.resolve('@jest/globals')] = { exports: { expect }, loaded: true } as NodeJS.Module;
  require(join(dist, 'jest.cjs'));
  expect.extend({ toDoNothing: async () => ({ pass: true }) });
  // The same copy of the library as the matchers use.
  const { witness, assertPolicy }: typeof library = require(join(dist, 'index.cjs'));
  for (const count of [1, 64]) {
    const work = makeWork(2 * count);
    const secrets = (turn: number): string[] =>
      work(turn).paths.filter((path) => !path.startsWith(work(turn).open));
    const specimen = (turn: number) => ({
      policy: makeLandlock(work(turn)),
      probe_plan: secrets(turn).map((path) => probe.read(path, { expect: 'deny' })),
    });
    const times = await race(
      {
        witness: (turn) => witness(specimen(turn)),
        matcher: (turn) =>
          expect(makeLandlock(work(turn))).toDeny(secrets(turn).map((path) => probe.read(path))),
        overhead: (turn) => passing(specimen(turn)).then(() => timed(() => expect(turn).toDoNothing())),
        assertion: (turn) => assertPolicy(specimen(turn)),
      },
      { rounds: 30, blockMs: 20 },
    );
    heading(`A matcher, with ${count} denied ${count === 1 ? 'read' : 'reads'}`);
    figure('witness()', times.witness);
    figure("Jest's expect with a matcher that does nothing", times.overhead);
    ratio(
      "toDeny in Jest's expect, over that",
      times.matcher / times.witness,
      'at most',
      count === 1 ? 1.6 : 1.25,
    );
    ratio('assertPolicy, over that', times.assertion / times.witness, 'at most', 1.25);
  }
}

export async function benchCommandLine(): Promise<void> {
  const running = (count: number): (() => Promise<unknown>) => {
    const work = makeWork(count, 1)(0);
    const file = tree.path(`specimen-${count}.json`);
    writeFileSync(file, JSON.stringify({ policy: makeLandlock(work), probe_plan: makeReads(work) }));
    return () => run(process.execPath, [join(dist, 'cli.js'), 'run', file], { maxBuffer: 2 ** 30 });
  };
  const times = await race(
    {
      'node -e 0': () => run(process.execPath, ['-e', '0']),
      'run, 16 probes': running(16),
      'run, 10,000 probes': running(10_000),
    },
    { blockMs: 1 },
  );
  heading('The command line');
  for (const [label, time] of Object.entries(times)) figure(label, time);
}
