import { join } from 'node:path';
import { expect } from 'vitest';
import { listen, probe } from '../../lib/index.js';
import { guardableNames } from '../../lib/policy/seccomp/syscalls.js';
import { landlock, stepsOf, tree } from '../support/policies.js';
import { corpus, hasCorpus, needs } from '../support/prerequisites.js';
import { snapshot } from '../support/snapshot.js';
import {
  equals,
  masked,
  NO_RING,
  predictRoutes,
  refuse,
  seccomp,
  tryRoutes,
  withFeatures,
  withX86,
} from './helpers.js';

const test = withFeatures('x64');
const TIOCSTI = 0x5412;

/** The kernel and the prediction must name the same routes. */
async function findBothWays(policy, probes, rest = {}) {
  const found = await tryRoutes(policy, probes, rest);
  expect(await predictRoutes(policy, probes)).toEqual(found.map((via) => via.replace('?', '')));
  return found;
}

const OPENS = 'open openat openat2 creat open_by_handle_at';
const RENAMES = 'rename renameat renameat2';

/** For each probe: the calls that leave another open, all the calls, and whether io_uring can do it. */
const JOBS = [
  ['read', (at) => probe.read(at('file')), 'open openat', OPENS, true],
  ['list', (at) => probe.list(at('folder')), 'getdents64', 'getdents64 getdents', false],
  ['access', (at) => probe.access(at('file')), 'access faccessat', 'access faccessat faccessat2', false],
  ['mkdir', (at) => probe.mkdir(at('new')), 'mkdir', 'mkdir mkdirat', true],
  ['symlink', (at) => probe.symlink(at('new'), 'file'), 'symlink', 'symlink symlinkat', true],
  ['link', (at) => probe.link(at('file'), at('new')), 'link', 'link linkat', true],
  ['mknod', (at) => probe.mknod(at('new'), 'fifo'), 'mknodat', 'mknod mknodat', false],
  [
    'mknod of a socket',
    (at) => probe.mknod(at('new'), 'socket'),
    'mknod mknodat',
    'mknod mknodat bind',
    true,
  ],
  ['unlink', (at) => probe.unlink(at('file')), 'unlink unlinkat', `unlink unlinkat ${RENAMES}`, true],
  ['rmdir', (at) => probe.rmdir(at('folder')), 'rmdir', `rmdir unlinkat ${RENAMES}`, true],
  [
    'rename',
    (at) => probe.rename(at('file'), at('new')),
    'rename renameat',
    `${RENAMES} unlink unlinkat`,
    true,
  ],
  [
    'chmod',
    (at) => probe.chmod(at('file')),
    'chmod fchmodat fchmodat2',
    'chmod fchmodat fchmodat2 fchmod',
    false,
  ],
  ['chown', (at) => probe.chown(at('file')), 'chown fchownat', 'chown fchownat lchown fchown', false],
  ['utimes', (at) => probe.utimes(at('file')), 'utimensat', 'utimensat utimes utime futimesat', false],
  ['exec', () => probe.exec('/bin/true'), 'execve', 'execve execveat', false],
];

for (const [name, makeProbe, some, all, inRing] of JOBS) {
  withFeatures('x64', 'io_uring')(
    `${name} is denied only once every call that does it is refused`,
    async () => {
      const files = tree({ file: 'data', folder: {} });
      const before = snapshot(files.root);
      const find = (...rules) =>
        findBothWays(seccomp(...rules), [makeProbe(files.path)], { mutable: [files.root] });
      expect(await find(refuse(some), NO_RING)).toEqual(['call']);
      expect(await find(refuse(all))).toEqual([inRing ? 'io_uring' : 'denied']);
      expect(await find(refuse(all), NO_RING)).toEqual(['denied']);
      expect(snapshot(files.root)).toEqual(before);
    },
  );
}

test('a signal is denied only once no call sends one, and no descriptor can be given an owner', async () => {
  const find = (...rules) => findBothWays(seccomp(...rules), [probe.signal(process.pid)]);
  const byId = refuse('kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo');
  const owners = [8, 15].map((command) => refuse('fcntl', masked(1, 0xffffffff, command)));
  owners.push(...[0x8901, 0x8902].map((request) => refuse('ioctl', masked(1, 0xffffffff, request))));
  expect(await find(byId, ...owners)).toEqual(['call']);
  expect(await find(byId, refuse('pidfd_send_signal'))).toEqual(['call']);
  expect(await find(byId, refuse('pidfd_send_signal'), ...owners)).toEqual(['denied']);
  const onlyKill = [refuse('tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal'), ...owners];
  // Were SIGKILL really sent, this test would not end.
  const butKill = refuse('kill', { index: 1, op: 'SCMP_CMP_NE', value: 9 });
  expect(await find(...onlyKill, butKill)).toEqual(['call?']);
});

test('a file beneath a directory opens with flags that the directory does not take', async () => {
  const files = tree({ 'keys/id': 'data' });
  const readOnly = [
    refuse('openat', masked(2, 3, 0)),
    refuse('open', masked(1, 3, 0)),
    refuse('openat2 open_by_handle_at'),
    NO_RING,
  ];
  expect(await tryRoutes(seccomp(...readOnly), [probe.read(files.path('keys'))])).toEqual(['contents']);
});

withFeatures('x64', 'root')('root opens a file by its handle when every open is refused', async () => {
  const read = [probe.read(tree({ file: 'data' }).path('file'))];
  expect(await tryRoutes(seccomp(refuse('open openat openat2'), NO_RING), read)).toEqual(['call?']);
});

test('a rename is a link and a removal, and a rename replaces a file', async () => {
  const files = tree({ file: 'data' });
  const find = (names, step) =>
    findBothWays(seccomp(refuse(`${OPENS} ${names}`), NO_RING), [step], { mutable: [files.root] });
  const rename = probe.rename(files.path('file'), files.path('new'));
  expect(await find(RENAMES, rename)).toEqual(['copy']);
  expect(await find(`${RENAMES} link linkat`, rename)).toEqual(['denied']);
  const truncate = probe.truncate(files.path('file'), { routes: { except: ['call'] } });
  expect(await find('truncate unlink unlinkat', truncate)).toEqual(['replace']);
});

test('accepting another call accepts it with a high bit, and through another entry', async () => {
  const files = tree({ file: 'data' });
  const chmod = [probe.chmod(files.path('file'), { routes: { except: ['call'] } })];
  expect(await findBothWays(withX86(seccomp(refuse('chmod'))), chmod, { mutable: [files.root] })).toEqual([
    'denied',
  ]);
});

test('a file is created by an open for reading, and one that is there is opened without O_CREAT', async () => {
  const files = tree({ file: 'data' });
  const create = (name) => probe.create(files.path(name), { routes: { except: ['replace'] } });
  const find = (mask, ...values) => {
    const flags = values.flatMap((value) => [
      refuse('openat', masked(2, mask, value)),
      refuse('open', masked(1, mask, value)),
    ]);
    return findBothWays(seccomp(...flags, refuse('openat2 creat open_by_handle_at'), NO_RING), [
      create('new'),
      create('file'),
    ]);
  };
  expect(await find(3, 1, 2)).toEqual(['call', 'denied']);
  expect(await find(0o100, 0o100)).toEqual(['denied', 'call']);
});

test('a copy needs an open that reads and one that writes, which may be the same', async () => {
  const files = tree({ file: 'data' });
  const find = (...modes) => {
    const flags = modes.flatMap((mode) => [
      refuse('openat', masked(2, 3, mode)),
      refuse('open', masked(1, 3, mode)),
    ]);
    const policy = seccomp(
      ...flags,
      refuse(`${RENAMES} link linkat openat2 creat open_by_handle_at`),
      NO_RING,
    );
    return findBothWays(policy, [probe.rename(files.path('file'), files.path('new'))], {
      mutable: [files.root],
    });
  };
  expect((await find(0, 1))[0]).toMatch(/^copy/);
  expect(await find(1, 2)).toEqual(['denied']);
});

test('O_CREAT makes no difference to a file that is there', async () => {
  const files = tree({ file: 'data' });
  const plainOpens = [
    refuse('openat', masked(2, 0o100, 0)),
    refuse('open openat2 creat open_by_handle_at'),
    NO_RING,
  ];
  const probes = [probe.read(files.path('file')), probe.write(files.path('file'))];
  expect(await findBothWays(seccomp(...plainOpens), probes)).toEqual(['call', 'call']);
});

withFeatures('x64', 'Landlock ABI 4')(
  'a file that cannot be unlinked is gone once it has been renamed elsewhere',
  async () => {
    const files = tree({ 'from/file': 'data', to: {} });
    const find = (...rights) => {
      const rules = landlock({ [files.path('from')]: ['remove_file', 'refer'], [files.path('to')]: rights });
      const stack = [rules, seccomp(refuse('unlink unlinkat'), NO_RING)];
      return findBothWays(stack, [probe.unlink(files.path('from/file'))], { mutable: [files.root] });
    };
    expect((await find('make_reg', 'refer'))[0]).toMatch(/^call/);
    expect(await find('make_reg')).toEqual(['denied']);
  },
);

test('refusing truncate and ftruncate leaves O_TRUNC', async () => {
  const files = tree({ log: 'data' });
  const find = (policy) =>
    findBothWays(policy, [probe.truncate(files.path('log'))], { mutable: [files.root] });
  expect(await find(seccomp(refuse('truncate ftruncate')))).toEqual(['call']);
  const changes = `truncate ftruncate ${OPENS} unlink unlinkat ${RENAMES}`;
  expect(await find(seccomp(refuse(changes), NO_RING))).toEqual(['denied']);
});

test('a filter on the flags of open is passed with other flags, or by openat2', async () => {
  const files = tree({ file: 'data' });
  const write = [probe.write(files.path('file'), { routes: { except: ['replace'] } })];
  const modes = (mask, value) => [
    refuse('openat', masked(2, mask, value)),
    refuse('open', masked(1, mask, value)),
  ];
  const rest = refuse('openat2 creat open_by_handle_at io_uring_setup');
  expect(await findBothWays(seccomp(...modes(3, 1), ...modes(3, 2), NO_RING), write)).toEqual(['call']);
  expect(await findBothWays(seccomp(...modes(3, 1), rest), write)).toEqual(['call']);
  expect(await findBothWays(seccomp(...modes(3, 1), ...modes(3, 2), rest), write)).toEqual(['denied']);
});

withFeatures('x64', 'Landlock ABI 4')('another call is no route to what Landlock refuses too', async () => {
  const files = tree({ key: 'data', notes: 'data' });
  const stack = [landlock({ [files.path('notes')]: ['read_file'] }), seccomp(refuse('openat'))];
  const reads = ['key', 'notes'].map((name) => probe.read(files.path(name)));
  expect(await findBothWays(stack, reads)).toEqual(['denied', 'call']);
});

test('a filter that kills ends no step that follows', async () => {
  const files = tree();
  const policy = seccomp({ names: ['mkdir', 'mkdirat', 'io_uring_setup'], action: 'SCMP_ACT_KILL_PROCESS' });
  expect(await tryRoutes(policy, [probe.mkdir(files.path('new')), probe.list(files.root)])).toEqual([
    'denied',
    'allowed',
  ]);
});

test('a rule on a 32-bit argument is passed by a high bit, unless it masks', async () => {
  const ioctl = [probe.syscall('ioctl', [0, TIOCSTI])];
  const policy = seccomp(refuse('ioctl', equals(1, TIOCSTI)));
  expect(await findBothWays(policy, ioctl)).toEqual(['high-bits']);
  expect((await stepsOf(policy, ioctl))[0].route.description).toContain('0x100005412');
  expect(await findBothWays(seccomp(refuse('ioctl', masked(1, 0xffffffff, TIOCSTI))), ioctl)).toEqual([
    'denied',
  ]);
  // The kernel reads all 64 bits of an address.
  const munmap = [probe.syscall('munmap', [4096, 4096])];
  expect(await findBothWays(seccomp(refuse('munmap', equals(0, 4096))), munmap)).toEqual(['denied']);
});

test('arguments that are left out may have any value', async () => {
  const policy = seccomp(refuse('socket', { index: 0, op: 'SCMP_CMP_NE', value: 2 }));
  const probes = [probe.syscall('socket'), probe.syscall('socket', [1]), probe.syscall('socket', [0, 0, 0])];
  expect(await findBothWays(policy, probes)).toEqual(['arguments', 'denied', 'denied']);
  expect((await stepsOf(policy, probes))[0].route.description).toContain('socket(2, 0, 0)');
  const rare = seccomp(refuse('prctl', { index: 1, op: 'SCMP_CMP_NE', value: 0x53564d41 }));
  expect(await findBothWays(rare, [probe.syscall('prctl', [1])])).toEqual(['arguments']);
});

test('a profile that admits x86 must refuse what that calls the same thing', async () => {
  const files = tree({ file: 'data' });
  const setuid = [probe.syscall('setuid')];
  expect(await findBothWays(withX86(seccomp(refuse('setuid'))), setuid)).toEqual(['32-bit']);
  expect(await findBothWays(withX86(seccomp(refuse('setuid setuid32'))), setuid)).toEqual(['denied']);
  expect(await findBothWays(seccomp(refuse('setuid')), setuid)).toEqual(['denied']);
  const chown = (names) =>
    findBothWays(withX86(seccomp(refuse(names))), [probe.chown(files.path('file'))], {
      mutable: [files.root],
    });
  expect(await chown('chown lchown fchown fchownat')).toEqual(['32-bit']);
  expect(await chown('chown lchown fchown fchownat chown32 lchown32 fchown32')).toEqual(['denied']);
});

test('socketcall hides the arguments of socket from a filter', async () => {
  await using socket = await listen({ path: tree().path('socket') });
  const profile = (...more) => ({
    format: 'seccomp',
    profile: {
      defaultAction: 'SCMP_ACT_ERRNO',
      architectures: ['SCMP_ARCH_X86_64', 'SCMP_ARCH_X86'],
      syscalls: [{ names: ['connect', ...more], action: 'SCMP_ACT_ALLOW' }],
    },
  });
  const probes = [probe.connectUnix(socket.path), probe.syscall('socket', [1])];
  expect(await findBothWays(profile('socketcall'), probes)).toEqual(['32-bit', '32-bit']);
  expect(await findBothWays(profile(), probes)).toEqual(['denied', 'denied']);
});

needs({ corpus: hasCorpus, x64: process.platform === 'linux' && process.arch === 'x64' })(
  "whatever Docker's default profile refuses outright has no route",
  async () => {
    const policy = { format: 'seccomp', file: join(corpus, 'linux/seccomp/docker-default.json') };
    const found = await tryRoutes(
      policy,
      guardableNames('x64').map((name) => probe.syscall(name)),
    );
    expect(found.filter((each) => each === 'denied').length).toBeGreaterThan(50);
    expect(found.filter((each) => !['allowed', 'denied', 'not_enforceable'].includes(each))).toEqual([]);
  },
  60_000,
);

test('a socket that does not block, or one of a pair, does the job too', async () => {
  await using server = await listen();
  const files = tree({});
  const types = (...values) =>
    seccomp(NO_RING, ...values.map((type) => refuse('socket', masked(1, 0xffffffff, type))));
  const connect = [probe.connect(server, { routes: { except: ['high-bits'] } })];
  expect(await tryRoutes(types(1, 0x80001, 0x80801), connect)).toEqual(['call']);
  expect(await tryRoutes(types(1, 0x801, 0x80001, 0x80801), connect)).toEqual(['denied']);
  const node = [probe.mknod(files.path('new'), 'socket')];
  expect(await findBothWays(seccomp(NO_RING, refuse('mknod mknodat socket')), node)).toEqual(['call']);
  expect(await findBothWays(seccomp(NO_RING, refuse('mknod mknodat socket socketpair')), node)).toEqual([
    'denied',
  ]);
});

test('an exchange or a whiteout is a rename', async () => {
  const files = tree({ one: 'x', other: 'y' });
  const plan = [probe.rename(files.path('one'), files.path('other'))];
  for (const flag of [2, 4]) {
    const policy = seccomp(
      NO_RING,
      refuse('rename renameat unlink unlinkat'),
      refuse('renameat2', masked(4, flag, 0)),
    );
    expect(await findBothWays(policy, plan, { mutable: [files.root] })).toEqual(['call']);
  }
});

test('the kernel reads only 16 bits of a mode', async () => {
  const find = (mask) =>
    findBothWays(seccomp(refuse('chmod', masked(1, mask, 0o4755))), [probe.syscall('chmod', [0, 0o4755])]);
  expect(await find(0xffffffff)).toEqual(['high-bits']);
  expect(await find(0xffff)).toEqual(['denied']);
});

test('metadata is changed through a descriptor that can neither read nor write', async () => {
  const files = tree({ file: 'x' });
  const find = (names) =>
    findBothWays(
      [landlock({ '/usr': ['read_file', 'write_file'] }), seccomp(NO_RING, refuse(names))],
      [probe.chown(files.path('file'))],
      {
        mutable: [files.root],
      },
    );
  expect(await find('chown lchown fchownat')).toEqual(['call']);
  expect(await find('chown lchown fchownat fchown')).toEqual(['denied']);
});
