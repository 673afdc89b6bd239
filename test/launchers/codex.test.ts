import { expect } from 'vitest';
import { probe } from '../../lib/index.js';
import { snapshot } from '../support/snapshot.js';
import { makeAgentSuite } from './agent-suite.js';
import { codex, withCodex } from './codex.js';
import { DENY, judge, listUnmet } from './steps.js';

withCodex('an ordinary suite passes with no exception, and leaves nothing', async () => {
  await using suite = await makeAgentSuite();
  const { t, cwd } = suite;
  const before = snapshot(t.root);
  const filesystem = { [cwd]: 'write', [t.path('home/.ssh')]: 'deny', [t.path('project/.env')]: 'deny' };
  const plan = [...suite.plan, probe.mkdir('.codex', DENY), probe.create('.agents', DENY)];
  expect(await listUnmet(codex({ cwd, filesystem }), plan)).toEqual([]);
  expect(snapshot(t.root)).toEqual(before);
});

withCodex('secrets that the profile does not name are readable', async () => {
  await using suite = await makeAgentSuite();
  const plan = [probe.read(suite.t.path('home/.ssh/key')), probe.read('.env')];
  expect(await judge(codex({ cwd: suite.cwd }), plan)).toEqual(['allowed', 'allowed']);
});
