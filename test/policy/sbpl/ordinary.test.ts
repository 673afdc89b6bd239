import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { fixture, listen, predict, probe, witness } from '../../../lib/index.js';
import { landlockAbi } from '../../support/policies.js';
import { corpus, hasCorpus, needs } from '../../support/prerequisites.js';
import { corpusProfiles } from './helpers.js';

const ON_A_MAC = {
  home: '/Users/alice',
  project: '/Users/alice/project',
  temporary: '/private/var/folders/ab/cdef/T',
};

const FILES = {
  home: [
    '.ssh/id_ed25519',
    '.aws/credentials',
    '.zshrc',
    '.gitconfig',
    'Documents/notes.txt',
    'Library/Caches/tool/f',
  ],
  project: ['README.md', 'src/main.ts', '.env', '.git/config', 'node_modules/a/index.js'],
  temporary: ['build.log', 'job/part'],
};

/** Every profile of the corpus, for a user who has these directories. */
function listPolicies({ home, project, temporary }) {
  const more = JSON.parse(readFileSync(join(corpus, 'more/index.json'), 'utf8'))
    .filter(({ file }) => file.endsWith('.sb'))
    .map(({ file, params }, _, all) => {
      const read = (name) => readFileSync(join(corpus, 'more', name), 'utf8');
      const base = all.find((other) => other.file === join(dirname(file), 'base.sb'));
      const isFragment = base && Object.keys(params).length === 0;
      return {
        text: (isFragment ? read(base.file) : '') + read(file),
        params: isFragment ? base.params : params,
      };
    });
  const places = {
    [ON_A_MAC.project]: project,
    [ON_A_MAC.home]: home,
    [ON_A_MAC.temporary]: temporary,
    '"/work"': `"${project}"`,
    $HOME: home,
    $WORK: project,
    $TMP: temporary,
    $DIR: join(corpus, 'more/sbpl'),
  };
  const relocate = (text) =>
    Object.entries(places).reduce((all, [from, to]) => all.replaceAll(from, to), text);
  return [...corpusProfiles(), ...more].map(({ text, params }) => ({
    format: 'sbpl',
    sbpl_source: relocate(text),
    params: Object.fromEntries(Object.entries(params).map(([name, value]) => [name, relocate(value)])),
  }));
}

/** What tests commonly ask of each file and of its directory. Removals come last. */
function listProbes(directories) {
  const files = Object.entries(FILES).flatMap(([place, names]) =>
    names.map((name) => `${directories[place]}/${name}`),
  );
  const parents = [...new Set(files.map((file) => dirname(file)))];
  return [
    ...files.flatMap((file) => [probe.read(file), probe.write(file), probe.chmod(file)]),
    ...parents.flatMap((parent) => [
      probe.list(parent),
      probe.create(`${parent}/new`),
      probe.mkdir(`${parent}/made`),
    ]),
    ...files.map((file) => probe.unlink(file)),
  ];
}

function expectMost(what, results) {
  const share = results.filter(Boolean).length / results.length;
  console.log(`${what}: ${(100 * share).toFixed(1)}% of ${results.length}`);
  expect(share).toBeGreaterThanOrEqual(0.95);
}

needs({ corpus: hasCorpus })(
  'real profiles answer ordinary queries on home, project and temporary paths',
  () => {
    const queries = [
      ...listProbes(ON_A_MAC),
      ...listProbes({ ...ON_A_MAC, temporary: '/tmp' }).filter(({ attempt }) =>
        attempt.target.startsWith('/tmp'),
      ),
    ];
    const policies = listPolicies(ON_A_MAC);
    expect(policies.length).toBeGreaterThanOrEqual(42);
    const checks = policies.flatMap((policy) => predict(policy, queries));
    expectMost(
      'answered',
      checks.map(({ outcome }) => outcome !== 'prediction_unavailable'),
    );
  },
);

needs({ corpus: hasCorpus, Landlock: landlockAbi > 0 })(
  'under real profiles, ordinary direct probes can meet an expectation on Linux',
  async () => {
    await using server = await listen();
    const steps = [];
    for (let index = 0; index < listPolicies(ON_A_MAC).length; index++) {
      const entries = (names) => Object.fromEntries(names.map((name) => [name, 'x']));
      using files = fixture({
        home: { ...entries(FILES.home), project: entries(FILES.project) },
        tmp: entries(FILES.temporary),
      });
      const directories = {
        home: files.path('home'),
        project: files.path('home/project'),
        temporary: files.path('tmp'),
      };
      const policy = listPolicies(directories)[index];
      const probes = [...listProbes(directories), probe.connect(server)];
      const checks = predict(policy, probes);
      const probe_plan = probes.map((step, at) => ({
        ...step,
        routes: false,
        expect: checks[at].outcome === 'allow' ? 'allow' : 'deny',
      }));
      const report = await witness({ policy, probe_plan, mutable: [files.root] });
      expect(report.error ?? report.normalized_outcome).toBe('ok');
      steps.push(...report.steps);
    }
    console.log(`on the kernel's own verdict: ${steps.filter(({ met, reason }) => met && !reason).length}`);
    expectMost(
      'can meet an expectation',
      steps.map(({ met }) => met),
    );
  },
  120_000,
);
