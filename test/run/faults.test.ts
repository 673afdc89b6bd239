import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { expect } from 'vitest';
import { probe, witness } from '../../lib/index.js';
import { listDescendants } from '../../scripts/processes.js';
import { compile, withCompiler } from '../support/native.js';
import { ALL, allowAll, denyAll, landlock, tree, withLandlock } from '../support/policies.js';
import { root } from '../support/prerequisites.js';
import { isRunning, processesWith, runScript, startScript, uniqueSeconds } from '../support/processes.js';

const test = withLandlock(6);
const quick = { policy: denyAll, probe_plan: [probe.read('/etc/hosts', { expect: 'deny' })] };
const poll = (read) => expect.poll(read, { timeout: 20_000, interval: 10 });

/** A run that adds a file and a link, starts a daemon, and then waits in a program. */
function lingering() {
  const t = tree();
  const source = tree({ source: 'precious' }).path('source');
  const seconds = uniqueSeconds();
  const sleepers = () => processesWith(`sleep\0${seconds}`);
  const program = probe.exec('/bin/sh', ['-c', 'setsid sleep $S & exec sleep $S'], {
    env: { S: seconds, PATH: process.env.PATH },
    timeoutMs: 600_000,
  });
  return {
    specimen: {
      policy: allowAll,
      probe_plan: [probe.create(t.path('f')), probe.link(source, t.path('l')), program, ...quick.probe_plan],
    },
    underWay: () => poll(() => sleepers().length).toBe(2),
    traces: () => [...readdirSync(t.root), ...sleepers()],
    /** The supervisor, the server and the worker. */
    chain(host = process.pid) {
      const all = listDescendants(host);
      const above = (child) => all.find(({ pid }) => pid === child.parent);
      const worker = sleepers()
        .map(above)
        .find(({ command }) => command.includes('--serve'));
      return { worker, server: above(worker), supervisor: above(above(worker)) };
    },
  };
}

for (const [victim, signal, outcome] of [
  ['worker', 'SIGKILL', 'runner_failed'],
  ['server', 'SIGKILL', 'runner_failed'],
  ['supervisor', 'SIGKILL', 'runner_failed'],
  ['worker', 'SIGSTOP', 'runner_timeout'],
  ['server', 'SIGSTOP', 'runner_timeout'],
  ['supervisor', 'SIGSTOP', 'runner_timeout'],
  ['worker', 'SIGSYS', 'runner_timeout'],
]) {
  test(`${signal} to the ${victim} gives ${outcome}, denies nothing and leaves nothing`, async () => {
    const run = lingering();
    const pending = witness(run.specimen, { timeoutMs: outcome === 'runner_timeout' ? 2000 : 60_000 });
    await run.underWay();
    process.kill(run.chain()[victim].pid, signal);
    const report = await pending;
    expect([report.normalized_outcome, ...report.steps.map((step) => step.reason)]).toEqual([
      outcome,
      null,
      null,
      'not_run',
      'not_run',
    ]);
    expect(run.traces()).toEqual([]);
    expect((await witness(quick)).passed).toBe(true);
  });
}

test('whatever happens to idle processes, the next call works', async () => {
  for (const signal of ['SIGKILL', 'SIGSTOP']) {
    for (const depth of [0, 1, 2, undefined]) {
      await witness(quick);
      const idle = listDescendants(process.pid).filter(({ command }) => command.includes('--serve'));
      for (const { pid } of depth === undefined ? idle.toReversed() : idle.slice(depth, depth + 1)) {
        if (isRunning(pid)) process.kill(pid, signal);
      }
      expect([signal, depth, (await witness(quick)).error]).toEqual([signal, depth, undefined]);
    }
  }
});

test('an abort rejects with its reason, after everything is gone', async () => {
  const run = lingering();
  const controller = new AbortController();
  const pending = witness(run.specimen, { signal: controller.signal });
  await run.underWay();
  controller.abort('enough');
  await expect(pending).rejects.toBe('enough');
  expect(run.traces()).toEqual([]);
  await expect(witness(quick, { signal: controller.signal })).rejects.toBe('enough');
});

for (const signal of ['SIGKILL', 'SIGINT']) {
  test(`when Node dies of ${signal}, its servers clean up and go`, async () => {
    const run = lingering();
    const host = startScript('await pw.witness(data);', run.specimen);
    await run.underWay();
    const processes = listDescendants(host.pid);
    process.kill(run.chain(host.pid).supervisor.pid, 'SIGSTOP');
    host.kill(signal);
    await poll(() => processes.filter(({ pid }) => isRunning(pid))).toEqual([]);
    expect(run.traces()).toEqual([]);
  });
}

for (const signal of ['SIGTERM', 'SIGHUP', 'SIGINT']) {
  test(`${signal} to Node and all its descendants leaves no entry and no link`, async () => {
    const run = lingering();
    const host = startScript('await pw.witness(data);', run.specimen);
    await run.underWay();
    const processes = listDescendants(host.pid);
    for (const pid of [...processes.map(({ pid }) => pid).toReversed(), host.pid]) {
      signalIfAlive(pid, signal);
    }
    await poll(() => processes.filter(({ pid }) => isRunning(pid))).toEqual([]);
    expect(run.traces()).toEqual([]);
  });
}

function signalIfAlive(pid, signal) {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}

test('it works in a worker thread, and ending the thread ends its run', async () => {
  const run = lingering();
  const code = `
    const { parentPort, workerData } = require('node:worker_threads');
    const { witness } = require(workerData.library);
    witness(workerData.quick).then((report) => { parentPort.postMessage(report.passed); witness(workerData.specimen); });`;
  const thread = new Worker(code, {
    eval: true,
    workerData: { library: join(root, 'dist/index.cjs'), quick, specimen: run.specimen },
  });
  expect(await once(thread, 'message')).toEqual([true]);
  await run.underWay();
  const { supervisor } = run.chain();
  await thread.terminate();
  expect([...run.traces(), existsSync(`/proc/${supervisor.pid}`)]).toEqual([false]);
});

const seccomp = { format: 'seccomp', profile: { defaultAction: 'SCMP_ACT_ALLOW' } };
for (const [waiting, specimen] of [
  ['a result', quick],
  ['the end of a server', { ...quick, _test_overrides: { worker_pre_ready_hang_ms: 20_000 } }],
  ['a compiled filter', { ...quick, policy: seccomp }],
]) {
  test(`ending a thread for which ${waiting} is waiting does not abort Node`, async () => {
    // The thread is ended inside a timer, so its loop goes on to poll when JavaScript can no longer run.
    const code = `
      const { parentPort, workerData } = require('node:worker_threads');
      const { witness } = require(workerData.library);
      setTimeout(async () => {
        witness(workerData.specimen);
        for (let turn = 0; turn < 100; turn++) await null;
        parentPort.postMessage(0);
        for (;;);
      });`;
    const before = new Set(listDescendants(process.pid).map(({ pid }) => pid));
    const started = () => listDescendants(process.pid).filter(({ pid }) => !before.has(pid));
    const thread = new Worker(code, {
      eval: true,
      workerData: { library: join(root, 'dist/index.cjs'), specimen },
    });
    await once(thread, 'message');
    if (specimen._test_overrides) {
      await poll(() => started().length).toBe(3);
      const [, server] = started();
      process.kill(server.pid, 'SIGKILL');
    }
    await sleep(300);
    expect(await thread.terminate()).toBe(1);
    await poll(() => started().filter(({ pid }) => isRunning(pid))).toEqual([]);
  });
}

test('calls past the limit queue, and their wait does not count against their deadline', async () => {
  const slow = { ...quick, _test_overrides: { worker_pre_ready_hang_ms: 3000 } };
  const controller = new AbortController();
  const running = Array.from({ length: 16 }, () => witness(slow));
  const aborted = witness(quick, { signal: controller.signal });
  const queued = witness(quick, { timeoutMs: 2500 });
  controller.abort('enough');
  await expect(aborted).rejects.toBe('enough');
  expect((await Promise.all([...running, queued])).map((report) => report.passed)).toEqual(
    new Array(17).fill(true),
  );
});

test('runs that create the same path at once do not spoil each other', async () => {
  const t = tree();
  const reports = await Promise.all(
    Array.from({ length: 200 }, (_, index) =>
      witness({
        policy: landlock(index % 2 ? { [t.root]: ALL } : {}),
        probe_plan: [probe.mkdir(t.path('d'), { expect: index % 2 ? 'allow' : 'deny' })],
      }),
    ),
  );
  expect(reports.filter((report) => !report.passed)).toEqual([]);
  expect(readdirSync(t.root)).toEqual([]);
});

test('1,000 calls at once pass under a limit of 256 descriptors, and Node then exits', async () => {
  const script = `
    const { signal } = new AbortController();
    const reports = await Promise.all(Array.from({ length: 1000 }, () => pw.witness(data, { signal })));
    console.log(reports.filter((report) => report.passed).length);`;
  expect(await runScript(script, quick, { prefix: ['sh', '-c', 'ulimit -n 256; exec "$@"', 'sh'] })).toBe(
    1000,
  );
});

withCompiler("garbage in the worker's memory gives runner_failed, and denies nothing", async () => {
  const source = `
    #include <stdlib.h>
    #include <string.h>
    #include <sys/mman.h>
    #include <unistd.h>
    #include "policywitness.h"
    int main(void) {
      struct pw_setup *header = mmap(0, 1 << 20, PROT_READ | PROT_WRITE, MAP_SHARED, PW_FD_REGION, 0);
      struct pw_worker_area *area = (void *)((char *)header + header->area_offset);
      struct pw_progress *progress = &area->progress;
      int style = header->post_apply_hang_ms;
      srand(style);
      usleep(2000);
      for (int i = 0; i < 8192; i++) ((char *)header)[i] = ((char *)area)[i] = style % 3 ? rand() : 255;
      if (style % 2) *progress = (struct pw_progress){.phase = PW_PHASE_DONE, .completed = style % 4 == 1};
      return ftruncate(PW_FD_REGION, 0) != 0 && write(PW_FD_SOCKET, "", 1) < 0;
    }`;
  const worker_executable_path = compile(tree().root, 'scribbler', source);
  for (let style = 0; style < 24; style++) {
    const report = await witness({
      ...quick,
      _test_overrides: { worker_executable_path, worker_post_apply_hang_ms: style },
    });
    expect(report).toMatchObject({
      normalized_outcome: 'runner_failed',
      steps: [{ verdict: 'inconclusive' }],
    });
  }
});
