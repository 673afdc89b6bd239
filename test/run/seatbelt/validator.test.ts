import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { afterAll, expect } from 'vitest';
import { withCompiler } from '../../support/native.js';
import { buildStandIn } from './stand-in.js';

let standIn: ReturnType<typeof buildStandIn>;
afterAll(() => standIn?.directory.remove());

function run(args, input = '') {
  standIn ??= buildStandIn();
  return spawnSync(standIn.worker, args, { input, encoding: 'utf8', maxBuffer: 1 << 26 });
}

function ask(lines) {
  const input = lines.map((line) => (typeof line === 'string' ? line : JSON.stringify(line))).join('\n');
  const { status, stdout } = run(['--batch', String(process.pid)], input);
  expect(status).toBe(0);
  return stdout
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

const query = (more = {}) => ({
  step_id: 's',
  operation: 'op',
  filter_type: 'PATH',
  filter_value: '/a',
  ...more,
});
const head = { kind: 'sb_api_validator_verdict', schema_version: 1 };

withCompiler('each filter type is passed by its number, with NO_REPORT', () => {
  const types = ['PATH', 'GLOBAL_NAME', 'LOCAL_NAME', 'RAW:255'];
  const verdicts = ask([
    query({ filter_type: 'NONE', filter_value: undefined }),
    ...types.map((filter_type) => query({ filter_type })),
  ]);
  expect(verdicts[1]).toEqual({
    ...head,
    ...query(),
    filter_type_id: 1,
    rc: 0,
    errno: 0,
    outcome: 'allow',
    error: null,
  });
  expect(verdicts.map((verdict) => verdict.filter_type_id)).toEqual([0, 1, 2, 3, 255]);
  expect(standIn.callsOf(process.pid).slice(-5)).toEqual([
    'check op 0x40000000 -',
    'check op 0x40000001 /a',
    'check op 0x40000002 /a',
    'check op 0x40000003 /a',
    'check op 0x400000ff /a',
  ]);
});

withCompiler('only 1 with no errno is a denial, whatever the query before it left in errno', () => {
  const verdicts = ask([
    query({ operation: 'process-exec' }),
    query({ filter_value: '/denied' }),
    query({ filter_value: '/check-errs' }),
  ]);
  expect(verdicts.map(({ outcome, rc, errno }) => [outcome, rc, errno])).toEqual([
    ['unsupported_operation', -1, 22],
    ['deny', 1, 0],
    ['error', 1, 5],
  ]);
});

const text = (value) => JSON.stringify(query({ filter_value: '' })).replace('""', `"${value}"`);

withCompiler('a bad line gets its own verdict, a blank one gets none, and the next is answered', () => {
  const bad = [
    ['nonsense', 'parse_error', null],
    ['[]', 'parse_error', null],
    ['{}', 'parse_error', null],
    ['{"step_id":"s"', 'parse_error', 's'],
    ['{"step_id":"s\\', 'parse_error', null],
    ['{"step_id":"s","step_id":"t"}', 'parse_error', 's'],
    [`${text('/a')} x`, 'parse_error', 's'],
    [`${text('/a')}\0`, 'parse_error', null],
    ...['\\u0000', '\\ud800', '\\udc00\\ud800', '\\u12', '\\x41', '\t'].map((each) => [
      text(each),
      'parse_error',
      's',
    ]),
    [query({ extra: 'x' }), 'parse_error', 's'],
    [query({ operation: 7 }), 'parse_error', 's'],
    [query({ operation: undefined }), 'parse_error', 's'],
    [query({ filter_value: undefined }), 'bad_filter', 's'],
    ...['NONE', 'path', 'RAW:', 'RAW:256', 'RAW:-1', 'RAW:4294967297'].map((filter_type) => [
      query({ filter_type }),
      'bad_filter',
      's',
    ]),
  ];
  const verdicts = ask(bad.flatMap(([line]) => [line, '', ' \r', query()]));
  expect(verdicts).toEqual(
    bad.flatMap(([, outcome, step_id]) => [
      { ...head, step_id, outcome, error: expect.any(String) },
      expect.objectContaining({ outcome: 'allow' }),
    ]),
  );
});

withCompiler('a line may have 65,534 bytes, and a longer one is dropped whole', () => {
  const ofLength = (length) => text('a'.repeat(length - text('').length));
  const verdicts = ask([ofLength(65_534), ofLength(65_535), ' '.repeat(65_534) + text('/a'), query()]);
  expect(verdicts.map(({ outcome }) => outcome)).toEqual(['allow', 'parse_error', 'parse_error', 'allow']);
});

withCompiler('any text comes back as it went in, raw or escaped', () => {
  const values = fc.sample(fc.string({ unit: 'binary' }), { seed: 5, numRuns: 500 });
  const texts = [...values.map((value) => value.replaceAll('\0', '')), '"\\/\b\f\n\r\t\x7f\x80\u07ff\u0800'];
  const escaped = (value) =>
    value.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const verdicts = ask(texts.flatMap((value) => [query({ filter_value: value }), text(escaped(value))]));
  expect(verdicts.map((verdict) => verdict.filter_value)).toEqual(texts.flatMap((value) => [value, value]));
});

withCompiler('no input is a success, and a pid that is none is a usage error', () => {
  expect(ask([])).toEqual([]);
  const statuses = [[], ['0'], ['-1'], ['1x'], ['99999999999']].map(
    (args) => run(['--batch', ...args]).status,
  );
  expect(statuses).toEqual([80, 80, 80, 80, 80]);
});
