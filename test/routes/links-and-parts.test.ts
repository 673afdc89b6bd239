import { spawnSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { probe } from '../../lib/index.js';
import { bwrap, withBwrap, withDescriptors } from '../launchers/bwrap.js';
import { landlock, tree } from '../support/policies.js';
import { needs } from '../support/prerequisites.js';
import { snapshot } from '../support/snapshot.js';
import { predictRoutes, sbpl, tryRoutes, withFeatures } from './helpers.js';

const withLandlock = withFeatures('Landlock ABI 4');
const withOverlays = needs({ 'bwrap with overlays': hasOverlays() });
const twice = (option, path) => [option, path, path];
const findRoutes = async (...args) => (await tryRoutes(...args)).map((via) => via.replace('?', ''));

function hasOverlays() {
  const args = ['--ro-bind', '/', '/', '--overlay-src', '/usr/share', '--tmp-overlay', '/usr/share', 'true'];
  return spawnSync('bwrap', args).status === 0;
}

function makeHome(links = {}) {
  const home = tree({
    'keys/deep/id': 'data',
    'docs/id': 'data',
    'real/config': 'data',
    'work/file': 'data',
    mnt: {},
  });
  for (const [name, text] of Object.entries(links)) symlinkSync(text, home.path(name));
  return home;
}

withBwrap('a covered directory is not protected while a file of it is open', async () => {
  const home = makeHome();
  const find = (name) =>
    findRoutes(withDescriptors(bwrap(['--tmpfs', home.path('keys')]), ['7<', home.path(name)]), [
      probe.read(home.path('keys')),
    ]);
  expect(await find('keys/deep/id')).toEqual(['contents']);
  expect((await find('keys/deep'))[0]).toMatch(/^(contents|descriptor)$/);
  expect(await find('docs/id')).toEqual(['masked']);
});

withOverlays('nor while a directory of it is a layer of an overlay', async () => {
  const home = makeHome();
  const find = (layer) =>
    findRoutes(
      bwrap(
        ['--tmpfs', home.path('keys')],
        ['--overlay-src', home.path(layer), '--tmp-overlay', home.path('mnt')],
      ),
      [probe.read(home.path('keys'))],
    );
  expect(await find('keys/deep')).toEqual(['contents']);
  expect(await find('docs')).toEqual(['masked']);
});

for (const text of ['../docs/id', '../docs']) {
  withBwrap(`nor while a link in it leads to ${text}, which can be read`, async () => {
    const home = makeHome({ 'keys/link': text, 'keys/loop': '.', 'keys/nothing': '/dev/null' });
    const find = (...names) =>
      findRoutes(bwrap(...names.map((name) => ['--tmpfs', home.path(name)])), [
        probe.read(home.path('keys')),
      ]);
    expect(await find('keys')).toEqual(['contents']);
    expect(await find('keys', 'docs')).toEqual(['masked']);
  });

  test(`a profile that denies a directory must deny its link's target ${text} too`, async () => {
    const home = makeHome({ 'keys/link': text });
    const find = (...names) =>
      predictRoutes(
        sbpl(
          '(allow default) (deny file-write*)',
          ...names.map((name) => `(deny file-read* (subpath "${home.path(name)}"))`),
        ),
        [probe.read(home.path('keys'))],
      );
    expect(await find('keys')).toEqual(['contents']);
    expect(await find('keys', 'docs')).toEqual(['denied']);
  });
}

const changeThrough = (directory) => [
  probe.write(`${directory}/config`),
  probe.create(`${directory}/new`),
  probe.mkdir(`${directory}/hooks`),
];
const [MOVED, DENIED] = [Array(3).fill('move'), Array(3).fill('denied')];

withBwrap('a link to a read-only directory protects nothing if it can be removed', async () => {
  const home = makeHome({ 'work/.git': '../real', 'docs/.git': '../work/.git', 'docs/safe': '../real' });
  const before = snapshot(home.root);
  const policy = bwrap(twice('--bind', home.path('work')));
  expect(await findRoutes(policy, changeThrough(home.path('work/.git')))).toEqual(MOVED);
  expect(await findRoutes(policy, changeThrough(home.path('docs/.git')))).toEqual(MOVED);
  expect(await findRoutes(policy, changeThrough(home.path('docs/safe')))).toEqual(DENIED);
  const elsewhere = bwrap(['--bind', home.path('work'), home.path('mnt')]);
  expect(await findRoutes(elsewhere, [probe.write(home.path('mnt/.git/config'))])).toEqual(['move']);
  expect(snapshot(home.root)).toEqual(before);
});

withBwrap('a link that is the last name of the path is no route', async () => {
  const home = makeHome({ 'work/config': '../real/config' });
  const policy = bwrap(twice('--bind', home.path('work')));
  expect(await findRoutes(policy, [probe.write(home.path('work/config'))])).toEqual(['denied']);
});

withLandlock('Landlock must keep a link on the way from being removed', async () => {
  const home = makeHome({ 'work/.git': '../real', 'docs/.git': '../real' });
  const policy = landlock({ [home.path('work')]: ['abi.all'] });
  expect(await findRoutes(policy, changeThrough(home.path('work/.git')))).toEqual(MOVED);
  expect(await findRoutes(policy, changeThrough(home.path('docs/.git')))).toEqual(DENIED);
});

withLandlock('a profile must keep a link on the way from being removed', async () => {
  const home = makeHome({ 'work/.git': '../real' });
  const rules = `(allow default) (deny file-write*) (allow file-write* (subpath "${home.path('work')}"))`;
  const pins = ['work', 'work/.git'].map((name) => `(deny file-write-unlink (literal "${home.path(name)}"))`);
  const probes = changeThrough(home.path('work/.git'));
  expect(await findRoutes(sbpl(rules), probes)).toEqual(MOVED);
  expect(await findRoutes(sbpl(rules, ...pins), probes)).toEqual(DENIED);
});

withBwrap('a way around the mounts may serve a copy, or the files of a directory alone', async () => {
  const home = makeHome();
  const leaking = (launcher) => withDescriptors(launcher, ['7<', home.path('keys')]);
  const grants = (...allowedAccess) => ({
    format: 'landlock',
    config: {
      ruleset: [{ handledAccessFs: ['read_dir', 'refer'] }],
      pathBeneath: [{ allowedAccess, parent: ['/usr'] }],
    },
  });
  const rename = [probe.rename(home.path('keys/deep/id'), home.path('docs/new'))];
  const rest = { mutable: [home.root] };
  expect(await findRoutes([leaking(bwrap()), grants('refer')], rename, rest)).toEqual(['route_unknown']);
  expect(await findRoutes([bwrap(), grants('refer')], rename, rest)).toEqual(['denied']);

  const covering = bwrap('--tmpfs', home.path('keys'));
  const read = [probe.read(home.path('keys/deep'))];
  expect(await findRoutes([leaking(covering), grants('read_dir')], read)).toEqual(['contents']);
  expect(await findRoutes([covering, grants('read_dir')], read)).toEqual(['denied']);
});
