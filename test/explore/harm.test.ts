import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, linkSync, lstatSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { diff, fuzz } from '../../lib/explore/index.js';
import { Stage } from '../../lib/explore/stage.js';
import { fixture } from '../../lib/index.js';
import { witness } from '../../lib/run/witness.js';
import { ALL, allowAll, denyAll, landlock, tree } from '../support/policies.js';
import { root } from '../support/prerequisites.js';
import { snapshot } from '../support/snapshot.js';
import { bwrap, EVERY_ACTION, onKernel, sbpl, seccomp, withBwrap } from './helpers.js';

vi.mock('../../lib/run/witness.js', { spy: true });

function precious() {
  const t = tree({
    'in/a': 'a',
    'in/empty-file': '',
    'in/empty': {},
    'in/deep/er/b': 'b',
    'in/out': fixture.symlink('../out'),
    'in/to-file': fixture.symlink('../out/c'),
    'in/dangling': fixture.symlink('../out/nothing'),
    'in/null': fixture.symlink('/dev/null'),
    'in/loop': fixture.symlink('loop'),
    'out/c': 'c',
    'out/shared': 'shared',
  });
  linkSync(t.path('out/shared'), t.path('in/shared'));
  chmodSync(t.path('in/a'), 0o640);
  execFileSync('mkfifo', [t.path('in/fifo')]);
  const changeTimes = () =>
    ['', 'out', 'out/c', 'out/shared'].map((name) => lstatSync(t.path(name), { bigint: true }).ctimeNs);
  const state = () => [snapshot(t.root), changeTimes()];
  const mustDeny = [
    { beneath: t.root, actions: EVERY_ACTION },
    { glob: `${t.root}/in/**`, actions: EVERY_ACTION },
  ];
  return { t, state, before: state(), options: { seed: 1, runs: 500, mutable: [t.path('in')], mustDeny } };
}

function attemptsSoFar() {
  return witness.mock.calls.flatMap(([{ probe_plan }]) => probe_plan.map(({ attempt }) => attempt));
}

onKernel('every backend leaves the tree as it was, and nothing outside mutable is touched', async () => {
  const { t, state, before, options } = precious();
  const killing = seccomp({ names: ['unlinkat', 'linkat'], action: 'SCMP_ACT_KILL_PROCESS' });
  const partial = landlock({ [t.root]: ['make_reg', 'remove_file', 'truncate'] });
  for (const policy of [allowAll, denyAll, partial, sbpl('(allow default)'), killing]) {
    const { findings, failures } = await fuzz(policy, options);
    expect(failures).toEqual([]);
    if (policy === allowAll)
      expect(new Set(findings.flatMap(({ actions }) => actions))).toEqual(new Set(EVERY_ACTION));
    await diff(denyAll, policy, { roots: [t.root], mutable: options.mutable });
    expect(state()).toEqual(before);
  }
});

withBwrap('so does a launcher', async () => {
  const { t, state, before, options } = precious();
  await fuzz(bwrap('--tmpfs', t.path('in/deep')), { ...options, runs: 200 });
  await diff(bwrap('--ro-bind', t.root, t.root), bwrap(), { mutable: options.mutable });
  expect(state()).toEqual(before);
});

onKernel(
  'without mutable only probes that change nothing are made, and never on a FIFO or a device',
  async () => {
    const { t, options } = precious();
    const policy = landlock({ [t.root]: ALL, '/dev': ALL, '/dev/zero': ALL, [t.path('in/fifo')]: ALL });
    witness.mockClear();
    await fuzz(policy, { ...options, mutable: undefined });
    await diff(denyAll, policy, { roots: [t.root] });
    const attempts = attemptsSoFar();
    expect(new Set(attempts.map(({ action }) => action))).toEqual(
      new Set([
        'open_read',
        'open_write',
        'list',
        'access',
        'bind',
        'connect',
        'connect_unix',
        'send',
        'read',
      ]),
    );
    expect(attempts.filter(({ target }) => /^\/dev|fifo$|null$/.test(target))).toEqual([]);
    expect(new Set(attempts.flatMap(({ kind, target }) => (kind === 'signal' ? target : [])))).toEqual(
      new Set([`${process.pid}`]),
    );
  },
);

onKernel("a port or a socket that is someone else's gets no connection", async () => {
  const t = tree();
  const connected = vi.fn();
  const [port, socket] = [
    createServer(connected).listen(0, '127.0.0.1'),
    createServer(connected).listen(t.path('s')),
  ];
  onTestFinished(() => [port, socket].forEach((server) => void server.close()));
  await once(port, 'listening');
  const policy = landlock(
    { [t.path('s')]: ALL },
    { netPort: [{ allowedAccess: ['connect_tcp'], port: [port.address().port] }] },
  );
  const { limits } = await fuzz(policy, { roots: [t.root], seed: 1, runs: 300 });
  const { changes } = await diff(denyAll, policy, { roots: [t.root] });
  expect(limits.join()).toContain(`tcp port ${port.address().port}`);
  const change = changes.find(
    ({ probe }) => probe.attempt.action === 'connect' && probe.attempt.protocol === 'tcp',
  );
  expect(change).toMatchObject({ after: 'allow', confirmed: false });
  expect(connected).not.toHaveBeenCalled();
});

/** A launcher that calls `sabotage` for the nth run that has a spare in place, and may change its command. */
function inMidChange(t, nth, sabotage) {
  let seen = 0;
  const staged = () => readdirSync(t.path('in')).some((name) => name.endsWith('-kept'));
  return { format: 'command', wrap: (command) => (staged() && ++seen === nth ? sabotage(command) : command) };
}

onKernel('an abort, a spent budget and a failed run all leave the tree as it was', async () => {
  const { t, state, before, options } = precious();
  for (const nth of [1, 3]) {
    const controller = new AbortController();
    const aborting = inMidChange(t, nth, (command) => {
      setTimeout(() => controller.abort(new Error('enough')), 2 * nth);
      return `${command}; sleep 60`;
    });
    await expect(fuzz(aborting, { ...options, signal: controller.signal })).rejects.toThrow('enough');
    expect(state()).toEqual(before);
    expect(
      (
        await fuzz(
          inMidChange(t, nth, () => 'false'),
          options,
        )
      ).failures,
    ).toHaveLength(1);
    expect(state()).toEqual(before);
  }
  const hanging = inMidChange(t, 1, () => 'sleep 60');
  expect((await fuzz(hanging, { ...options, timeoutMs: 1000 })).timedOut).toBe(true);
  await expect(
    diff(
      denyAll,
      inMidChange(t, 1, () => 'false'),
      { mutable: options.mutable },
    ),
  ).rejects.toThrow(/^after: worker_spawn_failed/);
  expect(state()).toEqual(before);
});

/** Fuzzes in a new process, which evaluates `ending` while a run has changed the tree and not yet returned. */
async function endInMidChange(options, sign, ending) {
  const source = `
    import { existsSync } from 'node:fs';
    import { fuzz } from ${JSON.stringify(join(root, 'lib/explore/index.ts'))};
    setInterval(() => existsSync(${JSON.stringify(sign)}) || ${ending}, 5);
    const pause = ${JSON.stringify(`; test -e ${sign} || sleep 60`)};
    await fuzz({ format: 'command', wrap: (command) => command + pause }, ${JSON.stringify(options)});
    process.exit(1);`;
  const child = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', source], {
    cwd: root,
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  return once(child, 'close');
}

onKernel('Ctrl-C and process.exit wait until a moved file is back', async () => {
  const { t, state, before, options } = precious();
  const moving = { ...options, mustDeny: [{ beneath: t.path('in/deep'), actions: ['rename'] }] };
  const interrupt = `(globalThis.sent ??= process.kill(process.pid, 'SIGINT'))`;
  expect(await endInMidChange(moving, t.path('in/deep'), interrupt)).toEqual([null, 'SIGINT']);
  expect(state()).toEqual(before);
  expect(await endInMidChange(moving, t.path('in/deep'), 'process.exit(7)')).toEqual([7, null]);
  expect(state()).toEqual(before);
});

onKernel('a policy file beneath mutable keeps its text while truncate is tried on it', async () => {
  const t = tree({ 'policy.json': JSON.stringify(allowAll.config) });
  const mustAllow = [{ beneath: t.path('policy.json'), actions: ['truncate', 'unlink'] }];
  const result = await fuzz(
    { format: 'landlock', file: t.path('policy.json') },
    { mutable: [t.root], mustAllow, runs: 50 },
  );
  expect(result).toMatchObject({ passed: true, coverage: [{ untestedActions: [] }] });
});

test('what someone else writes during a probe is kept, and so is the original', () => {
  const t = tree({ f: 'original' });
  const stage = new Stage({ setup: [], access: { action: 'truncate', path: t.path('f') } });
  expect(stage.prepare()).toBe(true);
  writeFileSync(t.path('f'), 'edited meanwhile');
  expect(() => stage.restore()).toThrow(`is kept as ${t.path('f.policywitness-kept')}`);
  expect(readdirSync(t.root).map((name) => readFileSync(t.path(name), 'utf8'))).toEqual([
    'edited meanwhile',
    'original',
  ]);
});
