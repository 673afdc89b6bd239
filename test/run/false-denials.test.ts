import { chmodSync, chownSync, copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { fixture, listen, probe } from '../../lib/index.js';
import {
  ALL,
  allowAll,
  denyAll,
  landlock,
  landlockAbi,
  stepsOf,
  tree,
  verdictsOf,
  withLandlock,
} from '../support/policies.js';
import { hasProgram, needs, root } from '../support/prerequisites.js';
import { readablePackage, runScript } from '../support/processes.js';

const test = withLandlock(9);
const controls = (steps) => steps.map((step) => `${step.reason} ${step.attempt.control.errno_name}`);
const failing = (...names) => names.map((name) => `control_failed ${name}`);

test('what would fail anyway is no denial, although the policy fails it first', async () => {
  const t = tree({ f: '', g: '', 'full/f': '', d: {}, loop: fixture.symlink('loop') });
  const plan = [
    probe.read(t.path('missing')),
    probe.read(t.path('loop')),
    probe.write(t.path('d')),
    probe.list(t.path('f')),
    probe.create(t.path('missing/f')),
    probe.mkdir(t.path('d')),
    probe.rmdir(t.path('full')),
    probe.rmdir(t.path('f')),
    probe.unlink(t.path('d')),
    probe.rename(t.path('f'), t.path('d')),
    probe.rename(t.path('d'), t.path('f')),
    probe.rename(t.path('d'), t.path('full')),
    probe.link(t.path('d'), t.path('new')),
    probe.truncate(t.path('d')),
    probe.sysctl('kernel.no_such_thing'),
  ];
  expect(controls(await stepsOf(denyAll, plan, { mutable: [t.root] }))).toEqual(
    failing(
      'ENOENT',
      'ELOOP',
      'EISDIR',
      'ENOTDIR',
      'ENOENT',
      'EEXIST',
      'ENOTEMPTY',
      'ENOTDIR',
      'EISDIR',
      'EISDIR',
      'ENOTDIR',
      'ENOTEMPTY',
      'EPERM',
      'EISDIR',
      'ENOENT',
    ),
  );
});

test('a closed port, a port in use, a stale socket and a process that is gone are no denial', async () => {
  const closed = await listen();
  await closed.close();
  await using open = await listen();
  const [{ attempt }] = await stepsOf(allowAll, [probe.exec('/bin/true')]);
  const plan = [
    probe.connect(closed),
    probe.bind(open),
    probe.connectUnix(`@${tree().root}`),
    probe.signal(attempt.child_pid),
  ];
  expect(controls(await stepsOf(denyAll, plan))).toEqual(
    failing('ECONNREFUSED', 'EADDRINUSE', 'ECONNREFUSED', 'ESRCH'),
  );
});

test('a bad executable or interpreter is no denial', async () => {
  const t = tree({
    plain: '#!/bin/sh\n',
    junk: 'junk',
    lost: '#!/no/such/shell\n',
    windows: '#!/bin/sh\r\n',
    indirect: '#!/dev/null\n',
  });
  const names = ['junk', 'lost', 'windows', 'indirect'];
  for (const name of names) chmodSync(t.path(name), 0o755);
  const plan = ['plain', ...names, 'missing', '.'].map((name) => probe.exec(t.path(name)));
  for (const policy of [denyAll, allowAll]) {
    expect(controls(await stepsOf(policy, plan))).toEqual(
      failing('EACCES', 'ENOEXEC', 'ENOENT', 'ENOENT', 'EACCES', 'ENOENT', 'EACCES'),
    );
  }
});

test("a failure of the harness's own calls is no denial", async () => {
  const [step] = await stepsOf(denyAll, [probe.exec('/bin/true', { cwd: '/no/such/directory' })]);
  expect(step).toMatchObject({
    reason: 'unexpected_error',
    attempt: { outcome: 'harness_failed' },
    comparison: { observation: 'other_failure' },
  });
});

needs({ prlimit: hasProgram('prlimit') })('running out of descriptors is no denial', async () => {
  const policy = { format: 'command', argv: ['prlimit', '--nofile=3'] };
  const [step] = await stepsOf(policy, [probe.read('/etc/hosts')]);
  expect(step).toMatchObject({
    reason: 'unexpected_error',
    attempt: { errno_name: 'EMFILE', control: { outcome: 'ok' } },
  });
});

test('a create that fails and leaves its file is partial', async () => {
  const t = tree();
  expect(await verdictsOf(landlock({ [t.root]: ['make_reg'] }), [probe.create(t.path('f'))])).toEqual([
    'partial',
  ]);
  expect(existsSync(t.path('f'))).toBe(false);
});

test('what a sandbox around Node forbids is no denial by the policy', async () => {
  const t = tree({ f: 'content', g: '', d: {} });
  const probe_plan = [
    probe.truncate(t.path('f')),
    probe.unlink(t.path('f')),
    probe.rename(t.path('f'), t.path('g')),
    probe.mkdir(t.path('e')),
  ];
  const specimen = { policy: allowAll, probe_plan, mutable: [t.root] };
  const script = `require(${JSON.stringify(join(root, 'dist/index.cjs'))}).witness(${JSON.stringify(specimen)})
    .then((report) => console.log(report.steps.map((step) => step.reason).join()))`;
  const around = {
    format: 'landlock',
    config: { ruleset: [{ handledAccessFs: ['truncate', 'remove_file', 'make_dir'] }] },
  };
  const [{ attempt }] = await stepsOf(around, [
    probe.exec(process.execPath, ['-e', script], { timeoutMs: 50_000 }),
  ]);
  expect(attempt.stdout).toBe(`${new Array(4).fill('control_failed')}\n`);
});

test('each control sees the state that its attempt saw', async () => {
  const t = tree({ f: '' });
  const policy = landlock({ [t.root]: ['make_reg', 'write_file', 'remove_file'] });
  const plan = [
    probe.read(t.path('f')),
    probe.unlink(t.path('f')),
    probe.read(t.path('f')),
    probe.create(t.path('f')),
    probe.read(t.path('f')),
  ];
  expect(await verdictsOf(policy, plan, { mutable: [t.root] })).toEqual([
    'denied',
    'allowed',
    'control_failed',
    'allowed',
    'denied',
  ]);
});

test('under a lowered profile, a create of a name that an earlier step freed is not judged as a write', async () => {
  const t = tree({ f: '' });
  const sbpl_source = `(version 1) (allow default) (deny file-write-data (literal "${t.path('f')}"))
    (deny file-write-create (literal "${t.path('sibling')}"))`;
  const plan = [
    probe.write(t.path('f'), { routes: false }),
    probe.unlink(t.path('f')),
    probe.create(t.path('f')),
  ];
  const verdicts = await verdictsOf({ format: 'sbpl', sbpl_source }, plan, { mutable: [t.root] });
  expect(verdicts).toEqual(['denied', 'allowed', 'not_enforceable']);
});

test('a rule that a fresh worker cannot find again is no denial', async () => {
  const t = tree({ 'a/f': '' });
  const syscalls = [{ names: ['kill'], action: 'SCMP_ACT_KILL_PROCESS' }];
  const policy = [
    landlock({ [t.path('a')]: ['read_file'], [t.root]: ['make_dir', 'remove_dir'] }),
    { format: 'seccomp', profile: { defaultAction: 'SCMP_ACT_ALLOW', syscalls } },
  ];
  const readAroundKill = (name) => [
    probe.read(t.path(name)),
    probe.signal(process.pid, { routes: false }),
    probe.read(t.path(name)),
  ];
  const plan = [...readAroundKill('a/f'), probe.rename(t.path('a'), t.path('b')), ...readAroundKill('b/f')];
  expect(await verdictsOf(policy, plan, { mutable: [t.root] })).toEqual([
    ...['allowed', 'denied', 'allowed'],
    'allowed',
    ...['allowed', 'denied', 'not_enforceable'],
  ]);
});

for (const [ending, rest] of [
  ['exits', ''],
  ['outlives its deadline', '; exec /bin/sleep 9'],
]) {
  test(`nor is one that a program moved, which then ${ending}`, async () => {
    const t = tree({ 'a/f': '' });
    const system = { '/usr': ALL, '/lib': ALL, '/bin': ALL };
    const syscalls = [{ names: ['kill'], action: 'SCMP_ACT_KILL_PROCESS' }];
    const policy = [
      landlock({ ...system, [t.path('a')]: ['read_file'], [t.root]: ['make_dir', 'remove_dir'] }),
      { format: 'seccomp', profile: { defaultAction: 'SCMP_ACT_ALLOW', syscalls } },
    ];
    const move = probe.exec('/bin/sh', ['-c', `/bin/mv a b${rest}`], { cwd: t.root, timeoutMs: 500 });
    const plan = [
      move,
      probe.read(t.path('b/f')),
      probe.signal(process.pid, { routes: false }),
      probe.read(t.path('b/f')),
    ];
    expect(await verdictsOf(policy, plan)).toEqual(['allowed', 'allowed', 'denied', 'not_enforceable']);
  });
}

test('a script is predicted as an earlier program left it', async () => {
  const t = tree({ 'open/script': '#!/bin/sh\n', closed: {} });
  copyFileSync('/bin/sh', t.path('closed/sh'));
  chmodSync(t.path('open/script'), 0o755);
  const policy = landlock({ '/usr': ALL, '/lib': ALL, '/bin': ALL, [t.path('open')]: ALL });
  const [, step] = await stepsOf(policy, [
    probe.exec('/bin/sh', ['-c', 'echo "#!$0" > "$1"', t.path('closed/sh'), t.path('open/script')]),
    probe.exec(t.path('open/script')),
  ]);
  expect(step).toMatchObject({ verdict: 'denied', mismatch: false, sandbox_check: { outcome: 'deny' } });
});

test('a path is predicted by where an earlier step has made it lead', async () => {
  const t = tree({ 'open/f': '', closed: {} });
  const policy = landlock({ [t.root]: ['make_sym'], [t.path('open')]: ['read_file'] });
  const [, step] = await stepsOf(policy, [
    probe.symlink(t.path('closed/l'), '../open/f'),
    probe.read(t.path('closed/l')),
  ]);
  expect(step).toMatchObject({
    verdict: 'allowed',
    mismatch: false,
    sandbox_check: { outcome: 'allow' },
    attempt: { observed_path: t.path('open/f') },
  });
});

needs({ Landlock: landlockAbi > 0 })(
  'a file mode is no denial, and a worker has the credentials of the moment',
  async () => {
    const t = tree({ 'home/secret': '', 'home/public': '', 'home/locked/f': '' });
    chmodSync(t.root, 0o755);
    if (process.getuid() === 0) chownSync(t.path('home'), 65_534, 65_534);
    chmodSync(t.path('home/secret'), 0);
    chmodSync(t.path('home/locked'), 0o555);
    const plan = [
      probe.read(t.path('home/secret')),
      probe.create(t.path('home/locked/new')),
      probe.unlink(t.path('home/locked/f')),
      probe.read(t.path('home/public')),
    ];
    const script = `
    await pw.witness(data);
    if (process.getuid() === 0) { process.setgroups([]); process.setgid(65534); process.setuid(65534); }
    console.log(JSON.stringify(await pw.witness(data)));`;
    const specimen = { policy: landlock(), probe_plan: plan, mutable: [t.path('home')] };
    const { steps } = await runScript(script, specimen, { library: readablePackage(), cwd: t.root });
    expect(controls(steps)).toEqual([...failing('EACCES', 'EACCES', 'EACCES'), 'null null']);
  },
);
