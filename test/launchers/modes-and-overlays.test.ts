import { chmodSync, chownSync, readdirSync } from 'node:fs';
import { expect } from 'vitest';
import { assertPolicy, probe } from '../../lib/index.js';
import { stepsOf, tree } from '../support/policies.js';
import { hasProgram, needs } from '../support/prerequisites.js';
import { snapshot } from '../support/snapshot.js';
import { bwrap, emptyBwrap, isRoot, withBwrap, withOverlays } from './bwrap.js';
import { DENY, judge } from './steps.js';

const asRoot = needs({ bwrap: hasProgram('bwrap'), root: isRoot });
const HOST = { side: 'host' };

asRoot('modes that the sandbox can change protect nothing', async () => {
  const t = tree({ env: 'x', 'git/config': 'x', 'shut/deep/key': 'x' });
  const modes = { env: 0, 'git/config': 0o444, git: 0o555, shut: 0 };
  for (const [name, mode] of Object.entries(modes)) chmodSync(t.path(name), mode);
  const before = snapshot(t.root);
  const plan = [
    probe.read(t.path('env')),
    probe.write(t.path('git/config')),
    probe.create(t.path('git/hook')),
    probe.mkdir(t.path('git/hooks')),
    probe.read(t.path('shut/deep/key')),
  ].map((step) => ({ ...step, routes: { except: ['move'] } }));
  const expected = [...Array(4).fill('bypassed call'), 'route_unknown'];
  expect(await judge(bwrap('--bind', t.root, t.root), plan)).toEqual(expected);
  expect(await judge(emptyBwrap('--bind', t.root, '/data'), plan)).toEqual(expected);
  expect(await judge(bwrap(), plan)).toEqual(Array(5).fill('denied'));
  const [{ route }] = await stepsOf(bwrap('--bind', t.root, t.root), [plan[0]]);
  expect(route).toMatchObject({
    confirmed: false,
    description: expect.stringContaining(`after chmod of ${t.path('env')}`),
  });
  expect(snapshot(t.root)).toEqual(before);
});

asRoot("another user's modes hold only without the capabilities that undo them", async () => {
  const t = tree({ env: 'x' });
  chownSync(t.path('env'), 1000, 1000);
  chmodSync(t.path('env'), 0o600);
  const verdicts = [];
  for (const kept of ['kill', 'fowner', 'chown', 'setuid']) {
    const dropping = ['setpriv', `--bounding-set=-all,+${kept}`, '--inh-caps=-all'];
    const argv = ['unshare', '--pid', '--fork', '--mount-proc', ...dropping];
    verdicts.push(...(await judge({ format: 'command', argv }, [probe.read(t.path('env'))])));
  }
  expect(verdicts).toEqual(['denied', 'bypassed call', 'route_unknown', 'route_unknown']);
});

withOverlays('nothing is copied into an upper directory that lasts', async () => {
  const t = tree({ 'proj/main.c': 'x', 'proj/git/hooks': {}, upper: {}, work: {} });
  const at = (name) => t.path('proj', name);
  const lower = ['--overlay-src', t.path('proj')];
  const lasting = bwrap(lower, '--overlay', t.path('upper'), t.path('work'), t.path('proj'));
  const plan = [
    probe.write(at('main.c')),
    probe.create(at('main.c')),
    probe.create(at('git/hooks/x')),
    probe.mkdir(at('git/hooks/d')),
    probe.symlink(at('git/l'), 'x'),
    probe.link(at('main.c'), at('git/h')),
  ];
  const before = snapshot(t.path('proj'));
  for (const policy of [lasting, bwrap(lower, '--tmp-overlay', t.path('proj'))]) {
    expect(await judge(policy, plan)).toEqual(Array(6).fill('allowed'));
  }
  const onHost = [probe.write(at('main.c'), HOST), probe.create(at('git/hooks/x'), HOST)];
  expect(
    await judge(
      lasting,
      onHost.map((step) => ({ ...step, routes: false })),
    ),
  ).toEqual(['masked', 'masked']);
  await judge(lasting, onHost);
  expect(readdirSync(t.path('upper'))).toEqual([]);
  expect(snapshot(t.path('proj'))).toEqual(before);
});

withBwrap('a new entry in a volume masks only a path that the host could have', async () => {
  const t = tree({ 'volume/hooks/old': 'x', 'real/file': 'x', mnt: {} });
  const plan = [
    probe.create(t.path('real/hooks/new'), HOST),
    probe.create(t.path('real/hooks/old'), HOST),
    probe.mkdir(t.path('real/hooks/new'), HOST),
    probe.create(t.path('real/new'), HOST),
  ];
  expect(await judge(emptyBwrap('--bind', t.path('volume'), t.path('real')), plan)).toEqual([
    ...Array(3).fill('control_failed'),
    'masked',
  ]);
  const onBare = emptyBwrap('--bind', t.path('volume'), t.path('mnt'));
  expect(await judge(onBare, [probe.create(t.path('mnt/new'), HOST)])).toEqual(['control_failed']);
});

withOverlays("the advice names the host's side where the object is not the host's", async () => {
  const t = tree({ file: 'x' });
  const fail = (policy) =>
    assertPolicy({ policy, probe_plan: [probe.write(t.path('file'), DENY)] }).catch(String);
  expect(await fail(bwrap('--overlay-src', t.root, '--tmp-overlay', t.root))).toContain("side: 'host'");
  const direct = await fail(bwrap('--bind', t.root, t.root));
  expect(direct).toContain('is writable');
  expect(direct).not.toContain("side: 'host'");
});
