import { expect, test } from 'vitest';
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
  ['movable-secret', '(deny file-read-data (subpath "/w/s"))\n(allow file-read* file-write* (subpath "/w"))'],
  ['movable-secret', '(deny file-read-data (regex #"/\\.env$"))\n(allow file* (subpath "/w"))'],
  ['movable-secret', '(deny file-read* file-write* (literal "/w/d/s"))\n(allow file* (subpath "/w"))'],
  ['outbound-local-ip', '(allow network* (local ip "localhost:*") (remote ip "localhost:*"))'],
  ['unsupported-regex', '(deny file-write* (regex #"^/w/(?:a|b)$"))'],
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
  '(allow file-read-metadata (literal "/tmp")) (allow file* (subpath "/tmpfiles") (subpath "/w/"))',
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

test("a run's warnings are lint's own findings", () => {
  const policy = load('(import "absent.sb")\n(deny file* (subpath "/tmp/x"))');
  const { warnings } = policy.enforce(system());
  expect(warnings.map(({ code }) => code)).toEqual(['missing-import', 'dead-path']);
  expect(warnings).toEqual(policy.lint(system()));
});
