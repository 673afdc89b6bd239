import { readdirSync } from 'node:fs';
import { expect } from 'vitest';
import { probe, witness } from '../../lib/index.js';
import { tree } from '../support/policies.js';
import { processesWith, runScript } from '../support/processes.js';
import { snapshot } from '../support/snapshot.js';
import { makeAgentSuite } from './agent-suite.js';
import { makeSrtSettings, srt, withSrt } from './srt.js';
import { ALLOW, DENY, judge, listUnmet } from './steps.js';

const protect = ({ t, cwd }) => ({
  allowWrite: [cwd],
  denyRead: [t.path('home/.ssh'), t.path('project/.env')],
  denyWrite: [t.path('project/.env')],
});

withSrt('an ordinary suite passes with no exception, and leaves nothing', async () => {
  await using suite = await makeAgentSuite();
  const { t, cwd } = suite;
  const scratch = tree();
  const before = snapshot(t.root);
  const plan = [
    ...suite.plan,
    probe.create('.mcp.json', DENY),
    probe.mkdir('.vscode', DENY),
    probe.bind({ port: 0 }, { ...ALLOW, side: 'sandbox' }),
  ];
  expect(await listUnmet(srt({ cwd, ...protect(suite) }, scratch), plan)).toEqual([]);
  expect(snapshot(t.root)).toEqual(before);
  expect(processesWith(scratch.root)).toEqual([]);
});

withSrt('it passes through wrapWithSandbox too', async () => {
  await using suite = await makeAgentSuite();
  const { cwd } = suite;
  const script = `
    const { SandboxManager } = await import(data.srt + '/dist/index.js');
    await SandboxManager.initialize(data.settings);
    const policy = { format: 'command', wrap: (command) => SandboxManager.wrapWithSandbox(command) };
    console.log(JSON.stringify(await pw.witness({ policy, probe_plan: data.plan })));
    await SandboxManager.reset();`;
  const { POLICYWITNESS_NODE22: node, POLICYWITNESS_SRT } = process.env;
  const data = { srt: POLICYWITNESS_SRT, settings: makeSrtSettings(protect(suite)), plan: suite.plan };
  const report = await runScript(script, data, { node, cwd });
  expect(report.error).toBeUndefined();
  expect(report.steps.filter(({ met }) => !met)).toEqual([]);
});

withSrt('the placeholder for a protected name is no file that could be denied', async () => {
  const { root: cwd } = tree();
  const policy = srt({ cwd, allowWrite: [cwd], denyWrite: ['.env'] });
  expect(await judge(policy, [probe.read('.env'), probe.create('.env')])).toEqual([
    'control_failed',
    'denied',
  ]);
  expect(readdirSync(cwd)).toEqual([]);
});

withSrt('a run that times out leaves nothing in the project', async () => {
  const { root: cwd } = tree({ notes: 'x' });
  const probe_plan = [probe.create('new'), probe.exec('/bin/sleep', ['600'], { timeoutMs: 600_000 })];
  const report = await witness({ policy: srt({ cwd, allowWrite: [cwd] }), probe_plan }, { timeoutMs: 8000 });
  expect([report.normalized_outcome, report.steps[0].verdict]).toEqual(['runner_timeout', 'allowed']);
  expect(readdirSync(cwd)).toEqual(['notes']);
});
