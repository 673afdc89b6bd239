import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import type { Fixture, PolicyInput, SandboxQuery, Tree } from '../lib/index.js';
import { type CorpusProfile, corpus, sbplProfiles } from '../scripts/corpus.js';
import { figure, heading, race, rate, ratio } from './measure.js';
import { dist, library, passing, run } from './workload.js';

const { fixture, predict, probe } = library;
const QUERIES = 20_000;

let edition = 0;

export async function benchSbpl(): Promise<void> {
  heading('SBPL');
  const [largest] = existsSync(corpus)
    ? sbplProfiles().toSorted((left, right) => right.text.length - left.text.length)
    : [];
  if (largest) await benchProfile(largest);
  else console.log('  the largest corpus profile is skipped: set POLICYWITNESS_CORPUS');

  const loadAndAsk =
    ({ profile, queries }: ReturnType<typeof generated>) =>
    () =>
      predict(policyOf(profile), queries);
  const { small, large } = await race(
    { small: loadAndAsk(generated(1000)), large: loadAndAsk(generated(10_000)) },
    { blockMs: 100 },
  );
  figure('load 1,000 rules and query each once', small);
  figure('the same with 10,000', large);
  ratio('10,000 over 1,000', large / small, 'at most', 12);
  if (process.platform === 'linux') await benchLowering();
}

/** One read on the kernel, under a profile that is new each time unless the label says otherwise. */
async function benchLowering(): Promise<void> {
  using large = fixture(filesIn(100, 100));
  using medium = fixture(filesIn(76, 100));
  using small = fixture(filesIn(6, 10));
  const read = ({ root }: Fixture, rules: string, isNew = true) => {
    const profile = { file: 'generated', params: {}, text: `(version 1) (allow default) ${rules}` };
    const same = policyOf(profile);
    const probe_plan = [probe.read(`${root}/d0/f0`, { expect: 'allow' })];
    return () => passing({ policy: isNew ? policyOf(profile) : same, probe_plan });
  };
  const denies = ({ root }: Fixture, count: number): string =>
    repeat(count, (n) => `(deny file-read* (regex #"^${root}/(.*/)?\\.secret-${n}$"))`);
  const excepts = (count: number): string =>
    `(deny file-read-data) (allow file-read-data (require-all ${repeat(count, (n) => `(require-not (literal "${small.root}/x${n}"))`)}))`;
  const delay = monitorEventLoopDelay({ resolution: 1 });
  const times = await race(
    {
      fourteen: read(medium, denies(medium, 14)),
      again: read(medium, denies(medium, 14), false),
      fewer: read(small, denies(small, 160)),
      more: read(small, denies(small, 180)),
      hundreds: read(small, excepts(500)),
      thousands: read(small, excepts(5000)),
    },
    { rounds: 3 },
  );
  delay.enable();
  const { forty } = await race({ forty: read(large, denies(large, 40)) }, { rounds: 3 });
  delay.disable();
  figure('lower 14 regexes over 7,600 entries, and read one', times.fourteen, 250);
  figure('the same with a profile that is loaded already', times.again);
  figure('40 regexes over 10,000 entries', forty, 500);
  figure('the longest stall of the event loop in that', delay.max / 1e6, 100);
  figure('160 regexes over 60 entries', times.fewer);
  ratio('180 over 160', times.more / times.fewer, 'at most', 1.5);
  figure('one rule with 500 require-not', times.hundreds);
  ratio('5,000 over 500', times.thousands / times.hundreds, 'at most', 15);
}

function repeat(count: number, write: (index: number) => string): string {
  return Array.from({ length: count }, (_, index) => write(index)).join(' ');
}

function filesIn(directories: number, each: number): Tree {
  return Object.fromEntries(
    Array.from({ length: directories * each }, (_, index) => [
      `d${Math.floor(index / each)}/f${index % each}`,
      '',
    ]),
  );
}

async function benchProfile(profile: CorpusProfile): Promise<void> {
  const policy = policyOf(profile);
  const queries = corpusQueries(profile);
  const firstCall = `const { predict } = require(process.argv[1]), policy = JSON.parse(process.argv[2]), start = performance.now();
    predict(policy, []); console.log(performance.now() - start);`;
  const { first, load } = await race({
    first: async () =>
      Number(
        (await run(process.execPath, ['-e', firstCall, join(dist, 'index.cjs'), JSON.stringify(policy)]))
          .stdout,
      ),
    load: () => predict(policyOf(profile), []),
  });
  const { asking } = await race({ asking: () => predict(policy, queries) });
  figure(`load ${profile.file}`, load, 20);
  figure('the same as the first call in a process', first, 20);
  rate('predictions a second on it', (1000 * queries.length) / asking, 500_000);
}

/** Each has a text of its own, so that it is not found in the cache of loaded policies. */
function policyOf({ text, params }: CorpusProfile): PolicyInput {
  return { format: 'sbpl', sbpl_source: `${text}\n; ${edition++}`, params };
}

const onPath = (operation: string, value: string): SandboxQuery => ({
  operation,
  filter: { kind: 'path', value },
});

/** Reads and writes of distinct files beneath each path that the profile names, and lookups of its services. */
function corpusQueries({ text }: CorpusProfile): SandboxQuery[] {
  const names = Array.from(text.matchAll(/ "(\/[^"]*|com\.[^"]*)"/g), ([, name = '']) => name);
  return Array.from({ length: QUERIES }, (_, index) => {
    const name = names[index % names.length] as string;
    if (!name.startsWith('/'))
      return { operation: 'mach-lookup', filter: { kind: 'global_name', value: name } };
    return onPath(index % 3 ? 'file-read-data' : 'file-write-data', join(name, `file-${index}`));
  });
}

function generated(rules: number): { profile: CorpusProfile; queries: SandboxQuery[] } {
  const paths = Array.from({ length: rules }, (_, index) => `/work/team-${index % 100}/project-${index}`);
  const lines = paths.map(
    (path, index) =>
      `(${index % 3 ? 'allow' : 'deny'} file-read* (${index % 2 ? 'subpath' : 'prefix'} "${path}"))`,
  );
  return {
    profile: { file: 'generated', params: {}, text: ['(version 1)', '(deny default)', ...lines].join('\n') },
    queries: paths.map((path) => onPath('file-read-data', `${path}/file`)),
  };
}
