import { expect, test } from 'vitest';
import { tree } from '../../../support/policies.js';
import { needs } from '../../../support/prerequisites.js';
import { ask, load, reads } from '../helpers.js';

const withoutApples = needs({ "a host without Apple's profiles": process.platform !== 'darwin' });
const PROJECT =
  '(deny default) (allow file-read* file-write* (subpath "/Users/a/p") (subpath "/private/tmp"))';

for (const [operation, kind, value, outcomes] of [
  ['file-read-data', 'path', '/Users/a/p/f', 'allow allow allow'],
  ['file-read-data', 'path', '/Users/a/.ssh/id', 'deny deny deny'],
  ['file-write-create', 'path', '/Users/a/new', 'deny deny deny'],
  ['file-write-create', 'path', '/tmp/new', 'deny allow allow'],
  ['file-read-data', 'path', '/private/var/folders/ab/T/f', 'deny deny deny'],
  ['file-read-metadata', 'path', '/Users/a', 'deny deny allow'],
  ['process-exec', 'path', '/usr/bin/true', 'deny deny deny'],
  ['network-outbound', 'remote_ip', '127.0.0.1:80', 'deny deny deny'],
  ['mach-lookup', 'global_name', 'org.example.a', 'deny deny deny'],
  ['signal', 'target', 'others', 'deny deny deny'],
  ['file-read-data', 'path', '/', 'unknown unknown unknown'],
  ['file-read-data', 'path', '/System/Cryptexes/OS/f', 'unknown unknown unknown'],
  ['file-read-data', 'path', '/usr/lib/f', 'deny unknown unknown'],
  ['file-read-data', 'path', '/private/etc/passwd', 'deny unknown unknown'],
  ['file-write-data', 'path', '/dev/null', 'deny unknown unknown'],
  ['file-write-create', 'path', '/cores/core', 'deny unknown unknown'],
  ['network-outbound', 'path', '/private/var/run/syslog', 'deny unknown unknown'],
  ['mach-lookup', 'global_name', 'com.apple.logd', 'deny unknown unknown'],
  ['sysctl-read', 'sysctl_name', 'hw.ncpu', 'deny unknown unknown'],
  ['file-write-data', 'path', '/Users/a/.CFUserTextEncoding', 'deny deny unknown'],
  ['signal', 'target', 'self', 'deny deny unknown'],
])
  withoutApples(`${operation} on ${value}, without dyld-support.sb, system.sb or bsd.sb: ${outcomes}`, () => {
    const answers = ['dyld-support.sb', 'system.sb', '/System/Library/Sandbox/Profiles/bsd.sb'].map(
      (name) => ask(load(`(import "${name}") ${PROJECT}`), operation, kind, value).outcome,
    );
    expect(answers.join(' ')).toBe(outcomes);
  });

withoutApples('a later rule settles what the import might allow, and an earlier one does not', () => {
  const deny = '(deny file-read* (subpath "/usr/local"))';
  expect(reads(load(`(import "system.sb") ${deny}`), '/usr/local/f')).toBe('deny');
  expect(reads(load('(import "system.sb") (allow default)'), '/usr/local/f')).toBe('allow');
  const { cause } = ask(load(`${deny} (import "system.sb")`), 'file-read-data', 'path', '/usr/local/f');
  expect(cause).toMatch(/"system.sb" is missing here.*import_paths/);
});

withoutApples('its procedures add doubts of their own kinds, and any other name could do anything', () => {
  const answers = (call) => {
    const policy = load(`(import "bsd.sb") ${call}`);
    return [reads(policy, '/Users/a/f'), ask(policy, 'iokit-open-user-client').outcome].join(' ');
  };
  expect(['(system-network)', '(system-graphics)', '(system-other)'].map(answers)).toEqual([
    'deny deny',
    'deny unknown',
    'unknown unknown',
  ]);
});

test("a file of the same name elsewhere is not taken for Apple's, and a copy is read", () => {
  const { root } = tree({ 'bsd.sb': '(allow file-read* (literal "/a"))' });
  expect([
    reads(load('(import "/nowhere/bsd.sb")'), '/a'),
    reads(load('(import "bsd.sb")', { params: { IMPORT_DIR: '/nowhere' } }), '/a'),
    reads(load('(import "bsd.sb")', { importPaths: [root] }), '/a'),
    reads(load('(import "bsd.sb")', { importPaths: [root] }), '/usr/lib/f'),
  ]).toEqual(['unknown', 'unknown', 'allow', 'deny']);
});
