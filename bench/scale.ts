import { join } from 'node:path';
import { collectGarbage, figure, heading, median, race, ratio } from './measure.js';
import { dist, makeLandlock, makeReads, makeWork, passing, run, tree, witnessReads } from './workload.js';

const inNewProcess = (code: string, ...args: string[]): Promise<{ stdout: string }> =>
  run(process.execPath, [
    '--input-type=module',
    '-e',
    `import * as pw from '${join(dist, 'index.js')}';${code}`,
    ...args,
  ]);

/** Prints how many kilobytes one call adds to the peak memory of Node. */
const MEMORY = `
  import { readFileSync } from 'node:fs';
  const { policy, probe_plan: some } = JSON.parse(process.argv[1]);
  const peak = (pid) => Number(/VmHWM:\\s*(\\d+)/.exec(readFileSync('/proc/' + pid + '/status', 'utf8'))[1]);
  await pw.witness({ policy, probe_plan: some });
  const before = peak('self');
  const probe_plan = Array.from({ length: Number(process.argv[2]) }, (_, index) => structuredClone(some[index % some.length]));
  if (!(await pw.witness({ policy, probe_plan })).passed) process.exit(1);
  console.log(peak('self') - before);`;

export async function benchScale(): Promise<void> {
  const [small, large] = [makeWork(10_000, 4), makeWork(100_000, 4)];
  const times = await race(
    { small: (turn) => witnessReads(small(turn)), large: (turn) => witnessReads(large(turn)) },
    { rounds: 5, blockMs: 400 },
  );
  const sample = makeWork(64)(0);
  const specimen = JSON.stringify({ policy: makeLandlock(sample), probe_plan: makeReads(sample) });
  const kilobytes = async (count: number): Promise<number> =>
    Number((await inNewProcess(MEMORY, specimen, String(count))).stdout);
  const [few, many] = [await kilobytes(10_000), await kilobytes(100_000)];
  heading('Large plans');
  figure(`10,000 probes (${Math.round(few / 1024)} MiB)`, times.small);
  figure(`100,000 probes (${Math.round(many / 1024)} MiB)`, times.large);
  ratio('time', times.large / times.small, 'at most', 12);
  ratio('memory', many / few, 'at most', 12);
}

export async function benchHeap(): Promise<void> {
  const work = makeWork(1);
  const once = async (): Promise<number> =>
    (await race({ one: (turn) => witnessReads(work(turn)) }, { rounds: 5 })).one;
  const times = { small: [] as number[], large: [] as number[] };
  for (let round = 0; round < 3; round++) {
    times.small.push(await once());
    const ballast = Array.from({ length: 1024 }, (_, index) => new Array<number>(131_072).fill(index + 0.5));
    times.large.push(await once());
    ballast.length = 0;
    collectGarbage();
  }
  heading('A large heap');
  figure('1 probe', median(times.small));
  figure('1 probe with 1 GiB of heap in use', median(times.large));
  ratio('large over small', median(times.large) / median(times.small), 'at most', 1.25);

  let compiled = 0;
  const compile = (): Promise<unknown> => {
    const rule = { names: ['kill'], action: 'SCMP_ACT_ERRNO', errnoRet: 1 + (compiled++ % 4000) };
    const profile = { defaultAction: 'SCMP_ACT_ALLOW', syscalls: [rule] };
    return passing({ policy: { format: 'seccomp', profile }, probe_plan: [] });
  };
  const light = (await race({ compile }, { rounds: 5 })).compile;
  const buffers = Array.from({ length: 8000 }, () => Buffer.alloc(65_536, 1));
  const heavy = (await race({ compile }, { rounds: 5 })).compile;
  figure('a new seccomp profile', light);
  ratio(`the same with ${buffers.length / 16} MiB of Buffers, over that`, heavy / light, 'at most', 1.25);
}

export async function benchStart(): Promise<void> {
  const work = makeWork(1)(0);
  const sbpl = {
    format: 'sbpl',
    sbpl_source: `(version 1) (deny default) (allow file-read* (subpath "${work.open}"))`,
  };
  const call = (policy: object): string =>
    `pw.witness(${JSON.stringify({ policy, probe_plan: makeReads(work) })}).then((report) => { process.exitCode = report.passed ? 0 : 1; });`;
  const required = (policy: object) => () =>
    run(process.execPath, ['-e', `const pw = require('${join(dist, 'index.cjs')}');${call(policy)}`], {
      cwd: tree.root,
    });
  const imported = (policy: object) => () =>
    run(process.execPath, [
      '--input-type=module',
      '-e',
      `import * as pw from '${join(dist, 'index.js')}';${call(policy)}`,
    ]);
  const { bare, ...starts } = await race(
    {
      bare: () => run(process.execPath, ['-e', '0']),
      'require, Landlock': required(makeLandlock(work)),
      'import, Landlock': imported(makeLandlock(work)),
      'require, SBPL': required(sbpl),
      'import, SBPL': imported(sbpl),
    },
    { rounds: 20, blockMs: 1 },
  );
  heading('Import plus first call, in a new process');
  figure('node -e 0', bare);
  for (const [name, time] of Object.entries(starts))
    ratio(`${name}: ${time.toFixed(1)} ms`, time / bare, 'at most', 3.5);
}
