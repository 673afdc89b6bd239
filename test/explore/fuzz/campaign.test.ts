import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, onTestFinished, vi } from 'vitest';
import { fuzz } from '../../../lib/explore/index.js';
import { LandlockModel } from '../../../lib/policy/landlock/model.js';
import { ALL, allowAll, denyAll, landlock, tree } from '../../support/policies.js';
import { root } from '../../support/prerequisites.js';
import { onKernel, seccomp } from '../helpers.js';
import { beneath, home, listPlans } from './helpers.js';

const quick = { seed: 1, runs: 300 };

onKernel('a model that is wrong gives a mismatch, by the plainest path', async () => {
  const t = home();
  const { predict } = LandlockModel.prototype;
  const spy = vi.spyOn(LandlockModel.prototype, 'predict').mockImplementation(function (access) {
    const wrong = access.action === 'write' && access.path.endsWith('/key');
    return wrong ? { outcome: 'deny', rule: { text: 'wrong' } } : predict.call(this, access);
  });
  onTestFinished(() => spy.mockRestore());
  const result = await fuzz(allowAll, { ...quick, roots: [t.root] });
  expect(listPlans(result, t)).toEqual(['open_write W/app-keys/key']);
  expect(result).toMatchObject({ passed: false, findings: [{ kind: 'mismatch', step: { mismatch: true } }] });
});

onKernel('rules that decided nothing are listed', async () => {
  const t = home();
  const { unusedRules } = await fuzz(landlock({ [t.path('app')]: ALL, [t.path('gone')]: ALL }), quick);
  expect(unusedRules.map(({ text }) => text)).toEqual([`abi.all beneath ${t.path('gone')}`]);
  const args = [{ index: 1, op: 'SCMP_CMP_EQ', value: 21522 }];
  const bounded = seccomp({ names: ['ioctl'], action: 'SCMP_ACT_ERRNO', args });
  expect(await fuzz(bounded, { seed: 1, runs: 700 })).toMatchObject({ passed: true, unusedRules: [] });
});

onKernel('a seed gives the same result, and shards share the probes and each prove everything', async () => {
  const t = home();
  const policy = landlock({ [t.root]: ['read_file', 'make_dir'] });
  const mustDeny = [
    ...beneath(t.path('ssh'), 'read', 'mkdir', 'rename'),
    ...beneath(t.path('app/a'), 'write'),
  ];
  const options = { seed: 7, runs: 600, mutable: [t.root], mustDeny };
  const whole = await fuzz(policy, options);
  expect((await fuzz(policy, options)).findings).toEqual(whole.findings);
  const shards = await Promise.all(
    [0, 1, 2].map((index) => fuzz(policy, { ...options, shard: { index, count: 3 } })),
  );
  // Another test may hold the port that stands for all others, and then its few probes are left out.
  if ([whole, ...shards].every(({ limits }) => limits.length === 0)) {
    expect(shards.reduce((sum, { runs }) => sum + runs, 0)).toBe(whole.runs);
  }
  expect(shards.every(({ runs }) => runs > 100 && runs < 300)).toBe(true);
  for (const { findings, coverage } of shards)
    expect([findings, coverage]).toEqual([whole.findings, whole.coverage]);
});

onKernel('a run that fails is reported, and proves nothing', async () => {
  const result = await fuzz(
    { format: 'command', argv: ['false'] },
    { mustDeny: beneath(home().root, 'read') },
  );
  expect(result).toMatchObject({
    passed: false,
    runs: 0,
    failures: [{ outcome: 'worker_spawn_failed' }],
    coverage: [{ proved: false, reason: 'a run failed' }],
  });
});

onKernel('the time budget ends a call, which keeps what it found and proves nothing more', async () => {
  const t = home();
  const result = await fuzz(allowAll, {
    runs: 1e12,
    timeoutMs: 3000,
    mustDeny: beneath(t.path('ssh'), 'read'),
  });
  expect(result).toMatchObject({ timedOut: true, findings: [{ kind: 'violation' }] });
  const hanging = { format: 'command', wrap: () => new Promise(() => {}) };
  expect(await fuzz(hanging, { timeoutMs: 50 })).toMatchObject({ passed: false, timedOut: true, runs: 0 });
});

onKernel('a walk of the whole disk ends with the time budget or the signal', async () => {
  const options = { mustDeny: [{ glob: '/**/.env', actions: ['read'] }] };
  const { passed, coverage } = await fuzz(denyAll, { ...options, timeoutMs: 20 });
  expect([passed, coverage[0].reason]).toEqual([false, 'the time budget of 20 ms ended the call']);
  await expect(fuzz(denyAll, { ...options, signal: AbortSignal.timeout(20) })).rejects.toMatchObject({
    name: 'TimeoutError',
  });
});

onKernel('mismatches are looked for on a sample of a large root, and the result says so', async () => {
  const t = tree(Object.fromEntries(Array.from({ length: 600 }, (_, index) => [index, ''])));
  const { limits } = await fuzz(allowAll, { roots: [t.root], runs: 10 });
  expect(limits).toContain(`mismatches were looked for on a sample of what is in ${t.root}`);
});

onKernel('progress goes to standard error only if that is a terminal, and is wiped', async () => {
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  const { isTTY } = process.stderr;
  onTestFinished(() => {
    write.mockRestore();
    process.stderr.isTTY = isTTY;
  });
  const slow = { format: 'command', argv: ['sh', '-c', 'sleep 0.11; exec "$@"', 'sh'] };
  const mustDeny = beneath(home().path('ssh'), 'read');
  for (const [terminal, progress] of [
    [false, true],
    [true, false],
    [true, undefined],
  ]) {
    expect(write).not.toHaveBeenCalled();
    process.stderr.isTTY = terminal;
    await fuzz(slow, { progress, mustDeny });
  }
  expect(write.mock.calls[0][0]).toMatch(/^\rfuzz: /);
  expect(write.mock.lastCall).toEqual(['\r\x1b[K']);
});

onKernel("fuzz and diff end under node:test's mock timers, and so does their time budget", async () => {
  const t = home();
  const source = `
    import { mock } from 'node:test';
    import { diff, fuzz } from 'policywitness/fuzz';
    mock.timers.enable();
    const [policy, options] = ${JSON.stringify([denyAll, { mutable: [t.root], mustDeny: beneath(t.path('ssh'), 'read') }])};
    const endless = await fuzz(policy, { runs: 1e12, timeoutMs: 200 });
    console.log((await fuzz(policy, options)).passed, (await diff(policy, policy)).passed, endless.timedOut);`;
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', source], {
    cwd: root,
    timeout: 50_000,
  });
  expect(stdout).toBe('true true true\n');
});
