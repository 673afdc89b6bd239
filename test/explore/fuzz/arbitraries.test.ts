import { realpathSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { arbitraryPath, arbitraryProbe } from '../../../lib/explore/index.js';
import { fixture } from '../../../lib/index.js';
import { ALL, landlock, stepsOf, tree } from '../../support/policies.js';
import { onKernel } from '../helpers.js';

const linked = () =>
  tree({ 'a/b/f': '', 'c/g': '', 'c/l': fixture.symlink('../a/b'), null: fixture.symlink('/dev/null') });

test('paths reach every entry and nothing else, in many spellings', () => {
  const t = linked();
  const paths = fc.sample(arbitraryPath({ roots: [t.root] }), { seed: 1, numRuns: 2000 });
  const reached = new Set(paths.map((path) => realpathSync.native(path)));
  expect(reached).toEqual(new Set(['', 'a', 'a/b', 'a/b/f', 'c', 'c/g'].map((name) => t.path(name))));
  for (const mark of ['//', '/./', '/../', '/l/f'])
    expect(paths.some((path) => path.includes(mark))).toBe(true);
});

test('a counterexample shrinks to the plain path', () => {
  const t = linked();
  const property = fc.property(arbitraryPath({ roots: [t.root] }), (path) => !path.endsWith('/f'));
  expect(fc.check(property, { seed: 1 }).counterexample).toEqual([t.path('a/b/f')]);
});

onKernel('probes can be given to witness as they are', async () => {
  const policy = landlock({ [linked().path('a')]: ALL });
  const plan = fc.sample(arbitraryProbe({ policy }), { seed: 1, numRuns: 300 });
  const steps = await stepsOf(policy, plan);
  expect(new Set(plan.map(({ attempt }) => attempt.action))).toEqual(
    new Set(['open_read', 'open_write', 'list', 'bind', 'send', 'read']),
  );
  expect(steps.filter(({ mismatch, reason }) => mismatch || reason === 'refused')).toEqual([]);
});

test('options are checked', () => {
  expect(() => arbitraryPath({ root: ['/'] })).toThrow('options.root: unknown key (did you mean roots?)');
  expect(() => arbitraryProbe({})).toThrow('names no file or directory');
});
