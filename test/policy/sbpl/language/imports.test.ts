import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadSbpl } from '../../../../lib/policy/sbpl/index.js';
import { sha256 } from '../../../../lib/policy/source.js';
import { tree } from '../../../support/policies.js';
import { ask, errorOf, load, reads, system } from '../helpers.js';

const BASE =
  '(version 1)\n(define (home p) (subpath (string-append "/h" p)))\n(allow file-read* (home "/a"))';

test('an import runs in place, and its rules and hash name its file', () => {
  const { root } = tree({ 'base.sb': BASE });
  const policy = load('(import "base.sb") (deny file-read* (home "/a/b"))', {
    importPaths: ['/nowhere', root],
  });
  expect(ask(policy, 'file-read-data', 'path', '/h/a/x').rule).toEqual({
    text: '(allow file-read* (home "/a"))',
    file: `${root}/base.sb`,
    line: 3,
    column: 1,
  });
  expect(reads(policy, '/h/a/b')).toBe('deny');
  expect(policy.imports).toEqual([{ path: `${root}/base.sb`, sha256: sha256(BASE) }]);
});

test("an import is found by its path, through IMPORT_DIR, or as a copy of one of Apple's", () => {
  const { root } = tree({ 'copied.sb': BASE });
  const policies = [
    load(`(import "${root}/copied.sb")`),
    load('(import "copied.sb")', { params: { IMPORT_DIR: `/nowhere:${root}` } }),
    load('(import "/System/Library/Sandbox/Profiles/copied.sb")', { importPaths: [root] }),
  ];
  expect(policies.map((policy) => reads(policy, '/h/a'))).toEqual(['allow', 'allow', 'allow']);
});

test('an import of another version leaves the version of the profile alone', () => {
  const { root } = tree({ 'new.sb': '(version 3)' });
  const policy = load('(import "new.sb") (debug deny)', { importPaths: [root] });
  expect(ask(policy, 'syscall-unix').outcome).toBe('allow');
});

test("Apple's files can tell that they are imported, and by a profile of which version", () => {
  const guarded = `(unless *import-path* (allow file-read* (literal "/top")))
    (when (sbpl-version-compatible? 1) (allow file-read* (literal "/old")))`;
  const { root } = tree({ 'system.sb': `(version 3) ${guarded}` });
  const answers = (text) =>
    ['/top', '/old'].map((path) => reads(loadSbpl({ text }, { importPaths: [root] }), path));
  expect(answers('(version 1) (import "system.sb")')).toEqual(['deny', 'allow']);
  expect(answers(`(version 3) ${guarded}`)).toEqual(['allow', 'deny']);
});

test('a policy goes stale when an import changes or appears', () => {
  const { root } = tree({ 'a.sb': BASE });
  for (const name of ['a.sb', 'b.sb']) {
    const policy = load(`(import "${name}")`, { importPaths: [root] });
    expect(policy.isStale()).toBe(false);
    writeFileSync(`${root}/${name}`, '(allow default)');
    expect(policy.isStale()).toBe(true);
  }
});

test('faults in imports are reported where they are', () => {
  const { root } = tree({
    'a.sb': '(import "b.sb")',
    'b.sb': '\n(import "a.sb")',
    'c.sb': '(allow nope)',
    d: {},
  });
  const failure = (name) => errorOf(() => load(`(import "${name}")`, { importPaths: [root] }));
  expect(failure('a.sb')).toMatchObject({
    reason: `import cycle: ${root}/a.sb -> ${root}/b.sb -> ${root}/a.sb`,
    file: `${root}/b.sb`,
    line: 2,
  });
  expect(failure('c.sb')).toMatchObject({ file: `${root}/c.sb`, line: 1, column: 8 });
  expect(failure('d').reason).toMatch(/not a regular file/);
});

test('an import cannot make an error quote a file that is no profile', () => {
  const { root } = tree({ secret: 'hunter2\n' });
  const { message } = errorOf(() => load(`(import "${root}/secret")`));
  expect(message).toContain('not a profile');
  expect(message).not.toContain('hunter2');
});

test.each([
  ['deep', (next) => `(import "${next}.sb")`, 40],
  ['multiplying', (next) => `(import "${next}.sb") (import "${next}.sb")`, 30],
])('%s imports are refused by a limit', (_, text, count) => {
  const { root } = tree(
    Object.fromEntries(Array.from({ length: count }, (_, n) => [`${n}.sb`, text(n + 1)])),
  );
  expect(errorOf(() => load('(import "0.sb")', { importPaths: [root] })).reason).toMatch(/the limit of/);
});

test('a missing import leaves unknown only what it could change', () => {
  const policy = load(`(deny file-read-data (literal "/before")) (import "absent.sb") (deny default)
    (deny file-read-data (literal "/after")) (allow file-read* (literal "/wider"))`);
  expect(reads(policy, '/after')).toBe('deny');
  for (const path of ['/before', '/wider', '/other']) {
    expect(ask(policy, 'file-read-data', 'path', path).cause).toContain('"absent.sb" is missing');
  }
});

test.each([
  ['(allow file-read-data (home-subpath "/x"))', 'unknown', 'allow'],
  ['(allow file-read-data (require-all (literal "/b") (home-subpath "/x")))', 'deny', 'allow'],
  ['(allow file-read-data (subpath (string-append HOME "/x")))', 'unknown', 'allow'],
  ['(define x (home-subpath "/x"))', 'deny', 'allow'],
  ['(system-network)', 'unknown', 'unknown'],
  ['(allow some-operation)', 'unknown', 'unknown'],
  ['(when (defined? \'helper) (allow file-read-data (literal "/a")))', 'unknown', 'unknown'],
  ['(for-each helper (list 1))', 'unknown', 'unknown'],
])('after a missing import, %s gives %s, and %s for another operation', (rule, read, write) => {
  const policy = load(`(import "absent.sb")
    (deny file-read-data (literal "/a")) (allow file-write-data (literal "/a")) ${rule}`);
  expect([reads(policy, '/a'), ask(policy, 'file-write-data', 'path', '/a').outcome]).toEqual([read, write]);
});

test('the text for Seatbelt finds nested imports without import_paths, on the same lines', () => {
  const { root } = tree({
    'o"d\\d/outer.sb': '(import (string-append "base" ".sb"))',
    'other/base.sb': BASE,
  });
  const policy = load('(import "outer.sb")', {
    importPaths: [`${root}/o"d\\d`, `${root}/other`],
    augments: ['exec_baseline'],
    params: { A: 'b' },
  });
  const enforcement = policy.enforce(system({ platform: 'darwin', landlockAbi: 0 }));
  expect(enforcement).toMatchObject({
    backend: 'seatbelt',
    lowered: false,
    layers: [{ params: { A: 'b' } }],
  });
  const [{ source }] = enforcement.layers;
  expect(source.split('\n').slice(1, 3)).toEqual(['(import "outer.sb")', '(allow process-exec*)']);
  expect(loadSbpl({ text: source }).imports).toEqual(policy.imports);
});
