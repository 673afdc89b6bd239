import { linkSync, symlinkSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect } from 'vitest';
import { SandboxUnavailable } from '../../../../lib/policy/errors.js';
import { LandlockModel } from '../../../../lib/policy/landlock/model.js';
import { MAX_SEARCHED } from '../../../../lib/policy/sbpl/lowering/search.js';
import { tree } from '../../../support/policies.js';
import { needs } from '../../../support/prerequisites.js';
import { load, system } from '../helpers.js';
import { DIRECTORIES, FILES, NEW_FILES, oracle, render, rulesOf } from '../profiles.js';

const test = needs({ Linux: process.platform === 'linux' });

/** What a profile says of an access, and what its lowering lets through. */
function lowered(rules, kernel?) {
  const here = system(kernel);
  const enforcement = load(rules).enforce(here);
  const ruleset = enforcement.layers.find(({ kind }) => kind === 'landlock');
  const landlock = ruleset && new LandlockModel(ruleset, here.disk);
  return {
    ...enforcement,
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

test('nothing that a profile denies is granted, and every existing file that it allows is', () => {
  const { root } = tree(Object.fromEntries(FILES.map((file) => [file.slice(1), ''])));
  const future = [...NEW_FILES, '/a/new.env', '/abc', '/a/new/x.env'];
  fc.assert(
    fc.property(rulesOf(['literal', 'subpath', 'prefix', 'regex']), (profile) => {
      const { grants } = lowered(render(profile, root));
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

test('a profile that restricts nothing needs no layer, and a host without Landlock is refused', () => {
  expect(lowered('(allow default)').layers).toEqual([]);
  expect(() => lowered('(allow default)', { landlockAbi: 0 })).toThrow(SandboxUnavailable);
});

test('each run sees the disk as it is then', () => {
  const { root } = tree({ secret: '' });
  const policy = load(`(allow default) (deny file-read* (regex #"^${root}/s.*t$"))`);
  const granted = () => policy.enforce(system()).layers[0].paths.some(({ path }) => path === `${root}/later`);
  expect(granted()).toBe(false);
  writeFileSync(`${root}/later`, '');
  expect(granted()).toBe(true);
});

test('what Landlock cannot tell apart is not enforceable', () => {
  const { root } = tree({ secret: '', open: '', SECRET: '', linked: '' });
  linkSync(`${root}/linked`, `${root}/alias`);
  symlinkSync('secret', `${root}/pointer`);
  const { outcome, grants } = lowered(
    `(allow default) (deny file* (literal "${root}/secret" "${root}/linked"))`,
  );
  expect(
    ['secret', 'open', 'pointer', 'linked', 'SECRET'].map((name) => outcome(read(`${root}/${name}`))),
  ).toEqual(['deny', 'allow', 'deny', 'deny, not enforceable', 'unknown, not enforceable']);
  expect(grants('read', `${root}/SECRET`)).toBe(false);
  expect(outcome({ action: 'create', path: `${root}/new` })).toBe('allow, not enforceable');
  expect(outcome({ action: 'chmod', path: `${root}/secret` })).toBe('deny, not enforceable');
});

test('a rule through a link of this host grants nothing, and a gap says so', () => {
  const { root } = tree({ 'real/f': '' });
  symlinkSync('real', `${root}/link`);
  const { outcome, gaps } = lowered(`(allow file-read* (subpath "${root}/link"))`);
  expect(outcome(read(`${root}/link/f`))).toBe('deny');
  expect(gaps.some(({ reason }) => reason.endsWith(`the links ${root}/link`))).toBe(true);
});

test('a filter on types is lowered for each type', () => {
  const { root } = tree({ 'd/f': '' });
  const { outcome } = lowered('(allow default) (deny file-write-create (vnode-type SYMLINK))');
  expect(outcome({ action: 'symlink', path: `${root}/l`, to: 'd' })).toBe('deny');
  expect(outcome({ action: 'mkdir', path: `${root}/e` })).toBe('allow');
});

test('the search is bounded, finishes small trees beside a huge one, and says what it left', () => {
  const huge = Array.from({ length: MAX_SEARCHED * 1.2 }, (_, n) => [`huge/${n % 120}/${n}`, '']);
  const { root } = tree({ ...Object.fromEntries(huge), 'src/a/b/c/d/f': '', 'src/a/b/c/d/.env': '' });
  const { outcome, gaps } = lowered(
    `(allow file-read* (subpath "${root}")) (deny file-read* (regex #"/\\.env$"))`,
  );
  expect(outcome(read(`${root}/src/a/b/c/d/f`))).toBe('allow');
  expect(outcome(read(`${root}/src/a/b/c/d/.env`))).toBe('deny');
  expect(new Set(huge.map(([name]) => outcome(read(`${root}/${name}`))))).toEqual(
    new Set(['allow', 'allow, not enforceable']),
  );
  expect(gaps.some(({ reason }) => reason.includes('bounded') && reason.includes(`${root}/huge/`))).toBe(
    true,
  );
});

test('a ban on an absent program is carved out only where the sandbox could create it', () => {
  const { root } = tree({ tool: '' });
  const rules = `(allow process-exec) (allow file-read*) (deny process-exec (literal "${root}/absent"))`;
  const holders = (text) =>
    lowered(text).layers[0].paths.filter(({ path, access }) => access & 1 && path.startsWith(root));
  expect(holders(rules)).toMatchObject([{ path: root }]);
  expect(holders(`${rules} (allow file-write* (subpath "${root}"))`)).toMatchObject([
    { path: `${root}/tool` },
  ]);
});

test('an allowed sysctl opens its file unless a rule singles that out, and a gap says so', () => {
  const file = '/proc/sys/kernel/ostype';
  const { outcome, gaps } = lowered('(allow sysctl-read)');
  expect(outcome(read(file))).toBe('deny, not enforceable');
  expect(gaps).toContainEqual({ operation: 'file-read-data', reason: expect.stringContaining('/proc/sys') });
  expect(lowered(`(allow default) (deny file-read* (literal "${file}"))`).outcome(read(file))).toBe('deny');
});

test('a worker holds no extension', () => {
  expect(lowered('(allow file-read* (extension "a"))').outcome(read('/etc/hosts'))).toBe('deny');
});

test('an old kernel keeps what seccomp can enforce, and lists the rest as gaps', () => {
  const connect = (port) => ({ action: 'connect', host: '127.0.0.1', port, protocol: 'tcp' });
  const partial = lowered('(allow network-outbound (remote tcp "*:1"))', { landlockAbi: 2 });
  expect(partial.outcome(connect(2))).toBe('deny, not enforceable');
  expect(partial.gaps.map(({ operation }) => operation)).toEqual(
    expect.arrayContaining(['truncate', 'connect_tcp', 'signal']),
  );
  const none = lowered('(deny default)', { landlockAbi: 2 });
  expect([none.outcome(connect(2)), none.outcome({ action: 'connectUnix', path: '@a' })]).toEqual([
    'deny',
    'deny',
  ]);
  expect(none.gaps.map(({ operation }) => operation)).not.toContain('connect_tcp');
});

test('gaps name the rules that nothing enforces', () => {
  const { gaps } = lowered(
    '(allow default)\n(deny nvram*)\n(deny network-outbound (remote ip "localhost:1"))',
  );
  expect(gaps).toMatchObject([{ operation: 'network*' }, { operation: 'nvram*', rule: { line: 3 } }]);
});
