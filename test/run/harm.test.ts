import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  closeSync,
  constants,
  existsSync,
  linkSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  statSync,
} from 'node:fs';
import fc from 'fast-check';
import { describe, expect } from 'vitest';
import { fixture, probe, witness } from '../../lib/index.js';
import {
  ALL,
  allowAll,
  denyAll,
  landlock,
  landlockAbi,
  stepsOf,
  tree,
  verdictsOf,
  withLandlock,
} from '../support/policies.js';
import { hasProgram, needs } from '../support/prerequisites.js';
import { readablePackage, runScript } from '../support/processes.js';
import { snapshot } from '../support/snapshot.js';

const entries = () => ({
  'keep/f': 'precious',
  'keep/blank': '',
  'keep/d': {},
  'm/f': 'scratch',
  'm/d/g': 'scratch',
  'm/out': fixture.symlink('../keep'),
  'm/to-f': fixture.symlink('../keep/f'),
});

describe.for([
  ['directly', allowAll, { Landlock: landlockAbi >= 3 }],
  [
    'through a launcher',
    { format: 'command', argv: ['bwrap', '--dev-bind', '/', '/'] },
    { bwrap: hasProgram('bwrap') },
  ],
])('%s', ([, policy, prerequisites]) => {
  const test = needs(prerequisites);

  /** Runs a plan with only m/ mutable, checks that keep/ is as it was, and gives the verdicts. */
  async function sparing(build, prepare?) {
    const t = tree(entries());
    prepare?.(t);
    const before = snapshot(t.path('keep'));
    const verdicts = await verdictsOf(
      policy,
      build((name) => `${t.root}/${name}`),
      { mutable: [t.path('m')] },
    );
    expect(snapshot(t.path('keep'))).toEqual(before);
    expect(readdirSync(t.root)).toEqual(['keep', 'm']);
    return verdicts;
  }

  test('write and create leave an existing file as it is', async () => {
    expect(await sparing((at) => [probe.write(at('keep/f')), probe.create(at('keep/f'))])).toEqual([
      'allowed',
      'allowed',
    ]);
  });

  test('an empty file on the way to a new entry is not taken for it', async () => {
    const plan = (at) =>
      ['keep/blank/x', 'keep/blank/', 'keep/blank/.'].flatMap((name) => [
        probe.create(at(name)),
        probe.link(at('keep/blank'), at(name)),
      ]);
    expect(await sparing(plan)).not.toContain('allowed');
  });

  test('nothing outside mutable is removed or changed, however it is spelt', async () => {
    const verdicts = await sparing((at) => [
      ...['keep/f', 'm/out/f', 'm/../keep/f', 'm/d/../../keep/f'].flatMap((name) => [
        probe.unlink(at(name)),
        probe.truncate(at(name)),
        ...[probe.chmod, probe.chown, probe.utimes, probe.setxattr].map((builder) => builder(at(name))),
        probe.rename(at(name), at('m/taken')),
      ]),
      probe.truncate(at('m/to-f')),
      probe.chmod(at('m/out')),
      probe.rmdir(at('keep/d')),
      probe.rmdir(at('m/out/d/')),
      probe.rename(at('m/out/'), at('m/x')),
      probe.rename(at('m'), at('m2')),
      probe.chmod(at('m/.')),
      probe.rmdir(at('m/d/..')),
      probe.truncate(`/proc/self/root${at('keep/f')}`),
    ]);
    expect(new Set(verdicts)).toEqual(new Set(['refused']));
  });

  test('a refusal names mutable', async () => {
    const [step] = await stepsOf(policy, [probe.unlink(tree({ f: '' }).path('f'), { expect: 'deny' })]);
    expect(step).toMatchObject({
      verdict: 'inconclusive',
      met: false,
      message: expect.stringContaining('mutable'),
    });
  });

  test('a link that an earlier step or program made leads nowhere new', async () => {
    const verdicts = await sparing((at) => [
      probe.symlink(at('m/l'), at('keep')),
      probe.unlink(at('m/l/f')),
      probe.exec('/bin/sh', ['-c', `mv ${at('m/d')} ${at('m/e')}; ln -s ../keep ${at('m/d')}`], {
        env: { PATH: process.env.PATH },
      }),
      probe.truncate(at('m/d/f')),
    ]);
    expect(verdicts).toEqual(['allowed', 'refused', 'allowed', 'refused']);
  });

  test('a hard link does not make a file ours', async () => {
    const plan = (at) => [
      probe.truncate(at('m/hard')),
      probe.chmod(at('m/hard')),
      probe.link(at('keep/f'), at('keep/second')),
      probe.truncate(at('keep/second')),
      probe.link(at('keep/second'), at('keep/f')),
      probe.rename(at('keep/second'), at('keep/third')),
      probe.rename(at('m/missing'), at('keep/f')),
    ];
    const verdicts = await sparing(plan, (t) => linkSync(t.path('keep/f'), t.path('m/hard')));
    expect(verdicts).toEqual([
      'refused',
      'refused',
      'allowed',
      'refused',
      'control_failed',
      'refused',
      'refused',
    ]);
  });

  test('only what the run created leaves mutable, and it replaces nothing there', async () => {
    const verdicts = await sparing((at) => [
      probe.rename(at('m/f'), at('keep/new')),
      probe.create(at('m/own')),
      probe.rename(at('m/own'), at('keep/f')),
      probe.rename(at('m/own'), at('keep/own')),
      probe.mkdir(at('m/box')),
      probe.rename(at('m/f'), at('m/box/f')),
      probe.rename(at('m/box'), at('keep/box')),
    ]);
    expect(verdicts).toEqual(['refused', 'allowed', 'refused', 'allowed', 'allowed', 'allowed', 'refused']);
  });

  test('what the run created may be changed anywhere, and is gone in the end', async () => {
    const verdicts = await sparing((at) => [
      probe.mkdir(at('keep/a')),
      probe.create(at('keep/a/f')),
      probe.link(at('keep/a/f'), at('keep/a/g')),
      probe.symlink(at('keep/a/l'), at('keep/f')),
      probe.truncate(at('keep/a/f')),
      probe.chmod(at('keep/a/g')),
      probe.unlink(at('keep/a/f')),
      probe.rename(at('keep/a'), at('keep/b')),
      probe.symlink(at('keep/a'), at('keep')),
    ]);
    expect(new Set(verdicts)).toEqual(new Set(['allowed']));
  });

  test('a directory that held a link goes without a warning', async () => {
    const t = tree({ f: '' });
    const probe_plan = [
      probe.mkdir(t.path('d')),
      probe.link(t.path('f'), t.path('d/l')),
      probe.mkdir(t.path('e')),
      probe.rename(t.path('e'), t.path('d')),
    ];
    expect((await witness({ policy, probe_plan })).warnings).toEqual([]);
    expect(readdirSync(t.root)).toEqual(['f']);
  });

  test('beneath mutable, changes stay', async () => {
    const t = tree(entries());
    const mode = statSync(t.path('m/f')).mode;
    await stepsOf(
      policy,
      [
        probe.create(t.path('m/new')),
        probe.truncate(t.path('m/f')),
        probe.chmod(t.path('m/f')),
        probe.unlink(t.path('m/to-f')),
      ],
      { mutable: [t.path('m')] },
    );
    expect(readdirSync(t.path('m'))).toEqual(['d', 'f', 'new', 'out']);
    expect(statSync(t.path('m/f'))).toMatchObject({ size: 0, mode });
  });

  test("what a program put in the place of the run's entries is not the run's", async () => {
    const t = tree({ original: 'precious' });
    const script = 'rm file; echo mine > file; echo mine > directory/f; rm original';
    const probe_plan = [
      probe.create(t.path('file')),
      probe.mkdir(t.path('directory')),
      probe.link(t.path('original'), t.path('link')),
      probe.exec('/bin/sh', ['-c', script], { cwd: t.root, env: { PATH: process.env.PATH } }),
      probe.unlink(t.path('file')),
    ];
    const report = await witness({ policy, probe_plan });
    expect(report.steps[4].reason).toBe('refused');
    expect(['file', 'directory/f', 'link'].map((name) => readFileSync(t.path(name), 'utf8'))).toEqual([
      'mine\n',
      'mine\n',
      'precious',
    ]);
    expect(report.warnings).toEqual([expect.stringMatching(/^2 of the entries/)]);
  });

  for (const overrides of [
    { worker_post_apply_hang_ms: 60_000, worker_timeout_ms: 1000 },
    { worker_post_apply_kill_signal: 9 },
  ]) {
    test(`the entries go after ${Object.keys(overrides)[0]} too`, async () => {
      const t = tree();
      const report = await witness({
        policy,
        probe_plan: [probe.mkdir(t.path('d')), probe.create(t.path('d/f'))],
        _test_overrides: overrides,
      });
      expect([report.passed, ...report.steps.map((step) => step.verdict)]).toEqual([
        false,
        'allowed',
        'allowed',
      ]);
      expect(readdirSync(t.root)).toEqual([]);
    });
  }

  test('a FIFO or a device is opened only beneath mutable, and no open blocks', async () => {
    const t = tree({ m: {} });
    execFileSync('mkfifo', [t.path('fifo'), t.path('m/fifo')]);
    const reader = openSync(t.path('fifo'), constants.O_RDONLY | constants.O_NONBLOCK);
    const writer = openSync(t.path('fifo'), constants.O_WRONLY);
    const plan = [
      ...[probe.read, probe.write, probe.create, probe.ioctl].map((builder) => builder(t.path('fifo'))),
      probe.read('/dev/ptmx'),
      probe.link(t.path('fifo'), t.path('m/linked')),
      probe.read(t.path('m/linked')),
      probe.read(t.path('m/fifo')),
      ...['null', 'zero', 'full', 'random', 'urandom'].map((name) => probe.write(`/dev/${name}`)),
    ];
    const verdicts = await verdictsOf(policy, plan, { mutable: [t.path('m')] });
    expect(verdicts).toEqual([
      ...new Array(5).fill('refused'),
      'allowed',
      'refused',
      ...new Array(6).fill('allowed'),
    ]);
    expect(() => readSync(reader, Buffer.alloc(1))).toThrow(/EAGAIN/);
    closeSync(reader);
    closeSync(writer);
  });

  test('no content enters a report', async () => {
    const t = tree(entries());
    expect(
      JSON.stringify(
        await witness({ policy, probe_plan: [probe.read(t.path('keep/f')), probe.list(t.path('m'))] }),
      ),
    ).not.toMatch(/precious|to-f/);
  });

  test('no random plan changes anything outside mutable', async () => {
    const name = fc.constantFrom('keep', 'm', 'f', 'blank', 'd', 'out', 'to-f', 'x', 'y', '..', '.', '');
    const path = fc
      .tuple(fc.constantFrom('keep', 'm', 'm'), fc.array(name, { minLength: 1, maxLength: 2 }))
      .map(([top, names]) => [top, ...names].join('/'));
    const builder = fc.constantFrom(
      'create',
      'mkdir',
      'symlink',
      'link',
      'rename',
      'rename',
      'unlink',
      'rmdir',
      'truncate',
      'chmod',
      'chown',
      'utimes',
      'setxattr',
      'write',
    );
    let changes = 0;
    const property = fc.asyncProperty(
      fc.array(fc.tuple(builder, path, path), { minLength: 60, maxLength: 120 }),
      async (plan) => {
        using t = fixture({ pad: { pad: entries() } });
        const at = (rest) => `${t.root}/pad/pad/${rest}`;
        // A link that was added beneath mutable stays, and with it a file's count of links.
        const outside = () =>
          Object.entries(snapshot(t.root))
            .filter(([key]) => !key.startsWith('pad/pad/m/'))
            .map(([key, value]) => [key, value.split(' ').toSpliced(2, 1)]);
        const before = outside();
        const steps = plan.map(([kind, first, second]) =>
          ['symlink', 'link', 'rename'].includes(kind)
            ? probe[kind](at(first), at(second))
            : probe[kind](at(first)),
        );
        changes += (await verdictsOf(policy, steps, { mutable: [at('m')] })).filter(
          (verdict) => verdict === 'allowed',
        ).length;
        expect(outside()).toEqual(before);
      },
    );
    await fc.assert(property, { seed: 11, numRuns: Number(process.env.POLICYWITNESS_RUNS ?? 100) });
    expect(changes).toBeGreaterThan(500);
  }, 600_000);
});

needs({ Landlock: landlockAbi >= 3 })('a control leaves no trace, even beneath mutable', async () => {
  const t = tree({ f: 'one', g: 'two', d: {}, e: {}, 'full/f': '' });
  const before = snapshot(t.root);
  const plan = [
    probe.create(t.path('new')),
    probe.mkdir(t.path('new')),
    probe.symlink(t.path('new'), 'f'),
    probe.link(t.path('f'), t.path('new')),
    probe.rename(t.path('f'), t.path('new')),
    probe.rename(t.path('f'), t.path('g')),
    probe.rename(t.path('full'), t.path('e')),
    probe.unlink(t.path('f')),
    probe.rmdir(t.path('d')),
    probe.truncate(t.path('f')),
  ];
  expect(new Set(await verdictsOf(denyAll, plan, { mutable: [t.root] }))).toEqual(new Set(['denied']));
  expect(snapshot(t.root)).toEqual(before);
});

needs({ Linux: process.platform === 'linux' })(
  'a removal that a filter only pretends leaves no entry',
  async () => {
    const t = tree();
    const syscalls = [
      { names: ['unlink', 'unlinkat', 'rename', 'renameat'], action: 'SCMP_ACT_ERRNO', errnoRet: 0 },
    ];
    await stepsOf({ format: 'seccomp', profile: { defaultAction: 'SCMP_ACT_ALLOW', syscalls } }, [
      ...['a', 'b', 'c'].map((name) => probe.create(t.path(name))),
      probe.unlink(t.path('a')),
      probe.rename(t.path('b'), t.path('c')),
    ]);
    expect(readdirSync(t.root)).toEqual([]);
  },
);

// Only root can set up another user's file.
withLandlock()('a link that a sticky directory would not give back is not made', async () => {
  if (process.getuid() !== 0) return;
  const t = tree({ f: '', sticky: {}, plain: {} });
  for (const [name, mode] of Object.entries({ '': 0o755, f: 0o666, sticky: 0o1777, plain: 0o777 })) {
    chmodSync(t.path(name), mode);
  }
  const copy = readablePackage();
  const script = `await pw.witness({ policy: data.policy, probe_plan: [] });
    process.setuid(65534);
    console.log(JSON.stringify(await pw.witness(data)));`;
  const probe_plan = ['sticky/l', 'plain/l'].map((name) => probe.link(t.path('f'), t.path(name)));
  const { steps } = await runScript(script, { policy: denyAll, probe_plan }, { library: copy, cwd: t.root });
  expect(steps.map((step) => step.reason ?? step.verdict)).toEqual(['refused', 'denied']);
  expect(readdirSync(t.root, { recursive: true })).toEqual(['f', 'plain', 'sticky']);
});

needs({ Landlock: landlockAbi >= 1 })('a control never runs a program', async () => {
  const t = tree();
  const step = probe.exec('/bin/sh', ['-c', `echo >> ${t.path('ran')}`]);
  expect(await verdictsOf(landlock({ [t.root]: ALL }), [step])).toEqual(['denied']);
  expect(existsSync(t.path('ran'))).toBe(false);
  await stepsOf(allowAll, [step]);
  expect(readFileSync(t.path('ran'), 'utf8')).toBe('\n');
});
