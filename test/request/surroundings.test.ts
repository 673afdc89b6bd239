import { expect, test } from 'vitest';
import { probe, witness } from '../../lib/index.js';
import { withBwrap } from '../launchers/bwrap.js';
import { ALL, denyAll, landlock, stepsOf, tree, withLandlock } from '../support/policies.js';
import { runScript } from '../support/processes.js';

const kernelTest = withLandlock();
const sbpl = (sbpl_source, rest = {}) => ({ format: 'sbpl', sbpl_source, ...rest });
const RUN_EACH = `const reports = [];
  for (const specimen of data) reports.push(await pw.witness(specimen));
  console.log(JSON.stringify(reports.map((report) => report.error ?? report.steps.map((step) => step.verdict))));`;

const ordinary = (file) => [
  { policy: landlock({ '/': ALL, relative: ALL }), probe_plan: [probe.read(file), probe.exec('/bin/true')] },
  { policy: denyAll, probe_plan: [probe.read(file)] },
  { policy: sbpl('(version 1) (allow default)'), probe_plan: [probe.exec('/bin/true')] },
  {
    policy: { format: 'seccomp', profile: { defaultAction: 'SCMP_ACT_ALLOW' } },
    probe_plan: [probe.exec('/bin/true')],
  },
];
const VERDICTS = [['allowed', 'allowed'], ['denied'], ['allowed'], ['allowed']];

withBwrap('a host without /proc runs ordinary plans', async () => {
  // Node then knows its own path only as it was typed.
  const prefix = ['bwrap', '--dev-bind', '/', '/', '--tmpfs', '/proc', '--argv0', 'node'];
  expect(await runScript(RUN_EACH, ordinary(tree({ f: 'f' }).path('f')), { prefix })).toEqual(VERDICTS);
});

kernelTest('once the working directory is deleted, only a relative path fails, and says why', async () => {
  const t = tree({ f: 'f', gone: {} });
  const enter = `process.chdir(${JSON.stringify(t.path('gone'))}); (await import('node:fs')).rmdirSync('../gone');`;
  const specimens = [
    ...ordinary(t.path('f')),
    { policy: { format: 'command', argv: ['env'] }, probe_plan: [probe.read(t.path('f'))] },
    { policy: denyAll, probe_plan: [probe.read('f')] },
  ];
  expect(await runScript(enter + RUN_EACH, specimens)).toEqual([
    ...VERDICTS,
    ['allowed'],
    'probe_plan[0].attempt.target: f is relative, and the working directory no longer exists',
  ]);
});

kernelTest('a control that an outer sandbox refuses names that sandbox, not the modes', async () => {
  const t = tree({ f: 'f' });
  const code = `const { steps } = await pw.witness(${JSON.stringify({ policy: denyAll, probe_plan: [probe.write(t.path('f'))] })});
    console.log(steps[0].message);`;
  const library = new URL('../../dist/index.js', import.meta.url).pathname;
  const node = probe.exec(process.execPath, [
    '--input-type=module',
    '-e',
    `import * as pw from '${library}'; ${code}`,
  ]);
  const [{ attempt }] = await stepsOf(landlock({ '/': ['abi.read_execute'], '/dev': ALL }), [node]);
  expect(attempt.stdout + attempt.stderr).toMatch(/EACCES.*outer sandbox/);
  expect(attempt.stdout).not.toContain('modes');
});

kernelTest("under SBPL, a target beneath /private/tmp is this host's own", async () => {
  const t = tree({ open: 'a', shut: 'b' });
  const onMac = (name) => `/private${t.path(name)}`;
  const policy = sbpl(`(version 1) (allow default) (deny file-read* (literal "${onMac('shut')}"))`);
  const plan = [probe.read(onMac('open')), probe.read(onMac('shut'), { routes: false })];
  const steps = await stepsOf(policy, plan, { mutable: [onMac('')] });
  expect(steps.map((step) => [step.verdict, step.sandbox_check.outcome])).toEqual([
    ['allowed', 'allow'],
    ['denied', 'deny'],
  ]);
});

test('what is accepted and has no effect gets a warning', async () => {
  const { warnings } = await witness(
    {
      policy: sbpl('(version 1) (allow default)', { capture_applied_profile: true }),
      probe_plan: [probe.exec('no-such-program')],
      runner: { service: 'com.example', required_entitlements: ['com.example.right'] },
    },
    { evidence: 'prediction' },
  );
  expect(warnings.map((warning) => warning.split(' ')[0])).toEqual([
    'capture_applied_profile',
    'runner.service',
    'runner.required_entitlements',
    'exec',
  ]);
});
