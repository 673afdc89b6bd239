// Real policies, each against itself without one rule. POLICYWITNESS_RUNS=10000 tries every rule.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { listDeletions, prepareAnalysis } from '../../../bench/diff-cases.js';
import { predict, probe } from '../../../lib/index.js';
import { OPERATIONS } from '../../../lib/policy/sbpl/language/operations.js';
import { Stack } from '../../../lib/policy/stack.js';
import { currentSystem } from '../../../lib/run/system.js';
import { runs } from '../../policy/sets/random-policies.js';
import { corpus, hasCorpus, needs } from '../../support/prerequisites.js';

const withCorpus = needs({ corpus: hasCorpus });

function sample(items, short) {
  const stride = Math.ceil(items.length / runs(short).numRuns);
  return items.filter((_, index) => index % stride === 0);
}

/** Without a change, no question about anything that the policies name may have another answer. */
async function checkDeletion({ title, before, after }, listQuestions) {
  const [deleted, added] = [await prepareAnalysis(before, after)(), await prepareAnalysis(after, before)()];
  expect(deleted.length > 0, title).toBe(added.length > 0);
  expect(
    [...deleted, ...added].filter(({ doubt }) => /limit|too many|intricate/.test(doubt)),
    title,
  ).toEqual([]);
  if (deleted.length > 0) return 1;
  const questions = listQuestions(new Stack(before).edges(currentSystem()), title);
  const [was, is] = [before, after].map((policy) => predict(policy, questions).map(({ outcome }) => outcome));
  expect(
    questions.filter((_, at) => was[at] !== is[at]),
    title,
  ).toEqual([]);
  return 0;
}

function listSbplQueries(edges, rule) {
  const operations = rule.split(/[\s()]+/).flatMap((word) => OPERATIONS.get(word)?.family() ?? []);
  const texts = Array.from(rule.matchAll(/"([^"]+)"/g), ([, text]) => text);
  const filters = [
    { kind: 'none' },
    { kind: 'remote_ip', value: '127.0.0.1:443', protocol: 'tcp' },
    ...['self', 'others'].map((value) => ({ kind: 'target', value })),
    ...texts.flatMap((value) =>
      ['global_name', 'sysctl_name', 'ipc_posix_name'].map((kind) => ({ kind, value })),
    ),
    ...edges.flatMap(({ path }) =>
      (path ? [path, `${path}/x`] : []).map((value) => ({ kind: 'path', value })),
    ),
  ];
  return operations.flatMap(({ name }) => filters.map((filter) => ({ operation: name, filter })));
}

withCorpus(
  'an SBPL rule that is deleted or added gives a change, or truly is none',
  async () => {
    const pairs = sample(listDeletions(), 40);
    let changed = 0;
    for (const pair of pairs) changed += await checkDeletion(pair, listSbplQueries);
    expect(changed).toBeGreaterThan(pairs.length / 2);
  },
  0,
);

function listEntryDeletions(directory, makePolicy, key) {
  const files = readdirSync(join(corpus, directory)).filter((name) => name.endsWith('.json'));
  return files.flatMap((file) => {
    const data = JSON.parse(readFileSync(join(corpus, directory, file), 'utf8'));
    return (data[key] ?? []).map((_, index) => {
      const rest = data[key].toSpliced(index, 1);
      const without = { ...data, [key]: rest.length > 0 ? rest : undefined };
      return { title: `${file} ${index}`, before: makePolicy(data), after: makePolicy(without) };
    });
  });
}

withCorpus(
  'so does an entry of a seccomp profile',
  async () => {
    const all = listEntryDeletions(
      'linux/seccomp',
      (profile) => ({ format: 'seccomp', profile }),
      'syscalls',
    );
    const pairs = sample(all, 8);
    const listCalls = (edges) => edges.map(({ name, args }) => probe.syscall(name, args));
    let changed = 0;
    for (const pair of pairs) changed += await checkDeletion(pair, listCalls);
    expect(changed).toBeGreaterThan(pairs.length / 2);
  },
  0,
);

withCorpus('so does a rule of a Landlock configuration', async () => {
  const makePolicy = (config) => ({ format: 'landlock', config });
  const pairs = listEntryDeletions('linux/landlockconfig/examples', makePolicy, 'pathBeneath');
  const listProbes = (edges) =>
    edges.flatMap(({ path }) => (path ? [probe.read(path), probe.create(`${path}/x`)] : []));
  let changed = 0;
  for (const pair of pairs) changed += await checkDeletion(pair, listProbes);
  expect(changed).toBeGreaterThan(pairs.length / 2);
});
