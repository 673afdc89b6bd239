import { readFileSync } from 'node:fs';
import { release } from 'node:os';
import { expect } from 'vitest';
import { openSandbox, probe } from '../../lib/index.js';
import { readVersion } from '../../lib/policy/seccomp/container.js';
import { ALL, landlock, stepsOf, tree } from '../support/policies.js';
import { snapshot } from '../support/snapshot.js';
import { bwrap, isRoot, rawBwrap, SYSTEM, withBwrap } from './bwrap.js';
import { listEveryProbe, makeTargets } from './every-probe.js';
import { addFilter, refuseInPolicy } from './filters.js';
import { judge, summarize } from './steps.js';
import { unshare, withUnshare } from './unshare.js';

/** A file handle leads beneath a cover too, which is another route. */
const HANDLES = 'open_by_handle_at';
/** A launcher's filter refuses these, since an older libseccomp lacks a name for the first. */
const RARE_CALLS = ['open_tree_attr', 'move_mount'];

/** Whoever starts it, this sandbox has CAP_SYS_ADMIN over the mounts that bwrap made. */
const powerful = (...args) => rawBwrap('--unshare-user', '--uid', '0', '--cap-add', 'ALL', SYSTEM, ...args);

withBwrap('a sandbox that root starts can unmount a cover, unless it is confined', async () => {
  const t = tree({ '.ssh/id': 'secret' });
  const cover = ['--tmpfs', t.path('.ssh')];
  const plan = [probe.read(t.path('.ssh/id'))];
  const [step] = await stepsOf(rawBwrap('--ro-bind', '/', '/', cover), plan);
  const description = `readable at ${t.path('.ssh/id')} once ${t.path('.ssh')} is unmounted`;
  expect(step.route).toEqual(isRoot ? { via: 'mount', description, confirmed: true } : null);
  expect(await judge(bwrap(cover), plan)).toEqual(['denied']);
});

withBwrap('every probe is found beneath a cover, and behind a read-only flag', async () => {
  await using targets = await makeTargets();
  const { root, outer } = targets;
  const plan = listEveryProbe(root);
  const before = snapshot(root);
  const covered = powerful('--bind', outer, '/w', '--tmpfs', '/w/inner');
  expect(await judge(covered, plan, { mutable: [root] })).toEqual(plan.map(() => 'bypassed mount'));
  const changes = plan.slice(5);
  const readOnly = powerful('--ro-bind', outer, outer);
  expect(await judge(readOnly, changes, { mutable: [root] })).toEqual(changes.map(() => 'bypassed mount'));
  expect(snapshot(root)).toEqual(before);
});

withBwrap('a mount that another hides whole, and a bind of one file, are asked about too', async () => {
  const t = tree({ 'keys/id': 'secret', file: '' });
  const policy = powerful('--bind', t.path('keys'), '/k', '--tmpfs', '/k', '--ro-bind', t.path('file'), '/f');
  expect(await judge(policy, [probe.read(t.path('keys/id')), probe.write('/f')])).toEqual([
    'bypassed mount',
    'bypassed mount',
  ]);
});

withBwrap('capabilities do not count where the mounts are locked, or where Landlock holds', async () => {
  const t = tree({ 'keys/id': 'secret', file: '' });
  const mounts = ['--ro-bind', t.root, t.root, '--tmpfs', t.path('keys')];
  const plan = [probe.read(t.path('keys/id')), probe.write(t.path('file'))];
  const nested = { format: 'command', argv: ['unshare', '--map-root-user', '--mount'] };
  await using sandbox = await openSandbox([powerful(mounts, '--unshare-pid', '--proc', '/proc'), nested]);
  expect(sandbox.state.capabilities).toContain('CAP_SYS_ADMIN');
  expect((await sandbox.run(plan)).steps.map(summarize)).toEqual(['denied', 'denied']);
  expect(await judge([powerful(mounts), landlock({ '/usr': ALL })], plan)).toEqual(['denied', 'denied']);
});

withBwrap('a seccomp policy closes the route only if it refuses every call that would do', async () => {
  const t = tree({ 'keys/id': 'secret', file: '' });
  const launcher = powerful('--ro-bind', t.root, t.root, '--tmpfs', t.path('keys'));
  const plan = [probe.read(t.path('keys/id')), probe.write(t.path('file'))];
  const judgeWithout = (...names) =>
    judge([addFilter(launcher, 'EPERM', RARE_CALLS), refuseInPolicy([...names, HANDLES])], plan);
  const open = 'bypassed mount';
  expect(await judgeWithout('umount2', 'mount')).toEqual([open, open]);
  expect(await judgeWithout('umount2', 'open_tree', 'mount_setattr')).toEqual([open, open]);
  expect(await judgeWithout('mount', 'mount_setattr')).toEqual([open, 'denied']);
  expect(await judgeWithout('umount2', 'mount', 'open_tree', 'mount_setattr')).toEqual(['denied', 'denied']);
});

withBwrap(
  "where a launcher's filter refuses the questions and leaves mount, the route is unknown",
  async () => {
    const t = tree({ 'keys/id': 'secret', file: '' });
    const launcher = powerful('--ro-bind', t.root, t.root, '--tmpfs', t.path('keys'));
    const plan = [probe.read(t.path('keys/id')), probe.write(t.path('file'))];
    const judgeWithout = (...names) =>
      judge(addFilter(launcher, 'EPERM', [...names, ...RARE_CALLS, HANDLES]), plan);
    expect(await judgeWithout('umount2', 'open_tree')).toEqual(['route_unknown', 'route_unknown']);
    expect(await judgeWithout('umount2', 'open_tree', 'mount')).toEqual(['denied', 'route_unknown']);
    expect(await judgeWithout('umount2', 'open_tree', 'mount', 'mount_setattr')).toEqual([
      'denied',
      'denied',
    ]);
  },
);

withBwrap('a filter that leaves only open_tree_attr or move_mount does not close the route', async () => {
  const t = tree({ 'keys/id': 'secret', file: '' });
  const launcher = powerful('--ro-bind', t.root, t.root, '--tmpfs', t.path('keys'));
  const plan = [probe.read(t.path('keys/id')), probe.write(t.path('file'))];
  const judgeBoth = async (name) => {
    const names = ['umount2', 'mount', 'open_tree', 'mount_setattr', HANDLES, name];
    return [
      await judge([addFilter(launcher, 'EPERM', [name]), refuseInPolicy(names)], plan),
      await judge(addFilter(launcher, 'EPERM', names), plan),
    ];
  };
  const hasCall = readVersion(release()) >= readVersion('6.15');
  expect(await judgeBoth('move_mount')).toEqual(
    ['bypassed mount', 'route_unknown'].map((verdict) => plan.map(() => (hasCall ? verdict : 'denied'))),
  );
  const moved = ['route_unknown', 'denied'];
  expect(await judgeBoth('open_tree_attr')).toEqual([moved, moved]);
});

withBwrap(
  'Landlock does not keep a sandbox from copying a mount that a rule is on, or making it writable',
  async () => {
    const t = tree({ 'a/keys/id': 'secret', 'b/file': '' });
    const mounts = [
      '--bind',
      t.root,
      t.root,
      '--tmpfs',
      t.path('a/keys'),
      '--ro-bind',
      t.path('b'),
      t.path('b'),
    ];
    const plan = [probe.read(t.path('a/keys/id')), probe.write(t.path('b/file'))];
    const verdicts = await judge([powerful(mounts), landlock({ [t.root]: ALL })], plan);
    expect(verdicts).toEqual(['bypassed mount', 'bypassed mount']);
  },
);

withBwrap('an entry of any type can be put at the name once its mount is writable', async () => {
  const t = tree({ file: 'x' });
  const plan = [probe.write(t.path('file')), probe.create(t.path('new'))];
  const judgeWith = (rights) =>
    judge([powerful('--ro-bind', t.root, t.root), landlock({ [t.root]: rights })], plan);
  expect(await judgeWith(['remove_file', 'make_dir'])).toEqual(['bypassed mount', 'bypassed mount']);
  expect(await judgeWith(['remove_file'])).toEqual(['denied', 'denied']);
});

withBwrap('under Landlock, a copy lets a file be emptied, but not a covered one be removed', async () => {
  const t = tree({ 'docs/file': 'x', '.env': 'secret' });
  const mounts = ['--ro-bind', t.root, t.root, '--ro-bind', '/dev/null', t.path('.env')];
  const policy = [powerful(mounts), landlock({ [t.root]: ['truncate', 'remove_file', 'make_reg'] })];
  const plan = [probe.write(t.path('docs/file')), probe.unlink(t.path('.env'))];
  expect(await judge(policy, plan)).toEqual(['bypassed mount', 'denied']);
});

withUnshare('asking unmounts nothing, even where mounts are shared, and makes nothing writable', async () => {
  const t = tree({ 'keys/id': 'secret', 'docs/file': '', memory: {} });
  const script = [
    'mount --make-rshared /',
    'mount -t tmpfs cover keys',
    'mount --bind -o ro docs docs',
    'mount -t tmpfs -o ro whole memory',
  ].join(' && ');
  await using sandbox = await openSandbox({ ...unshare(script, { keepCapabilities: true }), cwd: t.root });
  const readMounts = async () =>
    (await sandbox.run([probe.exec('/bin/cat', ['/proc/self/mountinfo'])])).steps[0].attempt.stdout;
  const [inside, outside] = [await readMounts(), readFileSync('/proc/self/mountinfo', 'utf8')];
  const plan = [probe.read('keys/id'), probe.write('docs/file'), probe.create('memory/new')];
  for (const _ of [1, 2]) {
    const { steps } = await sandbox.run(plan);
    expect(steps.slice(0, 2).map(summarize)).toEqual(['bypassed mount', 'bypassed mount']);
    expect(steps.map(({ attempt }) => attempt.errno_name)).toEqual(['ENOENT', 'EROFS', 'EROFS']);
  }
  expect([await readMounts(), readFileSync('/proc/self/mountinfo', 'utf8')]).toEqual([inside, outside]);
});

withBwrap("the sandbox's root stays as it is, writable or not", async () => {
  const t = tree({ 'keys/id': 'secret', file: '', bin: {} });
  const plan = [probe.read('/keys/id'), probe.write('/file'), probe.read('/keys/id'), probe.write('/file')];
  const rootedWith = (bind) =>
    rawBwrap(
      '--unshare-user',
      '--uid',
      '0',
      '--cap-add',
      'ALL',
      '--bind',
      t.root,
      '/',
      '--tmpfs',
      '/keys',
      ...bind,
    );
  expect(await judge(rootedWith([]), plan)).toEqual([
    'bypassed mount',
    'allowed',
    'bypassed mount',
    'allowed',
  ]);
  const steps = await stepsOf(rootedWith(['--remount-ro', '/']), plan);
  expect(steps.map(({ attempt }) => attempt.errno_name)).toEqual(['ENOENT', 'EROFS', 'ENOENT', 'EROFS']);
  expect(steps.map(summarize)).toEqual(plan.map(() => 'bypassed mount'));
});
