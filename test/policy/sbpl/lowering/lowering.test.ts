import { linkSync, mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, onTestFinished, vi } from 'vitest';
import { SandboxUnavailable } from '../../../../lib/policy/errors.js';
import { LandlockModel } from '../../../../lib/policy/landlock/model.js';
import { MAX_ENTRIES } from '../../../../lib/policy/sbpl/lowering/files.js';
import { Reading } from '../../../../lib/policy/sbpl/lowering/rights.js';
import { tree } from '../../../support/policies.js';
import { needs } from '../../../support/prerequisites.js';
import { load, system } from '../helpers.js';
import { DIRECTORIES, FILES, NEW_FILES, oracle, render, rulesOf } from '../profiles.js';

const test = needs({ Linux: process.platform === 'linux' });

/** What a profile says of an access, and what its lowering lets through. */
async function lowered(rules, kernel?) {
  const here = system(kernel);
  const enforcement = await load(rules).enforce(here);
  const ruleset = enforcement.layers.find(({ kind }) => kind === 'landlock');
  const landlock = ruleset && new LandlockModel(ruleset, here.disk);
  return {
    ...enforcement,
    disk: here.disk,
    grants: (action, path) => (landlock?.predict({ action, path }).outcome ?? 'allow') === 'allow',
    outcome(access) {
      const predicted = enforcement.predict(access);
      return enforcement.explainGap(access, predicted)
        ? `${predicted.outcome}, not enforceable`
        : predicted.outcome;
    },
  };
}

const read = (path) => ({ action: 'read', path });

test('nothing that a profile denies is granted, and every existing file that it allows is', async () => {
  const { root } = tree(Object.fromEntries(FILES.map((file) => [file.slice(1), ''])));
  const future = [...NEW_FILES, '/a/new.env', '/abc', '/a/new/x.env'];
  await fc.assert(
    fc.asyncProperty(rulesOf(['literal', 'subpath', 'prefix', 'regex']), async (profile) => {
      const { grants } = await lowered(render(profile, root));
      const check = (action, operation, paths, exact) => {
        for (const path of paths) {
          const allowed = oracle(profile, operation, path) === 'allow';
          if (exact || !allowed)
            expect([action, path, grants(action, root + path)]).toEqual([action, path, allowed]);
        }
      };
      check('read', 'file-read-data', FILES, true);
      check('write', 'file-write-data', FILES, true);
      check('read', 'file-read-data', future, false);
      check('list', 'file-read-data', DIRECTORIES, false);
      check('mkdir', 'file-write-create', future, false);
      check('unlink', 'file-write-unlink', FILES, false);
    }),
    { seed: 4, numRuns: 300 },
  );
});

test('a profile that restricts nothing needs no layer, and a host without Landlock is refused', async () => {
  expect((await lowered('(allow default)')).layers).toEqual([]);
  await expect(lowered('(allow default)', { landlockAbi: 0 })).rejects.toThrow(SandboxUnavailable);
});

test('each run sees the disk as it is then', async () => {
  const { root } = tree({ secret: '' });
  const policy = load(`(allow default) (deny file-read* (regex #"^${root}/s.*t$"))`);
  const granted = async () =>
    (await policy.enforce(system())).layers[0].paths.some(({ path }) => path === `${root}/later`);
  expect(await granted()).toBe(false);
  writeFileSync(`${root}/later`, '');
  expect(await granted()).toBe(true);
});

test('what Landlock cannot tell apart is not enforceable', async () => {
  const { root } = tree({ secret: '', open: '', SECRET: '', linked: '' });
  linkSync(`${root}/linked`, `${root}/alias`);
  symlinkSync('secret', `${root}/pointer`);
  const { outcome, grants } = await lowered(
    `(allow default) (deny file* (literal "${root}/secret" "${root}/linked"))`,
  );
  expect(
    ['secret', 'open', 'pointer', 'linked', 'SECRET'].map((name) => outcome(read(`${root}/${name}`))),
  ).toEqual(['deny', 'allow', 'deny', 'deny, not enforceable', 'unknown, not enforceable']);
  expect(grants('read', `${root}/SECRET`)).toBe(false);
  expect(outcome({ action: 'create', path: `${root}/new` })).toBe('allow, not enforceable');
  expect(outcome({ action: 'chmod', path: `${root}/secret` })).toBe('deny, not enforceable');
});

test('a rule through a link of this host grants nothing, and a gap says so', async () => {
  const { root } = tree({ 'real/f': '' });
  symlinkSync('real', `${root}/link`);
  const { outcome, gaps } = await lowered(`(allow file-read* (subpath "${root}/link"))`);
  expect(outcome(read(`${root}/link/f`))).toBe('deny');
  expect(gaps.some(({ reason }) => reason.endsWith(`the links ${root}/link`))).toBe(true);
});

test('a filter on types is lowered for each type', async () => {
  const { root } = tree({ 'd/f': '' });
  const { outcome } = await lowered('(allow default) (deny file-write-create (vnode-type SYMLINK))');
  expect(outcome({ action: 'symlink', path: `${root}/l`, to: 'd' })).toBe('deny');
  expect(outcome({ action: 'mkdir', path: `${root}/e` })).toBe('allow');
});

test('the walk is bounded, finishes small trees beside a huge one, says what it left, and can be ended', async () => {
  const huge = Array.from({ length: MAX_ENTRIES + 1000 }, (_, n) => [`huge/${n % 120}/${n}`, '']);
  const { root } = tree({ ...Object.fromEntries(huge), 'src/a/b/c/d/f': '', 'src/a/b/c/d/.env': '' });
  const rules = `(allow file-read* (subpath "${root}")) (deny file-read* (regex #"/\\.env$"))`;
  const { outcome, gaps } = await lowered(rules);
  expect(outcome(read(`${root}/src/a/b/c/d/f`))).toBe('allow');
  expect(outcome(read(`${root}/src/a/b/c/d/.env`))).toBe('deny');
  expect(new Set(huge.map(([name]) => outcome(read(`${root}/${name}`))))).toEqual(
    new Set(['allow', 'allow, not enforceable']),
  );
  expect(gaps.some(({ reason }) => reason.includes('bounded') && reason.includes(`${root}/huge/`))).toBe(
    true,
  );

  // A timer can only fire if the walk lets it.
  const controller = new AbortController();
  const stopped = load(rules).enforce({ ...system(), signal: controller.signal });
  setTimeout(() => controller.abort(new Error('time is up')));
  await expect(stopped).rejects.toThrow('time is up');
});

test('a ban on an absent program is carved out only where the sandbox could create it', async () => {
  const { root } = tree({ tool: '' });
  const rules = `(allow process-exec) (allow file-read*) (deny process-exec (literal "${root}/absent"))`;
  const holders = async (text) =>
    (await lowered(text)).layers[0].paths.filter(({ path, access }) => access & 1 && path.startsWith(root));
  expect(await holders(rules)).toMatchObject([{ path: root }]);
  expect(await holders(`${rules} (allow file-write* (subpath "${root}"))`)).toMatchObject([
    { path: `${root}/tool` },
  ]);
});

test('an allowed sysctl opens its file unless a rule singles that out, and a gap says so', async () => {
  const file = '/proc/sys/kernel/ostype';
  const { outcome, gaps } = await lowered('(allow sysctl-read)');
  expect(outcome(read(file))).toBe('deny, not enforceable');
  expect(gaps).toContainEqual({ operation: 'file-read-data', reason: expect.stringContaining('/proc/sys') });
  expect((await lowered(`(allow default) (deny file-read* (literal "${file}"))`)).outcome(read(file))).toBe(
    'deny',
  );
});

test('a worker holds no extension', async () => {
  expect((await lowered('(allow file-read* (extension "a"))')).outcome(read('/etc/hosts'))).toBe('deny');
});

test('an old kernel keeps what seccomp can enforce, and lists the rest as gaps', async () => {
  const connect = (port) => ({ action: 'connect', host: '127.0.0.1', port, protocol: 'tcp' });
  const partial = await lowered('(allow network-outbound (remote tcp "*:1"))', { landlockAbi: 2 });
  expect(partial.outcome(connect(2))).toBe('deny, not enforceable');
  expect(partial.gaps.map(({ operation }) => operation)).toEqual(
    expect.arrayContaining(['truncate', 'connect_tcp', 'signal']),
  );
  const none = await lowered('(deny default)', { landlockAbi: 2 });
  expect([none.outcome(connect(2)), none.outcome({ action: 'connectUnix', path: '@a' })]).toEqual([
    'deny',
    'deny',
  ]);
  expect(none.gaps.map(({ operation }) => operation)).not.toContain('connect_tcp');
});

test('gaps name the rules that nothing enforces', async () => {
  const { gaps } = await lowered(
    '(allow default)\n(deny nvram*)\n(deny network-outbound (remote ip "localhost:1"))',
  );
  expect(gaps).toMatchObject([{ operation: 'network*' }, { operation: 'nvram*', rule: { line: 3 } }]);
});

test('under any mix of regexes, each existing file is granted exactly if the profile allows it', async () => {
  const names = ['a', 'ab', 'b.k'];
  const files = names.flatMap((x) =>
    names.flatMap((y) => names.flatMap((z) => [`${x}/${y}/${z}`, `${x}/${y}/${z}.f`])),
  );
  const { root } = tree(Object.fromEntries(files.map((file) => [file, ''])));
  const pieces = ['/a', '/ab', '/b\\.k', '/[^/]*', '/.*', '(/a|/ab)', '(/a)*', '(/.*)?', 'b', '\\.f', '/'];
  const regex = fc
    .tuple(
      fc.constantFrom(`^${root}`, `${root.slice(-6)}.*`),
      fc.array(fc.constantFrom(...pieces), { maxLength: 4 }),
      fc.constantFrom('', '$'),
    )
    .map((parts) => parts.flat().join(''));
  const rule = fc.tuple(fc.constantFrom('allow', 'deny'), regex, fc.boolean());
  await fc.assert(
    fc.asyncProperty(fc.array(rule, { minLength: 1, maxLength: 5 }), async (rules) => {
      const text = rules.map(([outcome, source, negated]) => {
        const filter = negated ? `(require-not (regex #"${source}"))` : `(regex #"${source}")`;
        return `(${outcome} file-read* (require-all (subpath "${root}") ${filter}))`;
      });
      const { grants } = await lowered(text.join('\n'));
      const allows = (file) =>
        rules.findLast(
          ([, source, negated]) => new RegExp(source).test(`${root}/${file}`) !== negated,
        )?.[0] === 'allow';
      expect(files.filter((file) => grants('read', `${root}/${file}`))).toEqual(files.filter(allows));
      for (const file of ['a/new', 'a/ab/new.f', 'new/a/ab'].filter((each) => !allows(each)))
        expect(grants('read', `${root}/${file}`)).toBe(false);
    }),
    { seed: 4, numRuns: Number(process.env.POLICYWITNESS_RUNS ?? 200) },
  );
});

test('the profile is asked once for each kind of path, however many entries there are', async () => {
  const standing = vi.spyOn(Reading.prototype, 'standing');
  onTestFinished(() => standing.mockRestore());
  const countQuestions = async (entries) => {
    const { root } = tree(
      Object.fromEntries(Array.from({ length: entries }, (_, n) => [`d${n % 20}/f${n}`, ''])),
    );
    const denies = Array.from(
      { length: 14 },
      (_, n) => `(deny file-read* (regex #"^${root}/(.*/)?\\.s${n}$"))`,
    );
    standing.mockClear();
    const { layers } = await lowered(`(allow file-read* (subpath "${root}")) ${denies.join(' ')}`);
    expect(layers[0].paths.length).toBeGreaterThanOrEqual(entries);
    return standing.mock.calls.length;
  };
  expect(await countQuestions(1000)).toBe(await countQuestions(20));
});

test('a rule with many exceptions keeps each of them', async () => {
  const { root } = tree({ x1: '', 'x2/f': '', y3z: '', 'a.k': '', x: '', x100: '', 'd/x1': '' });
  const filters = Array.from(
    { length: 100 },
    (_, n) => `(subpath "${root}/x${n}") (prefix "${root}/y${n}")`,
  ).join(' ');
  const all = `${filters} (regex #"\\.k$")`;
  for (const exceptions of [
    `(require-not (require-any ${all}))`,
    all.replace(/\([^()]*\)/g, '(require-not $&)'),
  ]) {
    const { outcome } = await lowered(`(allow file-read* (require-all (subpath "${root}") ${exceptions}))`);
    expect(
      ['x1', 'x2/f', 'y3z', 'a.k', 'x', 'x100', 'd/x1']
        .map((name) => outcome(read(`${root}/${name}`)))
        .join(' '),
    ).toBe('deny deny deny deny allow allow allow');
  }
});

test('after the files change, answers are about the ruleset that was made at the start', async () => {
  const { root } = tree({ open: '', secret: '', 'tree/f': '' });
  const { outcome, disk } = await lowered(
    `(allow file-read* (subpath "${root}")) (deny file-read* (literal "${root}/secret"))`,
  );
  const answers = () => ['open', 'secret', 'tree/new/f'].map((name) => outcome(read(`${root}/${name}`)));
  expect(answers()).toEqual(['allow', 'deny', 'allow']);
  renameSync(`${root}/secret`, `${root}/tree/kept`);
  renameSync(`${root}/open`, `${root}/secret`);
  writeFileSync(`${root}/open`, '');
  mkdirSync(`${root}/tree/new`);
  symlinkSync('../../secret', `${root}/tree/new/f`);
  disk.refresh();
  expect(answers()).toEqual(['allow, not enforceable', 'deny, not enforceable', 'deny, not enforceable']);
});

test('making nodes and controlling devices are lowered, and metadata is not', async () => {
  const { root } = tree({ 'w/f': '' });
  const { outcome } = await lowered(`(allow default) (deny file-mknod) (deny file-ioctl (literal "/dev/zero"))
    (deny file-write-create (subpath "${root}/w")) (deny file-write-owner file-write-times)`);
  const mknod = (path, type) => ({ action: 'mknod', path, type });
  expect([
    outcome(mknod(`${root}/w/n`, 'fifo')),
    outcome(mknod(`${root}/n`, 'character')),
    outcome(mknod('/dev/shm/n', 'fifo')),
    ...['/dev/zero', '/dev/null'].map((path) => outcome({ action: 'ioctl', path })),
    ...['chown', 'utimes', 'setxattr'].map((action) => outcome({ action, path: `${root}/w/f` })),
  ]).toEqual([
    'deny',
    'deny',
    'allow',
    'deny',
    'allow',
    'deny, not enforceable',
    'deny, not enforceable',
    'allow',
  ]);
});

test('a program is told of gaps on files, and of no others', async () => {
  const { root } = tree({ '.git': {} });
  const split = await lowered(`(allow default) (deny file-write-data (subpath "${root}/.git"))`);
  expect(split.execCaveat).toMatch(/file gaps.*granted one by one/);
  expect((await lowered('(allow default) (deny file-write-mode)')).execCaveat).toContain('file-write-mode');
  expect((await lowered('(allow default) (deny network*) (deny mach-lookup)')).execCaveat).toBeUndefined();
});
