import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { capabilities, type PolicyInput, predict, probe, type SandboxQuery, witness } from '../lib/index.js';

const CORPUS = join(process.env.POLICYWITNESS_CORPUS ?? '../shared/corpus', 'sbpl');
const QUERIES = 20_000;

interface Listed {
  file: string;
  prepend?: string;
  after?: string[];
  substitute?: Record<string, string>;
  params: Record<string, string>;
}

interface Profile {
  readonly name: string;
  readonly text: string;
  readonly params?: Record<string, string>;
}

let edition = 0;

/** Measures loading and predicting through the public API, and prints the figures. */
export async function benchSbpl(): Promise<void> {
  const print = (label: string, figure: string): void => console.log(`  ${label.padEnd(66)}${figure}`);
  console.log('SBPL');
  const corpus = existsSync(CORPUS) ? corpusProfiles() : [];
  const [largest] = corpus.toSorted((left, right) => right.text.length - left.text.length);
  if (largest) {
    const policy = policyOf(largest);
    const queries = corpusQueries(largest);
    print(`load ${largest.name}, first in the process`, milliseconds(median(1, () => predict(policy, []))));
    print('load it again, uncached', milliseconds(median(21, () => predict(policyOf(largest), []))));
    const rate = (1000 * queries.length) / median(21, () => predict(policy, queries));
    print('predictions a second on it', Math.round(rate).toLocaleString('en'));
  } else {
    print('the largest corpus profile', 'skipped: set POLICYWITNESS_CORPUS');
  }

  const [small = 0, large = 0] = [1000, 10_000].map((rules) => {
    const { profile, queries } = generated(rules);
    const cost = median(11, () => predict(policyOf(profile), queries));
    print(`load ${rules.toLocaleString('en')} rules and query each once`, milliseconds(cost));
    const policy = policyOf(profile);
    const each = median(11, () => predict(policy, queries)) / rules;
    print('  one query, once loaded', `${(1000 * each).toFixed(2)} µs`);
    return cost;
  });
  print('10,000 rules against 1,000', `${(large / small).toFixed(1)} times`);

  const gemini = corpus.find(({ name }) => name.includes('permissive-open'));
  if (gemini && capabilities().formats.sbpl.enforceable) {
    const specimen = { policy: policyOf(gemini), probe_plan: [probe.read('/etc/hosts')] };
    const times: number[] = [];
    while (times.length < 301) {
      const start = performance.now();
      await witness(specimen);
      times.push(performance.now() - start);
    }
    print("witness() of one read under gemini-cli's permissive-open", milliseconds(middle(times)));
  }
}

const milliseconds = (time: number): string => `${time.toFixed(2)} ms`;
const middle = (times: number[]): number => times.sort((left, right) => left - right)[times.length >> 1] ?? 0;

function median(runs: number, work: () => unknown): number {
  return middle(
    Array.from({ length: runs }, () => {
      const start = performance.now();
      work();
      return performance.now() - start;
    }),
  );
}

/** Each has a text of its own, so that it is not found in the cache of loaded policies. */
function policyOf({ text, params = {} }: Profile): PolicyInput {
  return { format: 'sbpl', sbpl_source: `${text}\n; ${edition++}`, params };
}

function corpusProfiles(): Profile[] {
  const read = (file: string): string => readFileSync(join(CORPUS, file), 'utf8');
  const index: Listed[] = JSON.parse(read('index.json'));
  return index.map(({ file, prepend = '', after = [], substitute = {}, params }) => {
    const joined = prepend + [...after, file].map(read).join('\n');
    const text = Object.entries(substitute).reduce((all, [from, to]) => all.replaceAll(from, to), joined);
    return { name: file, text, params };
  });
}

const onPath = (operation: string, value: string): SandboxQuery => ({
  operation,
  filter: { kind: 'path', value },
});

/** Reads and writes of distinct files beneath each path that the profile names, and lookups of its services. */
function corpusQueries({ text }: Profile): SandboxQuery[] {
  const names = Array.from(text.matchAll(/ "(\/[^"]*|com\.[^"]*)"/g), ([, name = '']) => name);
  return Array.from({ length: QUERIES }, (_, index) => {
    const name = names[index % names.length] as string;
    if (!name.startsWith('/'))
      return { operation: 'mach-lookup', filter: { kind: 'global_name', value: name } };
    return onPath(index % 3 ? 'file-read-data' : 'file-write-data', join(name, `file-${index}`));
  });
}

function generated(rules: number): { profile: Profile; queries: SandboxQuery[] } {
  const paths = Array.from({ length: rules }, (_, index) => `/work/team-${index % 100}/project-${index}`);
  const lines = paths.map(
    (path, index) =>
      `(${index % 3 ? 'allow' : 'deny'} file-read* (${index % 2 ? 'subpath' : 'prefix'} "${path}"))`,
  );
  return {
    profile: { name: 'generated', text: ['(version 1)', '(deny default)', ...lines].join('\n') },
    queries: paths.map((path) => onPath('file-read-data', `${path}/file`)),
  };
}
