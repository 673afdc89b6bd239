import { existsSync, readFileSync } from 'node:fs';
import { expect, vi } from 'vitest';
import { probe } from '../../../lib/index.js';
import { tree } from '../../support/policies.js';
import { isRunning, processesWith, uniqueSeconds } from '../../support/processes.js';
import { withStandIn } from './like-darwin.js';
import { sbpl } from './stand-in.js';

const lookUps = (...names) => names.map((name) => probe.machLookup(name));
const predictionsOf = (report) =>
  report.steps.map(({ sandbox_check: check }) => check.missing_reason ?? check.outcome);
const NONE = 'validator_no_verdict';

for (const [word, outcome, error] of [
  ['compile-fails', 'bad_policy', /unbound variable: x/],
  ['compile-crashes', 'runner_failed', /SIGKILL/],
  ['compile-hangs', 'runner_timeout', /deadline/],
  ['apply-fails', 'sandbox_apply_failed', /EPERM/],
]) {
  withStandIn(`when ${word}, the outcome is ${outcome} and nothing is asked or tried`, async (mac) => {
    const options = word === 'compile-hangs' ? { timeoutMs: 100 } : {};
    const report = await mac.witness({ policy: sbpl(`; ${word}`), probe_plan: lookUps('a') }, options);
    expect(report).toMatchObject({
      normalized_outcome: outcome,
      sandboxed_after_apply: false,
      steps: [{ reason: 'not_run' }],
    });
    expect(report.error).toMatch(error);
    expect(predictionsOf(report)).toEqual(['validator_not_invoked']);
    expect(isRunning(report.pid)).toBe(false);
  });
}

withStandIn("a compile error has libsandbox's place, and a refused param its name", async (mac) => {
  const file = tree({ 'a.sb': '(version 1) ; compile-fails' }).path('a.sb');
  const report = await mac.witness({ policy: { format: 'sbpl', file }, probe_plan: [] });
  expect(report).toMatchObject({ normalized_outcome: 'bad_policy', file, line: 2, column: 7 });
  const refused = await mac.witness({ policy: sbpl('', { params: { REFUSED: 'x' } }), probe_plan: [] });
  expect(refused).toMatchObject({
    normalized_outcome: 'bad_policy',
    error: 'libsandbox refused the param REFUSED',
  });
});

withStandIn('a library without the symbols is unavailable', async (mac) => {
  const _test_overrides = { libsandbox_path: 'libm.so.6' };
  const report = await mac.witness({ policy: sbpl(), probe_plan: [], _test_overrides });
  expect(report.normalized_outcome).toBe('libsandbox_unavailable');
  expect(report.error).toMatch(/sandbox_create_params/);
});

withStandIn('libsandbox decides about a profile that the model refuses', async (mac) => {
  const probe_plan = lookUps('policywitness.denied');
  const policy = sbpl('(deny newly-invented)', { params: { A: 'b' } });
  for (const input of [policy, [policy]]) {
    const report = await mac.witness({ policy: input, probe_plan });
    expect(report.steps[0]).toMatchObject({
      verdict: 'denied',
      sandbox_check: { outcome: 'deny', rule: null },
    });
    expect(report.warnings[0]).toMatch(/line 2, column 7: the SBPL model cannot read .*newly-invented/);
    expect(mac.callsOf(report.pid).slice(1, 3)).toEqual(['set_param A=b', `compile ${policy.sbpl_source}`]);
  }
  const refused = await mac.witness({ policy: sbpl('(deny compile-fails)'), probe_plan });
  expect(refused.error).toMatch(/<input string>/);
  const predicted = await mac.witness({ policy, probe_plan }, { evidence: 'prediction' });
  expect(predicted.normalized_outcome).toBe('bad_policy');
});

withStandIn("the library's own limits hold on a Mac too", async (mac) => {
  const files = tree({ secret: 'not a profile' });
  for (const policy of [
    sbpl('(let loop () (loop))'),
    sbpl(`(import "${files.path('secret')}")`),
    sbpl('(deny newly-invented)', { import_paths: [files.root] }),
    { format: 'sbpl', file: files.path('missing') },
  ]) {
    const report = await mac.witness({ policy, probe_plan: [] });
    expect([report.normalized_outcome, report.runner_subprocess]).toEqual(['bad_policy', undefined]);
  }
});

for (const [fault, body, outcome, predictions] of [
  ['leaves one out', '"$REAL" "$@" | sed 2d', 'validator_unavailable', ['allow', NONE, NONE]],
  ['repeats one', '"$REAL" "$@" | sed 2p', 'validator_unavailable', ['allow', 'allow', NONE]],
  ['invents a position', `"$REAL" "$@" | sed '3s/^2/9/'`, 'validator_unavailable', ['allow', 'allow', NONE]],
  ['answers too many', '"$REAL" "$@"; echo 3 0 0', 'validator_unavailable', ['allow', 'allow', 'allow']],
  ['exits with 3', '"$REAL" "$@"; exit 3', 'validator_unavailable', ['allow', 'allow', 'allow']],
  ['mixes in text', `"$REAL" "$@" | sed '2s/^/oops/'`, 'validator_decode_failure', ['allow', NONE, NONE]],
  ['stops in a line', '"$REAL" "$@" | head -c -1', 'validator_decode_failure', ['allow', 'allow', NONE]],
  ['never ends a line', 'exec cat /dev/zero', 'validator_decode_failure', [NONE, NONE, NONE]],
  ['gives a result that means nothing', `"$REAL" "$@" | sed '2s/ 0/ 7/'`, 'ok', ['allow', 'error', 'allow']],
]) {
  withStandIn(`a validator that ${fault} gives ${outcome}, and the attempts run`, async (mac) => {
    const _test_overrides = { validator_executable_path: mac.script(body) };
    const report = await mac.witness({ policy: sbpl(), probe_plan: lookUps('a', 'b', 'c'), _test_overrides });
    expect([report.normalized_outcome, predictionsOf(report)]).toEqual([outcome, predictions]);
    expect(report.steps.map((step) => step.verdict)).toEqual(['allowed', 'allowed', 'allowed']);
  });
}

withStandIn('a crash in sandbox_check keeps the verdicts before it', async (mac) => {
  const report = await mac.witness({
    policy: sbpl(),
    probe_plan: lookUps('a', 'check-crashes', ...Array(1000).fill('c')),
  });
  expect(report).toMatchObject({
    normalized_outcome: 'validator_unavailable',
    validator_subprocess: { term_signal: 9, records: 1 },
  });
  expect(predictionsOf(report).slice(0, 3)).toEqual(['allow', NONE, NONE]);
});

withStandIn("the validator's deadline ends all that it started", async (mac) => {
  const seconds = uniqueSeconds();
  const report = await mac.witness({
    policy: sbpl(),
    probe_plan: lookUps('check-hangs'),
    _test_overrides: {
      validator_executable_path: mac.script(`sleep ${seconds} &\n"$REAL" "$@"`),
      validator_io_timeout_ms: 300,
    },
  });
  expect(report.normalized_outcome).toBe('validator_no_reply');
  await vi.waitFor(
    () => expect([...processesWith(seconds), ...processesWith(`--batch\0${report.pid}\0`)]).toEqual([]),
    20_000,
  );
});

withStandIn("the worker's fault outranks the validator's", async (mac) => {
  const _test_overrides = { validator_executable_path: '/nonexistent', worker_post_apply_kill_signal: 9 };
  const report = await mac.witness({ policy: sbpl(), probe_plan: lookUps('a'), _test_overrides });
  expect(report.normalized_outcome).toBe('runner_failed');
  expect(report.runner_subprocess.ordering.validator_disposition).toBe('not_spawned');
});

withStandIn('verdicts about a worker that has died are dropped, and its validator is ended', async (mac) => {
  const _test_overrides = {
    validator_executable_path: mac.script('"$REAL" "$@"; kill -9 $2; exec sleep 600'),
  };
  const report = await mac.witness({ policy: sbpl(), probe_plan: lookUps('a'), _test_overrides });
  expect(report).toMatchObject({
    normalized_outcome: 'runner_failed',
    validator_subprocess: { term_signal: 9 },
  });
  expect(predictionsOf(report)).toEqual([NONE]);
});

withStandIn('an abort while the validator hangs leaves no process, and tries nothing', async (mac) => {
  const pids = tree().path('pids');
  const validator_executable_path = mac.script(
    `echo $$ $2 >${pids}.new; mv ${pids}.new ${pids}; exec "$REAL" "$@"`,
  );
  const controller = new AbortController();
  const running = mac.witness(
    {
      policy: sbpl(),
      probe_plan: lookUps('policywitness.check-hangs'),
      _test_overrides: { validator_executable_path },
    },
    { signal: controller.signal },
  );
  await vi.waitFor(() => expect(existsSync(pids)).toBe(true), 20_000);
  controller.abort(new Error('enough'));
  await expect(running).rejects.toThrow('enough');
  const [validator, worker] = readFileSync(pids, 'utf8').split(' ').map(Number);
  expect([validator, worker].filter(isRunning)).toEqual([]);
  expect(mac.callsOf(worker).filter((call) => call.startsWith('attempt'))).toEqual([]);
});
