// Assertions through srt, which .ci/tools installs.
import { join } from 'node:path';
import type { CommandPolicy, Step } from '../lib/index.js';
import { figure, heading, race, ratio } from './measure.js';
import { library, makeWork, passing, type Work } from './workload.js';

const { fixture, openSandbox, probe } = library;

export async function benchOpenSandbox(): Promise<void> {
  const { POLICYWITNESS_NODE22: node, POLICYWITNESS_SRT: srt } = process.env;
  heading('One assertion through srt');
  if (!node || !srt) return console.log('  skipped: POLICYWITNESS_SRT and POLICYWITNESS_NODE22 are not set');

  const { project, open, paths } = makeWork(64)(0) as Work;
  const settings = {
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: [join(project, 'shut')], allowWrite: [open], denyWrite: [] },
  };
  using scratch = fixture({ 'settings.json': JSON.stringify(settings), tmp: {} });
  const policy: CommandPolicy = {
    format: 'command',
    argv: [node, join(srt, 'dist/cli.js'), '--settings', scratch.path('settings.json'), '--'],
    cwd: open,
    env: { TMPDIR: scratch.path('tmp') },
  };
  await using sandbox = await openSandbox(policy);

  // A denial costs more than its call: it has a control, and every route is asked about.
  const hidden = paths.filter((path) => !path.startsWith(open));
  const shown = paths.filter((path) => path.startsWith(open));
  const deny = (turn: number): Step[] => [
    probe.read(hidden[turn % hidden.length] as string, { expect: 'deny' }),
  ];
  const allow = (turn: number): Step[] => [
    probe.read(shown[turn % shown.length] as string, { expect: 'allow' }),
  ];
  const run = async (plan: Step[]): Promise<void> => {
    const report = await sandbox.run(plan);
    if (!report.passed) throw new Error(library.formatReport(report));
  };
  const times = await race({
    launch: (turn) => passing({ policy, probe_plan: deny(turn) }),
    deny: (turn) => run(deny(turn)),
    allow: (turn) => run(allow(turn)),
  });
  figure('a denied read, with its own launch', times.launch);
  figure('a denied read, on an open sandbox', times.deny);
  figure('an allowed read, on an open sandbox', times.allow);
  ratio(
    'its own launch over an open sandbox, for the denied read',
    times.launch / times.deny,
    'at least',
    300,
  );
}
