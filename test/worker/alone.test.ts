import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, writeFileSync, writeSync } from 'node:fs';
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import * as abi from '../../lib/abi.js';
import { workerPath } from '../../lib/index.js';
import { tree, withLandlock } from '../support/policies.js';

const { Exit, HeaderAt, LayerAt, OrdersAt, Outcome, Phase, ProgressAt, ResultAt, SlotAt, StepAt } = abi;
const LAYER = HeaderAt.sizeof;
const STEP = LAYER + LayerAt.sizeof;
const DATA = 512;
const ORDERS = 1024;
const PROGRESS = ORDERS + OrdersAt.sizeof;
const SLOT = PROGRESS + ProgressAt.sizeof;
const SIZE = SLOT + SlotAt.sizeof + 2 * abi.MAX_STREAM;

/** A region, built by hand, that reads /etc/hosts under a Landlock layer which grants nothing. */
function region(fields = {}) {
  const bytes = Buffer.alloc(SIZE);
  const values = {
    [HeaderAt.magic]: abi.MAGIC,
    [HeaderAt.fingerprint]: abi.FINGERPRINT,
    [HeaderAt.prepared]: abi.PREPARED,
    [HeaderAt.planSize]: ORDERS,
    [HeaderAt.stepCount]: 1,
    [HeaderAt.layerCount]: 1,
    [HeaderAt.cookie]: 0x1234567,
    [LAYER + LayerAt.mechanism]: abi.Mechanism.landlock,
    [LAYER + LayerAt.handledFs]: 0x1fff,
    [STEP + StepAt.kind]: abi.Kind.read,
    [STEP + StepAt.target]: DATA,
    [STEP + StepAt.target + 4]: bytes.write('/etc/hosts', DATA),
    [ORDERS + OrdersAt.released]: 1,
    [ORDERS + OrdersAt.cleared]: 1,
    [SLOT + SlotAt.clearance]: 1,
    ...fields,
  };
  for (const [offset, value] of Object.entries(values)) bytes.writeUInt32LE(value, Number(offset));
  return bytes;
}

function start(bytes) {
  const file = tree().path('region');
  writeFileSync(file, bytes);
  const memory = openSync(file, 'r+');
  const child = spawn(workerPath(), ['--worker'], { stdio: ['ignore', 'ignore', 'inherit', memory, 'pipe'] });
  onTestFinished(() => {
    child.kill('SIGKILL');
    closeSync(memory);
  });
  const socket = child.stdio[4].on('error', () => {});
  return {
    socket,
    memory,
    exited: once(child, 'exit'),
    at: (offset) => readFileSync(file).readUInt32LE(offset),
  };
}

const outcomeOf = (worker) => [worker.at(SLOT + ResultAt.outcome), worker.at(SLOT + ResultAt.error)];

withLandlock()('it sends its ready byte, applies, waits for release, attempts and publishes', async () => {
  const worker = start(region({ [ORDERS + OrdersAt.released]: 0 }));
  await once(worker.socket, 'data');
  await expect.poll(() => worker.at(PROGRESS + ProgressAt.phase)).toBe(Phase.applied);
  await sleep(50);
  expect(worker.at(PROGRESS + ProgressAt.completed)).toBe(0);

  writeSync(worker.memory, Buffer.from([1]), 0, 1, ORDERS + OrdersAt.released);
  worker.socket.write('x');
  expect(await worker.exited).toEqual([0, null]);
  expect(worker.at(PROGRESS + ProgressAt.phase)).toBe(Phase.done);
  expect(outcomeOf(worker)).toEqual([Outcome.failed, constants.errno.EACCES]);
});

withLandlock()('it survives a ready byte that comes after the host stopped listening', async () => {
  const worker = start(region({ [HeaderAt.preReadyHangMs]: 200, [ORDERS + OrdersAt.released]: 0 }));
  worker.socket.destroy();
  await expect.poll(() => worker.at(PROGRESS + ProgressAt.phase), { timeout: 10_000 }).toBe(Phase.applied);
  writeSync(worker.memory, Buffer.from([1]), 0, 1, ORDERS + OrdersAt.released);
  expect(await worker.exited).toEqual([0, null]);
  expect(outcomeOf(worker)).toEqual([Outcome.failed, constants.errno.EACCES]);
});

withLandlock()('it reports under a filter that refuses every system call', async () => {
  const bytes = region({
    [LAYER + LayerAt.mechanism]: abi.Mechanism.bpf,
    [LAYER + LayerAt.body]: DATA + 64,
    [LAYER + LayerAt.body + 4]: 8,
    [DATA + 64]: 0x06,
    [DATA + 68]: 0x50000 | constants.errno.EPERM,
  });
  const worker = start(bytes);
  expect(await worker.exited).toEqual([0, null]);
  expect(outcomeOf(worker)).toEqual([Outcome.failed, constants.errno.EPERM]);
});

withLandlock()('it makes no attempt without a clearance', async () => {
  const worker = start(region({ [SLOT + SlotAt.clearance]: 0 }));
  expect(await worker.exited).toEqual([0, null]);
  expect(outcomeOf(worker)).toEqual([Outcome.notRun, 0]);
});

test.for([
  ['another magic number', { [HeaderAt.magic]: 1 }, Exit.badHeader],
  ['another fingerprint', { [HeaderAt.fingerprint]: 1 }, Exit.badHeader],
  ['an unprepared region', { [HeaderAt.prepared]: 0 }, Exit.unprepared],
  ['too many steps', { [HeaderAt.stepCount]: abi.MAX_STEPS + 1 }, Exit.badCount],
  ['too many layers', { [HeaderAt.layerCount]: abi.MAX_LAYERS + 1 }, Exit.badCount],
  ['more outer layers than layers', { [HeaderAt.outerLayerCount]: 2 }, Exit.badCount],
  ['a plan past the limit', { [HeaderAt.planSize]: abi.MAX_PLAN + 64 }, Exit.badSize],
  ['a plan larger than its region', { [HeaderAt.planSize]: 1 << 20 }, Exit.badSize],
  ['more steps than its plan holds', { [HeaderAt.stepCount]: 1000 }, Exit.badSize],
  ['no room for its slots', { [HeaderAt.stepCount]: 2, [STEP + StepAt.sizeof]: 0 }, Exit.badSize],
  ['a string outside the plan', { [STEP + StepAt.target]: 0xfffffff0 }, Exit.badSize],
  ['a string with no end', { [STEP + StepAt.target + 4]: 3 }, Exit.badSize],
  ['a way to apply a policy that it lacks', { [LAYER + LayerAt.mechanism]: 99 }, Exit.policy],
])('it refuses %s', async ([, fields, code]) => {
  const worker = start(region(fields));
  expect(await worker.exited).toEqual([code, null]);
  expect(outcomeOf(worker)).toEqual([Outcome.notRun, 0]);
});

test('it refuses to start without a region or a role, and on garbage input', () => {
  expect(spawnSync(workerPath(), ['--worker']).status).toBe(Exit.noRegion);
  expect(spawnSync(workerPath()).status).toBe(Exit.usage);
  expect(spawnSync(workerPath(), ['--stdio'], { input: 'x'.repeat(1000) }).status).toBe(Exit.badHeader);
  expect(spawnSync(workerPath(), ['--stdio'], { input: '' }).status).toBe(Exit.hostGone);
});
