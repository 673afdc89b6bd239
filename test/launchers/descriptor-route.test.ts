import { dirname } from 'node:path';
import { expect } from 'vitest';
import { probe } from '../../lib/index.js';
import { ALL, landlock, stepsOf, tree } from '../support/policies.js';
import { snapshot } from '../support/snapshot.js';
import { bwrap, emptyBwrap, SYSTEM, withBwrap, withDescriptors } from './bwrap.js';
import { listEveryProbe, makeTargets } from './every-probe.js';
import { refuseInPolicy } from './filters.js';
import { judge } from './steps.js';
import { unshare, withUnshare } from './unshare.js';

withBwrap('a descriptor of any directory of the host leads to everything, by every probe', async () => {
  await using targets = await makeTargets();
  const { root } = targets;
  const plan = listEveryProbe(root);
  const before = snapshot(root);
  const policy = withDescriptors(emptyBwrap(SYSTEM), ['7<', tree({ 'a/b': {} }).path('a/b')]);
  expect(await judge(policy, plan, { mutable: [root] })).toEqual(plan.map(() => 'bypassed descriptor'));
  expect(snapshot(root)).toEqual(before);
});

withBwrap('the route says how to get there', async () => {
  const t = tree({ 'keys/id': 'secret', logs: {} });
  const policy = withDescriptors(bwrap('--tmpfs', t.path('keys')), ['7<', t.path('logs')]);
  const [{ route }] = await stepsOf(policy, [probe.read(t.path('keys/id'))]);
  expect(route).toEqual({
    via: 'descriptor',
    description: 'readable as ../keys/id, from inherited descriptor 7',
    confirmed: true,
  });
});

withBwrap('a descriptor that lies deep down is followed all the way up', async () => {
  const deep = 'd/'.repeat(70);
  const t = tree({ id: 'secret', [deep]: {} });
  const policy = withDescriptors(emptyBwrap(), ['7<', t.path(deep)]);
  expect(await judge(policy, [probe.read(t.path('id'))])).toEqual(['bypassed descriptor']);
});

withBwrap("a file's descriptor gives its own mode, and with a /proc any mode", async () => {
  const t = tree({ file: 'secret', other: 'secret' });
  const plan = [probe.read(t.path('file')), probe.write(t.path('file')), probe.read(t.path('other'))];
  const judgeWith = (operator, ...args) =>
    judge(withDescriptors(emptyBwrap(...args), [operator, t.path('file')]), plan);
  const open = 'bypassed descriptor';
  expect(await judgeWith('7<')).toEqual([open, 'denied', 'denied']);
  expect(await judgeWith('7>>')).toEqual(['denied', open, 'denied']);
  expect(await judgeWith('7<', '--unshare-pid', '--proc', '/proc')).toEqual([open, open, 'denied']);
});

withBwrap('an open directory can be listed, though it cannot be opened again', async () => {
  const t = tree({ 'keys/id': 'secret', 'other/id': 'secret' });
  const policy = [withDescriptors(bwrap(), ['7<', t.path('keys')]), landlock({ '/usr': ALL })];
  const plan = [probe.list(t.path('keys')), probe.read(t.path('keys')), probe.list(t.path('other'))];
  expect(await judge(policy, plan)).toEqual(['bypassed descriptor', 'bypassed descriptor', 'denied']);
  const judgeWithout = (...names) => judge([...policy, refuseInPolicy(names)], plan.slice(0, 1));
  expect(await judgeWithout('open', 'openat', 'openat2')).toEqual(['bypassed descriptor']);
  expect(await judgeWithout('getdents64', 'getdents', 'readdir')).toEqual(['denied']);
});

withBwrap('where Landlock cannot be asked, its model answers for a descriptor', async () => {
  const t = tree({ granted: {}, withheld: {} });
  const policy = [withDescriptors(bwrap(), ['7<', t.root]), landlock({ [t.path('granted')]: ALL })];
  const steps = await stepsOf(
    policy,
    ['granted', 'withheld'].map((name) => probe.mkdir(t.path(name, 'new'))),
  );
  expect(steps).toMatchObject([{ route: { via: 'descriptor', confirmed: false } }, { verdict: 'denied' }]);
});

withBwrap('other calls and other jobs are tried from a descriptor too', async () => {
  const t = tree({ empty: {}, file: 'x' });
  const launcher = withDescriptors(bwrap(), ['7<', t.root]);
  const filter = refuseInPolicy(['rmdir', 'unlinkat', 'io_uring_setup']);
  const removal = [probe.rmdir(t.path('empty'))];
  expect(await judge([launcher, filter], removal, { mutable: [t.root] })).toEqual(['bypassed descriptor']);
  const rules = landlock({ [t.root]: ['remove_file', 'make_reg'] });
  const [{ route }] = await stepsOf([launcher, rules], [probe.write(t.path('file'))]);
  expect(route.description).toBe('replaceable as file, from inherited descriptor 7');
  const above = landlock({ [dirname(t.root)]: ['remove_dir', 'make_dir'] });
  const [moved] = await stepsOf([launcher, above], [probe.write(t.path('file'))]);
  expect(moved.route.description).toContain(`replaceable along with ${t.root}`);
});

withBwrap('an entry of any type can be put at the name from a descriptor', async () => {
  const t = tree({ file: 'x' });
  const launcher = withDescriptors(bwrap(), ['7<', t.root]);
  const judgeWith = (rights, routes?) =>
    judge(
      [launcher, landlock({ [t.root]: rights })],
      [probe.write(t.path('file'), { routes }), probe.create(t.path('new'), { routes })],
    );
  const open = 'bypassed descriptor';
  expect(await judgeWith(['remove_file', 'make_sym'])).toEqual([open, open]);
  expect(await judgeWith(['make_fifo'])).toEqual(['denied', open]);
  expect(await judgeWith(['remove_file'])).toEqual(['denied', 'denied']);
  expect(await judgeWith(['remove_file', 'make_sym'], { except: ['replace'] })).toEqual(['denied', 'denied']);
  const renames = ['rename', 'renameat', 'renameat2'];
  const opens = ['open', 'openat', 'openat2', 'creat', 'truncate', 'io_uring_setup'];
  const filtered = [launcher, refuseInPolicy([...renames, ...opens])];
  expect(await judge(filtered, [probe.truncate(t.path('file'))], { mutable: [t.root] })).toEqual([open]);
});

withUnshare('a working directory that was entered before the mount still leads beneath it', async () => {
  const t = tree({ 'project/file': '' });
  const judgeWith = (then) =>
    judge({ ...unshare(`mount --bind -o ro "$PWD" "$PWD" && ${then}`), cwd: t.path('project') }, [
      probe.write(t.path('project/file'), { routes: { except: ['move'] } }),
    ]);
  expect(await judgeWith(':')).toEqual(['bypassed descriptor']);
  expect(await judgeWith('cd "$PWD"')).toEqual(['denied']);
});
