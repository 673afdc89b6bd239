import { expect, test } from 'vitest';
import { tree, withLandlock } from '../support/policies.js';
import { cli, readableToml } from './cli.js';

withLandlock()('diff exits 1 only when something is newly allowed', async () => {
  const cwd = tree({
    'my (1)/work/a': 'a',
    'my (1)/keys/k': 'k',
    'my (1)/narrow.toml': readableToml('work'),
    'my (1)/wide.toml': readableToml('work', 'keys'),
  }).path('my (1)');
  const widened = await cli(['diff', 'narrow.toml', 'wide.toml'], { cwd });
  expect([widened.status, widened.json()]).toMatchObject([
    1,
    {
      passed: false,
      changes: [{ after: 'allow', confirmed: true, probe: { attempt: { target: `${cwd}/keys/k` } } }],
    },
  ]);
  const narrowed = await cli(['diff', '-', 'narrow.toml', '--table'], {
    cwd,
    input: readableToml('work', 'keys'),
  });
  expect(narrowed).toMatchObject({ status: 0, stdout: expect.stringContaining('\n0 newly allowed, ') });
});

test('diff exits 2 for doubts alone, and 1 once a change is certain', async () => {
  const { root: cwd } = tree({
    'old.sb': '(version 1)(deny default)',
    'doubtful.sb': '(version 1)(deny default)(allow lsopen (require-entitlement "a"))',
    'wider.sb': '(version 1)(deny default)(allow lsopen (require-entitlement "a"))(allow process-fork)',
  });
  const doubtful = await cli(['diff', 'old.sb', 'doubtful.sb', '--table'], { cwd });
  expect(doubtful).toMatchObject({
    status: 2,
    stdout: expect.stringMatching(/^\? allowed +lsopen +doubt\n/),
  });
  expect((await cli(['diff', 'old.sb', 'wider.sb'], { cwd })).status).toBe(1);
});

withLandlock(4)('diff compares one policy across ABIs', async () => {
  const { root: cwd } = tree({
    'p.json': JSON.stringify({ netPort: [{ allowedAccess: ['connect_tcp'], port: [443] }] }),
  });
  const { status, json } = await cli(['diff', 'p.json', 'p.json', '--after-abi', '3'], { cwd });
  expect([status, json().changes[0].probe.attempt.action]).toEqual([1, 'connect']);
});

test('a launcher that does not start does not pass', async () => {
  const { root: cwd } = tree({ 'p.json': JSON.stringify({ format: 'command', argv: ['false'] }) });
  expect((await cli(['diff', 'p.json', 'p.json'], { cwd })).status).toBe(2);
});
