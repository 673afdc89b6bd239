import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import type { Specimen } from '../../lib/index.js';
import { descendantsOf, eventually, everyProcess, inspect, serversOf } from '../../scripts/processes.js';
import { dist, library, passing } from '../workload.js';

const { probe, witness } = library;
const scratch = library.fixture();
const marker = `600.${process.pid}`;
const PHASE_MS = 12;
/** The worker is in one phase or another for about this long. */
const RUN_MS = 5 * PHASE_MS;

/** Everything is allowed, so any denial is a false one. It lingers in each phase, and forks, daemonises and floods. */
function specimenFor(round: number): Specimen {
  const open = {
    format: 'landlock',
    config: { abi: 3, pathBeneath: [{ allowedAccess: ['abi.all'], parent: ['/'] }] },
  } as const;
  const changes = Array.from({ length: 30 }, (_, index) => [
    probe.mkdir(scratch.path(`d${index}`)),
    probe.create(scratch.path(`d${index}/f`)),
    probe.rename(scratch.path(`d${index}`), scratch.path(`e${index}`)),
    probe.read(scratch.path(`e${index}/f`)),
  ]);
  const script = `sleep ${marker} & setsid sleep ${marker} & exec yes`;
  return {
    policy: round % 4 ? open : [{ format: 'command', argv: ['sh', '-c', '"$@"; true', 'sh'] }, open],
    probe_plan: [
      ...changes.flat(),
      probe.exec('/bin/sh', ['-c', script], { timeoutMs: PHASE_MS, env: { PATH: '/usr/bin:/bin' } }),
    ],
    _test_overrides: { worker_pre_ready_hang_ms: PHASE_MS, worker_post_apply_hang_ms: PHASE_MS },
  };
}

const strays = (): unknown[] => [
  ...readdirSync(scratch.root),
  ...everyProcess().filter(({ command }) => command.startsWith(`sleep\0${marker}`)),
];

type Fault = (specimen: Specimen, delay: number) => Promise<string>;

/** `depth` counts down from the keeper: 1 is the server, 2 the worker or its launcher. */
function signalling(signal: NodeJS.Signals, depth: number): Fault {
  return async (specimen, delay) => {
    const pending = witness(specimen, { timeoutMs: 400 });
    await sleep(delay);
    const tree = serversOf();
    const depthOf = (pid: number): number => {
      const parent = tree.find((each) => each.pid === pid)?.parent;
      return parent === undefined ? -1 : depthOf(parent) + 1;
    };
    for (const { pid } of tree.filter((each) => !each.zombie && depthOf(each.pid) === depth)) {
      try {
        process.kill(pid, signal);
      } catch {
        // It has ended by itself meanwhile.
      }
    }
    const report = await pending;
    assert.deepEqual(
      report.steps.filter(({ verdict }) => verdict === 'denied' || verdict === 'masked'),
      [],
    );
    return report.normalized_outcome;
  };
}

const FAULTS: Readonly<Record<string, Fault>> = {
  'kill the keeper': signalling('SIGKILL', 0),
  'kill the server': signalling('SIGKILL', 1),
  'kill the worker': signalling('SIGKILL', 2),
  'stop the keeper': signalling('SIGSTOP', 0),
  'stop the server': signalling('SIGSTOP', 1),
  'stop the worker': signalling('SIGSTOP', 2),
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
  const family = descendantsOf(host.pid as number);
  for (const signal of signals) {
    host.kill(signal);
    await sleep(RUN_MS);
  }
  const [status] = await exited;
  assert.ok(!status, 'the run in the other process went wrong');
  await eventually(() => family.every(({ pid }) => inspect(pid)?.zombie ?? true), 'its servers end');
  await eventually(() => strays().length === 0, 'its servers clean up');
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
    assert.deepEqual(strays(), [], `${name} left something behind`);
    await passing({
      policy: specimenFor(1).policy,
      probe_plan: [probe.read('/etc/hosts', { expect: 'allow' })],
    });
    outcomes[name] = { ...outcomes[name], [outcome]: (outcomes[name]?.[outcome] ?? 0) + 1 };
  }
  await eventually(() => serversOf().every((each) => !each.zombie), 'every zombie is reaped');
  console.log(
    `${rounds} faults: every promise settled, nothing was denied or left behind, and the next call worked`,
  );
  console.table(outcomes);
}
