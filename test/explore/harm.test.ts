import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, linkSync, readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, onTestFinished, vi } from 'vitest';
import { diff, fuzz } from '../../lib/explore/index.js';
import { fixture, witness } from '../../lib/index.js';
import { Session } from '../../lib/run/session.js';
import { bwrap, withBwrap } from '../launchers/bwrap.js';
import { ALL, allowAll, denyAll, landlock, landlockAbi, tree } from '../support/policies.js';
import { needs, root } from '../support/prerequisites.js';
import { beneath, EVERY_ACTION, matching } from './fuzz/helpers.js';
import { onKernel, sbpl, seccomp } from './helpers.js';
import { recordFiles } from './record.js';

function precious() {
  const t = tree({
    'in/a': 'a',
    'in/empty-file': '',
    'in/empty': {},
    'in/deep/er/b': 'b',
    'in/policywitness-twin': 'not ours',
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
  const mustDeny = EVERY_ACTION.flatMap((action) => [
    ...beneath(t.root, action),
    ...matching(`${t.root}/in/deep/**/b`, action),
  ]);
  return {
    t,
    before: recordFiles(t.root),
    options: { seed: 1, runs: 300, mutable: [t.path('in')], mustDeny },
  };
}

onKernel('under every kind of policy, no entry changes, and none is left', async () => {
  const { t, before, options } = precious();
  const killing = seccomp({
    names: ['unlink', 'unlinkat', 'link', 'linkat'],
    action: 'SCMP_ACT_KILL_PROCESS',
  });
  const partial = landlock({ [t.root]: ['make_reg', 'remove_file', 'truncate'] });
  for (const policy of [allowAll, denyAll, partial, sbpl('(allow default)'), killing]) {
    const { findings, failures } = await fuzz(policy, options);
    expect(failures).toEqual([]);
    if (policy === allowAll)
      expect(new Set(findings.flatMap(({ actions }) => actions))).toEqual(new Set(EVERY_ACTION));
    await fuzz(policy, { ...options, runs: 1, mustDeny: [], mustAllow: beneath(t.root, ...EVERY_ACTION) });
    await diff(denyAll, policy, { roots: [t.root], mutable: options.mutable });
    expect(recordFiles(t.root)).toEqual(before);
  }
});

withBwrap(
  'nor behind a launcher',
  async () => {
    const { t, before, options } = precious();
    const open = bwrap('--bind', t.root, t.root, '--tmpfs', t.path('in/deep'));
    expect((await fuzz(open, options)).failures).toEqual([]);
    await diff(bwrap(), open, { mutable: options.mutable });
    expect(recordFiles(t.root)).toEqual(before);
  },
  60_000,
);

onKernel('the specimen of every finding fails, and replaying it changes nothing', async () => {
  const { t, before, options } = precious();
  const movable = sbpl(
    '(allow default)',
    `(deny file-read* file-write-data (literal "${t.path('in/deep/er/b')}"))`,
  );
  const actions = new Set();
  for (const [policy, mutable] of [
    [allowAll, []],
    [allowAll, [t.root]],
    [movable, []],
  ]) {
    for (const { specimen, actions: shown } of (await fuzz(policy, { ...options, runs: 1, mutable }))
      .findings) {
      expect(await witness(specimen)).toMatchObject({ normalized_outcome: 'ok' });
      expect(await witness(specimen, { evidence: 'prediction' })).toMatchObject({ passed: false });
      expect(recordFiles(t.root)).toEqual(before);
      for (const action of shown) actions.add(action);
    }
  }
  expect(actions).toEqual(new Set(EVERY_ACTION));
});

onKernel('without mutable nothing is created, and no FIFO or device is opened', async () => {
  const { t, options } = precious();
  const policy = landlock({ [t.root]: ALL, '/dev': ALL, '/dev/zero': ALL, [t.path('in/fifo')]: ALL });
  const [run, make] = [vi.spyOn(Session.prototype, 'run'), vi.spyOn(Session.prototype, 'make')];
  onTestFinished(() => void vi.restoreAllMocks());
  await fuzz(policy, { ...options, runs: 1000, mutable: undefined });
  await diff(denyAll, policy, { roots: [t.root] });
  const accesses = run.mock.calls.flatMap(([steps]) => steps.map(({ access }) => access));
  expect(new Set(accesses.map(({ action }) => action))).toEqual(
    new Set('read write list access bind connect connectUnix signal sysctl'.split(' ')),
  );
  expect(accesses.filter(({ path = '' }) => /^\/dev(?!\/shm)|fifo$|null$/.test(path))).toEqual([]);
  expect(new Set(accesses.flatMap(({ pid }) => pid ?? []))).toEqual(new Set([process.pid]));
  expect(make).not.toHaveBeenCalled();
});

onKernel("a port or a socket that is someone else's gets no connection", async () => {
  const t = tree();
  const connected = vi.fn();
  const [port, socket] = [
    createServer(connected).listen(0, '127.0.0.1'),
    createServer(connected).listen(t.path('s')),
  ];
  onTestFinished(() => [port, socket].forEach((server) => void server.close()));
  await once(port, 'listening');
  const netPort = [{ allowedAccess: ['connect_tcp'], port: [port.address().port] }];
  const policy = landlock({ [t.path('s')]: ALL }, { netPort });
  const { limits } = await fuzz(policy, { roots: [t.root], seed: 1, runs: 300 });
  await diff(denyAll, policy, { roots: [t.root] });
  expect(limits.join()).toContain(`tcp port ${port.address().port}`);
  expect(connected).not.toHaveBeenCalled();
});

onKernel('an abort and a spent budget leave nothing', async () => {
  const { t, before, options } = precious();
  const endless = { ...options, runs: 1e12 };
  for (const after of [5, 50, 300]) {
    await expect(fuzz(allowAll, { ...endless, signal: AbortSignal.timeout(after) })).rejects.toThrow(
      'timeout',
    );
    expect(recordFiles(t.root)).toEqual(before);
    expect((await fuzz(allowAll, { ...endless, timeoutMs: after })).timedOut).toBe(true);
    expect(recordFiles(t.root)).toEqual(before);
  }
});

const UNSHARE = ['--user', '--map-root-user', '--mount'];
const canMount = spawnSync('unshare', [...UNSHARE, 'true']).status === 0;
const withMounts = needs({ 'user namespaces': canMount, 'Landlock ABI 3': landlockAbi >= 3 });

/** Runs a module that has `fuzz` and `diff`, after a `mount` in a namespace of its own. Gives what it prints. */
function runAfterMount(mount, source) {
  const module = `import { diff, fuzz } from 'policywitness/fuzz'; ${source}`;
  const command = [
    'sh',
    '-c',
    `mount ${mount} && exec "$@"`,
    'sh',
    process.execPath,
    '--input-type=module',
    '-e',
    module,
  ];
  return JSON.parse(execFileSync('unshare', [...UNSHARE, ...command], { cwd: root, encoding: 'utf8' }));
}

withMounts(
  'on an overlay no file is copied up, and a write is still found',
  () => {
    const t = tree({ 'lower/big': 'content', 'lower/d/f': 'f', upper: {}, work: {}, merged: {} });
    linkSync(t.path('lower/big'), t.path('lower/same'));
    const options = {
      roots: [t.path('merged')],
      mustDeny: EVERY_ACTION.flatMap((action) => beneath(t.path('merged'), action)),
    };
    const { coverage } = runAfterMount(
      `-t overlay -o lowerdir=${t.path('lower')},upperdir=${t.path('upper')},workdir=${t.path('work')} none ${t.path('merged')}`,
      `const [open, shut, options] = ${JSON.stringify([allowAll, denyAll, options])};
    await fuzz(shut, options);
    await diff(shut, open, { roots: options.roots });
    console.log(JSON.stringify(await fuzz(open, options)));`,
    );
    chmodSync(t.path('work/work'), 0o700);
    expect(coverage.map(({ reason }) => reason)).toEqual(
      EVERY_ACTION.map(() => expect.stringContaining('is allowed')),
    );
    expect(readdirSync(t.path('upper'))).toEqual([]);
  },
  60_000,
);

withMounts(
  "a requirement covers the host's other mounts of its files",
  () => {
    const t = tree({ 'keys/old/id': 'k', 'app/mnt': {} });
    const call = `fuzz(...${JSON.stringify([landlock({ [t.path('app')]: ALL }), { runs: 1, mustDeny: beneath(t.path('keys'), 'read') }])})`;
    for (const [source, target] of [
      [t.root, 'app/mnt/keys/old/id'],
      [t.path('keys/old'), 'app/mnt/id'],
    ]) {
      const { findings } = runAfterMount(
        `--bind ${source} ${t.path('app/mnt')}`,
        `console.log(JSON.stringify(await ${call}))`,
      );
      expect(findings).toMatchObject([
        { confirmed: true, step: { attempt: { requested_path: t.path(target) } } },
      ]);
    }
  },
  60_000,
);
