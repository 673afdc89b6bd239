import { expect, test } from 'vitest';
import { loadSbpl } from '../../../../lib/policy/sbpl/index.js';
import { load, system } from '../helpers.js';

const lint = (rules, options?) => load(rules, options).lint(system());

test.each([
  ['shadowed-rule', '(deny file-write* (subpath "/w/p"))\n(allow file-write* (subpath "/w"))'],
  ['shadowed-rule', '(deny file-read* (literal "/w/.env"))\n(allow file-read-data (subpath "/"))'],
  ['shadowed-rule', '(deny file-read* (subpath "/w"))\n(allow file-read-data)'],
  ['shadowed-rule', '(allow file-read* (literal "/a" "/w/x"))\n(deny file-read* (subpath "/w"))'],
  ['shadowed-rule', '(deny file-read* (regex #"^/w/.*\\.env$"))\n(allow file-read* (subpath "/w"))'],
  ['shadowed-rule', '(deny mach-lookup (global-name "a.b"))\n(allow mach-lookup (global-name-prefix "a."))'],
  ['shadowed-rule', '(deny network-outbound (remote tcp "*:25"))\n(allow network-outbound (remote ip))'],
  ['shadowed-rule', '(deny network*)\n(allow network*)'],
  ['dead-path', '(allow file* (subpath "/var/folders/x"))'],
  ['dead-path', '(deny file* (regex #"^/tmp/x.*"))'],
  ['dead-path', '(allow file* (require-all (subpath "/private/tmp") (require-not (literal "/tmp/x"))))'],
  ['dead-path', '(deny file* (subpath "~/.ssh"))'],
  ['dead-path', '(deny file* (literal "/w//x"))'],
  ['outbound-local-ip', '(allow network* (local ip "localhost:*") (remote ip "localhost:*"))'],
  ['unsupported-regex', '(deny file-write* (regex #"^/w/(?:a|b)$"))'],
  ['dead-path', '(deny file-read-metadata (subpath "/var"))'],
  ['dead-path', '(allow file-read-metadata (subpath "/var/db"))'],
  ['dead-path', '(deny file* (regex #"^/(tmp|var)/x"))'],
  ['trailing-slash', '(deny file* (subpath "/w/"))'],
  ['trailing-slash', '(deny file* (literal "/w/"))'],
  ['literal-pattern', '(deny file* (subpath "/w/**/.env"))'],
  ['literal-pattern', '(deny file* (literal "^/w/[a-z]+$"))'],
  ['literal-pattern', '(deny file* (literal "/w/{a,b}"))'],
  ['literal-pattern', '(deny file* (prefix "/w/\\\\.env"))'],
  ['literal-pattern', '(deny mach-lookup (global-name "com.apple.*"))'],
  ['missing-import', '(import "bsd.sb") (deny file* (subpath "/usr"))'],
  ['missing-import', '(import "absent.sb")'],
])('%s is found in %j', (code, rules) => {
  expect(lint(rules)).toMatchObject([
    { code, rule: { line: 2, column: 1 }, fix: expect.stringMatching(/\w/) },
  ]);
});

test.each([
  '(allow file-write* (subpath "/w")) (deny file-write* (subpath "/w/p"))',
  '(deny file-write* (subpath "/w")) (allow file-write* (subpath "/w/p") (literal "/w"))',
  '(allow file-write* (subpath "/w")) (deny file-write*)',
  '(allow file-write* (subpath "/w")) (deny file-write-unlink (subpath "/w"))',
  '(deny file-read* (subpath "/w")) (allow file-read-metadata)',
  '(deny file-write* (subpath "/w")) (allow file-write-data (subpath "/w"))',
  '(deny file* (subpath "/w/p")) (allow file* (require-all (subpath "/w") (require-not (literal "/w/p/q"))))',
  '(allow file* (subpath "/tmp/x") (subpath "/private/tmp/x"))',
  '(allow file-read-metadata (literal "/etc/hosts")) (allow file-read* (subpath "/private/etc"))',
  '(allow file-read-metadata (literal "/tmp")) (allow file* (subpath "/tmpfiles") (prefix "/w/") (subpath "/w/[id]"))',
  '(deny file* (regex #"^(/private)?/tmp/x" #"^(/private/etc|/etc)/x" #"/tmp/x"))',
  '(allow file-read-metadata (subpath "/var") (regex #"^/tmp"))',
  '(allow file* (subpath "/tmp/policywitness-a1B2c3/w") (regex #"^/tmp/policywitness-a1B2c3/.*x$"))',
  '(allow file* (subpath "/w")) (deny file-read* file-write-unlink (subpath "/w/s"))',
  '(allow file-write* (subpath "/w")) (deny file-read* (subpath "/w/s"))',
  '(allow network* (local ip) (remote ip)) (allow network-bind (local ip "localhost:*"))',
])('nothing is found in %j', (rules) => {
  expect(lint(rules)).toEqual([]);
});

test('a param is unused only if no branch reads it', () => {
  const params = { WROK: '/w', LATER: '/l', USED: '1' };
  const findings = lint('(param "WORK") (if (not (param "USED")) (param "LATER"))', { params });
  expect(findings).toMatchObject([
    { code: 'unused-param', fix: expect.stringContaining('rename it to WORK') },
  ]);
});

test("a run's warnings are lint's own findings", async () => {
  const policy = load('(import "absent.sb")\n(deny file* (subpath "/tmp/x"))');
  const { warnings } = await policy.enforce(system());
  expect(warnings.map(({ code }) => code)).toEqual(['missing-import', 'dead-path']);
  expect(warnings).toEqual(policy.lint(system()));
});

test('the fix for a rule that also opens a link keeps that rule', () => {
  expect(lint('(allow file-read* (subpath "/var"))')).toMatchObject([
    { code: 'dead-path', fix: expect.stringMatching(/^add \/private\/var, .* keep the short path/) },
  ]);
});

test('more path filters than a Mac has compiled are found at the rule that passes the mark', () => {
  const rules = (count) =>
    Array.from({ length: count }, (_, n) => `(allow file* (literal "/${n}"))`).join('\n');
  expect(lint(rules(1000))).toEqual([]);
  expect(lint(rules(2000))).toMatchObject([{ code: 'too-many-filters', rule: { line: 1502 } }]);
});

test.each([
  ['(version 2) (deny default)', true],
  ['(version 3) (allow file*)', true],
  ['(version 3) (import "system.sb")', true],
  ['(version 3) (import "absent.sb")', false],
  ['(version 3) (allow default)', false],
  ['(version 3) (deny default) (allow syscall*)', false],
  ['(version 3) (deny default) (allow syscall-unix (syscall-number SYS_read))', false],
  ['(version 1) (deny default)', false],
])('%s leaves a program no system call: %s', (text, found) => {
  const codes = loadSbpl({ text })
    .lint(system())
    .map(({ code }) => code);
  expect(codes.includes('missing-syscalls')).toBe(found);
});
