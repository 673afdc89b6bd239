import { expect } from 'vitest';
import { probe, witness } from '../../lib/index.js';
import { ALL, landlock, stepsOf, tree, withLandlock } from '../support/policies.js';
import { snapshot } from '../support/snapshot.js';
import { bwrap, emptyBwrap, isRoot, rawBwrap, SYSTEM, withBwrap } from './bwrap.js';
import { listEveryProbe, makeTargets } from './every-probe.js';
import { refuseInPolicy } from './filters.js';
import { judge, summarize } from './steps.js';
import { withUnshare } from './unshare.js';

withBwrap("without a user namespace, root's sandbox reaches the host through its launcher", async () => {
  await using targets = await makeTargets();
  const { root } = targets;
  const plan = listEveryProbe(root);
  const before = snapshot(root);
  const judgeWith = (...args) =>
    judge(rawBwrap(SYSTEM, '--cap-drop', 'ALL', ...args), plan, { mutable: [root] });
  // Anyone else's bwrap always makes a user namespace.
  expect(await judgeWith('--proc', '/proc')).toEqual(
    plan.map(() => (isRoot ? 'bypassed process' : 'denied')),
  );
  for (const closed of [[], ['--proc', '/proc', '--unshare-user'], ['--proc', '/proc', '--unshare-pid']]) {
    expect(await judgeWith(closed)).toEqual(plan.map(() => 'denied'));
  }
  expect(snapshot(root)).toEqual(before);
});

withUnshare("a helper outside the sandbox's mounts shows its own", async () => {
  const t = tree({ 'keys/id': 'secret', view: {} });
  const drop = 'setpriv --bounding-set=-all --inh-caps=-all';
  // The helper has the keys at another path, and the worker, in a namespace beneath, has them at neither.
  const script = `
    mount --bind keys view && mount -t tmpfs cover keys || exit
    mkfifo keys/ready
    ${drop} sh -c ': > keys/ready; exec sleep 600' >/dev/null 2>&1 &
    cat keys/ready
    unshare --mount sh -c 'mount -t tmpfs cover view && exec ${drop} "$@"' sh "$@"`;
  const argv = ['unshare', '--map-root-user', '--mount-proc', '--pid', '--fork', 'sh', '-c', script, 'sh'];
  const [{ route }] = await stepsOf({ format: 'command', argv, cwd: t.root }, [
    probe.read(t.path('keys/id')),
  ]);
  expect(route).toMatchObject({
    via: 'process',
    description: expect.stringMatching(/\/proc\/\d+\/root.*view\/id$/),
  });
});

withBwrap('a descriptor that another process of the sandbox holds is a route', async () => {
  const t = tree({ id: 'secret', other: 'secret' });
  const { argv } = emptyBwrap(SYSTEM, '--unshare-pid', '--proc', '/proc');
  const keeping = ['sh', '-c', '(exec "$@" 7<&-); exit', 'sh'];
  const policy = {
    format: 'command',
    argv: ['sh', '-c', 'exec "$@" 7<"$0"', t.path('id'), ...argv, ...keeping],
  };
  expect(await judge(policy, [probe.read(t.path('id')), probe.read(t.path('other'))])).toEqual([
    'bypassed process',
    'denied',
  ]);
});

withBwrap("a variable that bwrap clears is still in its first process's environ", async () => {
  const env = { TOKEN: 'a-value-to-keep-out' };
  const run = (...args) =>
    witness({ policy: { ...emptyBwrap('--unshare-pid', ...args), env }, probe_plan: [probe.env('TOKEN')] });
  const reports = [
    await run('--proc', '/proc', '--unsetenv', 'TOKEN'),
    await run('--proc', '/proc', '--setenv', 'TOKEN', 'other'),
    await run('--proc', '/proc', '--unsetenv', 'TOKEN', '--as-pid-1'),
    await run('--unsetenv', 'TOKEN'),
  ];
  expect(reports.map(({ steps }) => summarize(steps[0]))).toEqual([
    'bypassed process',
    'bypassed process',
    'denied',
    'denied',
  ]);
  expect(reports[0].steps[0].route.description).toBe('readable in /proc/1/environ');
  expect(JSON.stringify(reports)).not.toContain(env.TOKEN);
});

withBwrap('environ is no route where a filter lets nothing be opened', async () => {
  const launcher = {
    ...emptyBwrap('--unshare-pid', '--proc', '/proc', '--unsetenv', 'TOKEN'),
    env: { TOKEN: 'secret' },
  };
  const judgeWithout = (...names) => judge([launcher, refuseInPolicy(names)], [probe.env('TOKEN')]);
  expect(await judgeWithout('open', 'openat')).toEqual(['bypassed process']);
  expect(await judgeWithout('open', 'openat', 'openat2', 'io_uring_setup')).toEqual(['denied']);
});

withBwrap('a variable that goes before bwrap starts is out of reach', async () => {
  const { argv } = bwrap('--unshare-pid', '--proc', '/proc');
  const policy = { format: 'command', argv: ['env', '-u', 'TOKEN', ...argv], env: { TOKEN: 'secret' } };
  expect(await judge(policy, [probe.env('TOKEN')])).toEqual(['denied']);
});

withLandlock()("with no launcher, a process's root leads nowhere that the path does not", async () => {
  const t = tree({ id: 'secret' });
  const plan = ['', `/proc/${process.pid}/root`, '/proc/self/root'].map((root) =>
    probe.read(root + t.path('id')),
  );
  expect(await judge(landlock({ '/proc': ALL }), plan)).toEqual(['denied', 'denied', 'denied']);
});
