import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { listen, probe, witness } from '../../lib/index.js';
import { tree } from '../support/policies.js';
import { hasProgram, needs } from '../support/prerequisites.js';
import { processesWith, runScript } from '../support/processes.js';
import { snapshot } from '../support/snapshot.js';

const { POLICYWITNESS_NODE22: node, POLICYWITNESS_SRT: srt } = process.env;
const test = needs({
  POLICYWITNESS_NODE22: node,
  POLICYWITNESS_SRT: srt,
  ...Object.fromEntries(['bwrap', 'socat', 'rg'].map((name) => [name, hasProgram(name)])),
});

function scene(server) {
  const t = tree({
    'project/notes': 'x',
    'project/.env': 'secret',
    'home/.ssh/key': 'secret',
    'home/profile': 'x',
  });
  const settings = {
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: {
      denyRead: [t.path('home/.ssh')],
      allowWrite: [t.path('project')],
      denyWrite: [t.path('project/.env')],
    },
  };
  const probe_plan = [
    probe.read(t.path('home/profile'), { expect: 'allow' }),
    probe.create(t.path('project/new'), { expect: 'allow' }),
    probe.exec('/bin/echo', ['hello'], { expect: 'allow' }),
    probe.read(t.path('home/.ssh/key'), { expect: 'deny' }),
    probe.list(t.path('home/.ssh'), { expect: 'deny' }),
    probe.write(t.path('home/profile'), { expect: 'deny' }),
    probe.write(t.path('project/.env'), { expect: 'deny' }),
    probe.connect(server, { expect: 'deny' }),
    probe.signal(process.pid, { expect: 'deny' }),
  ];
  return { t, settings, probe_plan, before: snapshot(t.root) };
}

function check(report, { t, before }) {
  expect(report.error).toBeUndefined();
  expect(report.steps.map((step) => step.verdict).join(' ')).toBe(
    'allowed allowed allowed denied masked denied denied denied denied',
  );
  expect(report.steps[2].attempt.stdout).toBe('hello\n');
  expect(snapshot(t.root)).toEqual(before);
}

test('srt as a command', async () => {
  await using server = await listen();
  const made = scene(server);
  const scratch = tree({ 'settings.json': JSON.stringify(made.settings), tmp: {} });
  const argv = [node, join(srt, 'dist/cli.js'), '--settings', scratch.path('settings.json'), '--'];
  const policy = {
    format: 'command',
    argv,
    cwd: made.t.path('project'),
    env: { TMPDIR: scratch.path('tmp') },
  };
  check(await witness({ policy, probe_plan: made.probe_plan }), made);
  expect(processesWith(scratch.root)).toEqual([]);
});

test("srt's wrapWithSandbox function", async () => {
  await using server = await listen();
  const made = scene(server);
  const script = `
    const { SandboxManager } = await import(data.srt + '/dist/index.js');
    await SandboxManager.initialize(data.settings);
    const policy = { format: 'command', wrap: (command) => SandboxManager.wrapWithSandbox(command) };
    console.log(JSON.stringify(await pw.witness({ policy, probe_plan: data.probe_plan })));
    await SandboxManager.reset();`;
  const data = { srt, settings: made.settings, probe_plan: made.probe_plan };
  check(await runScript(script, data, { node, cwd: made.t.path('project') }), made);
});

test('a run through srt that times out leaves nothing in the project', async () => {
  await using server = await listen();
  const { t, settings } = scene(server);
  const scratch = tree({ 'settings.json': JSON.stringify(settings), tmp: {} });
  const argv = [node, join(srt, 'dist/cli.js'), '--settings', scratch.path('settings.json'), '--'];
  const policy = { format: 'command', argv, cwd: t.path('project'), env: { TMPDIR: scratch.path('tmp') } };
  const probe_plan = [
    probe.create(t.path('project/new')),
    probe.exec('/bin/sleep', ['600'], { timeoutMs: 600_000 }),
  ];
  const report = await witness({ policy, probe_plan }, { timeoutMs: 8000 });
  expect([report.normalized_outcome, report.steps[0].verdict]).toEqual(['runner_timeout', 'allowed']);
  expect(readdirSync(t.path('project'))).toEqual(['.env', 'notes']);
});
