// What a proof costs, beside the least that it must do.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type * as Explore from '../lib/explore/index.js';
import type { PolicyInput } from '../lib/index.js';
import { figure, heading, race, ratio } from './measure.js';
import { dist, library, passing } from './workload.js';

const { fixture, probe } = library;
const { formatFindings, fuzz }: typeof Explore = await import(join(dist, 'fuzz.js'));
const FEW_ROUNDS = { rounds: 5, blockMs: 0 };

/** Directories of 20 entries each, beneath `packages`. */
function fillTree(root: string, entries: number): void {
  for (let index = 0; index < entries / 20; index++) {
    const directory = join(root, 'packages', `package-${Math.floor(index / 50)}`, `part-${index % 50}`);
    mkdirSync(directory, { recursive: true });
    for (let file = 0; file < 19; file++) writeFileSync(join(directory, `module-${file}.js`), '');
  }
}

function grantReading(...parent: string[]): PolicyInput {
  const pathBeneath = [{ allowedAccess: ['read_file', 'read_dir'], parent }];
  return { format: 'landlock', config: { abi: 3, ruleset: [{ handledAccessFs: ['abi.all'] }], pathBeneath } };
}

async function expectFuzz(passed: boolean, policy: PolicyInput, options: Explore.FuzzOptions): Promise<void> {
  const result = await fuzz(policy, options);
  if (result.passed !== passed || result.failures.length > 0) throw new Error(formatFindings(result));
}

async function benchWidth(): Promise<void> {
  heading('fuzz of **/.env on 100,000 entries');
  using tree = fixture({ '.env': 'secret', 'src/a/b/c/.env': 'secret' });
  fillTree(tree.root, 100_000);
  const options = { mustDeny: [{ glob: `${tree.root}/**/.env`, actions: ['read' as const] }] };
  const profile = (denied: string): PolicyInput => ({
    format: 'sbpl',
    sbpl_source: `(version 1) (deny default) (allow file* (subpath "${tree.root}")) (deny file* (regex #"${denied}"))`,
  });
  const { readdir, ...times } = await race(
    {
      readdir: () => readdirSync(tree.root, { recursive: true, withFileTypes: true }),
      'proved under Landlock': () => expectFuzz(true, grantReading(tree.path('packages')), options),
      'refuted under Landlock': () => expectFuzz(false, grantReading(tree.path('src')), options),
      'proved under SBPL': () => expectFuzz(true, profile('/\\.env(/|$)'), options),
      'refuted under SBPL': () => expectFuzz(false, profile(`^${tree.root}/\\.env$`), options),
    },
    FEW_ROUNDS,
  );
  figure('a recursive readdir, with file types', readdir);
  for (const [label, time] of Object.entries(times)) {
    figure(label, time);
    ratio('  over the readdir', time / readdir, 'at most', 3);
  }
}

async function benchDepth(): Promise<void> {
  heading('fuzz of a deep tree, with a file at each level');
  using tree = fixture({ open: {} });
  const prove = (depth: number): (() => Promise<void>) => {
    let directory = tree.path(String(depth));
    for (let level = 0; level < depth; level++, directory += '/d') {
      mkdirSync(directory);
      writeFileSync(`${directory}/f`, '');
    }
    const mustDeny = [{ beneath: tree.path(String(depth)), actions: ['read', 'write', 'unlink'] as const }];
    return () => expectFuzz(true, grantReading(tree.path('open')), { mustDeny, mutable: [tree.root] });
  };
  const times = await race({ shallow: prove(100), deep: prove(1000) }, FEW_ROUNDS);
  figure('100 levels', times.shallow);
  figure('1,000 levels', times.deep);
  ratio('  the second over the first', times.deep / times.shallow, 'at most', 15);
}

async function benchLauncher(): Promise<void> {
  const { POLICYWITNESS_NODE22: node, POLICYWITNESS_SRT: srt } = process.env;
  heading('fuzz through srt, on 1,000 entries');
  if (!node || !srt) return console.log('  skipped: POLICYWITNESS_SRT and POLICYWITNESS_NODE22 are not set');
  using tree = fixture({ project: {}, keys: {}, tmp: {} });
  fillTree(tree.path('keys'), 1000);
  const filesystem = { denyRead: [tree.path('keys')], allowWrite: [tree.path('project')], denyWrite: [] };
  const settings = tree.path('settings.json');
  writeFileSync(settings, JSON.stringify({ network: { allowedDomains: [], deniedDomains: [] }, filesystem }));
  const policy: PolicyInput = {
    format: 'command',
    argv: [node, join(srt, 'dist/cli.js'), '--settings', settings, '--'],
    cwd: tree.path('project'),
    env: { TMPDIR: tree.path('tmp') },
  };
  const mustDeny = [{ beneath: tree.path('keys'), actions: ['read', 'write'] as const }];
  const times = await race(
    {
      launch: () => passing({ policy, probe_plan: [probe.read(settings, { expect: 'allow' })] }),
      fuzz: () => expectFuzz(true, policy, { mustDeny }),
    },
    FEW_ROUNDS,
  );
  figure('one launch', times.launch);
  figure('proving that none can be read or written', times.fuzz);
  ratio('  over the launch', times.fuzz / times.launch, 'at most', 3);
}

export async function benchFuzz(): Promise<void> {
  await benchWidth();
  await benchDepth();
  await benchLauncher();
}
