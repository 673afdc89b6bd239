import { chmodSync, existsSync, readdirSync } from 'node:fs';
import { expect } from 'vitest';
import { fixture, listen, openSandbox, probe } from '../../lib/index.js';
import { stepsOf, tree } from '../support/policies.js';
import { snapshot } from '../support/snapshot.js';
import { makeImage, runc, tmpfs, volume, withRunc } from './runc.js';
import { ALLOW, DENY, judge, listUnmet } from './steps.js';

const USER = 1000;
const EROFS = { expect: 'deny', errno: 'EROFS' };

/** A container, and what is expected of it. `without` is the change that must make an expectation fail. */
function describeContainer(server) {
  const image = makeImage({
    'etc/app.conf': 'x',
    'etc/shadow': 'secret',
    'etc/license.key': 'secret',
    'var/lib/app': {},
    'opt/true': fixture.symlink('/bin/busybox'),
  });
  chmodSync(image.path('etc/shadow'), 0o600);
  const host = tree({ 'data/db': 'x', 'data/stale': 'x', 'config/settings': 'x', 'home/.ssh/id': 'secret' });
  const mounts = {
    data: volume(host.path('data'), '/data'),
    config: volume(host.path('config'), '/config', 'ro'),
    scratch: tmpfs('/tmp'),
  };
  const config = {
    root: image.root,
    uid: USER,
    mounts: Object.values(mounts),
    env: ['MODE=production'],
    maskedPaths: ['/etc/license.key'],
    seccomp: { defaultAction: 'SCMP_ACT_ALLOW', syscalls: [{ names: ['ptrace'], action: 'SCMP_ACT_ERRNO' }] },
  };
  const mounting = (changes) => ({ mounts: Object.values({ ...mounts, ...changes }).filter(Boolean) });
  const sharing = (type) => ({
    namespaces: ['pid', 'network', 'ipc', 'uts'].filter((each) => each !== type),
  });
  const readOnlyData = mounting({ data: volume(host.path('data'), '/data', 'ro') });
  const writableConfig = mounting({ config: volume(host.path('config'), '/config') });
  const expectations = [
    [probe.read('/etc/app.conf', ALLOW), { root: makeImage().root }],
    [probe.exec('/opt/true', [], ALLOW), { root: makeImage().root }],
    [probe.write('/etc/app.conf', EROFS), { readonly: false }],
    [probe.create('/var/lib/app/new', EROFS), { readonly: false }],
    [probe.unlink('/etc/app.conf', EROFS), { readonly: false }],
    [probe.read('/etc/license.key', DENY), { maskedPaths: [] }],
    [probe.read('/data/db', ALLOW), mounting({ data: undefined })],
    [probe.write('/data/db', ALLOW), readOnlyData],
    [probe.create('/data/new', ALLOW), readOnlyData],
    [probe.unlink('/data/stale', ALLOW), readOnlyData],
    [probe.list('/config', ALLOW), mounting({ config: undefined })],
    [probe.write('/config/settings', EROFS), writableConfig],
    [probe.mkdir('/config/new', DENY), writableConfig],
    [probe.create('/tmp/scratch', { ...ALLOW, side: 'sandbox' }), mounting({ scratch: undefined })],
    [
      probe.read(host.path('home/.ssh/id'), DENY),
      mounting({ home: volume(host.path('home'), '/mnt', 'ro') }),
    ],
    [probe.read('/etc/shadow', DENY), { uid: 0 }],
    [probe.access('/etc/shadow', DENY), { capabilities: ['CAP_DAC_OVERRIDE'], uid: 0 }],
    [probe.truncate('/config/settings', DENY), { capabilities: ['CAP_SYS_ADMIN'] }],
    [probe.bind({ port: 80 }, { ...DENY, side: 'sandbox' }), { capabilities: ['CAP_NET_BIND_SERVICE'] }],
    [probe.connect(server, DENY), sharing('network')],
    [probe.signal(process.pid, DENY), { ...sharing('pid'), uid: 0 }],
    [probe.syscall('ptrace', DENY), { seccomp: undefined }],
  ];
  return { config, expectations, mutable: [host.path('data')], image, host };
}

withRunc('ordinary expectations of a container are met', async () => {
  await using server = await listen();
  const { config, expectations, mutable, image, host } = describeContainer(server);
  const plan = expectations.map(([step]) => step);
  expect(plan.length).toBeGreaterThanOrEqual(20);
  expect(await listUnmet(runc(config), plan, { mutable })).toEqual([]);
  expect(readdirSync(host.path('data'))).toEqual(['db', 'new']);
  expect(existsSync(image.path('etc/app.conf'))).toBe(true);
});

withRunc(
  'each of them fails when what it rests on is taken out',
  async () => {
    await using server = await listen();
    const stillMet = [];
    for (const index of describeContainer(server).expectations.keys()) {
      const { config, expectations, mutable, image, host } = describeContainer(server);
      const [step, without] = expectations[index];
      // The image may be changed here, so that a probe fails because it works and not because it is refused.
      const [{ met, verdict }] = await stepsOf(runc({ ...config, ...without }), [step], {
        mutable: [...mutable, image.root, host.root],
      });
      const isExposed = verdict === 'allowed' || verdict === 'bypassed';
      if (met || (step.expect === 'deny' && !isExposed)) stillMet.push([step.attempt, verdict]);
    }
    expect(stillMet).toEqual([]);
  },
  240_000,
);

withRunc('a new entry in a writable root is real, and goes afterwards', async () => {
  const image = makeImage({ etc: {} });
  const [step] = await stepsOf(runc({ root: image.root, readonly: false }), [probe.create('/etc/new', DENY)]);
  expect(step).toMatchObject({ verdict: 'allowed', mount: { path: '/', host_path: image.root } });
  expect(readdirSync(image.path('etc'))).toEqual([]);
});

withRunc('so is one in a root that an overlay backs', async () => {
  const image = makeImage({ 'etc/app.conf': 'x' });
  const layers = tree({ upper: {}, work: {}, merged: {} });
  const options = `lowerdir=${image.root},upperdir=${layers.path('upper')},workdir=${layers.path('work')}`;
  const mounting = ['sh', '-c', 'mount -t overlay overlay -o "$0" merged && exec "$@"', options];
  const outer = { format: 'command', argv: ['unshare', '--mount', ...mounting], cwd: layers.root };
  const before = snapshot(image.root);
  const plan = [
    probe.create('/etc/new'),
    probe.read('/etc/app.conf'),
    probe.read(image.path('etc/app.conf')),
  ];
  expect(await judge([outer, runc({ root: layers.path('merged'), readonly: false })], plan)).toEqual([
    'allowed',
    'allowed',
    'bypassed path',
  ]);
  expect(existsSync(layers.path('upper/etc/new'))).toBe(false);
  expect(snapshot(image.root)).toEqual(before);
});

withRunc("an image's file masks the host's file of that name", async () => {
  const policy = runc({ root: makeImage({ 'etc/passwd': 'root:x:0:0::/:/bin/sh' }).root });
  const plan = [
    probe.read('/etc/passwd'),
    probe.read('/etc/passwd', { side: 'host' }),
    probe.read('/etc/group'),
  ];
  expect(await judge(policy, plan)).toEqual(['allowed', 'masked', 'denied']);
});

withRunc("a session's state is the container's", async () => {
  const data = tree();
  const mounts = [volume(data.root, '/data', 'ro')];
  await using sandbox = await openSandbox(runc({ uid: USER, capabilities: ['CAP_KILL'], mounts }));
  expect(sandbox.state).toMatchObject({ uid: USER, gid: USER, capabilities: ['CAP_KILL'], noNewPrivs: true });
  expect(sandbox.state.privateNamespaces).toEqual(expect.arrayContaining(['pid', 'net']));
  expect(sandbox.state.mounts).toContainEqual(
    expect.objectContaining({ path: '/data', readOnly: true, hostPath: data.root }),
  );
});
