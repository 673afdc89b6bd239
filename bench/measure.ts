import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** One timed call. It gets a number that differs from call to call, and may give its own time in milliseconds. */
export type Contender = (turn: number) => unknown;

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] as number;
}

export function collectGarbage(): void {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
}

let turn = 0;

/**
 * The median milliseconds of each contender. They take turns in blocks, so that a change in the machine's
 * load touches all alike. The first round only warms up.
 */
export async function race<Name extends string>(
  contenders: Record<Name, Contender>,
  { rounds = 10, blockMs = 60 } = {},
): Promise<Record<Name, number>> {
  const entries = Object.entries<Contender>(contenders).map(([name, run]) => ({
    name,
    run,
    times: [] as number[],
  }));
  for (let round = 0; round <= rounds; round++) {
    for (const { run, times } of entries) {
      const end = performance.now() + blockMs;
      do {
        const start = performance.now();
        const own = await run(turn++);
        if (round) times.push(typeof own === 'number' ? own : performance.now() - start);
      } while (performance.now() < end);
    }
  }
  return Object.fromEntries(entries.map(({ name, times }) => [name, median(times)])) as Record<Name, number>;
}

export function heading(title: string): void {
  console.log(`\n${title}`);
}

// A miss is shown, and is no error: timings depend on the machine.
function print(label: string, value: string, unit: string, met?: boolean, target?: string): void {
  const judgement = met === undefined ? '' : `${met ? 'meets' : 'MISSES'} ${target}`;
  console.log(`  ${label.padEnd(62)}${value.padStart(10)} ${unit.padEnd(4)}${judgement}`.trimEnd());
}

export function figure(label: string, milliseconds: number, limit?: number): void {
  const met = limit === undefined ? undefined : milliseconds < limit;
  print(label, milliseconds.toFixed(milliseconds < 100 ? 3 : 0), 'ms', met, `under ${limit}`);
}

export function rate(label: string, perSecond: number, least: number): void {
  print(
    label,
    Math.round(perSecond).toLocaleString('en'),
    '',
    perSecond > least,
    `over ${least.toLocaleString('en')}`,
  );
}

export function ratio(label: string, value: number, bound: 'at least' | 'at most', target: number): void {
  print(
    label,
    value.toFixed(2),
    '×',
    bound === 'at least' ? value >= target : value <= target,
    `${bound} ${target}`,
  );
}
