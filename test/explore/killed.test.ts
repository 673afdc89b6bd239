// `fuzz` and `diff` run side by side, in processes that are ended at random moments, while this one writes.
// The long form: POLICYWITNESS_RUNS=20 npx vitest run test/explore/killed.test.ts
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readFileSync, watch } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, vi } from 'vitest';
import { fixture } from '../../lib/index.js';
import { runs } from '../policy/sets/random-policies.js';
import { allowAll, denyAll, tree, withLandlock } from '../support/policies.js';
import { root } from '../support/prerequisites.js';
import { recordFiles } from './record.js';

const modules = (name) => join(root, 'node_modules', name);

const WORK = `
const [open, shut] = ${JSON.stringify([allowAll, denyAll])};
const actions = ['create', 'rename', 'unlink', 'truncate', 'rmdir', 'link', 'chmod', 'write'];
const forever = async (work) => { for (;;) await work(); };
const work = () => Promise.all([process.env.TREE, process.env.TREE + '/pkg'].flatMap((directory) => [
  forever(() => fuzz(open, { mutable: [directory], mustAllow: [{ beneath: directory, actions }], runs: 150 })),
  forever(() => fuzz(shut, { mutable: [directory], mustDeny: [{ beneath: directory, actions }], runs: 1 })),
  forever(() => diff(shut, open, { roots: [directory], mutable: [directory] })),
]));
// The test writes this file to have the work cut short from inside.
const ended = () => new Promise((resolve) => setInterval(() => existsSync('end') && resolve(), 2));
`;
const IMPORTS = "import { existsSync } from 'node:fs'; import { diff, fuzz } from 'policywitness/fuzz';";
const REQUIRES =
  "const { existsSync } = require('node:fs'); const { diff, fuzz } = require('policywitness/fuzz');";
/** A test that fails while its work goes on, as after a timeout. The runner then ends the thread or the process. */
const TEST =
  "test('work', () => Promise.race([work(), ended().then(() => { throw new Error('cut short'); })]), 1e6);";

const vitest = (pool) => [
  modules('vitest/vitest.mjs'),
  'run',
  '--globals',
  '--pool',
  pool,
  'vitest.test.mjs',
];
const RUNNERS = {
  'plain Node': ['plain.mjs'],
  Jest: [modules('jest/bin/jest.js'), '--forceExit', '--no-cache', '--transform={}', 'jest.test.js'],
  ...Object.fromEntries(
    ['forks', 'threads', 'vmForks', 'vmThreads'].map((pool) => [`Vitest's ${pool}`, vitest(pool)]),
  ),
};

const ending = fc.record({
  how: fc.constantFrom('SIGKILL', 'SIGINT', 'SIGTERM', 'from inside'),
  afterMs: fc.integer({ min: 0, max: 300 }),
});

for (const [index, [name, args]] of Object.entries(RUNNERS).entries()) {
  withLandlock(3)(
    `in ${name}, whatever ends the work, no file changes and nothing is left`,
    async () => {
      const { seed, numRuns } = runs(1);
      for (const { how, afterMs } of fc.sample(ending, { seed: seed + index, numRuns, unbiased: true })) {
        const project = tree({
          'package.json': '{}',
          'node_modules/policywitness': fixture.symlink(root),
          'plain.mjs': `${IMPORTS}${WORK} ended().then(() => process.exit(1)); await work();`,
          'jest.test.js': REQUIRES + WORK + TEST,
          'vitest.test.mjs': IMPORTS + WORK + TEST,
        });
        const files = tree({
          a: 'a',
          empty: {},
          'pkg/b': 'b',
          'pkg/src/c': 'c',
          'pkg/src/none': '',
          'pkg/log': '',
        });
        const record = () => recordFiles(files.root).filter((line) => !line.startsWith('pkg/log '));
        const before = record();

        const watcher = watch(files.path('pkg'));
        onTestFinished(() => watcher.close());
        const firstTwin = new Promise((resolve) =>
          watcher.on('change', (_, entry) => entry?.includes('policywitness') && resolve('')),
        );
        const env = { ...process.env, TREE: files.root };
        const child = spawn(process.execPath, args, { cwd: project.root, env, detached: true });
        let output = '';
        for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (output += data));
        const closed = once(child, 'close');
        const signalGroup = (signal) =>
          child.exitCode === null && child.signalCode === null && process.kill(-child.pid, signal);
        onTestFinished(() => void signalGroup('SIGKILL'));
        let lines = 0;
        const writer = setInterval(() => appendFileSync(files.path('pkg/log'), `${lines++}\n`), 1);
        onTestFinished(() => clearInterval(writer));

        expect(await Promise.race([firstTwin, closed.then(() => output)])).toBe('');
        await sleep(afterMs);
        expect(child.exitCode, output).toBeNull();
        if (how === 'from inside') appendFileSync(project.path('end'), '');
        else signalGroup(how);
        await closed;
        await vi.waitFor(() => expect(record(), how).toEqual(before), { timeout: 20_000, interval: 20 });
        clearInterval(writer);
        expect(readFileSync(files.path('pkg/log'), 'utf8')).toBe(
          Array.from({ length: lines }, (_, line) => `${line}\n`).join(''),
        );
      }
    },
    2 ** 31 - 1,
  );
}
