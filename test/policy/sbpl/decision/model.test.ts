import fc from 'fast-check';
import { expect, test } from 'vitest';
import { loadSbpl } from '../../../../lib/policy/sbpl/index.js';
import { ask, load, reads, system } from '../helpers.js';
import { DIRECTORIES, FILES, oracle, render, rulesOf } from '../profiles.js';

const predict = (rules, access) => load(rules).model(system()).predict(access);

test('the index gives the answers of a plain scan', () => {
  fc.assert(
    fc.property(rulesOf(['literal', 'subpath', 'prefix', 'regex']), (profile) => {
      const policy = load(render(profile, '/w'));
      for (const operation of ['file-read-data', 'file-write-create']) {
        const paths = [...DIRECTORIES, ...FILES, '/abc', '/a/new/x'];
        expect(paths.map((path) => ask(policy, operation, 'path', `/w${path}`).outcome)).toEqual(
          paths.map((path) => oracle(profile, operation, path)),
        );
      }
    }),
    { seed: 4, numRuns: 500 },
  );
});

test.each([
  ['/w/./a//x/', 'allow'],
  ['/w/b/../a/x', 'allow'],
  ['/w/a/../b', 'deny'],
  ['/w/ab', 'deny'],
  ['/W/A', 'allow'],
  ['/tmp/../etc/x', 'allow'],
  ['/TMP/../../w/a', 'allow'],
  ['/etc/x', 'deny'],
])('on a stock Mac, reading %s gives %s', (path, outcome) => {
  const policy = load('(allow file-read* (subpath "/w/a") (subpath "/private/etc") (literal "/tmp"))');
  expect(reads(policy, path)).toBe(outcome);
});

const on = (operation, path) => `(allow default) (deny ${operation} (literal "${path}"))`;

test.each([
  [on('file-read-data', '/a'), { action: 'list', path: '/a' }, 'deny'],
  [on('file-read-data', '/a'), { action: 'access', path: '/a' }, 'deny'],
  [on('file-write-data', '/a'), { action: 'truncate', path: '/a' }, 'deny'],
  [on('file-write-mode', '/a'), { action: 'chmod', path: '/a' }, 'deny'],
  [on('file-write-create', '/a'), { action: 'create', path: '/a' }, 'deny'],
  [on('file-write-create', '/a'), { action: 'write', path: '/a' }, 'allow'],
  [on('file-write-unlink', '/a'), { action: 'rename', path: '/a', to: '/b' }, 'deny'],
  [on('file-write-create', '/b'), { action: 'rename', path: '/a', to: '/b' }, 'deny'],
  [on('file-write-create', '/a'), { action: 'rename', path: '/a', to: '/b' }, 'allow'],
  [on('file-write-unlink', '/tmp'), { action: 'unlink', path: '/tmp' }, 'deny'],
  [on('file-link', '/a'), { action: 'link', path: '/a', to: '/b' }, 'deny'],
  [on('file-read*', '/a'), { action: 'link', path: '/a', to: '/b' }, 'deny'],
  [on('file-write-mode', '/a'), { action: 'link', path: '/a', to: '/b' }, 'deny'],
  [on('file-write-create', '/a'), { action: 'link', path: '/a', to: '/b' }, 'unknown'],
  [on('file-read*', '/b'), { action: 'link', path: '/a', to: '/b' }, 'allow'],
  [on('file-write-owner', '/a'), { action: 'chown', path: '/a' }, 'deny'],
  [on('file-write-times', '/a'), { action: 'utimes', path: '/a' }, 'deny'],
  [on('file-write-xattr', '/a'), { action: 'setxattr', path: '/a' }, 'deny'],
  [on('file-write-data', '/a'), { action: 'setxattr', path: '/a' }, 'allow'],
  [on('file-write-create', '/a'), { action: 'mknod', path: '/a', type: 'fifo' }, 'deny'],
  [on('file-mknod', '/a'), { action: 'mknod', path: '/a', type: 'fifo' }, 'allow'],
  [on('file-mknod', '/a'), { action: 'mknod', path: '/a', type: 'character' }, 'deny'],
  [on('file-ioctl', '/a'), { action: 'ioctl', path: '/a' }, 'deny'],
  [on('file-read-data', '/a'), { action: 'ioctl', path: '/a' }, 'deny'],
  ['(allow default) (deny file-ioctl (ioctl-command TIOCSTI))', { action: 'ioctl', path: '/a' }, 'allow'],
  [
    '(allow file-read*) (allow file-ioctl (ioctl-command TIOCSTI))',
    { action: 'ioctl', path: '/a' },
    'unknown',
  ],
  ['(allow file-read* (subpath "/a/"))', { action: 'list', path: '/a' }, 'allow'],
  [on('process-exec', '/a'), { action: 'exec', path: '/a' }, 'deny'],
  ['(allow process-exec)', { action: 'exec', path: '/a' }, 'allow'],
  [on('network-outbound', '/a'), { action: 'connectUnix', path: '/a' }, 'deny'],
  [on('network-outbound', '/a'), { action: 'connectUnix', path: '@/a' }, 'allow'],
  ['(allow file-write* (vnode-type DIRECTORY))', { action: 'mkdir', path: '/a' }, 'allow'],
  ['(allow file-write* (vnode-type DIRECTORY))', { action: 'symlink', path: '/a', to: '/b' }, 'deny'],
  ['(allow signal (target self same-sandbox))', { action: 'signal', pid: 7 }, 'deny'],
  ['(allow signal (target others))', { action: 'signal', pid: 7 }, 'allow'],
  [
    '(allow mach-lookup (local-name "a") (xpc-service-name "a"))',
    { action: 'machLookup', name: 'a' },
    'deny',
  ],
  ['(allow sysctl-read (sysctl-name "Kern.a"))', { action: 'sysctl', name: 'kern.a' }, 'deny'],
  ['(allow default)', { action: 'syscall', name: 'read', args: [] }, 'unknown'],
])('%s on %j gives %s', (rules, access, outcome) => {
  expect(predict(rules, access).outcome).toBe(outcome);
});

test.each([
  ['(remote tcp "localhost:80")', '[::1]:80', 'tcp', 'allow'],
  ['(remote tcp "localhost:80")', '[0:0:0:0:0:0:0:1]:80', 'tcp', 'allow'],
  ['(remote tcp "localhost:80")', '[::ffff:127.0.0.1]:80', 'tcp', 'deny'],
  ['(remote tcp "localhost:80")', '127.0.0.1:8', 'tcp', 'deny'],
  ['(remote tcp "localhost:80")', '127.0.0.1:80', undefined, 'unknown'],
  ['(remote tcp "localhost:80")', '127.0.0.1:*', 'tcp', 'unknown'],
  ['(remote tcp4 "*:80")', '[::1]:80', 'tcp', 'deny'],
  ['(remote unix-socket)', '127.0.0.1:80', 'tcp', 'deny'],
  ['(local ip "localhost:*")', '203.0.113.1:443', 'tcp', 'allow'],
  ['(local ip "localhost:443")', '203.0.113.1:443', 'tcp', 'deny'],
])('outbound %s to %s over %s gives %s', (filter, address, protocol, outcome) => {
  const policy = load(`(allow network-outbound ${filter})`);
  expect(ask(policy, 'network-outbound', 'remote_ip', address, protocol).outcome).toBe(outcome);
});

test.each([
  ['(allow file-read* (vnode-type DIRECTORY))', 'vnode-type'],
  ['(allow file-read* (extension "a"))', 'extension'],
  ['(allow file-read* (require-not (require-entitlement "a")))', 'require-entitlement'],
  ['(allow file-read* (literal "/a/b/"))', 'trailing slash'],
  ['(allow file-read* (subpath "${HOME}/a"))', '${HOME}'],
])('%s is unknown, with its cause, until another rule settles the matter', (rule, cause) => {
  expect(ask(load(rule), 'file-read-data', 'path', '/a/b').cause).toContain(cause);
  expect(reads(load(`${rule} (allow default)`), '/a/b')).toBe('allow');
  expect(reads(load(`${rule} (deny file-read* (subpath "/a"))`), '/a/b')).toBe('deny');
});

test.each([
  [['file-read-dta', 'none'], 'did you mean file-read-data?'],
  [['file-read-data', 'globl_name', 'a'], 'did you mean global_name?'],
  [['file-read-data', 'path', 'relative'], 'absolute path'],
  [['network-outbound', 'remote_ip', 'example.com:80'], 'not an IP address'],
  [['signal', 'target', 'nobody'], 'a target is one of'],
  [['file-read-data', 'none'], 'does not settle its path filter'],
])('the query %j has no answer', (query, cause) => {
  expect(ask(load('(allow default) (deny file-read* (literal "/a"))'), ...query).cause).toContain(cause);
});

test.each([
  [1, '(deny default) (deny file*)', 'file-map-executable', 'allow'],
  [1, '(deny default) (deny syscall*)', 'syscall-unix', 'deny'],
  [1, '(allow default)', 'file-write-setugid', 'unknown'],
  [1, '(deny default)', 'file-write-setugid', 'deny'],
  [3, '(deny default)', 'nvram-get', 'unknown'],
  [3, '(allow default)', 'nvram-get', 'allow'],
])('in version %d, %s gives %s the answer %s', (version, rules, operation, outcome) => {
  expect(ask(loadSbpl({ text: `(version ${version}) ${rules}` }), operation).outcome).toBe(outcome);
});

test('a system call is matched by its name or its number', () => {
  const policy = load('(deny syscall-unix (syscall-number SYS_execve SYS_csrctl))');
  const answers = [59, 'SYS_csrctl', 3, 483].map((value) =>
    ask(policy, 'syscall-unix', 'syscall_number', value),
  );
  expect(answers.map(({ outcome }) => outcome)).toEqual(['deny', 'deny', 'allow', 'unknown']);
});

test.each([
  { rule: ['NFC'], asked: 'NFC', settled: true },
  { rule: ['NFD'], asked: 'NFD', settled: true },
  { rule: ['NFC'], asked: 'NFD', settled: false },
  { rule: ['NFD'], asked: 'NFC', settled: false },
  { rule: ['NFC', 'NFD'], asked: 'NFC', settled: true },
  { rule: ['NFC', 'NFD'], asked: 'NFD', settled: true },
])('accents in $rule, asked about in $asked: settled is $settled', ({ rule, asked, settled }) => {
  for (const filterOf of [(path) => `(subpath "${path}")`, (path) => `(regex #"^${path}/")`]) {
    for (const [otherwise, outcome] of [
      ['allow', 'deny'],
      ['deny', 'allow'],
    ]) {
      const filters = rule.map((form) => filterOf('/w/josé'.normalize(form))).join(' ');
      const policy = load(`(${otherwise} default) (${outcome} file-read* ${filters})`);
      const answer = (path) => ask(policy, 'file-read-data', 'path', path.normalize(asked)).outcome;
      expect(answer('/w/josé/x')).toBe(settled ? outcome : 'unknown');
      expect(answer('/w/rené/x')).toBe(otherwise);
    }
  }
});

test('a denial that comes from a crossed link says so', () => {
  const rules = '(deny default) (allow file-read* (subpath "/private/etc"))';
  expect(predict(rules, { action: 'read', path: '/etc/hosts' }).rule).toMatchObject({
    text: '(deny default) ; crossing the link /etc needs file-read-metadata on it',
    line: 2,
  });
  expect(predict(rules, { action: 'write', path: '/etc/hosts' }).rule.text).toBe('(deny default)');
});

test('a mapped address that localhost misses says so, whichever way that falls', () => {
  const connect = (host) => ({ action: 'connect', host, port: 80, protocol: 'tcp' });
  for (const [outcome, otherwise] of [
    ['allow', 'deny'],
    ['deny', 'allow'],
  ]) {
    const rules = `(${otherwise} default) (${outcome} network-outbound (remote ip "localhost:*"))`;
    expect(predict(rules, connect('::ffff:7f00:1'))).toMatchObject({
      outcome: otherwise,
      rule: { text: expect.stringMatching(/default\) ; localhost does not match the IPv4-mapped/) },
    });
  }
  expect(predict('(deny default)', connect('::ffff:7f00:1')).rule.text).toBe('(deny default)');
});

test('a rule with many filters names the one that matched, with its params filled in', () => {
  const filters = Array.from({ length: 28 }, (_, n) => `(subpath (string-append home "/${n}"))`);
  const policy =
    load(`(define home "/h")\n(deny file-read* mach-lookup (global-name-prefix "a.") ${filters.join(' ')}
    (require-all (regex #"\\.k$") (require-not (literal "/k.k"))))`);
  expect([
    ask(policy, 'mach-lookup', 'global_name', 'a.b').rule,
    ask(policy, 'file-read-data', 'path', '/h/16/x').rule,
    ask(policy, 'file-read-data', 'path', '/a.k').rule,
  ]).toEqual(
    [
      '(deny file-read* mach-lookup (global-name-prefix "a.") …) ; filter 1 of 30',
      '(deny file-read* mach-lookup … (subpath "/h/16") …) ; filter 18 of 30',
      '(deny file-read* mach-lookup … (require-all (regex #"\\.k$") (require-not (literal "/k.k")))) ; filter 30 of 30',
    ].map((text) => ({ text, line: 3, column: 1 })),
  );
});
