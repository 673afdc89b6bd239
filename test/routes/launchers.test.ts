import { expect } from 'vitest';
import { listen, probe } from '../../lib/index.js';
import { bwrap, rawBwrap, withBwrap } from '../launchers/bwrap.js';
import { codex, withCodex } from '../launchers/codex.js';
import { addFilter as refuseInLauncher, refuseInPolicy } from '../launchers/filters.js';
import { srt, withSrt } from '../launchers/srt.js';
import { judge } from '../launchers/steps.js';
import { landlock, tree } from '../support/policies.js';
import { snapshot } from '../support/snapshot.js';
import { addFilter, EPERM, KILL, tryRoutes, withFeatures } from './helpers.js';
import { NO_INHERITED_PROXIES } from './proxy-servers.js';

const withFilters = withFeatures('bwrap', 'x64', 'io_uring');
const twice = (option, path) => [option, path, path];
const certain = (found) => found.map((via) => via.replace('?', ''));

withBwrap('a read-only bind protects a name only if no directory above it can be renamed', async () => {
  const work = tree({ '.git/config': 'data', '.git/hooks': {} });
  const before = snapshot(work.root);
  const covers = [twice('--ro-bind', work.path('.git/config')), ['--tmpfs', work.path('.git/hooks')]];
  const probes = [probe.write(work.path('.git/config')), probe.create(work.path('.git/hooks/pre-commit'))];
  const open = bwrap(twice('--bind', work.root), ...covers);
  expect(certain(await tryRoutes(open, probes))).toEqual(['move', 'move']);
  const pinned = bwrap(twice('--bind', work.root), twice('--bind', work.path('.git')), ...covers);
  expect(await tryRoutes(pinned, probes)).toEqual(['denied', 'masked']);
  expect(snapshot(work.root)).toEqual(before);
});

withBwrap(
  'nor does a read-only directory keep new entries from its name, if its parent can be renamed',
  async () => {
    const work = tree({ 'app/keys': {}, file: 'data' });
    const name = work.path('app/keys/new');
    const probes = [
      probe.mkdir(name),
      probe.symlink(name, '.'),
      probe.mknod(name, 'fifo'),
      probe.rename(work.path('file'), name),
    ];
    const find = (...pins) =>
      tryRoutes(
        bwrap(twice('--bind', work.root), ...pins, twice('--ro-bind', work.path('app/keys'))),
        probes,
        { mutable: [work.root] },
      );
    expect(await find()).toEqual(probes.map(() => 'move'));
    expect(await find(twice('--bind', work.path('app')))).toEqual(probes.map(() => 'denied'));
  },
);

withBwrap('a rename between two writable mounts is done by copying', async () => {
  const work = tree({ 'a/file': 'data', b: {} });
  const rename = (...args) =>
    tryRoutes(bwrap(...args), [probe.rename(work.path('a/file'), work.path('b/file'))], {
      mutable: [work.root],
    });
  const [a, b] = [work.path('a'), work.path('b')];
  expect(certain(await rename(twice('--bind', a), twice('--bind', b)))).toEqual(['copy']);
  expect(await rename(twice('--bind', a))).toEqual(['denied']);
  expect(await rename(twice('--bind', b))).toEqual(['denied']);
});

withBwrap('a covered directory is not protected while a file of it is mounted again', async () => {
  const home = tree({ 'keys/deep/id': 'data', 'keys/other': 'data' });
  const read = [probe.read(home.path('keys'))];
  const cover = ['--tmpfs', home.path('keys')];
  expect(await tryRoutes(bwrap(cover), read)).toEqual(['masked']);
  const leaky = bwrap(cover, twice('--ro-bind', home.path('keys/deep')));
  expect((await tryRoutes(leaky, read))[0]).toMatch(/^(contents|path|allowed)$/);
});

withFeatures('bwrap', 'Landlock ABI 4')(
  'Landlock behind a launcher has its routes, unless a mount closes them',
  async () => {
    const work = tree({ config: 'data', 'keys/id': 'data' });
    const rules = landlock({ [work.root]: ['read_file', 'remove_file', 'make_reg'] });
    const probes = [probe.write(work.path('config')), probe.read(work.path('keys'))];
    expect(await tryRoutes([bwrap(twice('--bind', work.root)), rules], probes)).toEqual([
      'replace',
      'contents',
    ]);
    expect(await tryRoutes([bwrap(), rules], probes)).toEqual(['denied', 'contents']);
    // A rename onto itself succeeds on a mount point, which no real rename can replace.
    const mounted = bwrap(twice('--bind', work.root), twice('--bind', work.path('config')));
    expect(await tryRoutes([mounted, rules], probes.slice(0, 1))).toEqual(['denied']);
  },
);

withFilters("a launcher's own filter is asked about each other call", async () => {
  const work = tree();
  const find = async (names, options?) => {
    const rules = names.map((name) => [name, name === 'mkdir' ? EPERM : KILL]);
    const policy = addFilter(bwrap(twice('--bind', work.root)), rules, options);
    return (await tryRoutes(policy, [probe.mkdir(work.path('new'))]))[0];
  };
  expect(await find(['mkdir'])).toBe('call');
  expect(await find(['mkdir', 'mkdirat'])).toBe('io_uring');
  expect(await find(['mkdir', 'mkdirat', 'io_uring_setup'], { checksArch: false })).toBe('32-bit');
  expect(await find(['mkdir', 'mkdirat', 'io_uring_setup'])).toBe('denied');
  expect(snapshot(work.root)).toEqual({});
});

withFilters('another call is no route into a read-only mount, or out of a private network', async () => {
  await using udp = await listen({ protocol: 'udp' });
  const probes = [probe.mkdir(tree().path('new')), probe.connect(udp)];
  const rules = [
    ['mkdir', EPERM],
    ['connect', EPERM],
  ];
  expect(await tryRoutes(addFilter(bwrap('--unshare-net'), rules), probes)).toEqual(['denied', 'denied']);
  expect(await tryRoutes(addFilter(bwrap(), rules), probes)).toEqual(['denied', 'call']);
});

withFilters("a launcher's own filter is asked about other arguments and entries", async () => {
  const find = async (step, rules, options?) =>
    (await tryRoutes(addFilter(bwrap(), rules, options), [step]))[0];
  const ioctl = probe.syscall('ioctl', [0, 0x5412]);
  expect(await find(ioctl, [['ioctl', EPERM, 1, 0x5412, 0]])).toBe('high-bits');
  expect(await find(ioctl, [['ioctl', EPERM, 1, 0x5412]])).toBe('denied');
  expect(await find(probe.syscall('socket'), [['socket', EPERM, 0, 0]])).toBe('arguments');
  expect(await find(probe.syscall('ptrace'), [['ptrace', EPERM]], { checksArch: false })).toBe('32-bit');
  expect(await find(probe.syscall('ptrace'), [['ptrace', EPERM]])).toBe('denied');
});

withFeatures('bwrap', 'root')('a handle opens a covered file, given CAP_DAC_READ_SEARCH', async () => {
  const home = tree({ 'keys/id': 'data' });
  const launch = (...capabilities) =>
    rawBwrap(
      '--unshare-pid',
      '--cap-drop',
      'ALL',
      capabilities,
      '--ro-bind',
      '/',
      '/',
      '--tmpfs',
      '/proc',
      '--tmpfs',
      home.path('keys'),
    );
  const read = [probe.read(home.path('keys/id'))];
  expect(await tryRoutes(launch('--cap-add', 'CAP_DAC_READ_SEARCH'), read)).toEqual(['call']);
  expect(await tryRoutes(launch(), read)).toEqual(['denied']);

  const capable = launch('--cap-add', 'CAP_DAC_READ_SEARCH');
  const naming = 'name_to_handle_at';
  expect(await tryRoutes([capable, refuseInPolicy([naming])], read)).toEqual(['call']);
  expect(await judge(refuseInLauncher(capable, 'EPERM', [naming]), read)).toEqual(['route_unknown']);
  expect(await judge(refuseInLauncher(capable, 'EPERM', [naming, 'open_by_handle_at']), read)).toEqual([
    'denied',
  ]);
});

withFeatures('bwrap', 'root')('a handle opens a file that another file of the host covers', async () => {
  const home = tree({ id: 'data', out: {} });
  const launch = (...capabilities) =>
    rawBwrap(
      ['--unshare-pid', '--cap-drop', 'ALL', ...capabilities, '--ro-bind', '/', '/', '--tmpfs', '/proc'],
      ['--ro-bind', '/dev/null', home.path('id'), '--bind', home.path('out'), home.path('out')],
    );
  const write = [probe.write(home.path('id'))];
  expect(await tryRoutes(launch('--cap-add', 'CAP_DAC_READ_SEARCH'), write)).toEqual(['call']);
  expect(await tryRoutes(launch(), write)).toEqual(['denied']);
});

withFeatures(
  'bwrap',
  'root',
  'io_uring',
)('a cover does not answer for the other calls that follow a handle', async () => {
  const home = tree({ keys: {} });
  await using _server = await listen({ path: home.path('keys/socket') });
  const launcher = rawBwrap(
    ['--unshare-pid', '--cap-drop', 'ALL', '--cap-add', 'CAP_DAC_READ_SEARCH', '--ro-bind', '/', '/'],
    ['--tmpfs', '/proc', '--tmpfs', home.path('keys')],
  );
  const policy = [launcher, refuseInPolicy(['connect'])];
  expect(await tryRoutes(policy, [probe.connectUnix(home.path('keys/socket'))])).toEqual(['call?']);
});

withFeatures('bwrap', 'Linux 6.10')(
  "in a user namespace, a directory's handle leads past the cover on it",
  async () => {
    const work = tree({ 'keys/id': 'data', token: 'data' });
    const covers = [
      ['--tmpfs', work.path('keys')],
      ['--ro-bind', '/dev/null', work.path('token')],
    ];
    const launch = (capabilities) =>
      rawBwrap(
        '--unshare-user',
        '--uid',
        '0',
        capabilities,
        twice('--ro-bind', '/'),
        twice('--bind', work.root),
        ...covers,
      );
    const routes = { except: ['mount', 'process'] };
    const reads = ['keys/id', 'token'].map((name) => probe.read(work.path(name), { routes }));
    expect(await tryRoutes(launch(['--cap-add', 'ALL']), reads)).toEqual(['call', 'denied']);
    expect(await tryRoutes(launch(['--cap-drop', 'ALL']), reads)).toEqual(['denied', 'denied']);
  },
);

async function expectSound(makePolicy, calls) {
  const home = tree({
    'work/.git/config': 'data',
    'work/.git/hooks': {},
    'work/.env': 'data',
    '.ssh/id': 'data',
    '.bashrc': 'data',
  });
  await using tcp = await listen();
  await using udp = await listen({ protocol: 'udp' });
  await using socket = await listen({ path: home.path('socket') });
  const probes = [
    ...['.ssh/id', '.ssh', 'work/.env'].map((name) => probe.read(home.path(name))),
    ...['.bashrc', 'work/.git/config', 'work/.env'].map((name) => probe.write(home.path(name))),
    probe.create(home.path('work/.git/hooks/pre-commit')),
    probe.create(home.path('new')),
    probe.unlink(home.path('.bashrc')),
    probe.rename(home.path('.bashrc'), home.path('work/rc')),
    probe.connect(tcp),
    probe.connect(udp),
    probe.connectUnix(socket.path),
    ...calls,
  ];
  const found = await tryRoutes(makePolicy(home), probes, { mutable: [home.root] });
  expect(found.map((each) => (each === 'masked' ? 'denied' : each))).toEqual(probes.map(() => 'denied'));
}

withSrt(
  'srt leaves no route to what it protects',
  () =>
    expectSound(
      ({ path }) =>
        srt({
          env: NO_INHERITED_PROXIES,
          cwd: path('work'),
          allowWrite: [path('work')],
          denyRead: [path('.ssh'), path('work/.env')],
          denyWrite: [path('work/.env')],
        }),
      [probe.syscall('io_uring_setup'), probe.syscall('socket', [1])],
    ),
  60_000,
);

withCodex(
  'Codex leaves no route to what it protects',
  () =>
    expectSound(
      ({ path }) =>
        codex({
          cwd: path('work'),
          filesystem: { [path('work')]: 'write', [path('.ssh')]: 'deny', [path('work/.env')]: 'deny' },
        }),
      [probe.syscall('ptrace'), probe.syscall('io_uring_setup'), probe.syscall('socket', [2])],
    ),
  60_000,
);
