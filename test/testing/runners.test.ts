import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fixture } from '../../lib/index.js';
import { tree, withLandlock } from '../support/policies.js';
import { root } from '../support/prerequisites.js';

const kernelTest = withLandlock();
const modules = (name) => join(root, 'node_modules', name);

/** A project that has the built package installed, and the runners beside it. */
const project = (files) =>
  tree({
    'package.json': '{}',
    node_modules: {
      policywitness: fixture.symlink(root),
      ...Object.fromEntries(
        ['vitest', '@jest', '@types'].map((name) => [name, fixture.symlink(modules(name))]),
      ),
    },
    ...files,
  });

const node = (cwd, args, env = process.env) =>
  new Promise((resolve) =>
    execFile(process.execPath, args, { cwd, env, timeout: 100_000 }, (_, out, error) => resolve(out + error)),
  );

// A title says how its test must end: `passes`, or with a piece of the failure's message.
const SUITE = `
const files = { path: (name) => process.cwd() + '/' + name };
let finish;
const end = new Promise((resolve) => { finish = resolve; });
afterAll(() => finish());
const pathBeneath = [{ allowedAccess: ['read_file'], parent: [files.path('open')] }];
const policy = { format: 'landlock', config: { pathBeneath } };
const [open, shut, typo] = ['open', 'shut', 'typo'].map((name) => probe.read(files.path(name)));
const waiting = (gate) => ({ format: 'command', wrap: (command) => gate.then(() => command) });

test('passes', async () => {
  expect.assertions(5);
  await expect(policy).toAllow(open);
  await expect(policy).toDeny([shut]);
  await Promise.all([expect(policy).not.toAllow(shut), expect(policy).not.toDeny(open)]);
  await expect(Promise.resolve(policy)).resolves.toDeny(shut);
});
test('.toAllow(probes): 1 of 1', () => expect(policy).toAllow(shut));
test('.toDeny(probes): 1 of 1', () => expect(policy).toDeny(open));
test('.not.toAllow(probes): 1 of 2', () => expect(policy).not.toAllow([open, shut]));
test('.not.toDeny(probes): 1 of 2', () => expect(policy).not.toDeny([open, shut]));
test('control_failed', () => expect(policy).not.toAllow(typo));
test('.resolves.not.toDeny(probes)', () => expect(Promise.resolve(policy)).resolves.not.toDeny(typo));
test('bad_policy', () => expect({ format: 'landlock', config: '{' }).not.toDeny(open));
test('the list is empty', () => expect(policy).not.toDeny([]));
test('asymmetric', () => expect(policy).toEqual(expect.not.toAllow(open)));
test('was still running', () => void expect(waiting(end)).toDeny(open).catch(() => {}));
test('passes after that', () => expect(policy).toDeny(shut));
let release;
const gate = new Promise((resolve) => { release = resolve; });
test.concurrent('passes while another test ends', () => expect(waiting(gate)).toAllow(open));
test.concurrent('passes beside an assertion', async () => { await expect(policy).toDeny(shut); setTimeout(release, 50); });
`;

async function check(files, args) {
  const { root: cwd, path } = project({ open: 'a', shut: 'b', ...files });
  const output = await node(cwd, [...args, '--outputFile=results.json']);
  const results = JSON.parse(readFileSync(path('results.json'), 'utf8')).testResults[0].assertionResults;
  expect(results, output).toHaveLength(SUITE.match(/^test/gm).length);
  for (const { title, status, failureMessages } of results) {
    const passes = title.startsWith('passes');
    expect([title, status], failureMessages.join()).toEqual([title, passes ? 'passed' : 'failed']);
    if (!passes) expect(failureMessages.join()).toContain(title);
  }
}

const JEST = [
  modules('jest/bin/jest.js'),
  '--json',
  '--runInBand',
  '--transform={}',
  '--cacheDirectory=cache',
];
const VITEST = [modules('vitest/vitest.mjs'), 'run', '--reporter=json'];
const required = (names, from) => `const { ${names} } = require('${from}');`;
const imported = (names, from) => `import { ${names} } from '${from}';`;
const GLOBALS = 'afterAll, expect, test';

for (const globals of [true, false]) {
  const how = globals ? 'with globals' : 'without globals';

  kernelTest(`Jest, CommonJS, ${how}`, () => {
    const head = `require('policywitness/jest'); ${required('probe', 'policywitness')}`;
    const source = head + (globals ? '' : required(GLOBALS, '@jest/globals')) + SUITE;
    return check({ 'a.test.js': source }, [...JEST, `--injectGlobals=${globals}`]);
  });

  kernelTest(`Jest, ES modules, ${how}`, () => {
    const head = `import 'policywitness/jest'; ${imported('probe', 'policywitness')}`;
    const source = head + (globals ? '' : imported(GLOBALS, '@jest/globals')) + SUITE;
    return check({ 'a.test.mjs': source }, [
      '--experimental-vm-modules',
      ...JEST,
      `--injectGlobals=${globals}`,
    ]);
  });

  kernelTest(`Vitest, from a setup file, ${how}`, () => {
    const config = { globals, setupFiles: ['setup.mjs'], server: { deps: { external: [root] } } };
    const files = {
      'vitest.config.mjs': `export default { cacheDir: 'cache', test: ${JSON.stringify(config)} };`,
      'setup.mjs': "import 'policywitness/vitest';",
      'a.test.mjs': imported('probe', 'policywitness') + (globals ? '' : imported(GLOBALS, 'vitest')) + SUITE,
    };
    return check(files, VITEST);
  });
}

const LEAVING = `
const kept = fixture({ f: '' });
test('uses it', async () => {
  const server = await listen();
  expect(probe.connect(server).attempt.target).toBe('127.0.0.1:' + server.port);
  expect(Object.keys(kept)).toEqual(['root', 'path', 'remove']);
});`;

test.each([
  ['Jest, in its own process', JEST],
  ['Jest, in workers', [...JEST.filter((flag) => flag !== '--runInBand'), '--maxWorkers=2']],
  ...['forks', 'threads', 'vmForks', 'vmThreads'].map((pool) => [
    `Vitest's ${pool}`,
    [...VITEST, `--pool=${pool}`, '--maxWorkers=1'],
  ]),
])(
  'a fixture at the top of a file goes after the run, and a listener is an endpoint: %s',
  async (name, args) => {
    const names = 'fixture, listen, probe';
    const [extension, head] = name.startsWith('Jest')
      ? ['js', required(names, 'policywitness')]
      : ['mjs', imported(names, 'policywitness') + imported(GLOBALS, 'vitest')];
    const { root: cwd, path } = project({
      'vitest.config.mjs': `export default { cacheDir: 'cache', test: { server: { deps: { external: [${JSON.stringify(root)}] } } } };`,
      [`a.test.${extension}`]: head + LEAVING,
      [`b.test.${extension}`]: head + LEAVING,
      tmp: {},
    });
    const output = await node(cwd, [...args, '--outputFile=results.json'], {
      ...process.env,
      TMPDIR: path('tmp'),
    });
    expect(JSON.parse(readFileSync(path('results.json'), 'utf8')), output).toMatchObject({
      numPassedTests: 2,
    });
    await expect
      .poll(() => readdirSync(path('tmp')).filter((entry) => entry.startsWith('policywitness')), {
        timeout: 10_000,
      })
      .toEqual([]);
  },
);

const TYPED = `
import { probe } from 'policywitness';
declare const policy: unknown;
export const all: Promise<void>[] = [
  expect(policy).toAllow(probe.read('/a')),
  expect(policy).not.toDeny([probe.read('/a')], { mutable: ['/a'], timeoutMs: 1, evidence: 'prediction' }),
  expect(Promise.resolve(policy)).resolves.toDeny(probe.read('/a')).then(() => {}),
  // @ts-expect-error
  expect(policy).toDeny('/a'),
  // @ts-expect-error
  expect(policy).toDeny(probe.read('/a'), { timeout: 1 }),
];`;

test.each([
  ['Vitest', `import 'policywitness/vitest'; ${imported('expect', 'vitest')}`, [], 'a.mts'],
  ['@types/jest', "import 'policywitness/jest';", ['jest'], 'a.cts'],
  ['@jest/globals', `import 'policywitness/jest'; ${imported('expect', '@jest/globals')}`, [], 'a.mts'],
])('the matchers are typed for %s', { timeout: 120_000 }, async (_, head, types, file) => {
  const compilerOptions = { module: 'NodeNext', types: ['node', ...types], strict: true, skipLibCheck: true };
  const { root: cwd } = project({
    [file]: head + TYPED,
    'tsconfig.json': JSON.stringify({ compilerOptions }),
  });
  expect(await node(cwd, [modules('typescript/bin/tsc'), '--noEmit'])).toBe('');
});
