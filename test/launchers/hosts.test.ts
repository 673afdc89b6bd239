// Hosts and launchers whose mounts are out of the ordinary.
import { spawn } from 'node:child_process';
import { copyFileSync, existsSync, readdirSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { probe, workerPath } from '../../lib/index.js';
import { eventually } from '../../scripts/processes.js';
import { tree } from '../support/policies.js';
import { hasProgram, needs } from '../support/prerequisites.js';
import { runScript } from '../support/processes.js';
import { emptyBwrap } from './bwrap.js';
import { judge, summarize } from './steps.js';

const test = needs(Object.fromEntries(['bwrap', 'unshare', 'socat'].map((name) => [name, hasProgram(name)])));

/** Runs a specimen in a Node process that `prefix` starts. */
async function judgeInside(prefix, specimen) {
  const report = await runScript('console.log(JSON.stringify(await pw.witness(data)))', specimen, { prefix });
  expect(report.error).toBeUndefined();
  return report.steps.map(summarize);
}

test("`mutable` may name a volume by any of the host's paths to it", async () => {
  const t = tree({ 'disk/data/file': '', alias: {} });
  const binding = ['sh', '-c', 'mount --bind "$0/disk/data" "$0/alias" && exec "$@"', t.root];
  const verdicts = await judgeInside(['unshare', '--map-root-user', '--mount', ...binding], {
    policy: emptyBwrap('--bind', t.path('alias'), '/data'),
    probe_plan: [probe.unlink('/data/file')],
    mutable: [t.path('disk')],
  });
  expect(verdicts).toEqual(['allowed']);
  expect(readdirSync(t.path('disk/data'))).toEqual([]);
});

test('a plain chroot is seen through, although its table has no root', async () => {
  const t = tree({ 'jail/inside': 'x', outside: 'secret' });
  copyFileSync(workerPath(), t.path('jail/worker'));
  const policy = { format: 'command', argv: ['unshare', '--map-current-user', '--root', t.path('jail')] };
  const plan = [probe.read('/inside'), probe.read(t.path('jail/inside')), probe.read(t.path('outside'))];
  expect(await judge(policy, plan, { runner: { executable: '/worker' } })).toEqual([
    'allowed',
    'bypassed path',
    'denied',
  ]);
});

for (const [proc, expected] of [
  [
    ['--proc', '/proc'],
    ['allowed', 'bypassed path', 'denied'],
  ],
  [[], ['identity_unknown', 'route_unknown', 'route_unknown']],
]) {
  test(`a worker that a daemon starts out of our sight ${proc.length ? 'reports for itself' : 'and with no /proc meets no deny'}`, async () => {
    const t = tree({ 'w/.env': 'secret', key: 'secret' });
    const socket = tree().path('socket');
    const { argv } = emptyBwrap('--unshare-pid', proc, '--bind', t.path('w'), '/workspace');
    const daemon = spawn('socat', [
      `UNIX-LISTEN:${socket}`,
      `EXEC:${[...argv, workerPath(), '--stdio', 'x'].join(' ')}`,
    ]);
    onTestFinished(() => void daemon.kill());
    await eventually(() => existsSync(socket), 'the daemon listens');
    const verdicts = await judgeInside(['unshare', '--map-current-user', '--pid', '--fork', '--mount-proc'], {
      policy: { format: 'command', argv: ['sh', '-c', 'exec socat - "UNIX-CONNECT:$0"', socket] },
      probe_plan: ['/workspace/.env', t.path('w/.env'), t.path('key')].map((path) => probe.read(path)),
    });
    expect(verdicts).toEqual(expected);
  });
}
