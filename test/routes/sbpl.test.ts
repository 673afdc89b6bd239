import { expect, test } from 'vitest';
import { lint, probe } from '../../lib/index.js';
import { ALL, landlock, stepsOf, tree, withLandlock } from '../support/policies.js';
import { predictRoutes, refuse, sbpl, seccomp, tryRoutes } from './helpers.js';

const KEY = '/Users/me/app/keys/id';
const READS_DENIED = ['(allow default)', '(deny file-read* (subpath "/Users/me/app/keys"))'];

test.each([
  ['the secret itself', [], 'move'],
  ['a directory above it', ['(deny file-write* (subpath "/Users/me/app/keys"))'], 'move'],
  [
    'nothing',
    ['(deny file-write-unlink (subpath "/Users/me/app/keys") (literal "/Users/me/app"))'],
    'denied',
  ],
  ['nothing, as no place is writable', ['(deny file-write*)'], 'denied'],
  [
    'it only to a device',
    ['(deny file-write-create)', '(allow file-write-create (subpath "/dev"))'],
    'denied',
  ],
  [
    'it only within the rule',
    ['(deny file-write*)', '(allow file-write* (subpath "/Users/me/app/keys"))'],
    'denied',
  ],
  [
    'it to a name that only a regex admits',
    ['(deny file-write-create)', '(allow file-write-create (regex #"^/Users/me/[0-9]+\\.lock$"))'],
    'move',
  ],
])('a denied read, where a program can rename %s', async (_, rules, found) => {
  expect(await predictRoutes(sbpl(...READS_DENIED, ...rules), [probe.read(KEY)])).toEqual([found]);
});

test('a rule that follows the name to any depth is escaped only by renaming the file', async () => {
  const rules = ['(allow default)', '(deny file-read* (regex #"/\\.env$"))'];
  const read = [probe.read('/Users/me/app/.env')];
  expect(await predictRoutes(sbpl(...rules), read)).toEqual(['move']);
  expect(await predictRoutes(sbpl(...rules, '(deny file-write-unlink (regex #"/\\.env$"))'), read)).toEqual([
    'denied',
  ]);
});

test("what only root can rename, and a program's path, stay where they are", async () => {
  const profile = sbpl(
    '(allow default)',
    '(deny file-read* (subpath "/private/etc"))',
    '(deny process-exec* (subpath "/Users/me/bin"))',
  );
  const probes = [probe.read('/etc/passwd'), probe.exec('/Users/me/bin/curl')];
  expect(await predictRoutes(profile, probes)).toEqual(['denied', 'denied']);
});

test('a protected part of a project is writable once the project can be moved', async () => {
  const rules = [
    '(deny default)',
    '(allow file* (subpath "/Users/me/app"))',
    '(deny file-write* (subpath "/Users/me/app/.git"))',
  ];
  const probes = [
    probe.write('/Users/me/app/.git/config'),
    probe.create('/Users/me/app/.git/hooks/x'),
    probe.unlink('/Users/me/app/.git/HEAD'),
  ];
  expect(await predictRoutes(sbpl(...rules), probes)).toEqual(['denied', 'denied', 'denied']);
  const withTmp = sbpl(...rules, '(allow file* (subpath "/private/tmp"))');
  expect(await predictRoutes(withTmp, probes)).toEqual(['move', 'move', 'move']);
});

test.each(['/tmp/', '/private/tmp/'])(
  'no directory beneath %s moves into itself, or to a place that root owns',
  async (top) => {
    const work = '/private/tmp/app';
    const profile = sbpl(
      '(deny default)',
      '(allow file-read*)',
      `(allow file-write* (subpath "${work}") (subpath "/private/etc") (literal "/private/tmp"))`,
      `(deny file-write* (subpath "${work}/.git"))`,
    );
    expect(await predictRoutes(profile, [probe.write(`${top}app/.git/config`)])).toEqual(['denied']);
  },
);

test('denying file-write-data alone lets the file be replaced', async () => {
  const deny = (operation) => sbpl('(allow default)', `(deny ${operation} (literal "/Users/me/.zshrc"))`);
  const write = [probe.write('/Users/me/.zshrc')];
  expect(await predictRoutes(deny('file-write-data'), write)).toEqual(['replace']);
  expect(await predictRoutes(deny('file-write*'), write)).toEqual(['denied']);
});

test('a file that is refused only for a link on the way is readable by its real path', async () => {
  const read = [probe.read('/etc/hosts')];
  expect(
    await predictRoutes(sbpl('(deny default)', '(allow file-read* (subpath "/private/etc"))'), read),
  ).toEqual(['path']);
  expect(await predictRoutes(sbpl('(deny default)'), read)).toEqual(['denied']);
});

withLandlock(3)('a literal on a directory leaves its files readable, and a subpath does not', async () => {
  const files = tree({ 'keys/id': 'data', empty: {} });
  const probes = [probe.read(files.path('keys')), probe.read(files.path('empty'))];
  const deny = (filter) =>
    sbpl(
      '(allow default)',
      '(deny file-write*)',
      ...['keys', 'empty'].map((name) => `(deny file-read* (${filter} "${files.path(name)}"))`),
    );
  expect(await predictRoutes(deny('literal'), probes)).toEqual(['contents', 'contents']);
  expect(await predictRoutes(deny('subpath'), probes)).toEqual(['denied', 'denied']);
  const expected = probes.map((step) => ({ ...step, expect: 'deny' }));
  const onKernel = async (filter) =>
    (await stepsOf(deny(filter), expected)).map(({ met, route }) => [met, route?.via]);
  expect(await onKernel('literal')).toEqual([
    [false, 'contents'],
    [false, 'contents'],
  ]);
  expect(await onKernel('subpath')).toEqual([
    [true, undefined],
    [true, undefined],
  ]);
});

withLandlock(3)('on the kernel, a move counts by the profile and not by its lowering', async () => {
  const home = tree({ '.ssh/id': 'data' });
  const rules = ['(allow default)', `(deny file-read* (subpath "${home.path('.ssh')}"))`];
  const read = [probe.read(home.path('.ssh/id'))];
  expect(await tryRoutes(sbpl(...rules), read)).toEqual(['move?']);
  const pinned = `(deny file-write-unlink (subpath "${home.path('.ssh')}") (literal "${home.root}"))`;
  expect(await tryRoutes(sbpl(...rules, pinned), read)).toEqual(['denied']);
});

test('a slash says that a path which this machine lacks is a directory', async () => {
  const profile = sbpl(
    '(allow default)',
    '(deny file-write*)',
    '(deny file-read* (literal "/Users/me/.ssh"))',
  );
  expect(await predictRoutes(profile, [probe.read('/Users/me/.ssh/')])).toEqual(['contents']);
});

test('a directory that stays in place is not protected while its files can leave it', async () => {
  const home = tree({ 'keys/id': 'data' });
  const keys = home.path('keys');
  const pin = (filter) =>
    sbpl(
      '(allow default)',
      `(deny file-read* (subpath "${keys}"))`,
      `(deny file-write-unlink (${filter} "${keys}") (literal "${home.root}"))`,
    );
  expect(await predictRoutes(pin('literal'), [probe.read(keys)])).toEqual(['move']);
  expect(await predictRoutes(pin('subpath'), [probe.read(keys)])).toEqual(['denied']);
});

test('the routes that only Linux has do not count', async () => {
  const profile = sbpl('(allow default)', '(deny network*)');
  expect(await predictRoutes(profile, [probe.connect({ port: 9 }), probe.bind({ port: 9 })])).toEqual([
    'denied',
    'denied',
  ]);
});

withLandlock(3)('another layer of a stack can close a move', async () => {
  const home = tree({ '.ssh/id': 'data' });
  const profile = sbpl('(allow default)', `(deny file-read* (subpath "${home.path('.ssh')}"))`);
  const beside = (other) => predictRoutes([profile, other], [probe.read(home.path('.ssh/id'))]);
  expect(await beside(landlock({ '/': ALL }))).toEqual(['move']);
  expect(await beside(landlock({ '/': ['read_file'] }))).toEqual(['denied']);
  expect(await beside(seccomp(refuse('rename')))).toEqual(['move']);
  expect(await beside(seccomp(refuse('rename renameat renameat2 io_uring_setup')))).toEqual(['denied']);
});

test.each([
  ['(deny file-read-data (subpath "/w/s"))', '(allow file-read* file-write* (subpath "/w"))'],
  ['(deny file-read-data (regex #"/\\.env$"))', '(allow file* (subpath "/w"))'],
  ['(deny file-read* file-write* (literal "/w/d/s"))', '(allow file* (subpath "/w"))'],
  ['(deny file-read* (subpath "/Users/me"))', '(allow default)'],
])('lint finds the secret of %s movable', (...rules) => {
  expect(lint(sbpl(...rules))).toMatchObject([
    { code: 'movable-secret', rule: { line: 2 }, message: expect.stringContaining('after renaming') },
  ]);
});

test.each([
  '(allow file* (subpath "/w")) (deny file-read* file-write-unlink (subpath "/w/s"))',
  '(allow file-write* (subpath "/w")) (deny file-read* (subpath "/w/s"))',
])('lint finds nothing to move in %s', (rules) => {
  expect(lint(sbpl(rules))).toEqual([]);
});
