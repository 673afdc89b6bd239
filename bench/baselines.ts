import { figure, heading, race, ratio } from './measure.js';
import { makeWork, prober, run, type Work, witnessReads } from './workload.js';

async function throughExecFile({ open, paths }: Work): Promise<void> {
  const { stdout } = await run(prober, ['open', open, ...paths]);
  if (Number(stdout) !== paths.filter((path) => path.startsWith(open)).length)
    throw new Error('the prober is wrong');
}

async function floorOf(workIn: (round: number) => Work): Promise<number> {
  const groups = Array.from({ length: 31 }, (_, round) => [workIn(round).open, ...workIn(round).paths, '']);
  return Number((await run(prober, ['time', ...groups.flat()])).stdout);
}

async function catEach({ open, paths }: Work): Promise<void> {
  for (const path of paths) {
    const read = await run(prober, ['run', open, '/bin/cat', path]).then(Boolean, () => false);
    if (read !== path.startsWith(open)) throw new Error('cat is wrong');
  }
}

/** A warm witness() beside what a Node user could do without it, and beside the cost of the fork itself. */
export async function benchBaselines(): Promise<void> {
  for (const count of [1, 16, 256]) {
    const work = makeWork(count);
    const times = await race({
      witness: (turn) => witnessReads(work(turn)),
      floor: (turn) => floorOf((round) => work(turn + round)),
      hotFloor: (turn) => floorOf(() => work(turn)),
      execFile: (turn) => throughExecFile(work(turn)),
    });
    const { cat } = await race({ cat: (turn) => catEach(work(turn)) }, { rounds: 3 });
    heading(`${count} read ${count === 1 ? 'probe' : 'probes'}, half of them denied`);
    figure('witness()', times.witness);
    figure('the floor: a C loop that forks, applies, opens and reaps', times.floor);
    figure('the same on the same files each time, which caches favour', times.hotFloor);
    figure('that C program through execFile', times.execFile);
    figure('a Landlock launcher plus cat for each probe', cat);
    if (count < 256)
      ratio('execFile over witness()', times.execFile / times.witness, 'at least', count === 1 ? 5 : 3);
    if (count === 16) ratio('launcher plus cat over witness()', cat / times.witness, 'at least', 70);
    if (count < 256) continue;
    ratio('witness() over the floor', times.witness / times.floor, 'at most', 3.5);
    ratio('witness() over the floor on the same files', times.witness / times.hotFloor, 'at most', 3.5);
  }
}
