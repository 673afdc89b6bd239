import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, writeFileSync, writeSync } from 'node:fs';
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import * as abi from '../../lib/abi.js';
import { workerPath } from '../../lib/index.js';
import { tree, withLandlock } from '../support/policies.js';

const { BatchAt, Exit, LayerAt, OrdersAt, Outcome, Phase, ProgressAt, ResultAt, SetupAt, SlotAt, StepAt } =
  abi;
const LAYER = SetupAt.sizeof;
const DATA = 512;
const AREA = abi.AREA_ALIGNMENT;
const ORDERS = AREA + abi.WorkerAreaAt.orders;
const PROGRESS = AREA + abi.WorkerAreaAt.progress;
const SLOT = AREA + abi.WorkerAreaAt.slots;
const BATCH = AREA + abi.WorkerAreaAt.batch;
const STEP = BATCH + BatchAt.sizeof;

/** A region, built by hand, that reads /etc/hosts under a Landlock layer which grants nothing. */
function region(fields = {}) {
  const bytes = Buffer.alloc(AREA + abi.WorkerAreaAt.sizeof);
  const values = {
    [SetupAt.magic]: abi.MAGIC,
    [SetupAt.fingerprint]: abi.FINGERPRINT,
    [SetupAt.size]: 1024,
    [SetupAt.areaOffset]: AREA,
    [SetupAt.layerCount]: 1,
    [SetupAt.cookie]: 0x1234567,
    [LAYER + LayerAt.mechanism]: abi.Mechanism.landlock,
    [LAYER + LayerAt.handledFs]: 0x1fff,
    [BATCH + BatchAt.size]: 1024,
    [BATCH + BatchAt.stepCount]: 1,
    [BATCH + BatchAt.flags]: abi.BatchFlag.last,
    [STEP + StepAt.kind]: abi.Kind.read,
    [STEP + StepAt.target]: DATA,
    [STEP + StepAt.target + 4]: bytes.write('/etc/hosts', BATCH + DATA),
    [ORDERS + OrdersAt.batch]: 1,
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

withLandlock()('it sends its ready byte, applies, waits for a batch, attempts and publishes', async () => {
  const worker = start(region({ [ORDERS + OrdersAt.batch]: 0 }));
  await once(worker.socket, 'data');
  await expect.poll(() => worker.at(PROGRESS + ProgressAt.phase)).toBe(Phase.applied);
  await sleep(50);
  expect(worker.at(PROGRESS + ProgressAt.completed)).toBe(0);

  writeSync(worker.memory, Buffer.from([1]), 0, 1, ORDERS + OrdersAt.batch);
  worker.socket.write('x');
  expect(await worker.exited).toEqual([0, null]);
  expect(worker.at(PROGRESS + ProgressAt.phase)).toBe(Phase.done);
  expect(outcomeOf(worker)).toEqual([Outcome.failed, constants.errno.EACCES]);
});

withLandlock()('it survives a ready byte that comes after the host stopped listening', async () => {
  const worker = start(region({ [SetupAt.preReadyHangMs]: 200, [ORDERS + OrdersAt.batch]: 0 }));
  worker.socket.destroy();
  await expect.poll(() => worker.at(PROGRESS + ProgressAt.phase), { timeout: 10_000 }).toBe(Phase.applied);
  writeSync(worker.memory, Buffer.from([1]), 0, 1, ORDERS + OrdersAt.batch);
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
  ['another magic number', { [SetupAt.magic]: 1 }, Exit.badHeader],
  ['another fingerprint', { [SetupAt.fingerprint]: 1 }, Exit.badHeader],
  ['too many steps', { [BATCH + BatchAt.stepCount]: abi.BATCH_STEPS + 1 }, Exit.badCount],
  ['too many layers', { [SetupAt.layerCount]: abi.MAX_LAYERS + 1 }, Exit.badCount],
  ['more outer layers than layers', { [SetupAt.outerLayerCount]: 2 }, Exit.badCount],
  ['a setup that runs into its area', { [SetupAt.size]: AREA + 1 }, Exit.badSize],
  ['an area outside its region', { [SetupAt.areaOffset]: 1 << 20 }, Exit.badSize],
  ['more steps than its batch holds', { [BATCH + BatchAt.stepCount]: 1000 }, Exit.badSize],
  ['a batch past the limit', { [BATCH + BatchAt.size]: abi.BATCH_BYTES + 1 }, Exit.badSize],
  ['a string outside the batch', { [STEP + StepAt.target]: 0xfffffff0 }, Exit.badSize],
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
