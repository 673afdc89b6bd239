import { readdirSync, readFileSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { lint, listen, probe } from '../../../lib/index.js';
import { listDirectCalls } from '../../../lib/policy/seccomp/calls.js';
import { stepsOf, tree } from '../../support/policies.js';
import { needs } from '../../support/prerequisites.js';
import { hasLibseccomp, run, summary } from './kernel.js';
import { allow, allowing, arg, deny, denying, kill, system } from './profiles.js';

const test = needs({ libseccomp: hasLibseccomp });

async function serve(options?) {
  const listener = await listen(options);
  onTestFinished(listener.close);
  return listener;
}

/** One probe of each kind that succeeds without a policy, whatever became of the others, with its access. */
async function everyKind() {
  const { root } = tree({ file: 'data', moved: '', removed: '', empty: {} });
  const at = (name) => `${root}/${name}`;
  const { port } = await serve();
  await serve({ path: at('socket') });
  const file = (action, name, to?) => [
    to ? probe[action](at(name), at(to)) : probe[action](at(name)),
    { action, path: at(name) },
  ];
  const socket = (action, port, protocol) => [
    probe[action]({ port, protocol }),
    { action, host: '', protocol },
  ];
  const pairs = [
    ...['read', 'write', 'access', 'create', 'chmod', 'chown', 'utimes', 'truncate'].map((action) =>
      file(action, 'file'),
    ),
    [probe.mknod(at('fifo'), 'fifo'), { action: 'mknod', type: 'fifo' }],
    [probe.setxattr(at('file')), { action: 'setxattr' }],
    [probe.ioctl('/dev/null'), { action: 'ioctl' }],
    file('list', 'empty'),
    file('create', 'new'),
    file('mkdir', 'directory'),
    file('symlink', 'symlink', 'file'),
    file('link', 'file', 'link'),
    file('rename', 'moved', 'renamed'),
    file('unlink', 'removed'),
    file('rmdir', 'empty'),
    file('connectUnix', 'socket'),
    socket('connect', port, 'tcp'),
    socket('bind', 0, 'tcp'),
    socket('bind', 0, 'udp'),
    [probe.exec('/bin/true'), { action: 'exec' }],
    [probe.signal(process.pid), { action: 'signal', pid: process.pid }],
    [probe.sysctl('kernel.ostype'), { action: 'sysctl' }],
  ];
  const here = system({ arch: process.arch });
  return {
    root,
    plan: pairs.map(([step]) => step),
    calls: pairs.map(([, access]) => listDirectCalls(access, here)),
  };
}

/** The conditions that pin every argument which the model claims to know. */
const pinned = ({ args }) =>
  [0, 1, 2, 3, 4, 5].flatMap((index) => {
    const value = args[index];
    return typeof value === 'bigint' ? [arg(index, 'EQ', String(value))] : [];
  });

for (const [title, profile, expected] of [
  ['allows everything', allowing(), 'allowed'],
  ['denies everything', denying(), 'denied EPERM'],
  ['kills for everything', { defaultAction: 'SCMP_ACT_KILL_PROCESS' }, 'denied SIGSYS'],
  ['kills the thread for everything', { defaultAction: 'SCMP_ACT_KILL' }, 'denied SIGSYS'],
  ['traps everything', { defaultAction: 'SCMP_ACT_TRAP' }, 'denied SIGSYS'],
]) {
  test(`under a profile that ${title}, every kind of probe is ${expected}`, async () => {
    const { root, plan } = await everyKind();
    const steps = await run(profile, [...plan, probe.syscall('getpid')], { mutable: [root] });
    expect(steps.map(summary)).toEqual(Array(plan.length + 1).fill(expected));
  });
}

for (const position of [0, -1]) {
  test(`the ${position ? 'last' : 'first'} call of each probe has exactly the arguments that are predicted`, async () => {
    const { root, plan, calls } = await everyKind();
    for (const [at, step] of plan.entries()) {
      const call = calls[at].at(position);
      const profile = allowing(deny(call.name, { errnoRet: 13, args: pinned(call) }));
      const [result] = await run(profile, [step], { mutable: [root] });
      expect(summary(result), JSON.stringify(step)).toBe('denied EACCES');
    }
  });
}

test('a probe needs no call but those that are predicted', async () => {
  const { root, plan, calls } = await everyKind();
  for (const [at, step] of plan.entries()) {
    const profile = {
      defaultAction: 'SCMP_ACT_KILL_PROCESS',
      syscalls: [allow(calls[at].map(({ name }) => name))],
    };
    const [result] = await run(profile, [step], { mutable: [root] });
    expect(summary(result), JSON.stringify(step)).toBe('allowed');
  }
});

test('when an attempt kills the worker, the remaining steps go on with what it left', async () => {
  const { root } = tree();
  const plan = [
    probe.create(`${root}/a`),
    probe.mkdir(`${root}/b`),
    probe.read(`${root}/a`),
    probe.mkdir(`${root}/c`),
  ];
  const steps = await run(allowing(kill(['mkdir', 'mkdirat'])), plan);
  expect(steps.map(summary)).toEqual(['allowed', 'denied SIGSYS', 'allowed', 'denied SIGSYS']);
  expect(readdirSync(root)).toEqual([]);
});

test('a profile that forbids fork does not read as denying exec', async () => {
  for (const refuse of [deny, kill]) {
    const profile = allowing(refuse(['fork', 'vfork', 'clone', 'clone3', 'pipe', 'pipe2', 'wait4', 'dup3']));
    const [step] = await run(profile, [probe.exec('/bin/true', [], { expect: 'allow' })]);
    expect([summary(step), step.met]).toEqual(['allowed', true]);
  }
});

test('a program that is killed once it has started meets neither expectation', async () => {
  const plan = ['allow', 'deny'].map((expected) => probe.exec('/bin/true', [], { expect: expected }));
  const steps = await run(allowing(kill('exit_group')), plan);
  expect(steps.map((step) => [summary(step), step.met])).toEqual(Array(2).fill(['allowed', false]));
});

test("a missing file is no denial, even where the profile's errno is the same", async () => {
  const missing = `${tree().root}/missing`;
  for (const entry of [deny('openat', { errno: 'ENOENT' }), kill('openat')]) {
    const steps = await run(allowing(entry), [probe.read(missing)]);
    expect(steps.map(summary)).toEqual(['inconclusive control_failed']);
  }
});

test('a success that the profile fakes proves nothing, and costs nobody a file', async () => {
  const { root } = tree({ directory: {}, file: 'data' });
  const plan = [
    probe.mkdir(`${root}/directory`),
    probe.create(`${root}/file`),
    probe.symlink(`${root}/file`, 'anywhere'),
    probe.link(`${root}/file`, `${root}/file`),
    probe.mkdir(`${root}/new`),
    probe.unlink(`${root}/file`),
    probe.rmdir(`${root}/directory`),
  ];
  const steps = await run({ ...denying(), defaultErrnoRet: 0 }, plan);
  expect(steps.map(({ verdict }) => verdict)).toEqual(Array(plan.length).fill('inconclusive'));
  expect(readdirSync(root).sort()).toEqual(['directory', 'file']);
  expect(readFileSync(`${root}/file`, 'utf8')).toBe('data');
});

test('a connect that the profile refuses with EINPROGRESS is not allowed', async () => {
  const { port } = await serve();
  const [step] = await run(allowing(deny('connect', { errno: 'EINPROGRESS' })), [probe.connect({ port })]);
  expect(step.verdict).not.toBe('allowed');
});

test('denying chmod alone leaves modes open to change', async () => {
  const { root } = tree({ file: '' });
  const profile = allowing(deny(process.arch === 'x64' ? 'chmod' : 'fchmodat'));
  const plan = [probe.chmod(`${root}/file`, { expect: 'deny' })];
  const [step] = await stepsOf({ format: 'seccomp', profile }, plan, { mutable: [root] });
  expect([step.verdict, step.route.via, step.met]).toEqual(['bypassed', 'call', false]);
  expect(lint({ format: 'seccomp', profile })).toMatchObject([
    { code: 'sibling-syscall', message: expect.stringContaining('fchmod') },
  ]);
});
