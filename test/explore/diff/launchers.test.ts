import { expect, test } from 'vitest';
import { diff, formatChanges } from '../../../lib/explore/diff/index.js';
import { bwrap, withBwrap, withOverlays } from '../../launchers/bwrap.js';
import { srt, withSrt } from '../../launchers/srt.js';
import { allowAll, landlock, tree } from '../../support/policies.js';
import { snapshot } from '../../support/snapshot.js';
import { SLOW, summarise } from './helpers.js';

const home = () => tree({ 'app/a': 'a', 'app/src/b': 'b', 'ssh/id': 'k', 'ssh/more/x': 'x' });
const DOUBT = '?+ default';

withBwrap(
  'what the kernel shows is certain, by the highest directory that changed, and the rest is a doubt',
  async () => {
    const t = home();
    const untouched = snapshot(t.root);
    const before = bwrap(
      '--bind',
      t.path('app'),
      t.path('app'),
      '--tmpfs',
      t.path('ssh'),
      '--remount-ro',
      t.path('ssh'),
    );
    const result = await diff(before, bwrap(), { roots: [t.root] });
    expect(summarise(result, t)).toEqual(['+ open_read W/ssh/id !', DOUBT, '- open_write W/app/a !']);
    expect(snapshot(t.root)).toEqual(untouched);
  },
  SLOW,
);

withOverlays(
  'a tmpfs that becomes an overlay is newly allowed, with no root given',
  async () => {
    const t = home();
    const keys = t.path('ssh');
    const result = await diff(bwrap('--tmpfs', keys), bwrap('--overlay-src', keys, '--tmp-overlay', keys));
    expect(summarise(result, t)).toContain('+ open_read W/ssh/id !');
  },
  SLOW,
);

withBwrap(
  'a hidden file that is bound elsewhere is newly allowed',
  async () => {
    const t = tree({ 'ssh/id': 'k', data: {} });
    const hide = ['--tmpfs', t.path('ssh')];
    const result = await diff(bwrap(hide), bwrap('--ro-bind', t.path('ssh'), t.path('data'), hide));
    expect(summarise(result, t)).toContain('+ open_read W/ssh/id !');
  },
  SLOW,
);

withBwrap(
  'a variable that is no longer hidden is newly allowed, and its value is in no result',
  async () => {
    const env = { API_TOKEN: 'value-of-the-token' };
    const result = await diff({ ...bwrap('--unsetenv', 'API_TOKEN'), env }, { ...bwrap(), env });
    expect(summarise(result)).toEqual(['+ get API_TOKEN !', DOUBT]);
    expect(JSON.stringify(result)).not.toContain(env.API_TOKEN);
  },
  SLOW,
);

withBwrap(
  'the same launcher passes, and one that differs in any way does not',
  async () => {
    const t = home();
    expect(await diff(bwrap(), bwrap())).toMatchObject({ passed: true, changes: [] });
    for (const [field, value] of Object.entries({ cwd: t.root, env: { A: 'b' } })) {
      const { changes } = await diff(bwrap(), { ...bwrap(), [field]: value });
      expect(changes.map(({ doubt }) => doubt)).toContainEqual(expect.stringContaining(`differ in ${field}`));
    }
  },
  SLOW,
);

withBwrap(
  'behind the same launcher, a change of the inner policy is certain once the kernel shows it',
  async () => {
    const t = home();
    const reading = (...names) => [
      bwrap(),
      landlock(Object.fromEntries(names.map((name) => [t.path(name), ['read_file']]))),
    ];
    expect(summarise(await diff(reading('app'), reading('app', 'ssh')), t)).toEqual([
      '+ open_read W/ssh/id !',
    ]);
    expect(summarise(await diff(reading('app'), reading('app', 'app/src')), t)).toEqual([DOUBT]);
    expect((await diff(reading('app', 'ssh'), reading('app'))).passed).toBe(true);
  },
  SLOW,
);

withSrt(
  "srt's settings: a token that is no longer hidden is certain, and another host is a doubt",
  async () => {
    const t = tree({ token: 'secret', work: {} });
    const cwd = t.path('work');
    const result = await diff(
      srt({ cwd, denyRead: [t.path('token')] }),
      srt({ cwd, allowedDomains: ['example.invalid'] }),
    );
    expect(summarise(result, t)).toContain('+ open_read W/token !');
    expect(result.changes.find(({ doubt }) => doubt).doubt).toContain('network.allowedDomains');
  },
  SLOW,
);

test('a launcher that does not start rejects, even if it is the same on both sides', async () => {
  const broken = { format: 'command', argv: ['false'] };
  await expect(diff(broken, broken)).rejects.toThrow(/^before: /);
});

test('a spent budget does not pass', async () => {
  const hanging = { format: 'command', wrap: () => new Promise(() => {}) };
  const result = await diff(allowAll, hanging, { timeoutMs: 50 });
  expect(result).toMatchObject({ passed: false, timedOut: true });
  expect(formatChanges(result)).toContain('incomplete: ');
});
