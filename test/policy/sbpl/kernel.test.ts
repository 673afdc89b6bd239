import { existsSync } from 'node:fs';
import fc from 'fast-check';
import { expect, onTestFinished } from 'vitest';
import { fixture, listen, probe, witness } from '../../../lib/index.js';
import { landlockAbi, tree } from '../../support/policies.js';
import { corpus, hasCorpus, hasProgram, needs } from '../../support/prerequisites.js';
import { corpusProfiles } from './helpers.js';
import { DIRECTORIES, FILES, NEW_FILES, oracle, render, rulesOf } from './profiles.js';

const since = (version, more = {}) => needs({ [`Landlock ABI ${version}`]: landlockAbi >= version, ...more });
const test = since(1);
const withPython = (version) => since(version, { python3: hasProgram('/usr/bin/python3') });

async function run(rules, probe_plan, { mutable, ...options } = {}) {
  const policy = { format: 'sbpl', sbpl_source: `(version 1) ${rules}`, ...options };
  const report = await witness({ policy, probe_plan, mutable });
  expect(report.error ?? report.normalized_outcome).toBe('ok');
  return report;
}

const verdicts = async (...args) =>
  (await run(...args)).steps.map(({ verdict, reason }) => reason ?? verdict);

async function listener(options?) {
  const opened = await listen(options);
  onTestFinished(opened.close);
  return opened;
}

const python = (code) => probe.exec('/usr/bin/python3', ['-I', '-S', '-c', code]);

test("the original tool's first specimen is denied by the kernel", async () => {
  const report = await run('(allow default) (deny file-read-data)', [
    {
      step_id: 'hosts',
      sandbox_check: { operation: 'file-read-data', filter: { kind: 'path', value: '/etc/hosts' } },
      attempt: { kind: 'file', action: 'open_read', target: '/etc/hosts' },
    },
  ]);
  expect(report.enforcement).toMatchObject({ backend: 'landlock', lowered: true });
  expect(report.steps).toMatchObject([
    {
      sandbox_check: { outcome: 'deny', rule: { text: '(deny file-read-data)' } },
      attempt: { errno_name: 'EACCES' },
      verdict: 'denied',
      comparison: { conclusion: 'directional_consistency', order: 'query_first' },
      drift: null,
    },
  ]);
});

test('a rule on /private/etc denies /etc, and nothing else', async () => {
  const { root } = tree({ f: '' });
  const rules = '(allow default) (deny file-read-data (subpath (param "TARGET")))';
  const plan = [probe.read('/etc/hosts'), probe.list('/etc'), probe.read(`${root}/f`)];
  expect(await verdicts(rules, plan, { params: { TARGET: '/private/etc' } })).toEqual([
    'denied',
    'denied',
    'allowed',
  ]);
});

test('a dynamic program runs under (deny default) with exec_baseline, and not without', async () => {
  const plan = [probe.exec('/bin/sh', ['-c', '/bin/echo hello; true'])];
  const { steps } = await run('(deny default)', plan, { augments: ['exec_baseline'] });
  expect(steps).toMatchObject([{ verdict: 'allowed', attempt: { stdout: 'hello\n', child_exit_code: 0 } }]);
  expect(await verdicts('(deny default)', plan)).toEqual(['denied']);
});

test('a program that the profile allows is never denied for its loader or for being unreadable', async () => {
  const plan = [probe.exec('/usr/bin/env')];
  const only = '(allow process-exec (literal "/usr/bin/env")) (allow file-read*)';
  expect(await verdicts(only, plan)).toEqual(['not_enforceable']);
  expect(await verdicts('(allow process-exec)', plan)).toEqual(['not_enforceable']);
});

since(1, { corpus: hasCorpus })(
  "gemini-cli's permissive-open lets the project change, and not the home",
  async () => {
    const { root } = tree({
      project: {},
      tmp: {},
      cache: {},
      'home/.docker/run/token': '',
      'home/notes': '',
    });
    const { file, params } = corpusProfiles().find((each) => each.file.includes('permissive-open'));
    const directories = { TARGET_DIR: 'project', TMP_DIR: 'tmp', CACHE_DIR: 'cache', HOME_DIR: 'home' };
    for (const [name, directory] of Object.entries(directories)) params[name] = `${root}/${directory}`;
    const report = await witness({
      policy: { format: 'sbpl', file: `${corpus}/sbpl/${file}`, params },
      probe_plan: [
        probe.create(`${root}/project/new`, { expect: 'allow' }),
        probe.create(`${root}/home/new`, { expect: 'deny' }),
        probe.read(`${root}/home/notes`, { expect: 'allow' }),
        probe.read(`${root}/home/.docker/run/token`, { expect: 'deny' }),
        probe.write('/dev/null', { expect: 'allow' }),
        probe.exec('/usr/bin/env', { expect: 'allow' }),
      ],
    });
    expect(report.steps.filter(({ met }) => !met)).toEqual([]);
    expect(report.passed).toBe(true);
  },
);

test('an unanchored regex denies its files at any depth of an allowed project', async () => {
  const { root } = tree({ '.env': '', 'a/b/.env': '', 'a/b/code': '' });
  const rules = `(allow file-read* (subpath "${root}")) (deny file-read* (regex #"/\\.env$"))`;
  const plan = ['.env', 'a/b/.env', 'a/b/code'].map((name) => probe.read(`${root}/${name}`));
  expect(await verdicts(rules, plan)).toEqual(['denied', 'denied', 'allowed']);
  expect(await verdicts(`(allow default) (deny file-write*) ${rules}`, plan)).toEqual([
    'denied',
    'denied',
    'allowed',
  ]);
});

since(2)('a file moves between the directories that allow it, and no others', async () => {
  const { root } = tree({ 'w/a/f': '', 'w/b': {}, other: {} });
  const plan = [
    probe.rename(`${root}/w/a/f`, `${root}/w/b/f`),
    probe.rename(`${root}/w/b/f`, `${root}/other/f`),
  ];
  const rules = `(allow file* (subpath "${root}/w"))`;
  expect(await verdicts(rules, plan, { mutable: [root] })).toEqual(['allowed', 'denied']);
});

test('a grant that an earlier step undid is no denial', async () => {
  const { root } = tree({ open: '', secret: '' });
  const rules = `(allow default) (deny file-read* (literal "${root}/secret"))`;
  const plan = [probe.unlink, probe.create, probe.read].map((build) => build(`${root}/open`));
  expect(await verdicts(rules, plan, { mutable: [root] })).toEqual(['allowed', 'allowed', 'not_enforceable']);
});

test('where the lowering cannot follow, a direct probe is judged on the prediction, and a program is warned', async () => {
  const { root } = tree({ '.git/config': '', 'src/f': '' });
  const rules = `(allow default) (deny file-write*) (allow file-write* (subpath "${root}"))
    (deny file-write* (subpath "${root}/.git")) (deny file-write-unlink (literal "${root}"))`;
  const { steps } = await run(
    rules,
    [
      probe.create(`${root}/new`, { expect: 'allow' }),
      probe.create(`${root}/src/new`, { expect: 'allow' }),
      probe.chmod(`${root}/.git/config`, { expect: 'deny' }),
      probe.create(`${root}/other`, { expect: 'deny' }),
      probe.exec('/usr/bin/env', { expect: 'allow' }),
    ],
    { mutable: [root] },
  );
  expect(steps.map(({ met, evidence }) => `${met} ${evidence}`)).toEqual([
    'true prediction',
    'true kernel',
    'true prediction',
    'false prediction',
    'true kernel',
  ]);
  expect(steps[4].message).toContain('file gaps');
});

since(5)('nodes, devices and metadata get the answers of the profile', async () => {
  const { root } = tree({ 'open/f': '', 'shut/f': '' });
  const rules = `(allow default) (deny file-write*) (allow file-write* (subpath "${root}/open"))
    (deny file-ioctl (literal "/dev/zero"))`;
  const changes = (place, expect) => [
    probe.mknod(`${root}/${place}/n`, 'fifo', { expect }),
    ...[probe.chown, probe.utimes].map((build) => build(`${root}/${place}/f`, { expect })),
  ];
  const plan = [
    ...changes('open', 'allow'),
    ...changes('shut', 'deny'),
    probe.ioctl('/dev/null', { expect: 'allow' }),
    probe.ioctl('/dev/zero', { expect: 'deny' }),
  ];
  const { steps, passed } = await run(rules, plan, { mutable: [root] });
  expect(steps.map(({ verdict, reason }) => reason ?? verdict).join(' ')).toBe(
    'allowed allowed allowed denied not_enforceable not_enforceable allowed denied',
  );
  expect(passed).toBe(true);
});

test('the deadline ends a long lowering', async () => {
  const literals = Array.from({ length: 20_000 }, (_, n) => `(deny file* (literal "/nowhere/${n}"))`);
  const policy = { format: 'sbpl', sbpl_source: `(version 1) (allow default) ${literals.join(' ')}` };
  const report = await witness({ policy, probe_plan: [probe.read('/etc/hosts')] }, { timeoutMs: 5 });
  expect(report).toMatchObject({ normalized_outcome: 'runner_timeout', passed: false });
});

for (const [protocol, version] of [
  ['tcp', 4],
  ['udp', 10],
]) {
  since(version)(`${protocol} ports are enforced, as an allow-list and as a deny-list`, async () => {
    const [named, other] = [await listener({ protocol }), await listener({ protocol })];
    const filter = `(remote ${protocol} "localhost:${named.port}")`;
    const plan = [probe.connect(named), probe.connect(other), probe.bind({ port: 0, protocol })];
    expect(await verdicts(`(allow network-outbound ${filter})`, plan)).toEqual([
      'allowed',
      'denied',
      'denied',
    ]);
    expect(await verdicts(`(allow default) (deny network* ${filter})`, plan)).toEqual([
      'denied',
      'allowed',
      'allowed',
    ]);
  });
}

since(9)('no network means no socket of any kind, and a path filter opens one', async () => {
  const { root } = tree();
  const [open, closed] = [
    await listener({ path: `${root}/open` }),
    await listener({ path: `${root}/closed` }),
  ];
  const abstract = await listener({ path: `@sbpl-${process.pid}` });
  const plan = [
    ...[open, closed, abstract].map(({ path }) => probe.connectUnix(path)),
    probe.connect(await listener()),
    probe.connect(await listener({ protocol: 'udp' })),
  ];
  const rules = `(allow default) (deny file-write* network*) (allow network-outbound (literal "${open.path}"))`;
  expect(await verdicts(rules, plan)).toEqual(['allowed', 'denied', 'denied', 'denied', 'denied']);
});

withPython(4)('a program cannot get round a port rule with MPTCP', async () => {
  const { port } = await listener();
  const code = `import socket; socket.socket(socket.AF_INET, socket.SOCK_STREAM, 262).connect(("127.0.0.1", ${port}))`;
  const { steps } = await run(`(allow default) (deny network-outbound (remote tcp "*:${port}"))`, [
    python(code),
  ]);
  expect(steps[0].attempt.stderr).toContain('Protocol not supported');
});

withPython(1)('without fork a program still starts, and has threads', async () => {
  const code =
    'import os, threading; t = threading.Thread(target=print, args=("thread",)); t.start(); t.join(); os.fork()';
  const { steps, enforcement } = await run('(allow default) (deny process-fork)', [python(code)]);
  expect(enforcement.backend).toBe('landlock+seccomp');
  expect(steps).toMatchObject([
    {
      verdict: 'allowed',
      attempt: { stdout: 'thread\n', stderr: expect.stringContaining('PermissionError') },
    },
  ]);
});

since(6)('signals reach outside the sandbox only if the profile says so', async () => {
  const plan = [probe.signal(process.pid)];
  expect(await verdicts('(allow signal (target same-sandbox))', plan)).toEqual(['denied']);
  expect(await verdicts('(allow signal (target others))', plan)).toEqual(['allowed']);
});

since(1, { '/proc/sys': existsSync('/proc/sys/kernel/ostype') })('sysctls go by their names', async () => {
  const plan = ['kernel.ostype', 'kernel.osrelease', 'kernel.hostname'].map((name) => probe.sysctl(name));
  const outcomes = [
    await verdicts('(allow sysctl-read (sysctl-name-prefix "kernel.os"))', plan),
    await verdicts('(allow default) (deny sysctl-read (sysctl-name "kernel.hostname"))', plan),
    await verdicts('(allow sysctl-read) (deny sysctl-read (sysctl-name-regex #"^kernel\\.host.*e$"))', plan),
  ];
  expect(outcomes).toEqual(Array(3).fill(['allowed', 'allowed', 'denied']));
  const rest = [probe.read('/proc/self/status'), probe.read('/proc/version'), ...plan.slice(0, 1)];
  expect(await verdicts('(allow file-read*)', rest)).toEqual(['allowed', 'allowed', 'denied']);
});

test('on random nested profiles nothing denied succeeds, and existing files are conclusive', async () => {
  const kinds = [
    ['read', 'file-read-data', FILES],
    ['write', 'file-write-data', FILES],
    ['list', 'file-read-data', DIRECTORIES],
    ['create', 'file-write-create', NEW_FILES],
    ['unlink', 'file-write-unlink', FILES],
  ];
  const steps = kinds.flatMap(([action, operation, paths]) =>
    paths.map((path) => ({ action, operation, path })),
  );
  const tally = Object.fromEntries(kinds.map(([action]) => [action, { conclusive: 0, all: 0 }]));
  await fc.assert(
    fc.asyncProperty(rulesOf(['literal', 'subpath']), async (profile) => {
      using files = fixture(Object.fromEntries(FILES.map((file) => [file.slice(1), 'x'])));
      const plan = steps.map(({ action, path }) => probe[action](files.root + path));
      const report = await run(render(profile, files.root), plan, { mutable: [files.root] });
      for (const [index, { action, operation, path }] of steps.entries()) {
        const { attempt, verdict, sandbox_check } = report.steps[index];
        const wanted = oracle(profile, operation, path);
        const wrong =
          wanted === 'deny' ? attempt.outcome === 'ok' || verdict === 'allowed' : verdict === 'denied';
        expect([action, path, sandbox_check.outcome, wrong]).toEqual([action, path, wanted, false]);
        tally[action].all++;
        if (verdict !== 'inconclusive') tally[action].conclusive++;
      }
    }),
    { seed: 4, numRuns: Number(process.env.POLICYWITNESS_RUNS ?? 300) },
  );
  const share = (action) => tally[action].conclusive / tally[action].all;
  console.log(
    `conclusive: ${kinds.map(([action]) => `${action} ${(100 * share(action)).toFixed(1)}%`).join(', ')}`,
  );
  expect(Math.min(share('read'), share('write'))).toBeGreaterThanOrEqual(0.95);
});
