import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import type { Specimen } from '../../lib/index.js';
import { eventually, inspect, listDescendants, listServers } from '../../scripts/processes.js';
import { dist, library, passing } from '../workload.js';
import {
  listStrays,
  makeBusyPlan,
  OPEN_POLICY,
  PHASE_MS,
  type Role,
  signalServers,
  THROUGH_SHELL,
} from './busy.js';

const { probe, witness } = library;
const scratch = library.fixture();
/** The worker is in one phase or another for about this long. */
const RUN_MS = 5 * PHASE_MS;

/** It lingers in each phase. */
function specimenFor(round: number): Specimen {
  return {
    policy: round % 4 ? OPEN_POLICY : [THROUGH_SHELL, OPEN_POLICY],
    probe_plan: makeBusyPlan(scratch),
    _test_overrides: { worker_pre_ready_hang_ms: PHASE_MS, worker_post_apply_hang_ms: PHASE_MS },
  };
}

type Fault = (specimen: Specimen, delay: number) => Promise<string>;

function signalling(signal: NodeJS.Signals, role: Role): Fault {
  return async (specimen, delay) => {
    const pending = witness(specimen, { timeoutMs: 400 });
    await sleep(delay);
    signalServers(signal, role);
    const report = await pending;
    assert.deepEqual(
      report.steps.filter(({ verdict }) => verdict === 'denied' || verdict === 'masked'),
      [],
    );
    return report.normalized_outcome;
  };
}

const FAULTS: Readonly<Record<string, Fault>> = {
  'kill the supervisor': signalling('SIGKILL', 'supervisor'),
  'kill the server': signalling('SIGKILL', 'server'),
  'kill the worker': signalling('SIGKILL', 'worker'),
  'stop the supervisor': signalling('SIGSTOP', 'supervisor'),
  'stop the server': signalling('SIGSTOP', 'server'),
  'stop the worker': signalling('SIGSTOP', 'worker'),
  abort: (specimen, delay) =>
    witness(specimen, { signal: AbortSignal.timeout(delay) }).then(
      (report) => report.normalized_outcome,
      (error: Error) => error.name,
    ),
  async 'end the thread'(specimen, delay) {
    const code = `const { parentPort, workerData } = require('node:worker_threads');
      require(workerData.library).witness(workerData.specimen); parentPort.postMessage(0);`;
    const thread = new Worker(code, {
      eval: true,
      execArgv: [],
      workerData: { library: join(dist, 'index.cjs'), specimen },
    });
    await once(thread, 'message');
    await sleep(delay);
    await thread.terminate();
    return 'ended';
  },
  'kill Node': (specimen, delay) => disturbNode(specimen, delay, ['SIGKILL']),
  'stop and continue Node': (specimen, delay) => disturbNode(specimen, delay, ['SIGSTOP', 'SIGCONT']),
};

async function disturbNode(specimen: Specimen, delay: number, signals: NodeJS.Signals[]): Promise<string> {
  const code = `require(${JSON.stringify(join(dist, 'index.cjs'))}).witness(JSON.parse(process.argv[1]))
    .then((report) => { process.exitCode = report.steps.every((step) => step.verdict === 'allowed') ? 0 : 1; }); console.log();`;
  const host = spawn(process.execPath, ['-e', code, JSON.stringify(specimen)], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(host, 'exit');
  await once(host.stdout, 'data');
  await sleep(delay);
  const family = listDescendants(host.pid as number);
  for (const signal of signals) {
    host.kill(signal);
    await sleep(RUN_MS);
  }
  const [status] = await exited;
  assert.ok(!status, 'the run in the other process went wrong');
  await eventually(() => family.every(({ pid }) => inspect(pid)?.zombie ?? true), 'its servers end');
  await eventually(() => listStrays(scratch).length === 0, 'its servers clean up');
  return status === 0 ? 'ok' : 'killed';
}

/** Strikes at moments that are spread evenly over a run. */
export async function injectFaults(rounds: number): Promise<void> {
  const faults = Object.entries(FAULTS);
  const outcomes: Record<string, Record<string, number>> = {};
  for (let round = 0; round < rounds; round++) {
    const [name, fault] = faults[round % faults.length] as [string, Fault];
    const turn = Math.floor(round / faults.length);
    const outcome = await fault(specimenFor(turn), Math.floor(((turn * 0.618) % 1) * RUN_MS));
    assert.deepEqual(listStrays(scratch), [], `${name} left something behind`);
    await passing({
      policy: specimenFor(1).policy,
      probe_plan: [probe.read('/etc/hosts', { expect: 'allow' })],
    });
    outcomes[name] = { ...outcomes[name], [outcome]: (outcomes[name]?.[outcome] ?? 0) + 1 };
  }
  await eventually(() => listServers().every((each) => !each.zombie), 'every zombie is reaped');
  console.log(
    `${rounds} faults: every promise settled, nothing was denied or left behind, and the next call worked`,
  );
  console.table(outcomes);
}
