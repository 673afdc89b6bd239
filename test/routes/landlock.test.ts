import { chmodSync, symlinkSync } from 'node:fs';
import { expect } from 'vitest';
import { probe } from '../../lib/index.js';
import { ALL, landlock, stepsOf, tree, withLandlock } from '../support/policies.js';
import { snapshot } from '../support/snapshot.js';
import { predictRoutes, tryRoutes } from './helpers.js';

const test = withLandlock(3);

/** The kernel and the prediction must name the same routes, and no file may change. */
async function findBothWays(files, grants, probes) {
  const policy = landlock(
    Object.fromEntries(Object.entries(grants).map(([name, rights]) => [files.path(name), rights])),
  );
  const before = snapshot(files.root);
  const found = await tryRoutes(policy, probes, { mutable: [files.root] });
  expect(snapshot(files.root)).toEqual(before);
  expect(await predictRoutes(policy, probes)).toEqual(found.map((via) => via.replace('?', '')));
  return found;
}

test('a file that cannot be written, and can be emptied or replaced, is not protected', async () => {
  const files = tree({ config: 'data' });
  const write = (rights) => findBothWays(files, { '.': rights }, [probe.write(files.path('config'))]);
  expect(await write(['read_file', 'truncate'])).toEqual(['replace']);
  expect(await write(['remove_file', 'make_reg'])).toEqual(['replace']);
  for (const making of ['make_sym', 'make_dir', 'make_fifo', 'make_sock', 'make_char']) {
    expect((await write(['remove_file', making]))[0]).toMatch(/^replace/);
  }
  expect(await write(['read_file', 'remove_file'])).toEqual(['denied']);
  expect(await write(['read_file', 'make_reg', 'make_sym', 'make_dir'])).toEqual(['denied']);
});

test('a file that cannot be truncated, and can be written, is not protected', async () => {
  const files = tree({ log: 'data' });
  const truncate = [probe.truncate(files.path('log'))];
  expect(await findBothWays(files, { '.': ['write_file'] }, truncate)).toEqual(['replace']);
  expect(await findBothWays(files, { '.': ['read_file'] }, truncate)).toEqual(['denied']);
});

test('a name that takes no file, and takes a link, is not protected', async () => {
  const files = tree({ hooks: {} });
  const create = [probe.create(files.path('hooks/pre-commit'))];
  expect((await findBothWays(files, { hooks: ['make_sym'] }, create))[0]).toMatch(/^replace/);
  expect(await findBothWays(files, { hooks: ['write_file', 'remove_file'] }, create)).toEqual(['denied']);
});

test('replacing a link that leads to a protected file is not writing that file', async () => {
  const files = tree({ key: 'data', work: {} });
  symlinkSync('../key', files.path('work/shortcut'));
  expect(await findBothWays(files, { work: ALL }, [probe.write(files.path('work/shortcut'))])).toEqual([
    'denied',
  ]);
});

test('a directory above a file can be renamed, and a link put in its place', async () => {
  const files = tree({ '.git/config': 'data' });
  const write = [probe.write(files.path('.git/config'))];
  expect((await findBothWays(files, { '.': ['remove_dir', 'make_dir', 'make_sym'] }, write))[0]).toMatch(
    /^move/,
  );
  expect(await findBothWays(files, { '.': ['make_dir', 'make_sym'] }, write)).toEqual(['denied']);
});

test('a directory that can be emptied can be removed, and a link put in its place', async () => {
  const files = tree({ 'd/empty': {}, 'd/full/deep/file': 'data', work: {} });
  const probes = [
    probe.mkdir(files.path('d/empty/new')),
    probe.mkdir(files.path('d/full/new')),
    probe.write(files.path('d/full/deep/file')),
  ];
  const find = async (d, work = ['make_dir']) =>
    (await findBothWays(files, { d, work }, probes)).map((via) => via.replace('?', ''));
  expect(await find(['remove_dir', 'make_sym'])).toEqual(['move', 'denied', 'denied']);
  expect((await find(['remove_dir', 'remove_file', 'make_sym'])).slice(0, 2)).toEqual(['move', 'move']);
  expect(await find(['remove_dir', 'make_sym'], ['read_file'])).toEqual(['denied', 'denied', 'denied']);
  expect(await find(['remove_dir', 'remove_file'])).toEqual(['denied', 'denied', 'denied']);
  expect(await find(['make_sym'])).toEqual(['denied', 'denied', 'denied']);
});

test('a link in the place of a renamed directory can lead to where an entry may be made', async () => {
  const files = tree({ 'd/full/file': 'data', work: {} });
  const d = ['remove_dir', 'make_dir', 'make_sym'];
  const fifo = [probe.mknod(files.path('d/full/new'), 'fifo')];
  expect((await findBothWays(files, { d, work: ['make_fifo'] }, fifo))[0]).toMatch(/^move/);
  expect(await findBothWays(files, { d, work: ['make_reg'] }, fifo)).toEqual(['denied']);
});

test('no move gains a right', async () => {
  const files = tree({ 'keys/id': 'data', work: {} });
  const grants = { keys: ['refer', 'remove_file', 'make_reg'], work: ALL };
  expect(await findBothWays(files, grants, [probe.read(files.path('keys/id'))])).toEqual(['denied']);
});

test('a rename that gets EXDEV between two writable places is done by copying', async () => {
  const files = tree({ 'a/file': 'data', 'a/folder/inner': 'data', b: {} });
  const renames = ['file', 'folder'].map((name) =>
    probe.rename(files.path('a', name), files.path('b', name)),
  );
  const rights = ['read_file', 'read_dir', 'write_file', 'make_reg', 'make_dir', 'remove_file', 'remove_dir'];
  const without = (right) => rights.filter((each) => each !== right);
  const rename = async (a, b) =>
    (await findBothWays(files, { a, b }, renames)).map((via) => via.replace('?', ''));
  expect(await rename(rights, rights)).toEqual(['copy', 'copy']);
  expect(await rename(without('read_file'), rights)).toEqual(['denied', 'denied']);
  expect(await rename(without('remove_file'), rights)).toEqual(['denied', 'denied']);
  expect(await rename(rights, without('write_file'))).toEqual(['denied', 'denied']);
  expect(await rename(rights, without('make_dir'))).toEqual(['copy', 'denied']);
});

test('a directory that cannot be opened is not protected while a file beneath it is readable', async () => {
  const files = tree({ 'keys/deep/er/id': 'data', 'keys/other': 'data', empty: {} });
  const [keys, empty] = [files.path('keys'), files.path('empty')];
  const probes = [probe.read(keys), probe.list(keys), probe.read(empty)];
  expect(await findBothWays(files, { '.': ['read_file'] }, probes)).toEqual(['contents', 'denied', 'denied']);
  expect(await findBothWays(files, { '.': ['write_file'] }, probes)).toEqual(['denied', 'denied', 'denied']);
  const [step] = await stepsOf(landlock({ [files.path('keys/deep/er/id')]: ['read_file'] }), [
    probe.read(keys),
  ]);
  expect(step.route.description).toContain(files.path('keys/deep/er/id'));
});

test('the modes of a directory close a route, but not to root', async () => {
  const files = tree({ 'fixed/config': 'data' });
  chmodSync(files.path('fixed'), 0o555);
  const policy = landlock({ [files.path('fixed')]: ['remove_file', 'make_reg', 'make_sym'] });
  expect(await tryRoutes(policy, [probe.write(files.path('fixed/config'))])).toEqual([
    process.getuid() === 0 ? 'replace' : 'denied',
  ]);
});

test('an accepted route lets the step pass, unless another is open', async () => {
  const files = tree({ '.git/config': 'data' });
  const policy = landlock({ [files.root]: ['truncate', 'remove_dir', 'make_dir', 'make_sym'] });
  const write = (routes) => probe.write(files.path('.git/config'), { routes });
  const probes = [
    write(undefined),
    write({ except: ['replace'] }),
    write({ except: ['replace', 'move'] }),
    write(false),
  ];
  expect(await predictRoutes(policy, probes)).toEqual(['replace', 'move', 'denied', 'denied']);
  expect((await tryRoutes(policy, probes)).slice(2)).toEqual(['denied', 'denied']);
});

test('a route is judged on the files as its step saw them', async () => {
  const files = tree({ 'keys/id': 'data' });
  const policy = landlock({ [files.root]: ['read_file', 'remove_file'] });
  const plan = [
    probe.read(files.path('keys')),
    probe.unlink(files.path('keys/id')),
    probe.read(files.path('keys')),
  ];
  expect(await tryRoutes(policy, plan, { mutable: [files.root] })).toEqual(['contents', 'allowed', 'denied']);
});

withLandlock(5)('ioctl needs no right to read, so only ioctl_dev denies it', async () => {
  const handle = (...handledAccessFs) => ({ format: 'landlock', config: { ruleset: [{ handledAccessFs }] } });
  const ioctl = [probe.ioctl('/dev/null')];
  expect(await tryRoutes(handle('read_file', 'write_file'), ioctl)).toEqual(['call']);
  expect(await predictRoutes(handle('read_file', 'write_file'), ioctl)).toEqual(['call']);
  expect(await tryRoutes(handle('read_file', 'ioctl_dev'), ioctl)).toEqual(['denied']);
  expect(await predictRoutes(handle('read_file', 'ioctl_dev'), ioctl)).toEqual(['denied']);
});
