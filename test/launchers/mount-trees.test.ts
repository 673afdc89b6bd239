import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { probe, witness } from '../../lib/index.js';
import { tree } from '../support/policies.js';
import { emptyBwrap, withOverlays } from './bwrap.js';
import { DIRECTORIES, FILES, LINKS, makeFiles, mark, mountTrees, spellMounts } from './mount-trees.js';

const RUNS = Number(process.env.POLICYWITNESS_RUNS ?? 40);
const SEED = Number(process.env.POLICYWITNESS_SEED ?? 11);

/** What the searcher did to the host's entries, as `action name`; undefined if bwrap cannot make these mounts. */
function search(mounts, searcher) {
  const reached = new Set();
  for (const mode of ['read', 'write', 'remove']) {
    using files = makeFiles();
    const own = ['--ro-bind', searcher, '/searcher-sandbox'];
    const [program, ...args] = emptyBwrap(own, spellMounts(mounts, files)).argv;
    const { status, stdout } = spawnSync(program, [...args, '/searcher-sandbox', mode], { encoding: 'utf8' });
    if (status !== 0) return undefined;
    const isFile = (name) => lstatSync(files.path('tree', name), { throwIfNoEntry: false })?.isFile();
    const note = (action, names, holds) =>
      names.filter(holds).forEach((name) => void reached.add(`${action} ${name}`));
    note('read', FILES, (name) => stdout.includes(`content ${mark(name)}`));
    note('list', DIRECTORIES, (name) => stdout.includes(`name ${mark(name)}`));
    note(
      'write',
      FILES,
      (name) => isFile(name) && readFileSync(files.path('tree', name), 'utf8').includes('+'),
    );
    note('create', DIRECTORIES, (name) => existsSync(files.path('tree', name, 'made')));
    note('unlink', FILES, (name) => !isFile(name));
  }
  return reached;
}

/** The library's verdict on each of the same things. Removals come last, since they change the fixture. */
async function judgeAll(mounts, options) {
  using files = makeFiles();
  const ask = (action, name, path = name) => ({
    claim: `${action} ${name}`,
    step: probe[action](files.path('tree', path), options),
  });
  const questions = [
    ...FILES.map((name) => ask('read', name)),
    ...Object.entries(LINKS).map(([link, name]) => ask('read', name, link)),
    ...DIRECTORIES.map((name) => ask('list', name)),
    ...FILES.map((name) => ask('write', name)),
    ...DIRECTORIES.map((name) => ask('create', name, join(name, 'made'))),
    ...FILES.map((name) => ask('unlink', name)),
  ];
  const policy = emptyBwrap(spellMounts(mounts, files));
  const report = await witness({
    policy,
    probe_plan: questions.map(({ step }) => step),
    mutable: [files.root],
  });
  expect(report.error).toBeUndefined();
  const command = policy.argv.join(' | ').replaceAll(files.path('tree'), 'T');
  return { command, steps: report.steps.map((step, index) => ({ ...step, claim: questions[index].claim })) };
}

withOverlays(
  'nothing that an independent program reaches in a random mount tree is denied or masked',
  async () => {
    const searcher = tree().path('searcher');
    execFileSync('cc', [
      '-static',
      '-Wall',
      '-Werror',
      '-o',
      searcher,
      join(import.meta.dirname, 'searcher.c'),
    ]);
    const counts = { allowed: 0, denied: 0, masked: 0, bypassed: 0, inconclusive: 0 };
    const property = fc.asyncProperty(mountTrees, async (mounts) => {
      const reached = search(mounts, searcher);
      fc.pre(reached !== undefined);
      for (const side of [undefined, 'host']) {
        const { command, steps } = await judgeAll(mounts, side && { side });
        for (const { verdict } of steps) counts[verdict]++;
        const isWrong = ({ verdict, route, claim }) =>
          reached.has(claim)
            ? verdict === 'denied' || verdict === 'masked'
            : side === 'host' && (verdict === 'allowed' || route?.via === 'path');
        const wrong = steps
          .filter(isWrong)
          .map(({ claim, verdict, route }) => [claim, verdict, route?.description]);
        expect(wrong, `side ${side}: ${command}`).toEqual([]);
      }
    });
    await fc.assert(property, { seed: SEED, numRuns: RUNS, maxSkipsPerRun: 1 });

    const total = Object.values(counts).reduce((sum, count) => sum + count);
    if (process.env.POLICYWITNESS_RUNS) console.log(counts);
    expect(counts.inconclusive / total).toBeLessThanOrEqual(0.02);
    for (const verdict of ['allowed', 'denied', 'masked', 'bypassed'])
      expect(counts[verdict]).toBeGreaterThan(RUNS / 2);
  },
  60_000 + RUNS * 3000,
);
