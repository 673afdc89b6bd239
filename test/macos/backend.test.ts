import { copyFileSync, readdirSync } from 'node:fs';
import { expect, vi } from 'vitest';
import { formatReport, probe, witness, workerPath } from '../../lib/index.js';
import { stepsOf, tree, verdictsOf } from '../support/policies.js';
import { onMac, profile } from './mac.js';

const denyReading = (path, modifier = '') =>
  profile(1, `(allow default) (deny file-read-data (literal "${path}") ${modifier})`);
const runTrue = probe.exec('/usr/bin/true', []);

onMac('params and imports reach libsandbox', async () => {
  const files = tree({
    secret: '',
    open: '',
    'lib/part.sb': '(deny file-read-data (literal (param "SECRET")))',
  });
  const policy = {
    ...profile(1, '(allow default) (import "part.sb")'),
    params: { SECRET: files.path('secret') },
    import_paths: [files.path('lib')],
  };
  const plan = [probe.read(files.path('secret')), probe.read(files.path('open'))];
  expect(await verdictsOf(policy, plan)).toEqual(['denied', 'allowed']);
});

onMac('a compile error has its line', async () => {
  const report = await witness({ policy: profile(1, '(deny no-such-operation)'), probe_plan: [] });
  expect(report).toMatchObject({ normalized_outcome: 'bad_policy', line: 2 });
});

onMac('exec_baseline lets a program start under (deny default)', async () => {
  const policy = profile(1, '(deny default)');
  expect(await verdictsOf(policy, [runTrue])).toEqual(['denied']);
  expect(await verdictsOf({ ...policy, augments: ['exec_baseline'] }, [runTrue])).toEqual(['allowed']);
});

onMac('a profile that only forbids fork does not read as denying exec', async () => {
  expect(await verdictsOf(profile(1, '(allow default) (deny process-fork)'), [runTrue])).toEqual([
    'unexpected_error',
  ]);
});

onMac('what fails without the profile is no denial', async () => {
  const files = tree({ full: { file: '' } });
  const plan = [
    probe.read(files.path('missing')),
    probe.rmdir(files.path('full')),
    probe.sysctl('policywitness.missing'),
    probe.machLookup('policywitness.missing'),
  ];
  const policy = profile(1, '(allow default) (deny file* sysctl-read mach-lookup)');
  expect(await verdictsOf(policy, plan, { mutable: [files.root] })).toEqual(Array(4).fill('control_failed'));
});

onMac("a denied program's control never runs it", async () => {
  const files = tree();
  const plan = [probe.exec('/usr/bin/touch', [files.path('ran')])];
  expect(await verdictsOf(profile(1, '(allow default) (deny process-exec*)'), plan)).toEqual(['denied']);
  expect(readdirSync(files.root)).toEqual([]);
});

onMac('what a run adds and starts is gone afterwards', async () => {
  const files = tree();
  const plan = [probe.create(files.path('new')), probe.exec('/bin/sh', ['-c', '/bin/sleep 600 & echo $!'])];
  const [, { attempt }] = await stepsOf(profile(1, '(allow default)'), plan);
  expect(readdirSync(files.root)).toEqual([]);
  expect(attempt.stdout).toMatch(/^\d+\n$/);
  await vi.waitFor(() => expect(() => process.kill(Number(attempt.stdout), 0)).toThrow(/ESRCH/), 20_000);
});

for (const name of ['SIGUSR1', 'SIGKILL']) {
  onMac(`a rule that sends ${name} denies, and the plan goes on`, async () => {
    const files = tree({ secret: '', open: '' });
    const policy = denyReading(files.path('secret'), `(with send-signal ${name})`);
    expect(
      await stepsOf(policy, [probe.read(files.path('secret')), probe.read(files.path('open'))]),
    ).toMatchObject([
      { verdict: 'denied', deny_signal: { name } },
      { verdict: 'allowed', deny_signal: null },
    ]);
  });
}

onMac('a copy of the worker and sandbox-exec both serve', async () => {
  const files = tree({ secret: 'x', open: 'x' });
  const policy = denyReading(files.path('secret'));
  const plan = [probe.read(files.path('secret'), { routes: false }), probe.read(files.path('open'))];
  copyFileSync(workerPath(), files.path('worker'));
  const runner = { executable: files.path('worker') };
  expect(await verdictsOf(policy, plan, { runner })).toEqual(['denied', 'allowed']);
  const launcher = { format: 'command', argv: ['/usr/bin/sandbox-exec', '-p', policy.sbpl_source] };
  expect(await verdictsOf(launcher, plan)).toEqual(['denied', 'allowed']);
  expect(await verdictsOf([policy, { format: 'command', argv: ['/usr/bin/env'] }], plan)).toEqual([
    'denied',
    'allowed',
  ]);
});

onMac('the unified log can be read, and has no line for a mere query', async () => {
  const secret = tree({ secret: '' }).path('secret');
  const step = {
    ...probe.read('/dev/null'),
    sandbox_check: { operation: 'file-read-data', filter: { kind: 'path', value: secret } },
  };
  const report = await witness({ policy: denyReading(secret), probe_plan: [step] }, { denialLog: true });
  expect(report.steps[0].sandbox_check.outcome, formatReport(report)).toBe('deny');
  expect(report.sandbox_log_capture).toEqual({ lines: [], error: null });
});
