import { chmodSync, readFileSync, statSync } from 'node:fs';
import { expect } from 'vitest';
import { probe } from '../../lib/index.js';
import { allowAll, stepsOf, tree, withLandlock } from '../support/policies.js';
import { processesWith, runScript, uniqueSeconds } from '../support/processes.js';

const test = withLandlock();
const shell = async (script, options = {}) =>
  (
    await stepsOf(allowAll, [
      probe.exec('/bin/sh', ['-c', script], { env: { PATH: process.env.PATH }, ...options }),
    ])
  )[0];

test('the exit code and both streams are recorded', async () => {
  const step = await shell('echo out; echo é >&2; exit 3', { expect: 'allow' });
  expect(step).toMatchObject({
    verdict: 'allowed',
    met: false,
    comparison: { observation: 'succeeded', observation_basis: 'spawned_child' },
  });
  expect(step.attempt).toMatchObject({
    outcome: 'exec_failed',
    exit_code: 3,
    child_exit_code: 3,
    stdout: 'out\n',
    stderr: 'é\n',
    errno: null,
  });
  expect((await shell('exit 3', { expect: 'allow', exitCode: 3 })).met).toBe(true);
  expect((await shell('exit 3', { expect: 'deny' })).met).toBe(false);
});

test("a program's death by SIGSYS is no denial of the exec", async () => {
  expect(await shell('kill -SYS $$')).toMatchObject({
    verdict: 'allowed',
    deny_signal: null,
    attempt: { child_term_signal: 31, child_exit_code: -1 },
  });
});

test('arguments stay as they are, and the environment is only what was given', async () => {
  const plan = [
    probe.exec('/usr/bin/printf', ['[%s]', '', 'a b', '$HOME', '日本']),
    probe.exec('/usr/bin/env'),
    probe.exec('/usr/bin/env', { env: { A: 'b=c' } }),
  ];
  expect((await stepsOf(allowAll, plan)).map((step) => step.attempt.stdout)).toEqual([
    '[][a b][$HOME][日本]',
    '',
    'A=b=c\n',
  ]);
});

test('a program gets three descriptors, no blocked signal and no terminal', async () => {
  const plan = [
    probe.exec('/bin/ls', ['/proc/self/fd']),
    probe.exec('/bin/grep', ['-E', 'SigBlk|SigIgn', '/proc/self/status']),
    probe.exec('/bin/cat'),
  ];
  const [descriptors, signals, input] = (await stepsOf(allowAll, plan)).map((step) => step.attempt.stdout);
  expect(descriptors).toBe('0\n1\n2\n3\n');
  // The C library keeps signals 32 and 33 to itself.
  expect(signals).toMatch(/^SigBlk:\t0+\nSigIgn:\t\w{8}[08]0{7}\n$/);
  expect(input).toBe('');
});

test('output is cut at 64 KiB and marked', async () => {
  const { attempt } = await shell(
    'head -c 3000000 /dev/zero | tr "\\0" x; head -c 65536 /dev/zero | tr "\\0" y >&2',
  );
  expect(attempt.stdout).toBe(`${'x'.repeat(65_536)}\n... [truncated]`);
  expect(attempt.stderr).toBe('y'.repeat(65_536));
});

test('a program that hangs or floods is killed at its deadline, and the plan goes on', async () => {
  const plan = [
    probe.exec('/usr/bin/yes', { timeoutMs: 100, expect: 'allow' }),
    probe.exec('/bin/sleep', ['600'], { timeoutMs: 50 }),
    probe.read('/etc/hosts'),
  ];
  const killed = { verdict: 'allowed', attempt: { child_timed_out: true, child_term_signal: 9 } };
  expect(await stepsOf(allowAll, plan)).toMatchObject([
    { ...killed, met: false },
    killed,
    { verdict: 'allowed' },
  ]);
});

test('the whole process tree is gone when the run ends', async () => {
  const seconds = uniqueSeconds();
  const t = tree();
  const daemon = `(setsid sh -c 'sleep ${seconds} & echo up > ${t.path('up')}; exec sleep ${seconds}' &)`;
  const step = await shell(`sleep ${seconds} & ${daemon}; until [ -s ${t.path('up')} ]; do sleep 0.01; done`);
  expect(step.attempt).toMatchObject({ child_exit_code: 0, child_timed_out: false });
  expect(readFileSync(t.path('up'), 'utf8')).toBe('up\n');
  expect(processesWith(seconds)).toEqual([]);
});

test("a worker has the caller's working directory and umask of the moment", async () => {
  const t = tree({ a: {}, b: {} });
  chmodSync(t.root, 0o755);
  const script = `
    const run = async () => (await pw.witness(data.specimen)).steps[0].attempt.stdout;
    const first = await run();
    process.chdir('../b');
    process.umask(0o277);
    console.log(JSON.stringify([first.split('\\n')[0], await run()]));
    await pw.witness({ ...data.specimen, mutable: ['.'], probe_plan: [pw.probe.create('f')] });`;
  const specimen = { policy: allowAll, probe_plan: [probe.exec('/bin/sh', ['-c', 'pwd; umask'])] };
  expect(await runScript(script, { specimen }, { cwd: t.path('a') })).toEqual([
    t.path('a'),
    `${t.path('b')}\n0277\n`,
  ]);
  expect(statSync(t.path('b/f')).mode & 0o777).toBe(0o400);
});

test('keeps no more than 256 MiB of output, and marks what it drops', async () => {
  const flood = probe.exec('/bin/sh', ['-c', 'printf %65536s; printf %65536s >&2']);
  const steps = await stepsOf(allowAll, new Array(2049).fill(flood));
  expect(steps[2047].attempt.stderr).toHaveLength(65_536);
  expect(steps[2048]).toMatchObject({ verdict: 'allowed', attempt: { stdout: '\n... [truncated]' } });
});
