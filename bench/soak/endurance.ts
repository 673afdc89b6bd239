import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Specimen } from '../../lib/index.js';
import { countDescriptors, listServers, type Process } from '../../scripts/processes.js';
import { collectGarbage } from '../measure.js';
import { library, makeLandlock, makeReads, makeWork, passing } from '../workload.js';

const { probe } = library;
const work = makeWork(4);
const scratch = library.fixture();

/** Mostly reads, and now and then each other way of running. */
function specimenFor(turn: number): Specimen {
  const reads = { policy: makeLandlock(work(turn)), probe_plan: makeReads(work(turn)) };
  const also = (...steps: Specimen['probe_plan']): Specimen => ({
    ...reads,
    probe_plan: [...reads.probe_plan, ...steps],
  });
  switch (turn % 50) {
    case 1:
      return also(
        probe.mkdir(scratch.path(`${turn}`), { expect: 'allow' }),
        probe.create(scratch.path(`${turn}/f`), { expect: 'allow' }),
      );
    case 2:
      return also(probe.exec('/bin/true', { expect: 'deny' }), probe.syscall('getpid', { expect: 'allow' }));
    case 3:
      return { ...reads, policy: [{ format: 'command', argv: ['env'] }, reads.policy] };
    case 4: {
      const profile = {
        defaultAction: 'SCMP_ACT_ALLOW',
        syscalls: [{ names: ['kill'], action: 'SCMP_ACT_KILL' }],
      };
      const probe_plan = [
        probe.signal(process.pid, { expect: 'deny', routes: false }),
        probe.exec('/bin/true', { expect: 'allow' }),
      ];
      return { policy: { format: 'seccomp', profile }, probe_plan };
    }
    default:
      return reads;
  }
}

async function sequence(from: number, count: number): Promise<void> {
  for (let turn = from; turn < from + count; turn++) await passing(specimenFor(turn));
}

const burst = (): Promise<unknown> =>
  Promise.all(Array.from({ length: 1000 }, (_, turn) => passing(specimenFor(turn))));

async function census(): Promise<{ counts: Record<string, number>; megabytes: Record<string, number> }> {
  // Each idle server takes a plain run last, so that each holds a spare worker.
  await Promise.all([0, 5].map((turn) => passing(specimenFor(turn))));
  await sleep(300);
  collectGarbage();
  const servers = listServers();
  const sum = (size: (each: Process) => number): number =>
    servers.reduce((total, each) => total + size(each), 0);
  const { heapUsed, external, rss } = process.memoryUsage();
  return {
    counts: {
      descriptors: countDescriptors(process.pid),
      serverDescriptors: sum((each) => countDescriptors(each.pid)),
      processes: servers.length,
      zombies: servers.filter((each) => each.zombie).length,
      files: readdirSync(scratch.root).length,
    },
    megabytes: {
      heap: (heapUsed + external) / 2 ** 20,
      resident: rss / 2 ** 20,
      servers: sum((each) => each.residentPages) / 256,
    },
  };
}

/** In MiB. Node's resident size moves by tens with the garbage collector's moods. */
const SLACK: Readonly<Record<string, number>> = { heap: 4, resident: 64, servers: 4 };

export async function endure(runs: number): Promise<void> {
  await sequence(0, 2000);
  await burst();
  const before = await census();
  await sequence(2000, runs);
  await burst();
  const after = await census();
  console.log(`${runs} runs and 1,000 calls at once, all correct`);
  console.table({
    before: { ...before.counts, ...rounded(before.megabytes) },
    after: { ...after.counts, ...rounded(after.megabytes) },
  });
  assert.deepEqual(after.counts, { ...before.counts, zombies: 0, files: 0 });
  for (const [name, size] of Object.entries(after.megabytes)) {
    assert.ok(size - (before.megabytes[name] as number) < (SLACK[name] as number), `${name} memory grew`);
  }

  const ticks = (): number => listServers().reduce((total, each) => total + each.ticks, 0);
  const idleFrom = ticks();
  await sleep(1000);
  assert.equal(ticks(), idleFrom, 'idle servers used CPU time');
  console.log('idle servers use no CPU time');
}

function rounded(sizes: Record<string, number>): Record<string, number> {
  return Object.fromEntries(
    Object.entries(sizes).map(([name, size]) => [`${name} MiB`, Math.round(size * 10) / 10]),
  );
}
