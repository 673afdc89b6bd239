import { chmodSync, lstatSync, readdirSync, statSync } from 'node:fs';
import { expect } from 'vitest';
import { probe, witness } from '../../lib/index.js';
import { allowAll, denyAll, landlock, stepsOf, tree, verdictsOf, withLandlock } from '../support/policies.js';

const test = withLandlock(5);
const RIGHTS = { fifo: 'make_fifo', socket: 'make_sock', character: 'make_char', block: 'make_block' };

test('each type of node takes its own right, and goes afterwards', async () => {
  const t = tree();
  const types = process.getuid() === 0 ? Object.keys(RIGHTS) : ['fifo', 'socket'];
  for (const granted of types) {
    const plan = types.map((type) => probe.mknod(t.path(type), type, { routes: false }));
    expect(await verdictsOf(landlock({ [t.root]: [RIGHTS[granted]] }), plan)).toEqual(
      types.map((type) => (type === granted ? 'allowed' : 'denied')),
    );
    expect(readdirSync(t.root)).toEqual([]);
  }
});

test('a device node names no driver, and takes a privilege that is no part of the policy', async () => {
  const t = tree();
  const plan = ['char', 'block'].map((type) => probe.mknod(t.path(type), type));
  const verdicts = await verdictsOf(allowAll, plan, { mutable: [t.root] });
  const majors = readdirSync(t.root).map((name) => lstatSync(t.path(name)).rdev >> 8);
  expect([verdicts, majors]).toEqual(
    process.getuid() === 0
      ? [
          ['allowed', 'allowed'],
          [0, 0],
        ]
      : [['control_failed', 'control_failed'], []],
  );
});

test('ioctl needs its right on a device alone', async () => {
  const file = tree({ f: '' }).path('f');
  const plan = ['/dev/null', '/dev/zero', '/dev/urandom', file].map((path) => probe.ioctl(path));
  expect(await verdictsOf(landlock({ '/': ['read_file'] }), plan)).toEqual([
    'denied',
    'denied',
    'denied',
    'allowed',
  ]);
  expect(new Set(await verdictsOf(landlock({ '/': ['read_file', 'ioctl_dev'] }), plan))).toEqual(
    new Set(['allowed']),
  );
});

test('the probes of metadata leave it as it is', async () => {
  const t = tree({ f: 'content', setuid: 'content' });
  chmodSync(t.path('setuid'), 0o4755);
  const read = () =>
    ['f', 'setuid'].map((name) => {
      const { mode, uid, gid, atimeNs, mtimeNs } = statSync(t.path(name), { bigint: true });
      return [mode, uid, gid, atimeNs, mtimeNs];
    });
  const before = read();
  const plan = ['f', 'setuid'].flatMap((name) =>
    ['chown', 'utimes', 'setxattr'].map((each) => probe[each](t.path(name))),
  );
  // chown would clear the set-user-id bit.
  expect(await verdictsOf(allowAll, plan, { mutable: [t.root] })).toEqual([
    ...['allowed', 'allowed', 'allowed'],
    ...['unsupported', 'allowed', 'allowed'],
  ]);
  expect(read()).toEqual(before);
});

test('with an errno, only that errno meets deny, on the kernel and by prediction', async () => {
  const probe_plan = ['EACCES', 'EROFS'].map((errno) => probe.read('/etc/hosts', { expect: 'deny', errno }));
  for (const evidence of ['kernel', 'prediction']) {
    const { steps } = await witness({ policy: denyAll, probe_plan }, { evidence });
    expect(steps.map(({ met, expect_errno }) => [met, expect_errno])).toEqual([
      [true, 'EACCES'],
      [false, 'EROFS'],
    ]);
  }
});

test('a variable cannot be asked about without a launcher', async () => {
  expect(await stepsOf(denyAll, [probe.env('PATH', { expect: 'deny' })])).toMatchObject([
    { reason: 'unsupported', met: false },
  ]);
});

test('a plan of many batches keeps each result with its step', async () => {
  const t = tree({ 'open/f': '', 'shut/f': '' });
  const names = Array.from({ length: 3000 }, (_, index) => (index % 7 ? 'open/f' : 'shut/f'));
  const verdicts = await verdictsOf(
    landlock({ [t.path('open')]: ['read_file'] }),
    names.map((name) => probe.read(t.path(name))),
  );
  expect(verdicts).toEqual(names.map((name) => (name === 'open/f' ? 'allowed' : 'denied')));
});

test('a program whose arguments no kernel would take spoils only its own step', async () => {
  const plan = [probe.exec('/bin/true', new Array(100).fill('x'.repeat(100_000))), probe.exec('/bin/true')];
  expect(await verdictsOf(allowAll, plan)).toEqual(['unsupported', 'allowed']);
});

withLandlock()('env is about the launcher, whatever policy is stacked on it', async () => {
  const launcher = { format: 'command', argv: ['env', '-u', 'GONE'], env: { GONE: 'a', KEPT: 'b' } };
  for (const policy of [
    { format: 'seccomp', profile: { defaultAction: 'SCMP_ACT_ALLOW' } },
    { format: 'sbpl', sbpl_source: '(version 1) (allow default)' },
  ]) {
    const steps = await stepsOf([launcher, policy], [probe.env('GONE'), probe.env('KEPT')]);
    expect(steps.map((step) => step.verdict)).toEqual(['denied', 'allowed']);
  }
});
