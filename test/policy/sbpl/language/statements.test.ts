import { expect, test } from 'vitest';
import { loadSbpl } from '../../../../lib/policy/sbpl/index.js';
import { compile } from '../../../../lib/policy/sbpl/language/compile.js';
import { Imports } from '../../../../lib/policy/sbpl/language/imports.js';
import { Stack } from '../../../../lib/policy/stack.js';
import { ask, errorOf, load, reads } from '../helpers.js';

test.each([
  '(allow mach-bootstrap (apply-message-filter (deny mach-message-send) (allow mach-message-send (message-number 1 2))))',
  '(allow syscall-unix (syscall-number SYS_read SYS_bsdthread_create) (syscall-group-ulock))',
  '(allow syscall-mig (kernel-mig-routine task_get_special_port_from_user))',
  '(allow syscall-mach (apply machtrap-number (list MSC_mach_msg_trap)))',
  '(allow system-fcntl (fcntl-command F_GETPATH)) (allow system-fsctl (fsctl-command (_IO "h" 47)))',
  '(allow (with report) (with telemetry) sysctl-read) (deny signal (with send-signal SIGKILL) (with errno EACCES))',
  '(with-filter (system-attribute apple-internal) (allow iokit-open (iokit-user-client-class-regex #"^A")))',
  '(with-modifier (with no-report) (deny nvram* (nvram-variable-prefix "a")))',
  '(allow file-read* (require-entitlement "a" (entitlement-value "b")) (file-mode #o0004) (extension-path-ancestor))',
  '(allow network-outbound (to unix-socket) (remote tcp "*:http") (control-name "a")) (trace "out.sb")',
  '(allow file-write-xattr (xattr-prefix "a")) (allow file* (mount-relative-regex #"^/a") (process-is-plugin))',
])('%s loads', (rules) => {
  expect(ask(load(rules), 'process-fork').outcome).toBe('deny');
});

test.each([
  ['(allow)', 'at least one operation'],
  ['(allow file* "/a")', 'illegal argument'],
  ['(allow file* (subpath ""))', 'must not be empty'],
  ['(allow file* (subpath))', 'expected a string'],
  ['(allow file* (supath "/a"))', 'did you mean subpath?'],
  ['(allow file* (vnode-type DIRECTROY))', 'did you mean DIRECTORY?'],
  ['(allow signal (target tcp))', 'expected one of self'],
  ['(deny file* (with no-lgo))', 'did you mean no-log?'],
  ['(allow file* (require-not (literal "/a") (literal "/b")))', 'takes one filter'],
  ['(allow network* (remote ip "localhost"))', 'host:port'],
  ['(allow network* (remote ip "*:65536"))', 'up to 65535'],
])('%s is refused', (rules, reason) => {
  expect(errorOf(() => load(rules)).reason).toContain(reason);
});

test.each([
  ['', 'no version specified'],
  ['(deny default) (version 1)', 'no version specified'],
  ['(version 2) (debug deny)', 'only version 1 has'],
])('%j is refused for its version', (text, reason) => {
  expect(errorOf(() => loadSbpl({ text })).reason).toContain(reason);
});

test('with-filter narrows the rules inside it, those of a helper too, and no others', () => {
  const policy = load(`(define (open) (allow file-read*))
    (with-filter (subpath "/a") (with-filter (regex #"x$") (open)) (allow file-read* (literal "/a/y" "/b/y")))
    (allow file-read* (literal "/c"))`);
  const allowed = ['/a/x', '/a/y', '/a/z', '/b/x', '/b/y', '/c'].filter(
    (path) => reads(policy, path) === 'allow',
  );
  expect(allowed).toEqual(['/a/x', '/a/y', '/c']);
});

test('an augment changes the hash, opens what no filtered rule denies, and is named as the source', () => {
  const rules = '(deny default) (deny file-read* (literal "/secret")) ; no final newline';
  const policy = load(rules, { augments: ['exec_baseline'] });
  const hashWith = (augments) =>
    new Stack({ format: 'sbpl', sbpl_source: `(version 1)\n${rules}`, augments }).sha256();
  expect(hashWith(['exec_baseline'])).not.toBe(hashWith([]));
  expect(reads(policy, '/secret')).toBe('deny');
  expect(ask(policy, 'process-exec', 'path', '/bin/ls').rule.file).toBe('<augment exec_baseline>');
});

test("a long rule's text is cut", () => {
  const { rule } = ask(
    load(`(allow file* (literal "/a") ${' '.repeat(1000)})`),
    'file-read-data',
    'path',
    '/a',
  );
  expect(rule.text).toMatch(/^\(allow file\* \(literal "\/a"\).{400,500}…$/);
});

const compiled = (rules, params = {}) => {
  const source = { text: `(version 1) ${rules}` };
  return compile(source, [], params, new Imports(source, [], undefined));
};

test('what is unknown is the same in two profiles only if all that it could depend on is', () => {
  const identify = (rules, params?) => {
    const { statements, holes } = compiled(`(import "absent.sb") ${rules}`, params);
    return JSON.stringify([statements.at(-1)?.filter?.identity, holes.map(({ identity }) => identity)]);
  };
  const distinct = [
    '(allow file* (require-entitlement "a"))',
    '(allow file* (require-entitlement "b"))',
    '(allow file* (require-entitlement "a" (entitlement-value "b")))',
    '(allow file* (home-subpath "/a"))',
    '(allow file* (home-subpath "/b"))',
    '(define p "/a") (allow file* (home-subpath p))',
    '(define p "/b") (allow file* (home-subpath p))',
    '(helper 1)',
    '(helper 2)',
  ].map((rules) => identify(rules));
  const byParam = ['1', '2'].map((P) => identify('(helper (param "P"))', { P }));
  expect(new Set([...distinct, ...byParam]).size).toBe(distinct.length + 2);
  expect(identify('(deny signal)\n(allow file* (home-subpath "/a"))')).toBe(distinct[3]);
});

test('modifiers keep their arguments', () => {
  const { statements } = compiled(`(deny signal (with errno EACCES) (with no-log))
    (allow mach-bootstrap (apply-message-filter (deny mach-message-send (message-number 1))))`);
  expect(statements.map(({ effects }) => effects)).toEqual([
    ['errno EACCES', 'no-log'],
    ['message-filter (deny mach-message-send (message-number 1))'],
  ]);
});
