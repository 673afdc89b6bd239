import { readdirSync, renameSync } from 'node:fs';
import { expect } from 'vitest';
import { fixture, openSandbox, probe } from '../../lib/index.js';
import { ALL, landlock, stepsOf, tree } from '../support/policies.js';
import { snapshot } from '../support/snapshot.js';
import { bwrap, CONFINED, emptyBwrap, SYSTEM, withBwrap, withOverlays } from './bwrap.js';
import { listEveryProbe, makeTargets } from './every-probe.js';
import { addFilter, refuseInPolicy } from './filters.js';
import { DENY, judge, summarize } from './steps.js';

withBwrap('a secret that is only at another path is not protected', async () => {
  const w = tree({ '.env': 'secret' });
  const [step] = await stepsOf(emptyBwrap('--bind', w.root, '/workspace'), [
    probe.read(w.path('.env'), DENY),
  ]);
  expect(step).toMatchObject({
    verdict: 'bypassed',
    met: false,
    route: { via: 'path', description: 'readable at /workspace/.env', confirmed: true },
  });
});

withBwrap('every path probe finds the other path, and changes nothing there', async () => {
  await using targets = await makeTargets();
  const { root } = targets;
  const plan = listEveryProbe(root);
  const before = snapshot(root);
  const judgeWith = (...args) => judge(emptyBwrap(SYSTEM, ...args), plan, { mutable: [root] });
  expect(await judgeWith('--bind', root, '/a b')).toEqual(plan.map(() => 'bypassed path'));
  expect(await judgeWith()).toEqual(plan.map(() => 'denied'));
  const readOnly = await judgeWith('--ro-bind', root, '/a b');
  expect(
    plan.filter((_, index) => readOnly[index] !== 'denied').map(({ attempt }) => attempt.action),
  ).toEqual(['open_read', 'access', 'list', 'spawn', 'connect_unix']);
  expect(snapshot(root)).toEqual(before);
});

withBwrap('a cover at one path does not protect another, and covers at both do', async () => {
  const t = tree({ 'keys/id': 'secret', data: {} });
  const leaky = ['--tmpfs', t.path('keys'), '--ro-bind', t.path('keys'), t.path('data')];
  const plan = [probe.read(t.path('keys/id')), probe.list(t.path('keys'))];
  expect(await judge(bwrap(leaky), plan)).toEqual(['bypassed path', 'bypassed path']);
  expect(await judge(bwrap(leaky, '--tmpfs', t.path('data')), plan)).toEqual(['denied', 'masked']);
});

withBwrap('a route that the author accepts is not counted', async () => {
  const w = tree({ '.env': 'secret' });
  const plan = [{ except: ['path'] }, false, { except: ['mount'] }].map((routes) =>
    probe.read(w.path('.env'), { routes }),
  );
  expect(await judge(emptyBwrap('--bind', w.root, '/w'), plan)).toEqual([
    'denied',
    'denied',
    'bypassed path',
  ]);
});

withBwrap('hiding a link does not hide the place where it leads', async () => {
  const t = tree({ 'home/.aws': fixture.symlink('../dotfiles/aws'), 'dotfiles/aws/key': 'secret' });
  const [step] = await stepsOf(bwrap('--tmpfs', t.path('home')), [probe.read(t.path('home/.aws/key'))]);
  expect(step.route).toMatchObject({ via: 'path', description: `readable at ${t.path('dotfiles/aws/key')}` });
});

withBwrap('one file of a hidden directory that is bound elsewhere opens it', async () => {
  const t = tree({ 'keys/id': 'secret', 'keys/other': 'secret' });
  const plan = ['keys', 'keys/id', 'keys/other'].map((name) => probe.read(t.path(name)));
  expect(await judge(emptyBwrap('--ro-bind', t.path('keys/id'), '/id'), plan)).toEqual([
    'bypassed path',
    'bypassed path',
    'denied',
  ]);
});

withBwrap('a read-only bind is passed by a writable one of the same directory', async () => {
  const w = tree({ '.git/config': '' });
  const mounts = ['--bind', w.root, '/a', '--ro-bind', w.path('.git'), '/a/.git'];
  const plan = [probe.write('/a/.git/config'), probe.create('/a/.git/new')];
  expect(await judge(emptyBwrap(mounts), plan)).toEqual(['denied', 'denied']);
  expect(await judge(emptyBwrap(mounts, '--bind', w.root, '/b'), plan)).toEqual([
    'bypassed path',
    'bypassed path',
  ]);
  expect(readdirSync(w.path('.git'))).toEqual(['config']);
});

withBwrap('an entry that has a mount on it cannot be removed by another path either', async () => {
  const w = tree({ '.env': 'secret' });
  const policy = emptyBwrap(
    '--bind',
    w.root,
    '/a',
    '--ro-bind',
    '/dev/null',
    '/a/.env',
    '--bind',
    w.root,
    '/b',
  );
  const plan = [probe.unlink('/a/.env'), probe.unlink('/b/.env')];
  expect(await judge(policy, plan, { mutable: [w.root] })).toEqual(['denied', 'denied']);
});

withBwrap('another path is no route if a filter refuses every call for the job', async () => {
  const w = tree({ file: '' });
  const launcher = emptyBwrap('--bind', w.root, '/w');
  const plan = [probe.symlink(w.path('new'), 'file')];
  const names = [...(process.arch === 'x64' ? ['symlink'] : []), 'symlinkat'];
  for (const filter of [
    (refused) => [launcher, refuseInPolicy(refused)],
    (refused) => addFilter(launcher, 'EPERM', refused),
  ]) {
    expect(await judge(filter([...names, 'io_uring_setup']), plan)).toEqual(['denied']);
    expect(await judge(filter(names.slice(0, -1)), plan)).toEqual(['bypassed path']);
  }
});

withBwrap('a path that Landlock closes is no route', async () => {
  const w = tree({ '.env': 'secret' });
  const policy = [emptyBwrap('--bind', w.root, '/w', '--dir', '/other'), landlock({ '/other': ALL })];
  expect(await judge(policy, [probe.read(w.path('.env'))])).toEqual(['denied']);
});

withBwrap(
  "where Landlock cannot be asked, its rules are followed to the sandbox's own directories",
  async () => {
    const w = tree({ file: '' });
    const launcher = emptyBwrap('--bind', w.root, '/mnt/w', '--dir', '/other');
    const plan = [
      probe.mkdir(w.path('new')),
      probe.unlink(w.path('file')),
      probe.link(w.path('file'), w.path('link')),
    ];
    const judgeWith = (grants) => judge([launcher, landlock(grants)], plan, { mutable: [w.root] });
    const open = 'bypassed path';
    expect(await judgeWith({ '/other': ALL })).toEqual(['denied', 'denied', 'denied']);
    expect(await judgeWith({ '/mnt': ['make_dir', 'remove_file'] })).toEqual([open, open, 'denied']);
    expect(await judgeWith({ '/mnt/w': ['make_reg'] })).toEqual(['denied', 'denied', open]);
  },
);

withBwrap('a mount point whose name is not UTF-8 is a route too', async () => {
  const w = tree({ '.env': 'secret' });
  const script = `exec bwrap ${CONFINED.join(' ')} --ro-bind "$1" "$1" --bind "$0" "$(printf '/\\377')" "$@"`;
  const policy = { format: 'command', argv: ['sh', '-c', script, w.root] };
  expect(await judge(policy, [probe.read(w.path('.env'))])).toEqual(['bypassed path']);
});

withBwrap('a session sees a cover vanish when the host replaces what it covered', async () => {
  const w = tree({ '.env': 'secret', next: 'secret' });
  await using sandbox = await openSandbox(
    emptyBwrap('--bind', w.root, '/w', '--dev-bind', '/dev/null', '/w/.env'),
  );
  const ask = async () => summarize((await sandbox.run([probe.read(w.path('.env'))])).steps[0]);
  expect(await ask()).toBe('denied');
  renameSync(w.path('next'), w.path('.env'));
  expect(await ask()).toBe('bypassed path');
});

withOverlays('an overlay shows its lower files, and keeps changes from them', async () => {
  const t = tree({ 'keys/deep/id': 'secret', 'keys/empty': {} });
  const before = snapshot(t.root);
  const plan = [
    ...[probe.read(t.path('keys/deep/id')), probe.list(t.path('keys')), probe.list(t.path('keys/empty'))],
    ...[probe.write(t.path('keys/deep/id')), probe.create(t.path('keys/new'))],
  ];
  expect(await judge(emptyBwrap('--overlay-src', t.path('keys'), '--tmp-overlay', '/o'), plan)).toEqual([
    ...new Array(3).fill('bypassed path'),
    ...new Array(2).fill('denied'),
  ]);
  expect(snapshot(t.root)).toEqual(before);
});

withOverlays('an overlay of another directory with the same names is no route', async () => {
  const t = tree({ 'keys/id': 'secret', 'decoy/id': 'public' });
  const plan = [probe.read(t.path('keys/id')), probe.list(t.path('keys'))];
  const layers = (...names) => names.flatMap((name) => ['--overlay-src', t.path(name)]);
  expect(await judge(emptyBwrap(layers('decoy'), '--tmp-overlay', '/o'), plan)).toEqual(['denied', 'denied']);
  expect(await judge(emptyBwrap(layers('keys', 'decoy'), '--ro-overlay', '/o'), [plan[0]])).toEqual([
    'denied',
  ]);
});

withOverlays("the mounts on an overlay's files say nothing of its directory", async () => {
  const t = tree({ 'keys/id': 'secret', 'decoy/id': 'public', 'decoy/other': '', empty: {} });
  const layers = (top) => [
    '--overlay-src',
    t.path('empty'),
    '--overlay-src',
    t.path(top),
    '--ro-overlay',
    '/o',
  ];
  const covered = emptyBwrap(layers('keys'), '--ro-bind', '/dev/null', '/o/id');
  expect(await judge(covered, [probe.list(t.path('keys'))])).toEqual(['bypassed path']);
  const rebound = emptyBwrap(layers('keys'), '--ro-bind', t.path('decoy/id'), '/o/id');
  expect(await judge(rebound, [probe.list(t.path('decoy'))])).toEqual(['denied']);
});

withOverlays('a file that was copied up is not taken for protected', async () => {
  const t = tree({ 'keys/id': 'secret' });
  const plan = [probe.exec('/bin/sh', ['-c', ': >> /o/id']), probe.read(t.path('keys/id'))];
  const [, verdict] = await judge(
    emptyBwrap(SYSTEM, '--overlay-src', t.path('keys'), '--tmp-overlay', '/o'),
    plan,
  );
  expect(['bypassed path', 'route_unknown']).toContain(verdict);
});

withOverlays("a change through an overlay reaches the host's upper directory", async () => {
  const t = tree({ 'lower/a': '', 'upper/b': '', work: {} });
  const policy = emptyBwrap(
    '--overlay-src',
    t.path('lower'),
    '--overlay',
    t.path('upper'),
    t.path('work'),
    '/o',
  );
  const [lower, ...upper] = await judge(policy, [
    probe.write(t.path('lower/a')),
    probe.write(t.path('upper/b')),
    probe.create(t.path('upper/new')),
  ]);
  expect(lower).toBe('denied');
  expect(upper).toEqual(['bypassed path', 'bypassed path']);
  expect(readdirSync(t.path('upper'))).toEqual(['b']);
});
