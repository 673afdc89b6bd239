import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { PolicyInput, SandboxQuery } from '../lib/index.js';
import { type CorpusProfile, corpus, sbplProfiles } from '../scripts/corpus.js';
import { figure, heading, race, rate, ratio } from './measure.js';
import { dist, library, run } from './workload.js';

const { predict } = library;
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
