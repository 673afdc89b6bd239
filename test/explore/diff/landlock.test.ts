import { linkSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { diff, formatChanges } from '../../../lib/explore/diff/index.js';
import { listen, witness } from '../../../lib/index.js';
import { ALL, allowAll, landlock, tree } from '../../support/policies.js';
import { snapshot } from '../../support/snapshot.js';
import { onKernel, sbpl, seccomp, summarise } from './helpers.js';

const home = () => tree({ 'app/a': 'a', 'app/src/b': 'b', 'cache/c': 'c', 'ssh/id': 'k', 'ssh/more/x': 'x' });
const READ = ['read_file', 'read_dir'];

async function expectReplays(before, after, { changes }) {
  for (const change of changes) {
    for (const [policy, expected] of [
      [before, change.before],
      [after, change.after],
    ]) {
      const report = await witness({
        policy,
        probe_plan: [{ ...change.probe, expect: expected, routes: false }],
      });
      expect(report.passed).toBe(true);
    }
  }
}

onKernel('one change for each cause, newly allowed first, and each probe shows it', async () => {
  const t = home();
  const before = landlock({ [t.path('app')]: READ, [t.path('cache')]: READ });
  const after = landlock({ [t.path('ssh')]: READ, [t.path('app')]: READ });
  const result = await diff(before, after);
  expect(summarise(result, t)).toEqual(['+ open_read W/ssh/id !', '- open_read W/cache/c !']);
  expect(result.passed).toBe(false);
  expect(result.changes[0]).toMatchObject({
    query: { operation: 'file-read-data', filter: { kind: 'path', value: t.path('ssh/id') } },
    actions: ['read', 'list'],
    beforeRule: { missing: ['read_file'] },
    afterRule: { pointer: '/pathBeneath/0/parent/0' },
  });
  await expectReplays(before, after, result);
  expect(formatChanges(result)).toMatch(
    /^\+ allowed +read .*ssh\/id +confirmed\n.*1 newly allowed, 1 newly denied/s,
  );
});

test('a policy that is only written differently has no change', async () => {
  const t = home();
  const after = landlock({ [t.path('app/src')]: ['read_file'], [t.path('cache/../app')]: READ });
  const result = await diff(landlock({ [t.path('app')]: READ }), after);
  expect(result).toMatchObject({ passed: true, changes: [] });
  expect(result.compared).toBeGreaterThan(100);
});

test('taking a right away passes', async () => {
  const t = home();
  const result = await diff(landlock({ [t.root]: ALL }), landlock({ [t.root]: READ }));
  expect([result.passed, result.changes.length > 0]).toEqual([true, true]);
});

test.each([
  ['make_fifo', 'file-write-create'],
  ['make_char', 'file-write-create'],
  ['make_block', 'file-write-create'],
  ['make_sock', 'file-write-create'],
  ['make_reg', 'file-write-create'],
  ['ioctl_dev', 'file-ioctl'],
  ['truncate', 'truncate'],
  ['refer', 'refer'],
  ['execute', 'process-exec*'],
])('gaining %s is a certain change', async (right, operation) => {
  const t = home();
  const { changes } = await diff(landlock({ '/': READ }), landlock({ '/': READ, [t.root]: [right] }));
  expect(changes).toMatchObject([{ after: 'allow', doubt: null, operations: [operation] }]);
});

test('a grant on a path that this host lacks is newly allowed where it exists', async () => {
  const t = home();
  const missing = landlock({ [t.path('absent')]: READ });
  const result = await diff(landlock(), missing);
  expect(summarise(result, t)).toEqual(['+ open_read W/absent']);
  expect(result.changes[0].when).toContain('path exists');
  expect(
    (await diff(missing, landlock({ [t.path('absent')]: READ, [t.path('absent/x')]: READ }))).changes,
  ).toEqual([]);
});

test('a right that the kernel is too old for is compared all the same', async () => {
  const ports = (...port) => ({
    format: 'landlock',
    config: { netPort: [{ allowedAccess: ['bind_udp'], port }] },
  });
  const { changes } = await diff(ports(53), ports(53, 54, 55));
  expect(changes.filter(({ actions }) => actions.includes('bind'))).toMatchObject([
    { after: 'allow', doubt: null, names: ['54', '55'] },
  ]);
});

onKernel('an older ABI opens the network', async () => {
  const config = { netPort: [{ allowedAccess: ['connect_tcp'], port: [443] }] };
  const result = await diff(
    { format: 'landlock', config },
    { format: 'landlock', config: { ...config, ruleset: [{ handledAccessFs: ['make_fifo'] }] }, abi: 3 },
  );
  expect(summarise(result)[0]).toMatch(/^\+ connect 127\.0\.0\.1:\d+ !$/);
});

onKernel('a change is confirmed even if the port of its example is in use', async () => {
  const closed = { format: 'landlock', config: { ruleset: [{ handledAccessNet: ['connect_tcp'] }] } };
  const open = { format: 'landlock', config: { ruleset: [{ handledAccessNet: ['bind_udp'] }] } };
  const [{ probe }] = (await diff(closed, open)).changes;
  // If this fails, another process holds the port, which serves as well.
  const holder = await listen({ port: Number(probe.attempt.target.split(':')[1]) }).catch(() => undefined);
  onTestFinished(() => holder?.close());
  expect((await diff(closed, open)).changes[0]).toMatchObject({ probe, confirmed: true });
});

onKernel('a scope that is dropped opens signals and abstract sockets', async () => {
  const scoped = (...names) => landlock({}, { ruleset: [{ handledAccessFs: ALL, scoped: names }] });
  const both = scoped('signal', 'abstract_unix_socket');
  expect(summarise(await diff(both, scoped('signal')))).toEqual(['+ connect_unix @NEW !']);
  expect(summarise(await diff(both, scoped('abstract_unix_socket')))).toEqual([`+ send ${process.pid} !`]);
});

onKernel('removal is confirmed beneath mutable, and no entry is touched', async () => {
  const t = tree({ 'work/f': 'f' });
  const untouched = snapshot(t.root);
  const result = await diff(landlock(), landlock({ [t.path('work')]: ['remove_file'] }), {
    mutable: [t.root],
  });
  expect(summarise(result, t)).toEqual(['+ unlink W/work/f !']);
  expect(snapshot(t.root)).toEqual(untouched);
});

onKernel('a right that the destination loses allows a move that would have gained it', async () => {
  const t = tree({ 'from/f': 'f', to: {} });
  const moving = ['refer', 'make_reg', 'remove_file'];
  const grants = (...more) => landlock({ [t.root]: moving, [t.path('to')]: [...moving, ...more] });
  const result = await diff(grants('read_file'), grants(), { mutable: [t.root] });
  expect(summarise(result, t)[0]).toMatch(/^\+ rename W\/NEW W\/to\/NEW/);
  expect(result.changes[0].beforeRule.missing).toEqual(['read_file']);
});

describe('a rule that adds nothing where it stands', () => {
  const compare = (base, name, rights = READ) => {
    const t = tree({ 'work/src/deep/f': 'f', 'work/g': 'g', home: {} });
    const make = (grants) =>
      landlock(Object.fromEntries(Object.entries(grants).map(([path, each]) => [t.path(path), each])));
    return diff(make(base), make({ ...base, [name]: rights }));
  };
  const receiving = ['make_dir', 'refer'];
  const working = [...READ, ...receiving, 'make_reg', 'remove_dir', 'remove_file', 'execute'];
  const allBut = (right) => working.filter((each) => each !== right);

  test.each([
    ['its directory can be moved', { work: ALL, home: receiving }, 'work/src'],
    ['its file can be linked', { work: allBut('remove_dir'), home: ['make_reg', 'refer'] }, 'work/g'],
    ['its file can be moved inside a directory', { work: ALL, home: receiving }, 'work/g'],
    ['its path can be moved on a host that has it', { work: ALL, home: receiving }, 'work/absent/too'],
  ])('is a doubt if %s', async (_, base, name) => {
    expect((await compare(base, name, ['read_file'])).changes).toMatchObject([
      { after: 'allow', doubt: expect.stringMatching(/moving .*work.* into .*home would take read_file/) },
    ]);
  });

  test.each([
    ['the source lacks refer', { work: allBut('refer'), home: receiving }],
    ['no directory can be removed', { work: allBut('remove_dir'), home: receiving }],
    ['the destination lacks refer', { work: ALL, home: ['make_dir'] }],
    ['the destination has its rights', { work: ALL, home: [...receiving, ...READ] }],
    ['the move would gain a right', { work: allBut('execute'), home: [...receiving, 'execute'] }],
  ])('is no change if %s', async (_, base) => {
    expect((await compare(base, 'work/src')).changes).toEqual([]);
  });

  test('is no change if both sides have it', async () => {
    expect((await compare({ work: ALL, home: receiving, 'work/src': READ }, 'work/src')).changes).toEqual([]);
  });
});

describe('a rule on a file with a second name', () => {
  const linked = () => {
    const t = home();
    linkSync(t.path('app/a'), t.path('ssh/twin'));
    return [
      t,
      landlock({ [t.path('app')]: READ }),
      landlock({ [t.path('app')]: READ, [t.path('app/a')]: READ }),
    ];
  };

  onKernel('opens that name', async () => {
    const [t, before, after] = linked();
    expect(summarise(await diff(before, after, { roots: [t.root] }), t)).toEqual([
      '+ open_read W/ssh/twin !',
    ]);
  });

  test('is a doubt where the name cannot be found, unless both sides have the rule', async () => {
    const [, before, after] = linked();
    expect((await diff(before, after)).changes).toMatchObject([
      { doubt: expect.stringContaining('hard links') },
    ]);
    expect((await diff(after, after)).changes).toEqual([]);
  });
});

describe('in a stack', () => {
  test('what another layer still denies is no change', async () => {
    const t = home();
    const outer = landlock({ [t.path('app')]: READ, [t.path('cache')]: READ });
    const result = await diff(
      [outer, landlock({ [t.path('app')]: READ })],
      [outer, landlock({ [t.root]: READ })],
    );
    expect(result.changes).toMatchObject([
      {
        probe: { attempt: { target: t.path('cache/c') } },
        beforeRule: { layer: 1 },
        afterRule: { layer: 1 },
      },
    ]);
  });

  test('the order of the layers is no change, and a lost layer is', async () => {
    const layers = [
      landlock({ '/usr': READ }),
      seccomp('ALLOW', { names: ['mount'], action: 'SCMP_ACT_ERRNO' }),
    ];
    expect((await diff(layers, layers.toReversed())).changes).toEqual([]);
    const { changes } = await diff(layers, layers[0]);
    expect(changes.filter(({ when, doubt }) => !when && !doubt)).toMatchObject([
      { after: 'allow', names: ['mount'] },
    ]);
  });

  test('a right whose usual call seccomp refuses is a doubt', async () => {
    const t = home();
    const filter = seccomp('ALLOW', { names: ['mkdir', 'mkdirat'], action: 'SCMP_ACT_ERRNO' });
    const { changes } = await diff([landlock(), filter], [landlock({ [t.root]: ['make_dir'] }), filter]);
    expect(changes).toMatchObject([{ after: 'allow', doubt: expect.stringContaining('seccomp') }]);
  });
});

onKernel('a profile for a Mac and its Landlock counterpart differ only where they really do', async () => {
  const t = home();
  const profile = sbpl(
    '(allow default)',
    '(deny file-read-data)',
    `(allow file-read-data (subpath "${t.path('app')}") (literal "${t.path('cache/c')}"))`,
  );
  const counterpart = (...names) => ({
    format: 'landlock',
    config: { pathBeneath: [{ allowedAccess: READ, parent: names.map((name) => t.path(name)) }] },
  });
  const reads = async (after) =>
    summarise(await diff(profile, after), t).filter((line) => /(read|list) [W/]/.test(line));
  expect(await reads(counterpart('app', 'cache/c'))).toEqual([]);
  expect(await reads(counterpart('app', 'cache/c', 'ssh'))).toEqual(['+ open_read W/ssh/id !']);
});

onKernel('a side that this host cannot enforce is predicted, and nothing is confirmed', async () => {
  const t = home();
  const result = await diff(landlock({ [t.root]: READ }), { ...landlock({ [t.root]: READ }), abi: 0 });
  expect(result.limits.join()).toContain('after is only predicted');
  expect(result.changes.length).toBeGreaterThan(0);
  expect(result.changes.filter(({ confirmed }) => confirmed)).toEqual([]);
});

test('an abort rejects, and bad input names its side', async () => {
  await expect(diff(allowAll, allowAll, { signal: AbortSignal.abort(new Error('no')) })).rejects.toThrow(
    'no',
  );
  await expect(diff(allowAll, sbpl('(allow'))).rejects.toThrow(/^after: /);
  await expect(diff({ format: 'landlock' }, allowAll)).rejects.toThrow(/^before/);
});
