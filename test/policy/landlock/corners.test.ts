import {
  chmodSync,
  copyFileSync,
  existsSync,
  linkSync,
  realpathSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { expect } from 'vitest';
import { fixture, probe } from '../../../lib/index.js';
import { ALL, allowAll, landlock, stepsOf, tree, withLandlock } from '../../support/policies.js';

/** Each step as `prediction/verdict`. */
async function both(policy, probes, rest?) {
  return (await stepsOf(policy, probes, rest)).map(
    (step) => `${step.sandbox_check.outcome}/${step.reason ?? step.verdict}`,
  );
}

const ALLOWED = 'allow/allowed';
const DENIED = 'deny/denied';
const RUN = ['execute', 'read_file'];

withLandlock()('a rule on a link lands on its target, and a dangling link is judged there too', async () => {
  const t = tree({
    'real/f': '',
    via: fixture.symlink('real'),
    'out/in': fixture.symlink('../real/new'),
    'real/away': fixture.symlink('../out/new'),
  });
  const probes = [
    probe.read(t.path('real/f')),
    probe.create(t.path('out/in')),
    probe.create(t.path('real/away')),
  ];
  expect(await both(landlock({ [t.path('via')]: ALL }), probes)).toEqual([ALLOWED, ALLOWED, DENIED]);
  expect([existsSync(t.path('real/new')), existsSync(t.path('out/new'))]).toEqual([false, false]);
});

withLandlock()(
  "a file's rule covers all its names, and a directory's only the names beneath it",
  async () => {
    const t = tree({ 'a/f': '', 'b/g': '', c: {} });
    linkSync(t.path('a/f'), t.path('c/f'));
    linkSync(t.path('b/g'), t.path('c/g'));
    const policy = landlock({ [t.path('a/f')]: ['read_file'], [t.path('b')]: ['read_file'] });
    expect(await both(policy, [probe.read(t.path('c/f')), probe.read(t.path('c/g'))])).toEqual([
      ALLOWED,
      DENIED,
    ]);
  },
);

withLandlock()('a rule through a link whose target is not UTF-8 still reaches the kernel', async () => {
  const t = tree();
  const target = Buffer.concat([Buffer.from(t.path('caf')), Buffer.of(0xe9)]);
  writeFileSync(target, '');
  symlinkSync(target, t.path('link'));
  const [step] = await stepsOf(landlock({ [t.path('link')]: ALL }), [probe.read(t.path('link'))]);
  unlinkSync(target);
  expect(step).toMatchObject({ verdict: 'allowed', mismatch: false, sandbox_check: { outcome: 'allow' } });
});

withLandlock()('a rule on a directory does not allow removing it', async () => {
  const t = tree({ d: {} });
  expect(
    await both(landlock({ [t.path('d')]: ALL }), [probe.rmdir(t.path('d'))], { mutable: [t.root] }),
  ).toEqual([DENIED]);
});

withLandlock(2)('a move that would gain a right is refused, and names that right', async () => {
  const t = tree({ 'a/f': '', 'a/d': {}, b: {} });
  const moving = ['refer', 'make_reg', 'remove_file', 'make_dir', 'remove_dir'];
  const policy = landlock({ [t.root]: moving, [t.path('b')]: ['make_sym'] });
  const steps = await stepsOf(
    policy,
    [
      probe.rename(t.path('a/f'), t.path('b/f')),
      probe.rename(t.path('a/d'), t.path('b/d'), { routes: false }),
    ],
    { mutable: [t.root] },
  );
  expect(
    steps.map((step) => [step.verdict, step.attempt.errno_name, step.sandbox_check.rule.missing]),
  ).toEqual([
    ['allowed', null, undefined],
    ['denied', 'EXDEV', ['make_sym']],
  ]);
});

withLandlock()(
  'a program needs execute and read_file on itself, its interpreter and its loader',
  async () => {
    const t = tree({ 'bin/script': '#! /bin/sh -e\nexit 0\n' });
    copyFileSync('/bin/true', t.path('bin/true'));
    chmodSync(t.path('bin/script'), 0o755);
    const probes = [probe.exec(t.path('bin/true')), probe.exec(t.path('bin/script'))];
    const libraries = Object.fromEntries(
      ['/lib', '/lib64', '/usr/lib'].filter(existsSync).map((path) => [path, RUN]),
    );

    const [withoutLoader] = await stepsOf(landlock({ [t.root]: RUN }), probes);
    expect(withoutLoader).toMatchObject({ verdict: 'denied', mismatch: false });
    expect(withoutLoader.sandbox_check.rule.text).toMatch(/ld-/);
    expect(await both(landlock({ [t.root]: ['execute'], ...libraries }), probes)).toEqual([DENIED, DENIED]);
    expect(await both(landlock({ [t.root]: RUN, ...libraries }), probes)).toEqual([ALLOWED, DENIED]);
    expect(
      await both(landlock({ [t.root]: RUN, [realpathSync('/bin/sh')]: RUN, ...libraries }), probes),
    ).toEqual([ALLOWED, ALLOWED]);
  },
);

withLandlock()("/proc/self is the worker's own directory, and its standard output is /dev/null", async () => {
  const probes = [
    probe.read('/proc/self/status'),
    probe.read(`/proc/${process.pid}/status`),
    probe.write('/dev/stdout'),
  ];
  const policy = landlock({ '/proc/self': ['read_file'], '/dev/null': ['write_file'] });
  expect(await both(policy, probes)).toEqual([ALLOWED, DENIED, ALLOWED]);
  expect(await both(landlock({ [`/proc/${process.pid}`]: ['read_file'] }), probes)).toEqual([
    DENIED,
    ALLOWED,
    DENIED,
  ]);
});

withLandlock()('no rule lets a worker look into a process outside', async () => {
  const inside = (name) => `/proc/${process.pid}/${name}`;
  const probes = [
    probe.read(inside('exe')),
    probe.list(inside('cwd')),
    probe.read(inside('mem')),
    probe.access(inside('exe')),
    probe.list(inside('root/etc')),
  ];
  expect(await both(allowAll, probes)).toEqual(new Array(5).fill(DENIED));
  const details = ['environ', 'maps', 'auxv', 'fdinfo/0', 'cmdline', 'stat', 'io', 'fd'].map((name) =>
    probe.read(inside(name)),
  );
  const steps = await stepsOf(allowAll, details);
  expect(steps.map((step) => step.sandbox_check.outcome)).toEqual(
    steps.map((step) => ({ allowed: 'allow', denied: 'deny' })[step.verdict]),
  );
});

withLandlock()('in procfs the model agrees with the kernel, or has no answer', async () => {
  const paths = ['fdinfo', 'map_files', 'timers'].map((name) => `/proc/${process.pid}/${name}`);
  const probes = [...paths, '/proc/thread-self/cwd', '/proc/thread-self/exe'].flatMap((path) =>
    [probe.read, probe.list, probe.access].map((builder) => builder(path)),
  );
  for (const policy of [allowAll, landlock({ '/proc/self': RUN })]) {
    expect((await stepsOf(policy, probes)).filter((step) => step.mismatch)).toEqual([]);
  }
});
