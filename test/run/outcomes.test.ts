import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { FINGERPRINT } from '../../lib/abi.js';
import { capabilities, parseReport, probe, witness, workerPath } from '../../lib/index.js';
import { compile, withCompiler } from '../support/native.js';
import { denyAll, tree, withLandlock } from '../support/policies.js';
import { isRunning, runScript } from '../support/processes.js';
import { LINUX_OUTCOMES } from './outcomes.js';

const test = withLandlock(6);
const specimen = { policy: denyAll, probe_plan: [probe.read('/etc/hosts', { expect: 'deny' })] };

for (const [outcome, cause] of Object.entries(LINUX_OUTCOMES)) {
  test(`${outcome} is reached, and its report is valid JSON data`, async () => {
    const report = await cause();
    expect(report).toMatchObject({ normalized_outcome: outcome, passed: outcome === 'ok' });
    expect(report.steps).toHaveLength(outcome === 'bad_request' ? 0 : 1);
    expect(parseReport(JSON.parse(JSON.stringify(report)))).toStrictEqual(report);
  });
}

test('a bad policy has its line and column, and its steps are not run', async () => {
  expect(await LINUX_OUTCOMES.bad_policy()).toMatchObject({
    line: 2,
    column: 8,
    steps: [{ reason: 'not_run', met: false, sandbox_check: { rc: -1 } }],
  });
});

test('a missing worker leaves no runner_subprocess, and the overrides are echoed', async () => {
  const report = await LINUX_OUTCOMES.worker_spawn_failed();
  expect(report).not.toHaveProperty('runner_subprocess');
  expect(report).toMatchObject({
    error: expect.stringMatching(/ENOENT/),
    test_overrides: { worker_executable_path: '/no/such/worker' },
  });
});

test('a hang is killed at the deadline, and the finished steps are kept', async () => {
  const report = await LINUX_OUTCOMES.runner_timeout();
  expect(report.runner_subprocess).toMatchObject({
    term_signal: 9,
    reaped: true,
    done_observed: false,
    poll_stop_reason: 'sentinel_deadline',
  });
  expect(report.steps).toMatchObject([{ verdict: 'denied', met: true }]);
  expect(isRunning(report.pid)).toBe(false);
});

test('a step that the deadline cut off is not run, and meets nothing', async () => {
  const probe_plan = [probe.exec('/bin/sleep', ['600'], { expect: 'deny' }), ...specimen.probe_plan];
  const report = await witness(
    { policy: { format: 'command', argv: ['env'] }, probe_plan },
    { timeoutMs: 300 },
  );
  const cut = { reason: 'not_run', met: false, attempt: { outcome: 'not_run_worker_died', rc: -1 } };
  expect(report).toMatchObject({
    normalized_outcome: 'runner_timeout',
    runner_subprocess: { partial_steps: true },
    steps: [cut, cut],
  });
});

test('a late ready byte does no harm', async () => {
  const report = await witness({ ...specimen, _test_overrides: { worker_pre_ready_hang_ms: 1300 } });
  expect(report).toMatchObject({ passed: true, runner_subprocess: { ready_byte_received: false } });
});

test('an empty plan runs, and an unknown attempt or filter spoils only its own step', async () => {
  expect(await witness({ ...specimen, probe_plan: [] })).toMatchObject({
    passed: true,
    sandboxed_after_apply: true,
  });
  const [read] = specimen.probe_plan;
  const probe_plan = [
    { attempt: { kind: 'file', action: 'shred', target: '/etc/hosts' } },
    { ...read, sandbox_check: { operation: 'file-read-data', filter: { kind: 'aura', value: 'x' } } },
    read,
  ];
  expect((await witness({ ...specimen, probe_plan })).steps).toMatchObject([
    { reason: 'unsupported', attempt: { outcome: 'unsupported', missing_reason: 'attempt_not_supported' } },
    { verdict: 'denied', sandbox_check: { outcome: 'prediction_unavailable', rc: -1 } },
    { verdict: 'denied' },
  ]);
});

test('with evidence: prediction nothing runs, and an unknown answer meets nothing', async () => {
  const t = tree();
  const probe_plan = [
    probe.create(t.path('f'), { expect: 'deny' }),
    probe.machLookup('a', { expect: 'deny' }),
  ];
  const report = await witness({ ...specimen, probe_plan, mutable: [t.root] }, { evidence: 'prediction' });
  expect(report).toMatchObject({
    evidence: 'prediction',
    passed: false,
    steps: [{ met: true, verdict: 'inconclusive' }, { met: false }],
  });
  expect(report).not.toHaveProperty('runner_subprocess');
});

test('a prediction comes with the warning that explains it', async () => {
  const policy = {
    format: 'sbpl',
    sbpl_source: '(version 1) (deny default) (allow file-read* (subpath "/tmp/x"))',
  };
  const report = await witness({ policy, probe_plan: [probe.read('/tmp/x/f')] }, { evidence: 'prediction' });
  expect(report).toMatchObject({
    steps: [{ sandbox_check: { outcome: 'deny' } }],
    warnings: [expect.stringContaining('/private')],
  });
});

test("a user's copy of the worker runs, unless it is of another version", async () => {
  const copy = tree().path('worker');
  copyFileSync(workerPath(), copy);
  expect((await witness({ ...specimen, runner: { executable: copy } })).passed).toBe(true);

  const bytes = readFileSync(copy);
  const fingerprint = Buffer.from(Uint32Array.of(FINGERPRINT).buffer);
  for (let at = bytes.indexOf(fingerprint); at >= 0; at = bytes.indexOf(fingerprint)) bytes[at] ^= 1;
  // Only x64 keeps a 32-bit constant in one piece.
  writeFileSync(copy, process.arch === 'x64' ? bytes : '#!/bin/sh\nexit 81\n');
  for (const policy of [denyAll, { format: 'command', argv: ['env'] }]) {
    const report = await witness({ ...specimen, policy, runner: { executable: copy } });
    expect(report).toMatchObject({
      normalized_outcome: 'worker_spawn_failed',
      error: expect.stringMatching(/does not match/),
    });
  }
});

withCompiler('a host without Landlock gives sandbox_unavailable, and attempts nothing', async () => {
  const t = tree();
  const source = `
    #include <errno.h>
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
      struct sock_filter code[] = {
          BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 444, 0, 1),
          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
      return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) || execv(argv[1], argv + 1);
    }`;
  const script = `
    const reports = await Promise.all(data.policies.map((policy) => pw.witness({ ...data.specimen, policy })));
    console.log(JSON.stringify({ reports, capabilities: pw.capabilities() }));`;
  const policies = [denyAll, { format: 'sbpl', sbpl_source: '(version 1) (allow default)' }];
  const data = { policies, specimen: { probe_plan: [probe.create(t.path('made'))], mutable: [t.root] } };
  const result = await runScript(script, data, { prefix: [compile(t.root, 'without-landlock', source)] });
  expect(result.reports).toMatchObject(
    new Array(2).fill({ normalized_outcome: 'sandbox_unavailable', steps: [{ reason: 'not_run' }] }),
  );
  expect(result.capabilities).toMatchObject({
    landlock_abi: 0,
    formats: { landlock: { enforceable: false }, command: { enforceable: true } },
  });
  expect(() => readFileSync(t.path('made'))).toThrow(/ENOENT/);
});

test('capabilities says what a run then does', async () => {
  const { formats, landlock_abi, landlock_rights } = capabilities();
  const { host, enforcement } = await witness(specimen);
  expect([landlock_abi, formats.landlock.backend]).toEqual([host.landlock_abi, enforcement.backend]);
  expect(formats.sbpl).toMatchObject({ enforceable: true, lowered: true });
  expect(landlock_rights).toContain('signal');
});
