import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { root } from '../support/prerequisites.js';
import { NODES, Project, run, WORKING } from './project.js';

let project: Project;
beforeAll(async () => {
  project = await Project.withTarball();
  project.borrow('vitest', '@jest/globals', 'expect', '@types/node');
});

const tool = (path, ...args) => [join(root, 'node_modules', path), ...args];

const TEST = `test('the kernel decides', async () => {
  const policy = { format: 'landlock', config: { pathBeneath: [{ allowedAccess: ['read_dir'], parent: ['/usr'] }] } };
  await expect(policy).toAllow(probe.list('/usr'));
  await expect(policy).toDeny(probe.list('/etc'));
  await expect(expect(policy).toDeny(probe.list('/usr'))).rejects.toThrow('allowed');
  const regex = { format: 'sbpl', sbpl_source: '(version 1) (allow default) (deny file-read* (regex #"^/us+r$"))' };
  await expect(regex).toDeny(probe.list('/usr'), { evidence: 'prediction' });
});`;

// One process loads the addon for two test files, each with a module registry of its own.
test.each([
  ['cjs', "require('policywitness/jest'); const { probe } = require('policywitness');"],
  ['mjs', "import 'policywitness/jest'; import { probe } from 'policywitness';"],
])("it works in Jest's module system, from .%s files", async (extension, imports) => {
  for (const name of ['one', 'two']) project.write(`${name}.jest.${extension}`, `${imports}\n${TEST}`);
  const config = {
    rootDir: project.root,
    testRegex: `\\.jest\\.${extension}$`,
    cacheDirectory: project.path('cache'),
  };
  const jest = tool('jest/bin/jest.js', '--runInBand', '--json', '--config', JSON.stringify(config));
  const flags = extension === 'mjs' ? ['--experimental-vm-modules'] : [];
  const results = JSON.parse(await project.node([...flags, ...jest]));
  expect(results).toMatchObject({ numPassedTests: 2, numTotalTests: 2 });
});

test('the CommonJS files hold no import(), which Jest refuses without a flag', () => {
  const files = readdirSync(project.installed('dist')).filter((name) => name.endsWith('.cjs'));
  expect(files).toContain('index.cjs');
  const importsLazily = (name) =>
    /\bimport\(['"]/.test(readFileSync(project.installed('dist', name), 'utf8'));
  expect(files.filter(importsLazily)).toEqual([]);
});

test.each(['forks', 'threads', 'vmThreads'])("it works in Vitest's %s", async (pool) => {
  const imports = "import 'policywitness/vitest'; import { probe } from 'policywitness';";
  project.write('one.test.mjs', `import { expect, test } from 'vitest'; ${imports}\n${TEST}`);
  const results = JSON.parse(
    await project.node(tool('vitest/vitest.mjs', 'run', `--pool=${pool}`, '--reporter=json')),
  );
  expect(results).toMatchObject({ numPassedTests: 1, numTotalTests: 1 });
});

test.each(['1.3.1', '3.2.4'])(
  'an assertion with no await fails its test in Vitest %s too',
  async (version) => {
    const old = await Project.withTarball();
    await run('npm', ['add', '--ignore-scripts', '--prefer-offline', `vitest@${version}`], { cwd: old.root });
    const imports = "import 'policywitness/vitest'; import { probe } from 'policywitness';";
    const stalled = "{ format: 'command', wrap: () => new Promise(() => {}) }";
    const forgetful = `test('forgets', () => void expect(${stalled}).toDeny(probe.list('/')));`;
    old.write('one.test.mjs', `import { expect, test } from 'vitest'; ${imports}\n${TEST}\n${forgetful}`);
    const vitest = ['node_modules/vitest/vitest.mjs', 'run', '--reporter=json', '--outputFile=results.json'];
    await expect(old.node(vitest, NODES.at(-1).node)).rejects.toThrow();
    expect(
      JSON.parse(readFileSync(old.path('results.json'), 'utf8')).testResults[0].assertionResults,
    ).toMatchObject([
      { status: 'passed' },
      { status: 'failed', failureMessages: [expect.stringContaining('was still running')] },
    ]);
  },
);

test.each(NODES)('it works in several worker threads at once on Node $version', async ({ node }) => {
  const start = "for (let i = 0; i < 4; i++) new (require('node:worker_threads').Worker)('./survey.mjs');";
  project.write('threads.cjs', start);
  const lines = (await project.node(['threads.cjs'], node)).trim().split('\n');
  expect(lines.map((line) => JSON.parse(line))).toEqual(Array(4).fill(WORKING));
});

test.each([
  ['mjs', 'const load = (name) => import(name);'],
  ['cjs', 'const load = require;'],
])('the entry points share one core in a .%s file', async (extension, loader) => {
  project.write(
    `shared.${extension}`,
    `${loader}
    (async () => {
      const [{ PolicyError }, { diff }] = [await load('policywitness'), await load('policywitness/fuzz')];
      const broken = { format: 'sbpl', sbpl_source: '(version 1' };
      await diff(broken, broken, { roots: ['.'] }).catch((error) => console.log(error instanceof PolicyError));
    })();`,
  );
  expect(await project.node([`shared.${extension}`])).toBe('true\n');
});

test.each(['mts', 'cts'])('the types of every entry point hold in a .%s file', async (extension) => {
  project.write(`typed.${extension}`, readFileSync(project.path('typed.ts'), 'utf8'));
  const options = ['--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext', '--types', 'node'];
  await project.node(tool('typescript/bin/tsc', ...options, `typed.${extension}`));
});
