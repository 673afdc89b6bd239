import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { parseReport, probe } from '../../lib/index.js';
import { allowAll, denyAll, tree, withLandlock } from '../support/policies.js';
import { needs } from '../support/prerequisites.js';
import { processesWith, uniqueSeconds } from '../support/processes.js';
import { cli, finish, readableToml, shell, start } from './cli.js';

const kernelTest = withLandlock();
const ALLOW = { expect: 'allow' };
const DENY = { expect: 'deny' };
const specimen = (policy, probe_plan, rest = {}) => JSON.stringify({ policy, probe_plan, ...rest }, null, 2);
const denyDefault = { format: 'sbpl', sbpl_source: '(version 1)(deny default)' };
const PREDICTION = ['--evidence', 'prediction'];

kernelTest('it prints a report, and exits 0 only if that passed', async () => {
  const file = tree({ a: 'a' }).path('a');
  const passed = await cli(['run', '-'], { input: specimen(denyAll, [probe.read(file, DENY)]) });
  expect(passed).toMatchObject({
    status: 0,
    stderr: '',
    stdout: `${JSON.stringify(passed.json(), null, 2)}\n`,
  });
  expect(parseReport(passed.json()).steps[0].verdict).toBe('denied');

  const failed = await cli(['run', '-', '--table'], { input: specimen(allowAll, [probe.read(file, DENY)]) });
  expect(failed.status).toBe(1);
  expect(failed.stdout).toContain('\nFAILED: 0 of 1 expectations met');
});

test.each([
  [specimen(denyDefault, [probe.read('/a', { expct: 'deny' })]), 'bad_request'],
  [specimen({ format: 'sbpl', file: 'absent.sb' }, []), 'bad_policy'],
  ['null', 'bad_request'],
])('JSON that is no good specimen gets a report, and exit 1 (%#)', async (input, outcome) => {
  const { status, json } = await cli(['run', '-'], { input });
  expect([status, json().normalized_outcome]).toEqual([1, outcome]);
});

kernelTest("every relative path starts from the specimen's directory", async () => {
  const plan = [probe.read('open/a', ALLOW), probe.read('../shut', DENY), probe.unlink('open/a', ALLOW)];
  const files = tree({
    'prüfung 日本/s.json': specimen({ format: 'landlock', file: '../p.toml' }, plan, { mutable: ['open'] }),
    'prüfung 日本/open/a': 'a',
    'p.toml': readableToml('open'),
    'open/a': 'another',
    shut: 'b',
  });
  const { status, stdout } = await cli(['run', 'prüfung 日本/s.json'], { cwd: files.root });
  expect(status, stdout).toBe(0);
  expect([files.path('prüfung 日本/open/a'), files.path('open/a')].map(existsSync)).toEqual([false, true]);
});

test.each(['- < sub/s.json', '/dev/stdin < sub/s.json', '<(cat sub/s.json)'])(
  'from `%s`, they start from the working directory',
  async (source) => {
    const text = specimen({ format: 'sbpl', file: 'a.sb' }, [probe.read('/a', DENY)]);
    const files = tree({ 'sub/s.json': text, 'a.sb': denyDefault.sbpl_source });
    expect((await shell(`pw run --evidence prediction ${source}`, { cwd: files.root })).status).toBe(0);
  },
);

const clean = specimen(denyDefault, [probe.read('/é', DENY)]);

test('a byte-order mark, CRLF and blank lines change nothing', async () => {
  const input = `\uFEFF\r\n${clean.replaceAll('\n', '\r\n\r\n')}\r\n`;
  const { status, json } = await cli(['run', '-', ...PREDICTION], { input });
  expect([status, json().steps[0].attempt.requested_path]).toEqual([0, '/é']);
});

test.each([
  ['UTF-16', Buffer.from(`\uFEFF${clean}`, 'utf16le')],
  ['UTF-16', Buffer.from(clean.replace('é', 'e'), 'utf16le')],
  ['Latin-1', Buffer.from(clean, 'latin1')],
  ['s.json:13:26: the key "expect" stands twice', clean.replace('"deny"', '"allow", "exp\\u0065ct": "deny"')],
  ['the key "probe_plan" stands twice', clean.replace(/}$/, ', "probe_plan": [] }')],
  ['not valid JSON', clean.slice(0, -3)],
  ['nested past the limit', '['.repeat(100_000)],
])('unreadable input exits 2, naming the cause: %s', async (message, content) => {
  const result = await cli(['run', 's.json'], { cwd: tree({ 's.json': content }).root });
  expect(result).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining(message) });
});

const huge = (options) =>
  specimen(
    denyDefault,
    Array.from({ length: 15_000 }, (_, index) => probe.read(`/${'d'.repeat(200)}/${index}`, options)),
  );

test('a specimen past 4 MiB is read, and its whole report goes through a pipe', async () => {
  const input = huge(DENY);
  expect(input.length).toBeGreaterThan(4 * 1024 * 1024);
  const { status, json } = await cli(['run', '-', ...PREDICTION], { input });
  expect([status, json().steps.length]).toEqual([0, 15_000]);
});

test('when the reader leaves, it is quiet and keeps its exit code', async () => {
  const child = start(['run', '-', ...PREDICTION]);
  child.stdin.end(huge(ALLOW));
  await once(child.stdout, 'data');
  child.stdout.destroy();
  expect(await finish(child)).toMatchObject({ status: 1, stderr: '' });
});

needs({ '/dev/full': existsSync('/dev/full') })('a report that cannot be written is an error', async () => {
  const result = await shell('pw run - --evidence prediction > /dev/full', { input: clean });
  expect(result).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('cannot write the output: ENOSPC'),
  });
});

// A terminal sends SIGINT to the whole process group.
for (const [signal, group] of [
  ['SIGINT', true],
  ['SIGINT', false],
  ['SIGTERM', false],
]) {
  kernelTest(`after ${signal} to ${group ? 'its group' : 'it'}, it cleans up and dies of that`, async () => {
    const files = tree();
    const seconds = uniqueSeconds();
    const child = start(['run', '-'], { detached: true });
    child.stdin.end(
      specimen(allowAll, [probe.create(files.path('new')), probe.exec('/bin/sleep', [seconds])]),
    );
    await vi.waitFor(() => expect(processesWith(seconds)).toHaveLength(1), 30_000);
    expect(existsSync(files.path('new'))).toBe(true);
    process.kill(group ? -child.pid : child.pid, signal);
    expect(await finish(child)).toMatchObject({ signal, stdout: '', stderr: '' });
    expect([existsSync(files.path('new')), processesWith(seconds)]).toEqual([false, []]);
  });
}

kernelTest('--timeout-ms is the deadline', async () => {
  const input = specimen(allowAll, [probe.exec('/bin/sleep', ['600'])]);
  const { status, json } = await cli(['run', '-', '--timeout-ms', '200'], { input });
  expect([status, json().normalized_outcome]).toEqual([1, 'runner_timeout']);
});

test('an integer past 2^53 keeps all its digits', async () => {
  const condition = { index: 0, op: 'SCMP_CMP_EQ', value: 'LONG' };
  const syscalls = [{ names: ['personality'], action: 'SCMP_ACT_ERRNO', args: [condition] }];
  const policy = { format: 'seccomp', profile: { defaultAction: 'SCMP_ACT_ALLOW', syscalls } };
  const plan = [
    probe.syscall('personality', ['LONG'], { ...DENY, routes: false }),
    probe.syscall('personality', [2n ** 53n], ALLOW),
  ];
  const input = specimen(policy, plan).replaceAll('"LONG"', '9007199254740993');
  expect(await cli(['run', '-', ...PREDICTION], { input })).toMatchObject({ status: 0, stderr: '' });
});

test('a plan with no expect exits 0, and says that nothing was expected', async () => {
  const input = specimen(denyDefault, [probe.read('/a')]);
  const { status, stdout } = await cli(['run', '-', '--table', ...PREDICTION], { input });
  expect([status, stdout]).toEqual([0, expect.stringContaining('passed: nothing was expected')]);
});

test('~ is the home directory on the command line, and is refused in a file', async () => {
  const home = tree({
    'plan.json': specimen(denyDefault, [probe.read('~/.ssh/id', DENY)]),
    'a.sb': '(version 1) (import "b.sb")',
    'lib/b.sb': '(allow default)',
  });
  const options = { env: { ...process.env, HOME: home.root } };
  const run = await cli(['run', '~/plan.json', ...PREDICTION], options);
  expect(run.json()).toMatchObject({
    normalized_outcome: 'bad_request',
    field: 'probe_plan[0].attempt.target',
  });
  expect((await cli(['lint', '~/a.sb', '--import-path=~/lib'], options)).json()).toEqual([]);
  expect(await cli(['lint', '~other/a.sb'], options)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('only ~ and ~/'),
  });
});
