// Sessions that are used for long, left open, killed, and closed in the middle of a batch.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { PolicyInput, Report, Step } from '../../lib/index.js';
import { eventually, inspect, listDescendants, listServers } from '../../scripts/processes.js';
import { collectGarbage } from '../measure.js';
import { dist, library } from '../workload.js';
import { listStrays, makeBusyPlan, OPEN_POLICY, signalServers, THROUGH_SHELL } from './busy.js';

const { openSandbox, probe } = library;
const scratch = library.fixture();
const BATCH_MS = 40;
const made = [probe.mkdir(scratch.path('made')), probe.create(scratch.path('made/file'))];

function assertNothingDenied({ steps }: Report): void {
  assert.deepEqual(
    steps.filter(({ verdict }) => verdict !== 'allowed' && verdict !== 'inconclusive'),
    [],
  );
}

type Fault = (policy: PolicyInput, delay: number) => Promise<string>;

/** Disturbs a sandbox that has made entries, while a batch is under way or before one starts. */
function disturbing(when: 'busy' | 'idle', disturb: (close: () => Promise<unknown>) => unknown): Fault {
  return async (policy, delay) => {
    const sandbox = await openSandbox(policy, { timeoutMs: 400 });
    assert.equal((await sandbox.run(made)).normalized_outcome, 'ok');
    assert.deepEqual(readdirSync(scratch.root), ['made']);
    const start = (): Promise<Report> => sandbox.run(makeBusyPlan(scratch));
    const running = when === 'busy' ? start() : undefined;
    await sleep(delay);
    await disturb(() => sandbox.close());
    const report = await (running ?? start());
    assertNothingDenied(report);
    await sandbox.close();
    return report.normalized_outcome;
  };
}

/** Another Node opens a sandbox, makes entries, and never closes it. */
function leavingOpen(then: readonly Step[] | 'exit'): Fault {
  return async (policy, delay) => {
    const code = `const { policy, made, then } = JSON.parse(process.argv[1]);
      require(${JSON.stringify(join(dist, 'index.cjs'))}).openSandbox(policy).then(async (sandbox) => {
        await sandbox.run(made);
        console.log();
        if (then === 'exit') process.stdin.resume();
        else setInterval(() => {}, 1000), sandbox.run(then);
      });`;
    const host = spawn(process.execPath, ['-e', code, JSON.stringify({ policy, made, then })], {
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    const exited = once(host, 'exit');
    await once(host.stdout, 'data');
    assert.ok(readdirSync(scratch.root).includes('made'));
    await sleep(delay);
    const family = listDescendants(host.pid as number);
    if (then === 'exit') host.stdin.end();
    else host.kill('SIGKILL');
    const [status] = await exited;
    assert.ok(!status, 'the other process failed');
    await eventually(() => family.every(({ pid }) => inspect(pid)?.zombie ?? true), 'its processes end');
    await eventually(() => listStrays(scratch).length === 0, 'its entries go');
    return status === 0 ? 'exited' : 'killed';
  };
}

const FAULTS: Readonly<Record<string, Fault>> = {
  'close in mid-batch': disturbing('busy', (close) => close()),
  'run after close': disturbing('idle', (close) => close()),
  'kill the server in mid-batch': disturbing('busy', () => signalServers('SIGKILL', 'server')),
  'kill the worker in mid-batch': disturbing('busy', () => signalServers('SIGKILL', 'worker')),
  'kill the idle supervisor': disturbing('idle', () => signalServers('SIGKILL', 'supervisor')),
  'kill the idle server': disturbing('idle', () => signalServers('SIGKILL', 'server')),
  'kill the idle worker': disturbing('idle', () => signalServers('SIGKILL', 'worker')),
  'stop the idle worker': disturbing('idle', () => signalServers('SIGSTOP', 'worker')),
  'leave it open, and exit': leavingOpen('exit'),
  'leave it open, and kill Node': leavingOpen([]),
  'kill Node in mid-batch': leavingOpen(makeBusyPlan(scratch)),
};

export async function injectSessionFaults(rounds: number): Promise<void> {
  const faults = Object.entries(FAULTS);
  const outcomes: Record<string, Record<string, number>> = {};
  for (let round = 0; round < rounds; round++) {
    const [name, fault] = faults[round % faults.length] as [string, Fault];
    const turn = Math.floor(round / faults.length);
    const policy = turn % 2 ? [THROUGH_SHELL, OPEN_POLICY] : OPEN_POLICY;
    const outcome = await fault(policy, Math.floor(((turn * 0.618) % 1) * BATCH_MS));
    assert.deepEqual(listStrays(scratch), [], `${name} left something behind`);
    outcomes[name] = { ...outcomes[name], [outcome]: (outcomes[name]?.[outcome] ?? 0) + 1 };
  }
  await eventually(() => listServers().every((each) => !each.zombie), 'every zombie is reaped');
  console.log(`${rounds} faults in sessions: every promise settled, and nothing was denied or left behind`);
  console.table(outcomes);
}

/** One sandbox serves many batches, and neither it nor Node grows. */
export async function endureSession(batches: number): Promise<void> {
  const sandbox = await openSandbox([THROUGH_SHELL, OPEN_POLICY]);
  const path = scratch.path('again');
  const allow = { expect: 'allow' } as const;
  const plan = [probe.create(path, allow), probe.read(path, allow), probe.unlink(path, allow)];
  const measureAfter = async (count: number): Promise<number> => {
    for (let turn = 0; turn < count; turn++) assert.ok((await sandbox.run(plan)).passed);
    collectGarbage();
    const { heapUsed, external } = process.memoryUsage();
    const pages = listServers().reduce((total, each) => total + each.residentPages, 0);
    return (heapUsed + external + pages * 4096) / 2 ** 20;
  };
  const before = await measureAfter(1000);
  const growth = (await measureAfter(batches)) - before;
  assert.ok(growth < 8, `a session grew by ${growth} MiB`);
  assert.deepEqual(await sandbox.close(), []);
  console.log(`${batches} batches in one session, all correct; memory changed by ${growth.toFixed(1)} MiB`);
}
