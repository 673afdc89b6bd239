import { copyFileSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { fixture, parseReport, probe } from '../../../lib/index.js';
import { Deadline } from '../../../lib/run/deadline.js';
import { planSteps } from '../../../lib/specimen/plan.js';
import { tree } from '../../support/policies.js';
import { withStandIn } from './like-darwin.js';
import { sbpl } from './stand-in.js';

const verdictsOf = (report) => report.steps.map((step) => step.reason ?? step.verdict);
const asking = (operation, kind, value?) => ({
  ...probe.read('/dev/null'),
  sandbox_check: { operation, filter: { kind, value } },
});

withStandIn('it compiles, applies, asks about every step, and only then attempts', async (mac) => {
  const files = tree({ open: '', denied: '' });
  const policy = sbpl('(deny file-read-data (literal (param "SECRET")) (regex #"/denied$"))', {
    params: { SECRET: files.path('denied'), EMPTY: '', ODD: '"é\n' },
    augments: ['exec_baseline'],
  });
  const report = await mac.witness({
    policy,
    probe_plan: [
      probe.read(files.path('open'), { expect: 'allow' }),
      probe.read(files.path('denied'), { expect: 'deny', routes: false }),
    ],
  });
  expect(mac.callsOf(report.pid)).toEqual([
    'create_params',
    `set_param SECRET=${files.path('denied')}`,
    'set_param EMPTY=',
    'set_param ODD="é\n',
    expect.stringMatching(/^compile \(version 1\).*"SECRET".*\(allow process-fork\)/s),
    'free_params',
    'apply',
    `check file-read-data 0x40000001 ${files.path('open')}`,
    `check file-read-data 0x40000001 ${files.path('denied')}`,
    'attempt open',
    'attempt denied',
  ]);
  expect(parseReport(JSON.parse(JSON.stringify(report)))).toMatchObject({
    passed: true,
    enforcement: { backend: 'seatbelt', lowered: false },
    validator_subprocess: { exit_code: 0, reaped: true, records: 2 },
  });
  expect(report.steps[0].drift).toBe(false);
  expect(report.steps[1]).toMatchObject({
    sandbox_check: {
      outcome: 'deny',
      result_source: 'validator',
      pid: report.pid,
      filter_type_id: 1,
      rule: { line: 2 },
    },
    comparison: { order: 'query_first', conclusion: 'directional_consistency' },
  });
});

withStandIn('no rule is named against the validator', async (mac) => {
  const files = tree({ denied: '', open: '' });
  const report = await mac.witness({
    policy: sbpl('(deny file-read-data (regex #"/open$"))'),
    probe_plan: [probe.read(files.path('denied')), probe.read(files.path('open'))],
  });
  expect(report.steps.map(({ sandbox_check: { outcome, rule } }) => [outcome, rule])).toEqual([
    ['deny', null],
    ['allow', null],
  ]);
  expect(report.warnings.at(-1)).toMatch(/model disagrees .* step-1, step-2$/);
});

withStandIn('what sandbox_check cannot answer is not put to it', async (mac) => {
  const files = tree({ file: '', link: fixture.symlink('file') });
  const report = await mac.witness({
    policy: sbpl(),
    probe_plan: [
      probe.read(files.path('missing')),
      probe.unlink(files.path('link')),
      probe.sysctl('kern.ostype'),
      asking('iokit-open-service', 'iokit_registry_entry_class', 'X'),
      asking('iokit-open-user-client', 'iokit_user_client_class', 'X'),
      asking('file-read-data', 'colour', 'red'),
      asking('network-outbound', 'remote_ip', '127.0.0.1:1'),
      probe.create(files.path('new')),
    ],
  });
  const causes = report.steps.map(
    ({ comparison, sandbox_check }) =>
      comparison.limitations.find((each) => each.startsWith('query_plan:'))?.slice(11) ??
      sandbox_check.result_source,
  );
  expect(causes).toEqual([
    ...Array(2).fill('path_unresolved_at_planning'),
    ...Array(3).fill('prediction_unavailable_pair'),
    'unrecognized_filter_kind',
    'model',
    'model',
  ]);
  expect(report.steps[0].sandbox_check).toMatchObject({ outcome: 'prediction_unavailable', rc: -1 });
  expect(report.runner_subprocess.ordering.validator_disposition).toBe('not_needed');
  expect(report.validator_subprocess).toBeUndefined();
});

withStandIn('a query that the validator refuses spoils only its own step', async (mac) => {
  const report = await mac.witness({
    policy: sbpl(),
    probe_plan: [
      asking('process-exec', 'path', '/bin/sh'),
      asking('file-read-data', 'sysctl_name', 'kern.ostype'),
      asking('mach-lookup', 'local_name', 'check-errs'),
      asking('mach-lookup', 'global_name', 'é'),
      asking('process-fork', 'none'),
    ],
  });
  expect(report.normalized_outcome).toBe('ok');
  expect(report.steps.map(({ sandbox_check: { outcome, rc } }) => `${outcome} ${rc}`)).toEqual([
    'unsupported_operation -1',
    'error -1',
    'error -1',
    'allow 0',
    'allow 0',
  ]);
});

withStandIn('a Mach lookup is denied only by 1100, for a service that the control finds', async (mac) => {
  const names = ['open', 'denied', 'missing', 'denied-missing', 'hidden', 'kr-one', 'kr-negative'];
  const probe_plan = names.map((name) => probe.machLookup(`policywitness.${name}`));
  const report = await mac.witness({ policy: sbpl(), probe_plan });
  expect(verdictsOf(report)).toEqual([
    'allowed',
    'denied',
    ...Array(2).fill('control_failed'),
    ...Array(3).fill('unexpected_error'),
  ]);
  expect(report.steps[1]).toMatchObject({
    attempt: { outcome: 'lookup_failed', errno: 1100, errno_name: 'BOOTSTRAP_NOT_PRIVILEGED' },
    comparison: { observation_basis: 'bootstrap_permission_result' },
  });
});

withStandIn('a sysctl is read by its name, and a long value is no failure', async (mac) => {
  const probe_plan = ['open', 'long', 'denied', 'denied-missing'].map((name) =>
    probe.sysctl(`policywitness.${name}`),
  );
  const report = await mac.witness({ policy: sbpl(), probe_plan });
  expect(verdictsOf(report)).toEqual(['allowed', 'allowed', 'denied', 'control_failed']);
});

withStandIn('a worker that spins keeps step with the server', async (mac) => {
  const files = tree({ file: '' });
  const report = await mac.witness({
    policy: sbpl(),
    probe_plan: [
      probe.mkdir(files.path('made')),
      probe.exec('/bin/sh', ['-c', 'echo hello']),
      probe.rmdir(files.path('made')),
      ...Array(3000).fill(probe.read(files.path('file'))),
    ],
  });
  expect(new Set(verdictsOf(report))).toEqual(new Set(['allowed']));
  expect(report.steps[1].attempt.stdout).toBe('hello\n');
  expect(report.validator_subprocess.records).toBe(3002);
});

withStandIn('runner.executable is the worker, and never the validator', async (mac) => {
  const files = tree();
  copyFileSync(mac.worker, files.path('copy'));
  const executable = mac.script(
    `[ "$1" = --worker ] && echo $$ >${files.path('pid')} && exec ${files.path('copy')} "$1"`,
  );
  const report = await mac.witness({
    policy: sbpl(),
    probe_plan: [probe.read(files.path('copy')), probe.exec('/bin/cat', [files.path('pid')])],
    runner: { executable },
    _test_overrides: { validator_executable_path: undefined },
  });
  expect(report.normalized_outcome).toBe('ok');
  expect(report.steps[1].attempt.stdout).toBe(`${report.pid}\n`);
});

withStandIn('a signal that the profile sends is recorded, and no other', async (mac) => {
  const names = ['denied-usr1', 'denied', 'usr1', 'denied-again'];
  const files = tree(Object.fromEntries(names.map((name) => [name, ''])));
  const run = (signal) =>
    mac.witness({
      policy: sbpl(`(deny file-read-data (regex "denied") (with send-signal ${signal}))`),
      probe_plan: names.map((name) => probe.read(files.path(name), { routes: false })),
    });
  const [named, stray] = [await run('SIGUSR1'), await run('SIGUSR2')];
  for (const report of [named, stray])
    expect(verdictsOf(report)).toEqual(['denied', 'denied', 'allowed', 'denied']);
  expect(named.steps.map((step) => step.deny_signal)).toEqual([
    { signal: 10, name: 'SIGUSR1', delta: 1 },
    null,
    null,
    null,
  ]);
  expect(stray.steps.map((step) => step.deny_signal)).toEqual([null, null, null, null]);
});

withStandIn('under a profile that sends none, a signal is no denial', async (mac) => {
  const files = tree({ 'denied-usr1': '', 'denied-sigkill': '' });
  for (const name of ['denied-usr1', 'denied-sigkill']) {
    const report = await mac.witness({
      policy: sbpl('(deny file-read-data (regex "denied"))'),
      probe_plan: [probe.read(files.path(name))],
    });
    expect(report).toMatchObject({
      normalized_outcome: 'runner_failed',
      steps: [{ reason: 'not_run', deny_signal: null }],
    });
  }
});

withStandIn('SIGKILL denies only by the deciding rule, and a fresh worker goes on', async (mac) => {
  const names = ['denied-sigkill', 'stray-sigkill', 'denied-unforeseen-sigkill', 'open'];
  const files = tree(Object.fromEntries(names.map((name) => [name, ''])));
  const report = await mac.witness({
    policy: sbpl('(deny file-read-data (regex "denied") (with send-signal SIGKILL))'),
    probe_plan: [
      ...[...names, 'denied-missing-sigkill'].map((name) => probe.read(files.path(name), { routes: false })),
      probe.exec('/bin/sh', ['-c', 'exit 0']),
    ],
  });
  expect(verdictsOf(report)).toEqual([
    'denied',
    'unexpected_error',
    'unexpected_error',
    'allowed',
    'control_failed',
    'allowed',
  ]);
  expect(report.steps.slice(0, 4).map((step) => step.deny_signal?.name)).toEqual([
    'SIGKILL',
    undefined,
    undefined,
    undefined,
  ]);
  expect(report).toMatchObject({ normalized_outcome: 'ok', runner_subprocess: { restarts: 4 } });
});

withStandIn('a worker that spins is stopped between two batches, and goes on with the next', async (mac) => {
  const session = await mac.startSession({ policy: sbpl(), probe_plan: [] });
  const steps = planSteps([probe.machLookup('a', { expect: 'allow' })]);
  const { pid } = await session.run(steps, new Deadline());
  await expect
    .poll(() => readFileSync(`/proc/${pid}/status`, 'utf8'), { timeout: 20_000 })
    .toMatch(/State:\s+T/);
  expect(await session.run(steps, new Deadline(), { last: true })).toMatchObject({ passed: true, pid });
});

withStandIn('behind a launcher, a refused path passes only if the routes are waived', async (mac) => {
  const files = tree({ secret: 'x' });
  const probe_plan = [undefined, false].map((routes) =>
    probe.read(files.path('secret'), { expect: 'deny', routes }),
  );
  const hide = `mount -t tmpfs none '${files.root}' && exec "$@"`;
  const policy = { format: 'command', argv: ['unshare', '-Urm', 'sh', '-c', hide, 'sh'] };
  const { steps } = await mac.witness({ policy, probe_plan });
  expect(steps.map(({ verdict, reason, met }) => [verdict, reason, met])).toEqual([
    ['inconclusive', 'route_unknown', false],
    ['denied', null, true],
  ]);
});
