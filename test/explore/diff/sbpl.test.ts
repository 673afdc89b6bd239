import { describe, expect, test } from 'vitest';
import { listGlobPairs } from '../../../bench/diff-cases.js';
import { diff, formatChanges } from '../../../lib/explore/diff/index.js';
import { tree } from '../../support/policies.js';
import { onKernel, SLOW, sbpl, summarise } from './helpers.js';

const DENY = '(deny default)';
const ALLOW = '(allow default)';
const gains = (rule, ...rest) => diff(sbpl(DENY, ...rest), sbpl(DENY, ...rest, rule));

test.each([
  ['(allow lsopen)', '+ lsopen'],
  ['(allow process-fork)', '+ process-fork'],
  ['(allow mach-lookup)', '+ bootstrap_look_up com.example.service'],
  ['(allow file-read* (regex #"^/absent/.*\\.pem$"))', '+ open_read /absent/.pem'],
  ['(allow file-read-metadata (literal "/tmp"))', '+ file-read-metadata /tmp'],
  ['(allow ipc-posix-shm-read-data (ipc-posix-name "cache"))', '+ ipc-posix-shm-read-data cache'],
  ['(allow iokit-open-user-client (iokit-user-client-class "Camera"))', '+ iokit-open-user-client Camera'],
  ['(allow system-socket (socket-domain AF_SYSTEM))', '+ system-socket 32'],
  ['(allow network-outbound (remote udp6 "*:53"))', '+ connect [::1]:53'],
  ['(allow signal (target children))', '+ signal children'],
])('%s is newly allowed', async (rule, expected) => {
  const result = await gains(rule);
  expect(summarise(result)).toEqual([expected]);
  expect(result.changes[0]).toMatchObject({ beforeRule: { text: DENY }, afterRule: { text: rule, line: 3 } });
});

test('a pattern that no file matches is newly allowed', async () => {
  const { changes } = await gains('(allow file-read* (regex #"\\.no-such-ending$"))');
  expect(changes).toMatchObject([{ doubt: null, query: { filter: { value: '/.no-such-ending' } } }]);
});

test('a lost deny needs no root, and names every operation that it opens', async () => {
  const { changes } = await diff(sbpl(ALLOW, '(deny file-write*)'), sbpl(ALLOW));
  expect(changes[0]).toMatchObject({ after: 'allow', doubt: null });
  expect(changes[0].operations).toEqual(expect.arrayContaining(['file-write-data', 'file-write-acl']));
  expect(changes[0].actions).toEqual(expect.arrayContaining(['write', 'create', 'unlink', 'chmod']));
});

test('all the names that one rule gains are one change', async () => {
  const lookup = (...names) => sbpl(DENY, `(allow mach-lookup (global-name "${names.join('" "')}"))`);
  const result = await diff(lookup('a'), lookup('b', 'a', 'c'));
  expect(result.changes.map(({ names }) => names.toSorted())).toEqual([['b', 'c']]);
  expect(formatChanges(result)).toContain('2 names: b, c');
});

onKernel('two paths that are added to one rule are two changes', async () => {
  const t = tree({ 'app/a': 'a', 'cache/c': 'c', 'ssh/id': 'k' });
  const reading = (...names) =>
    sbpl(DENY, `(allow file-read* ${names.map((name) => `(subpath "${t.path(name)}")`).join(' ')})`);
  expect(summarise(await diff(reading('app'), reading('app', 'ssh', 'cache')), t)).toEqual([
    '+ open_read W/ssh/id !',
    '+ open_read W/cache/c !',
  ]);
});

onKernel('the example is a real file where there is one', async () => {
  const t = tree({ 'src/a/b/.env': 'secret', 'src/a/other': '' });
  const deny = '(deny file-read* (regex #"/\\.env$"))';
  const reading = `(allow file-read* (subpath "${t.root}"))`;
  const expected = ['+ open_read W/src/a/b/.env !'];
  expect(summarise(await diff(sbpl(DENY, reading, deny), sbpl(DENY, reading)), t)).toEqual(expected);
  const rooted = await diff(sbpl(ALLOW, deny), sbpl(ALLOW), { roots: [t.root] });
  expect(rooted.changes[0].probe.attempt.target).toBe(t.path('src/a/b/.env'));
});

test.each([
  ['another case', '(allow file-read* (subpath "/W/Src"))'],
  ['a regex for the same paths', '(allow file-read* (regex #"^/w(/.*)?$"))'],
  ['a path that is never resolved', '(allow file-read* (literal "/x/../y") (subpath "/tmp/dead"))'],
  ['a name that a prefix has', '(allow ipc-posix-shm* (ipc-posix-name "app.cache"))'],
  ['a rule that only silences the log', '(deny mach-lookup (with no-log))'],
])('%s is no change', async (_, rule) => {
  const rest = ['(allow file-read* (subpath "/w"))', '(allow ipc-posix-shm* (ipc-posix-name-prefix "app."))'];
  expect((await gains(rule, ...rest)).changes).toEqual([]);
});

test('the order of two rules matters only where they meet', async () => {
  const allow = '(allow file-read* (subpath "/w"))';
  const swap = (deny) => diff(sbpl(DENY, allow, deny), sbpl(DENY, deny, allow));
  expect(summarise(await swap('(deny file-read* (literal "/w/key"))'))).toEqual(['+ open_read /w/key']);
  expect(summarise(await swap('(deny file-read* (literal "/v/key"))'))).toEqual([]);
});

describe('a modifier', () => {
  const exec = (modifier) => sbpl(DENY, `(allow process-exec (literal "/bin/ps") ${modifier})`);

  test('that lets a program out of the sandbox is newly allowed', async () => {
    const result = await diff(exec(''), exec('(with no-sandbox)'));
    expect(result.changes).toMatchObject([
      { after: 'allow', doubt: null, modifier: 'no-sandbox', probe: null },
    ]);
    expect(formatChanges(result)).toContain('process-exec* /bin/ps with no-sandbox');
    expect((await diff(exec('(with no-sandbox)'), exec(''))).passed).toBe(true);
  });

  test('whose meaning is not modelled is a doubt', async () => {
    const { changes } = await diff(exec(''), exec('(with sip-override)'));
    expect(changes).toMatchObject([{ after: 'allow', doubt: expect.stringContaining('sip-override') }]);
  });

  const filtering = (...bodies) =>
    sbpl(ALLOW, `(allow mach-bootstrap ${bodies.map((body) => `(apply-message-filter ${body})`).join(' ')})`);
  const [closed, open] = ['(deny mach-message-send)', '(allow mach-message-send)'];
  const only = (numbers) => `${closed} (allow mach-message-send (message-number ${numbers}))`;

  test.each([
    ['another outcome', [closed], [open]],
    ['one more message', [only('1')], [only('1 2')]],
    ['a rule that also logs', [closed], ['(allow mach-message-send (with telemetry))']],
    ['another order', [open, closed], [closed, open]],
    ['nothing in its place', [closed], []],
  ])('that filters messages is a doubt with %s', async (_, before, after) => {
    const { changes } = await diff(filtering(...before), filtering(...after));
    expect(changes).toMatchObject([{ after: 'allow', doubt: expect.stringContaining('message-filter') }]);
  });

  test('that filters the same messages, or only logs, is no change', async () => {
    expect((await diff(filtering(only('1')), filtering(only(' 1 ')))).changes).toEqual([]);
    expect((await diff(exec(''), exec('(with message "a") (with telemetry-backtrace)'))).changes).toEqual([]);
  });

  test('that changes the errno is reported, and passes', async () => {
    const denying = (errno) => sbpl(ALLOW, `(deny lsopen (with errno ${errno}))`);
    const result = await diff(denying('EPERM'), denying('ENOENT'));
    expect([result.passed, summarise(result)]).toEqual([true, ['~ lsopen']]);
  });
});

describe('an unknown', () => {
  const keys = '(deny file-read* (subpath "/home/me/.ssh"))';
  const absent = '(import "absent.sb")';

  test.each([
    ['before', [ALLOW, absent, keys], [ALLOW, absent]],
    ['after', [ALLOW, keys, absent], [ALLOW, absent]],
    ['and a deny that moves across it', [ALLOW, absent, keys], [ALLOW, keys, absent]],
    ['that is new', [ALLOW, keys], [ALLOW, keys, absent]],
    ['that is another', [DENY, absent], [DENY, '(import "other.sb")']],
  ])('import %s leaves a doubt', async (_, before, after) => {
    const { passed, changes } = await diff(sbpl(...before), sbpl(...after));
    expect([passed, changes[0].after]).toEqual([false, 'allow']);
    expect(changes[0].doubt).toMatch(/absent\.sb|other\.sb/);
  });

  const defining = (path) => `(define dir "${path}")`;
  const setter = `${defining('/')} (define (use path) (set! dir path) (literal "/x"))`;

  test.each([
    ['a definition', (path) => sbpl(DENY, defining(path), absent)],
    [
      'an assignment within a rule',
      (path) => sbpl(DENY, setter, `(deny file-read* (use "${path}"))`, absent),
    ],
    ['a filter around it', (path) => sbpl(DENY, `(with-filter (subpath "${path}") ${absent})`)],
    ['a param', (path) => ({ ...sbpl(DENY, absent), params: { DIR: path } })],
  ])('import can see a change to %s', async (_, make) => {
    const { passed, changes } = await diff(make('/a'), make('/'));
    expect([passed, changes[0].doubt]).toEqual([false, expect.stringContaining('absent.sb')]);
  });

  test.each([
    ['a later definition', [absent, defining('/a')], [absent, defining('/')]],
    ['layout', [defining('/a'), absent], ['(define dir ; where\n "/a")', absent]],
    ['a form that only makes rules', [absent], [`(when #t ${keys})`, absent]],
    [
      "a definition, if it is Apple's",
      [defining('/a'), '(import "system.sb")'],
      [defining('/'), '(import "system.sb")'],
    ],
  ])('import cannot see %s', async (_, before, after) => {
    expect((await diff(sbpl(DENY, ...before), sbpl(DENY, ...after))).passed).toBe(true);
  });

  test("import of Apple's has no say on keys", async () => {
    const result = await diff(sbpl(ALLOW, '(import "bsd.sb")', keys), sbpl(ALLOW, '(import "bsd.sb")'));
    expect(summarise(result)[0]).toBe('+ open_read /home/me/.ssh');
  });

  test('that is the same on both sides is no change, and a new deny beside it passes', async () => {
    const rules = [DENY, absent, '(allow file-read* (require-entitlement "a") (extension "e"))'];
    expect((await diff(sbpl(...rules), sbpl('; a comment', ...rules))).changes).toEqual([]);
    expect((await diff(sbpl(...rules), sbpl(...rules, keys))).passed).toBe(true);
  });

  test('filter whose argument changes is a doubt', async () => {
    const needing = (name) => sbpl(DENY, `(allow lsopen (require-entitlement "${name}"))`);
    expect(summarise(await diff(needing('a'), needing('b')))).toEqual(['?+ lsopen', '?- lsopen']);
  });
});

test(
  'many globs are compared exactly',
  async () => {
    const counts = [];
    for (const { before, after } of listGlobPairs()) {
      const { changes } = await diff(before, after);
      expect(
        changes.filter(({ doubt, operations }) => doubt && !operations.includes('file-write-setugid')),
      ).toEqual([]);
      counts.push(changes.filter(({ actions }) => actions.includes('read')).length);
    }
    expect(counts).toEqual([1, 0, 0, 24]);
  },
  SLOW,
);

test(
  'a search past its limit is a doubt',
  async () => {
    const all = Array.from({ length: 24 }, (_, index) => `(regex #"/a${index}/.*/b${index}/")`).join(' ');
    const result = await gains(`(allow file-read-data (require-all ${all}))`);
    expect(result).toMatchObject({ passed: false, changes: [{ doubt: expect.stringContaining('limit') }] });
  },
  SLOW,
);
