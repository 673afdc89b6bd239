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

const record = (operation, filter, value) => `${operation}\0${filter}\0${value}\0`;
const batch = (input) => run(['--batch', String(process.pid)], input);

withCompiler('each filter is passed by its number, with NO_REPORT', () => {
  const { status, stdout } = batch([0, 1, 2, 255].map((filter) => record('op', filter, '/a')).join(''));
  expect([status, stdout]).toEqual([0, '0 0 0\n1 0 0\n2 0 0\n3 0 0\n']);
  expect(standIn.callsOf(process.pid).slice(-4)).toEqual([
    'check op 0x40000000 -',
    'check op 0x40000001 /a',
    'check op 0x40000002 /a',
    'check op 0x400000ff /a',
  ]);
});

withCompiler('errno is that of each question, whatever the one before it left', () => {
  const input = record('process-exec', 1, '/a') + record('op', 1, '/denied') + record('op', 1, '/check-errs');
  expect(batch(input).stdout).toBe('0 -1 22\n1 1 0\n2 1 5\n');
});

withCompiler('any text reaches sandbox_check as it is', () => {
  const values = fc.sample(fc.string({ unit: 'binary' }), { seed: 5, numRuns: 200 });
  const texts = [...values.map((value) => value.replaceAll('\0', '')), '"\\\n\r\t'];
  batch(texts.map((text) => record('op', 1, text)).join(''));
  expect(standIn.callsOf(process.pid).slice(-texts.length)).toEqual(
    texts.map((text) => `check op 0x40000001 ${text}`),
  );
});

withCompiler('a record that is cut off or has no filter ends it, after the answers so far', () => {
  for (const bad of ['op', 'op\x001\0', 'op\x001\0/a', record('op', 256, '/a'), record('op', '', '/a')]) {
    expect(batch(record('op', 1, '/a') + bad)).toMatchObject({ status: 80, stdout: '0 0 0\n' });
  }
});

withCompiler('no input is a success, and a pid that is none is a usage error', () => {
  expect(batch('')).toMatchObject({ status: 0, stdout: '' });
  const statuses = [[], ['0'], ['-1'], ['1x'], ['99999999999']].map(
    (args) => run(['--batch', ...args]).status,
  );
  expect(statuses).toEqual([80, 80, 80, 80, 80]);
});
