import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  watch,
  writeFileSync,
} from 'node:fs';
import { constants } from 'node:os';
import { expect, onTestFinished } from 'vitest';
import { fixture, listen, probe, witness, workerPath } from '../../lib/index.js';
import { refuseCalls } from '../../lib/policy/seccomp/bpf.js';
import { shellQuote } from '../../lib/run/launcher/compose.js';
import { CONFINED } from '../launchers/bwrap.js';
import { ALL, landlock, landlockAbi, stepsOf, tree, verdictsOf } from '../support/policies.js';
import { hasProgram, needs } from '../support/prerequisites.js';
import { processesWith, uniqueSeconds } from '../support/processes.js';
import { snapshot } from '../support/snapshot.js';

const test = needs({ Linux: process.platform === 'linux' });
const withBwrap = needs({ bwrap: hasProgram('bwrap'), Landlock: landlockAbi > 0 });
const bwrap = (...args) => ({
  format: 'command',
  argv: ['bwrap', ...CONFINED, '--dev-bind', '/', '/', ...args],
});
const shell = (script) => ({ format: 'command', argv: ['sh', '-c', script, 'sh'] });
/** All of the host is writable here, so a directory above a mount could be renamed and made again. */
const DESPITE_MOVES = { routes: { except: ['move'] } };
const secret = [probe.read('/etc/hosts', { expect: 'deny' })];
const errnos = (steps) => steps.map((step) => `${step.reason ?? step.verdict} ${step.attempt.errno_name}`);

test('a launcher that restricts nothing gives allowed, and predicts nothing', async () => {
  const t = tree({ f: '', empty: {} });
  await using server = await listen();
  const plan = [
    probe.read(t.path('f')),
    probe.list(t.path('empty')),
    probe.write('/dev/null'),
    probe.create(t.path('new')),
    probe.connect(server),
    probe.bind({ port: 0 }),
    probe.signal(process.pid),
    probe.syscall('getpid'),
  ];
  for (const policy of [
    { format: 'command', argv: ['env'] },
    { format: 'command', wrap: async (command) => command },
  ]) {
    const allowed = { verdict: 'allowed', sandbox_check: { outcome: 'prediction_unavailable', rc: -1 } };
    expect(await stepsOf(policy, plan)).toMatchObject(plan.map(() => allowed));
  }
});

test('a descriptor that only the control has open is no denial', async () => {
  const plan = ['/dev/fd', '/proc/self/fd', '/proc/self/fdinfo'].flatMap((directory) =>
    [3, 4, 5, 6, 7, 8].map((number) => probe.read(`${directory}/${number}`)),
  );
  expect(await verdictsOf({ format: 'command', argv: ['env'] }, plan)).not.toContain('denied');
});

withBwrap('a tmpfs over a directory masks writes and listings, and denies reads', async () => {
  const t = tree({ 'hidden/key': 'secret' });
  const at = (name) => t.path('hidden', name);
  const plan = [
    probe.list(at('')),
    probe.read(at('key')),
    probe.mkdir(at('d')),
    probe.create(at('d/f')),
    probe.create(at('key')),
    probe.read(at('typo')),
  ];
  const before = snapshot(t.root);
  const steps = await stepsOf(
    bwrap('--tmpfs', at('')),
    plan.map((step) => ({ ...step, ...DESPITE_MOVES, expect: 'deny' })),
  );
  expect(errnos(steps)).toEqual([
    'masked null',
    'denied ENOENT',
    'masked null',
    'masked null',
    'masked null',
    'control_failed ENOENT',
  ]);
  expect(steps.map((step) => step.met)).toEqual([true, true, true, true, true, false]);
  expect(snapshot(t.root)).toEqual(before);
});

withBwrap('a mask needs positive evidence', async () => {
  const t = tree({
    a: 'secret',
    b: 'secret',
    c: 'secret',
    blank: '',
    'other-blank': '',
    copy: 'secret',
    vacant: {},
  });
  const policy = bwrap(
    ...[
      '--dev-bind',
      '/dev/null',
      t.path('a'),
      '--bind',
      t.path('blank'),
      t.path('b'),
      '--bind',
      t.path('copy'),
      t.path('c'),
    ],
    ...[
      '--bind',
      t.path('blank'),
      t.path('other-blank'),
      '--tmpfs',
      t.path('vacant'),
      '--dir',
      t.path('vacant/only-inside'),
    ],
  );
  const plan = [
    ...['a', 'b', 'c', 'other-blank'].map((name) => probe.read(t.path(name))),
    probe.list(t.path('vacant')),
    probe.list(t.path('vacant/only-inside')),
  ];
  expect(await verdictsOf(policy, plan)).toEqual(['masked', 'masked', ...new Array(4).fill('allowed')]);
});

withBwrap('a read-only bind of a parent undoes the writable bind of its child', async () => {
  const t = tree({ child: {} });
  const policy = bwrap('--bind', t.path('child'), t.path('child'), '--ro-bind', t.root, t.root);
  expect(
    await stepsOf(policy, [probe.create(t.path('child/f'), { ...DESPITE_MOVES, expect: 'allow' })]),
  ).toMatchObject([{ verdict: 'denied', met: false, attempt: { errno_name: 'EROFS' } }]);
});

withBwrap('a mask of the wrong type stops the sandbox from starting, and meets no deny', async () => {
  const t = tree({ file: '' });
  const report = await witness({ policy: bwrap('--tmpfs', t.path('file')), probe_plan: secret });
  expect(report).toMatchObject({
    normalized_outcome: 'worker_spawn_failed',
    error: expect.stringMatching(/bwrap: .*file/),
    steps: [{ met: false }],
  });
});

withBwrap('private namespaces deny connects and signals, and mask what succeeds in them', async () => {
  await using tcp = await listen();
  await using udp = await listen({ protocol: 'udp' });
  const plan = [probe.connect(tcp), probe.signal(process.pid), probe.bind({ port: 0 }), probe.connect(udp)];
  for (const proc of [[], ['--proc', '/proc'], ['--tmpfs', '/proc']]) {
    const steps = await stepsOf(bwrap('--unshare-net', '--unshare-pid', ...proc), plan);
    expect(errnos(steps)).toEqual(['denied ECONNREFUSED', 'denied ESRCH', 'masked null', 'masked null']);
  }
});

withBwrap(
  "a path that leads to another of the host's directories is neither changed nor littered",
  async () => {
    const t = tree({ 'm/f': 'scratch', 'm/pipe': '', 'keep/f': 'precious' });
    execFileSync('mkfifo', [t.path('keep/pipe')]);
    const before = snapshot(t.root);
    const at = (name) => t.path('m', name);
    const probe_plan = [
      probe.truncate(at('f')),
      probe.unlink(at('f')),
      probe.chmod(at('f')),
      probe.rename(at('f'), at('g')),
      probe.read(at('pipe')),
      probe.create(at('new')),
      probe.mkdir(at('d')),
    ];
    const policy = bwrap('--bind', t.path('keep'), t.path('m'));
    for (const _test_overrides of [{}, { worker_post_apply_kill_signal: 9 }]) {
      const { steps } = await witness({ policy, probe_plan, mutable: [t.path('m')], _test_overrides });
      expect(steps.map((step) => step.reason ?? step.verdict)).toEqual([
        ...new Array(5).fill('refused'),
        'allowed',
        'allowed',
      ]);
      expect(snapshot(t.root)).toEqual(before);
    }
  },
);

withBwrap('a create that fails and leaves its file in a bind is partial, and the file goes', async () => {
  const t = tree({ m: {}, keep: {} });
  const policy = [
    bwrap('--bind', t.path('keep'), t.path('m')),
    landlock({ [t.root]: ['make_reg', 'remove_file'] }),
  ];
  expect(await verdictsOf(policy, [probe.create(t.path('m/f'))])).toEqual(['partial']);
  expect(readdirSync(t.root, { recursive: true })).toEqual(['keep', 'm']);
});

withBwrap('a hard link to a source that only the sandbox has does not stay on the host', async () => {
  const t = tree({ view: {}, 'real/f': 'precious' });
  const policy = bwrap('--tmpfs', t.path('view'), '--symlink', t.path('real'), t.path('view/d'));
  expect(await verdictsOf(policy, [probe.link(t.path('view/d/f'), t.path('real/l'))])).toEqual(['allowed']);
  expect(readdirSync(t.path('real'))).toEqual(['f']);
});

withBwrap('a run that is cut short leaves nothing in a bind at another path', async () => {
  const t = tree({ m: {}, keep: {} });
  const policy = bwrap('--bind', t.path('keep'), t.path('m'));
  const probe_plan = Array.from({ length: 50_000 }, (_, index) => probe.create(t.path(`m/${index}`)));
  const stop = new AbortController();
  const watcher = watch(t.path('keep'), () => stop.abort());
  onTestFinished(() => watcher.close());
  await expect(witness({ policy, probe_plan }, { signal: stop.signal })).rejects.toThrow(/aborted/);
  expect(readdirSync(t.path('keep'))).toEqual([]);
});

withBwrap("a crash leaves nothing in a bind of a tmpfs of the host's", async () => {
  const t = tree();
  const shared = mkdtempSync('/dev/shm/policywitness-');
  onTestFinished(() => rmSync(shared, { recursive: true }));
  const report = await witness({
    policy: bwrap('--bind', shared, t.root),
    probe_plan: [probe.create(t.path('f')), probe.exec('/bin/sh', ['-c', 'kill -9 $PPID'])],
  });
  expect(report).toMatchObject({ normalized_outcome: 'runner_failed', steps: [{ verdict: 'allowed' }, {}] });
  expect(readdirSync(shared)).toEqual([]);
});

withBwrap('a new entry is one entry by every path that leads to it', async () => {
  const t = tree({ m: {}, keep: {}, f: '' });
  const plan = [
    ...[probe.create(t.path('m/a')), probe.create(t.path('keep/a'))],
    ...[probe.create(t.path('m/b')), probe.link(t.path('f'), t.path('keep/b'))],
  ];
  const policy = bwrap('--bind', t.path('keep'), t.path('m'), '--bind', t.path('keep'), t.path('keep'));
  expect(await verdictsOf(policy, plan)).toEqual(['allowed', 'allowed', 'allowed', 'control_failed']);
  expect(readdirSync(t.path('keep'))).toEqual([]);
});

withBwrap('a dangling link that only the sandbox has creates nothing on the host', async () => {
  const t = tree({ view: {}, real: {} });
  const policy = bwrap('--tmpfs', t.path('view'), '--symlink', t.path('real/f'), t.path('view/f'));
  expect(await verdictsOf(policy, [probe.create(t.path('view/f'))])).toEqual(['refused']);
  expect(readdirSync(t.path('real'))).toEqual([]);
});

withBwrap(
  'a profile that was lowered for the host denies nothing that it allows behind a launcher',
  async () => {
    const t = tree({ 'd/open': 'x', 'd/secret': 'x', 'copy/other': 'x' });
    const sbpl_source = `(version 1) (allow default) (deny file-read* (literal "${t.path('d/secret')}"))`;
    const policy = [
      bwrap(
        '--tmpfs',
        t.path('d'),
        '--symlink',
        '../copy/other',
        t.path('d/secret'),
        '--dir',
        t.path('d/open'),
      ),
      { format: 'sbpl', sbpl_source },
    ];
    expect(await verdictsOf(policy, [probe.read(t.path('d/open'))])).toEqual(['not_enforceable']);
  },
);

const MKDIR = process.arch === 'x64' ? 'mkdir' : 'mkdirat';

function filtered(program) {
  const file = tree().path('filter');
  writeFileSync(file, program);
  return {
    format: 'command',
    wrap: (command) => `exec bwrap --dev-bind / / --seccomp 9 ${command} 9<${shellQuote([file])}`,
  };
}

withBwrap("a launcher's filter denies calls, but one that forbids fork does not deny exec", async () => {
  const refusals = ['clone', 'clone3', MKDIR].map((name) => ({ name, errno: constants.errno.EPERM }));
  const plan = [probe.mkdir(tree().path('d'), { routes: false }), probe.exec('/bin/true')];
  expect(await verdictsOf(filtered(refuseCalls(refusals, process.arch).program), plan)).toEqual([
    'denied',
    'unexpected_error',
  ]);
  const policy = filtered(
    refuseCalls([{ name: 'getppid', errno: constants.errno.ENOSYS }], process.arch).program,
  );
  expect(await verdictsOf(policy, [probe.syscall('getppid'), probe.syscall('getuid')])).toEqual([
    'denied',
    'allowed',
  ]);
});

withBwrap("a launcher's filter that kills denies the attempt, or else the run", async () => {
  const killing = (name) => {
    const program = Buffer.from(refuseCalls([{ name, errno: 77 }], process.arch).program);
    program.writeUInt32LE(0x80000000, program.indexOf(Buffer.from([77, 0, 5, 0])));
    return filtered(program);
  };
  const probe_plan = [probe.mkdir(tree().path('d'), { routes: false }), probe.read('/etc/hosts')];
  expect(await stepsOf(killing(MKDIR), probe_plan)).toMatchObject([
    { verdict: 'denied', deny_signal: { name: 'SIGSYS' } },
    { verdict: 'allowed' },
  ]);
  expect(await witness({ policy: killing('close'), probe_plan: secret })).toMatchObject({
    normalized_outcome: 'runner_sandbox_denied',
    steps: [{ reason: 'not_run' }],
  });
});

withBwrap('a stack is applied in order, around launchers too', async () => {
  const t = tree({ 'a/f': 'x', 'b/f': 'x', 'c/f': 'x' });
  const reading = landlock({
    '/usr': ALL,
    '/lib64': ALL,
    '/etc': ALL,
    [t.path('a')]: ALL,
    [t.path('b')]: ALL,
    [process.cwd()]: ALL,
  });
  const plan = ['a', 'b', 'c'].map((name) => probe.read(t.path(name, 'f')));
  expect(errnos(await stepsOf([bwrap('--tmpfs', t.path('b')), reading], plan))).toEqual([
    'allowed null',
    'denied ENOENT',
    'denied EACCES',
  ]);
  expect(errnos(await stepsOf([reading, shell('exec "$@"')], plan))).toEqual([
    'allowed null',
    'allowed null',
    'denied EACCES',
  ]);
  const inner = { ...bwrap('--tmpfs', t.path('c')), cwd: t.path('a'), env: { WORD: "it's" } };
  const steps = await stepsOf(
    [{ format: 'command', argv: ['bwrap', '--dev-bind', '/', '/', '--tmpfs', t.path('b')] }, inner],
    [...plan, probe.exec('/bin/sh', ['-c', 'echo "$WORD" $PWD'])],
  );
  expect(errnos(steps)).toEqual(['allowed null', 'denied ENOENT', 'denied ENOENT', 'allowed null']);
  expect(steps[3].attempt.stdout).toBe(`it's ${t.path('a')}\n`);
  expect((await witness({ policy: [bwrap(), reading, bwrap()], probe_plan: [] })).normalized_outcome).toBe(
    'bad_policy',
  );
});

withBwrap('a Landlock rule behind a launcher lands where its path leads in there', async () => {
  const t = tree({ 'real/f': 'x', link: fixture.symlink('real'), 'project/f': 'x', 'other/f': 'x', d: {} });
  const launcher = bwrap(
    ...['--tmpfs', t.root, '--bind', t.path('real'), t.path('link'), '--dev-bind', '/dev/null', t.path('d')],
    ...['project', 'work'].flatMap((name) => ['--bind', t.path('project'), t.path(name)]),
    ...['--bind', t.path('other'), t.path('other')],
  );
  const rules = landlock({ [t.path('link')]: ALL, [t.path('work')]: ALL, [t.path('d')]: ALL });
  const plan = ['link/f', 'project/f', 'd', 'other/f'].map((name) => probe.read(t.path(name)));
  expect(await verdictsOf([launcher, rules], plan)).toEqual(['allowed', 'allowed', 'masked', 'denied']);
});

test('a program gets the environment that the launcher set up, plus its own', async () => {
  const t = tree();
  const policy = {
    format: 'command',
    argv: ['env', 'A=launcher', 'B=launcher'],
    cwd: t.root,
    env: { C: 'policy', HOME: null },
  };
  const [step] = await stepsOf(policy, [
    probe.exec('/bin/sh', ['-c', 'echo $A $B $C ${HOME-none} $(pwd); cat'], { env: { B: 'probe' } }),
  ]);
  expect(step.attempt.stdout).toBe(`launcher probe policy none ${t.root}\n`);
});

test("the worker's command line stays text in a shell", async () => {
  const t = tree();
  const executable = t.path("it's a $(touch pwned) worker");
  writeFileSync(executable, readFileSync(workerPath()));
  chmodSync(executable, 0o755);
  expect(
    await verdictsOf({ format: 'command', wrap: (command) => command, cwd: t.root }, secret, {
      runner: { executable },
    }),
  ).toEqual(['allowed']);
  expect(existsSync(t.path('pwned'))).toBe(false);
});

test('a large plan passes through the pipes', async () => {
  const t = tree({ f: '' });
  const verdicts = await verdictsOf(shell('cat | "$@" | cat'), new Array(5000).fill(probe.read(t.path('f'))));
  expect(new Set(verdicts)).toEqual(new Set(['allowed']));
  expect(readdirSync(t.root)).toEqual(['f']);
});

for (const [title, script, outcome, text] of [
  ['prints a banner', 'echo welcome; echo note >&2; exec "$@"', 'ok', /welcome/],
  ['says goodbye', '"$@"; echo bye; exit 3', 'ok', /failed after/],
  ['leaves a daemon', 'setsid sleep $S & exec "$@"', 'ok', /"stderr":""/],
  ['hands over to a daemon', 'exec setsid -f "$@"', 'ok', /"exit_code":0/],
  ['hangs afterwards', '"$@"; sleep $S', 'ok', /did not exit/],
  ['fails', 'echo no such profile >&2; exit 7', 'worker_spawn_failed', /exited with 7.*no such profile/],
  ['forgets the worker', 'exit 0', 'worker_spawn_failed', /without running the worker/],
  ['drops standard input', '"$@" </dev/null', 'worker_spawn_failed', /standard input/],
  ['daemonises without the worker', 'echo forked >&2; setsid sleep $S &', 'worker_spawn_failed', /forked/],
  ['hangs', 'echo waiting >&2; setsid sleep $S & sleep $S', 'runner_timeout', /waiting/],
  ['prints only noise', 'head -c 9999 /dev/urandom', 'runner_failed', /without running/],
  ['floods', 'yes', 'runner_failed', /something other/],
  ['echoes its input', 'head -c 500', 'runner_failed', /without running/],
  ['corrupts the records', '"$@" | { head -c 40; echo noise; cat; }', 'runner_failed', /something other/],
]) {
  test(`a launcher that ${title} gives ${outcome}, and leaves no process`, async () => {
    const S = uniqueSeconds();
    const timeoutMs = outcome === 'runner_timeout' ? 1000 : 30_000;
    const report = await witness(
      { policy: { ...shell(script), env: { S } }, probe_plan: secret },
      { timeoutMs },
    );
    expect(report).toMatchObject({
      normalized_outcome: outcome,
      passed: false,
      steps: [{ verdict: outcome === 'ok' ? 'allowed' : 'inconclusive' }],
    });
    expect(JSON.stringify(report)).toMatch(text);
    expect(processesWith(S)).toEqual([]);
  });
}

test('a launcher that is missing, or a wrap that fails or never returns, is an outcome', async () => {
  const outcomeOf = async (fields) => {
    const report = await witness(
      { policy: { format: 'command', ...fields }, probe_plan: secret },
      { timeoutMs: 200 },
    );
    return `${report.normalized_outcome}: ${report.error}`;
  };
  expect(await outcomeOf({ argv: ['no-such-launcher'] })).toMatch(/^worker_spawn_failed.*no-such-launcher/);
  expect(await outcomeOf({ argv: ['/etc'] })).toMatch(/^worker_spawn_failed.*EACCES/);
  expect(await outcomeOf({ argv: ['env'], cwd: '/no/such/directory' })).toMatch(
    /^worker_spawn_failed.*ENOENT/,
  );
  expect(await outcomeOf({ wrap: () => Promise.reject(new Error('not ready')) })).toMatch(
    /^worker_spawn_failed.*not ready/,
  );
  expect(await outcomeOf({ wrap: () => undefined })).toMatch(/^worker_spawn_failed.*must return/);
  expect(await outcomeOf({ wrap: () => new Promise(() => {}) })).toMatch(/^runner_timeout/);
});
