import { mkdirSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { expect, test } from 'vitest';
import { probe } from '../../lib/index.js';
import { tree } from '../support/policies.js';
import { cli, finish, readableToml, readQuery, records, shell, start } from './cli.js';

const PROFILE = '(version 1)\n(deny default)\n(allow file-read* (subpath "/é"))\n';
const json = JSON.stringify;

async function outcomes(files, args, lines) {
  const result = await cli(['predict', ...args], { cwd: tree(files).root, input: lines.join('\n') });
  expect(result).toMatchObject({ status: 0, stderr: '' });
  return records(result.stdout).map((record) => record.outcome);
}

test('each line is answered before the next is sent, on the disk as it is then', async () => {
  const files = tree({ 'p.toml': readableToml('later') });
  const child = start(['predict', 'p.toml'], { cwd: files.root });
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const ask = async () => {
    child.stdin.write(`${readQuery('later/a')}\n`);
    return JSON.parse((await answers.next()).value).outcome;
  };
  expect(await ask()).toBe('deny');
  mkdirSync(files.path('later'));
  expect(await ask()).toBe('allow');
});

test('a bad line is answered with its number, and the rest go on', async () => {
  const lines = [
    `\uFEFF${readQuery('/é/a')}`,
    '',
    '{"operation"',
    json({ step_id: 'mine', operatoin: 'x' }),
    Buffer.from(readQuery('/é/a'), 'latin1'),
    'null',
    '{"operation":"a","operation":"b"}',
    json(probe.read('/é/\u2028', { id: 'probe' })),
    json({ step_id: 'query', ...JSON.parse(readQuery('/b')) }),
  ];
  const input = Buffer.concat(lines.flatMap((line) => [Buffer.from(line), Buffer.from('\r\n')]));
  const { status, stdout } = await cli(['predict', 'a.sb'], { cwd: tree({ 'a.sb': PROFILE }).root, input });
  const error = (text) => ({ outcome: 'error', rc: -1, error: expect.stringMatching(text) });
  expect(status).toBe(0);
  expect(records(stdout)).toMatchObject([
    { outcome: 'allow', rule: { line: 3, file: expect.stringContaining('a.sb') } },
    error('^line 3: not valid JSON'),
    { step_id: 'mine', ...error('^line 4: operation: is required') },
    error('^line 5: not UTF-8'),
    error('^line 6: expected an object'),
    error('^line 7: the key "operation" stands twice'),
    { step_id: 'probe', outcome: 'allow' },
    { step_id: 'query', outcome: 'deny' },
  ]);
});

test('lines that straddle reads keep their characters and their order', async () => {
  const lines = Array.from({ length: 5000 }, (_, index) =>
    readQuery(`/${index % 3 ? 'é' : 'e'}/${'é'.repeat(50)}`),
  );
  expect(await outcomes({ 'a.sb': PROFILE }, ['a.sb'], lines)).toEqual(
    lines.map((_, index) => (index % 3 ? 'allow' : 'deny')),
  );
});

test('it stops quietly when its reader leaves', async () => {
  const child = start(['predict', 'a.sb'], { cwd: tree({ 'a.sb': PROFILE }).root });
  child.stdout.destroy();
  child.stdin.write(`${readQuery('/a')}\n`);
  expect(await finish(child)).toMatchObject({ status: 0, stderr: '' });
});

const landlockJson = { ruleset: [{ handledAccessFs: ['read_file'] }] };
const seccompJson = { defaultAction: 'SCMP_ACT_ERRNO' };
const inFile = { format: 'sbpl', file: '../real.sb' };

test.each([
  ['a.sb', PROFILE, []],
  ['a.SBPL', `\uFEFF${PROFILE.replaceAll('\n', '\r\n')}`, []],
  ['profile', `;; a comment\n${PROFILE}`, []],
  ['a.toml', PROFILE, ['--format', 'sbpl']],
  ['a.toml', readableToml('/absent'), []],
  ['a.conf', readableToml('/absent'), []],
  ['a.json', json(landlockJson), []],
  ['a.json', json(seccompJson), []],
  ['config.json', json({ ociVersion: '1.0.2', linux: { seccomp: seccompJson } }), []],
  ['a.json', json(inFile), []],
  ['a.json', json([{ format: 'sbpl', sbpl_source: '(version 1)(allow default)' }, inFile]), []],
  ['specimen', json({ policy: inFile, probe_plan: [] }), []],
])('it takes a policy as %s (%#)', async (name, content, args) => {
  const files = { [`sub/${name}`]: content, 'real.sb': PROFILE };
  expect(await outcomes(files, [`sub/${name}`, ...args], [readQuery('real.sb')])).toEqual(['deny']);
});

test('it takes a policy from a pipe', async () => {
  const options = { cwd: tree({ 'a.sb': PROFILE }).root, input: readQuery('/é/a') };
  expect((await shell('pw predict <(cat a.sb)', options)).json().outcome).toBe('allow');
});

test.each([
  ['notes.txt', 'hello', 'give --format'],
  ['a.json', '{"name": "x"}', 'give --format'],
  ['a.json', '{"format": "sbpl", "flie": "a"}', 'a.json: policy.flie: unknown key (did you mean file?)'],
  ['a.json', '{"probe_plan": []}', 'a.json: policy: '],
  ['a.sb', '(version 1)\n(allow', 'a.sb:2:1'],
  ['a.sb', Buffer.from(`\uFEFF${PROFILE}`, 'utf16le'), 'UTF-16'],
])('a policy that cannot be used exits 2 (%#)', async (name, content, message) => {
  const result = await cli(['predict', name], { cwd: tree({ [name]: content }).root });
  expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

test("a specimen's paths start from its directory, and a query's from the working directory", async () => {
  const policy = { format: 'landlock', config: readableToml('open') };
  const files = { 'sub/s.json': json({ policy, probe_plan: [] }), 'sub/open/a': '', 'open/a': '' };
  expect(await outcomes(files, ['sub/s.json'], ['sub/open/a', 'open/a'].map(readQuery))).toEqual([
    'allow',
    'deny',
  ]);
});

test('the SBPL options add to those of a specimen, and --param overrides', async () => {
  const source = '(version 1)(deny default)(import "a.sb")(import "b.sb")';
  const policy = {
    format: 'sbpl',
    sbpl_source: source,
    params: { A: '/a', B: '/old' },
    import_paths: ['own'],
  };
  const files = {
    'sub/p.json': json(policy),
    'sub/own/a.sb': '(allow file-write* (subpath (param "A")))',
    'given/b.sb': '(allow file-write* (subpath (param "B")))',
  };
  const args = ['sub/p.json', '--param', 'B=/x=y', '--import-path', 'given', '--augment', 'exec_baseline'];
  const probes = [probe.write('/a/f'), probe.write('/x=y/f'), probe.write('/old/f'), probe.read('/old/f')];
  expect(
    await outcomes(
      files,
      args,
      probes.map((each) => json(each)),
    ),
  ).toEqual(['allow', 'allow', 'deny', 'allow']);
});

test('--abi and --capability reach their formats', async () => {
  const rule = { names: ['mount'], action: 'SCMP_ACT_ALLOW', includes: { caps: ['CAP_SYS_ADMIN'] } };
  const files = {
    'l.json': json({ ruleset: [{ handledAccessNet: ['connect_tcp'] }] }),
    's.json': json({ ...seccompJson, syscalls: [rule] }),
  };
  const [connect, mount] = [probe.connect({ port: 80 }), probe.syscall('mount')].map((each) => [json(each)]);
  expect(await outcomes(files, ['l.json', '--abi', '3'], connect)).toEqual(['allow']);
  expect(await outcomes(files, ['s.json'], mount)).toEqual(['deny']);
  expect(await outcomes(files, ['s.json', '--capability', 'CAP_SYS_ADMIN'], mount)).toEqual(['allow']);
});
