import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { describe, expect, test } from 'vitest';
import { root } from '../support/prerequisites.js';
import { NODES, Project, run, setting, WORKING } from './project.js';

const example = /^```js\n(.*?)^```/ms.exec(readFileSync(join(root, 'README.md'), 'utf8'))[1];

function toCommonJs(source) {
  const compilerOptions = {
    module: ts.ModuleKind.CommonJS,
    target: ts.ScriptTarget.ESNext,
    esModuleInterop: true,
  };
  return `(async () => {\n${ts.transpileModule(source, { compilerOptions }).outputText}\n})();`;
}

async function expectToWork(project, node, nativeDirectory) {
  project.write('example.mjs', example);
  project.write('example.cjs', toCommonJs(example));
  project.write('survey.cjs', toCommonJs(readFileSync(project.path('survey.mjs'), 'utf8')));
  for (const extension of ['mjs', 'cjs']) {
    await project.node([`example.${extension}`], node);
    expect(await project.survey(`survey.${extension}`, node)).toEqual(WORKING);
  }
  const worker = (await project.node(['-p', 'require("policywitness").workerPath()'], node)).trim();
  expect(worker).toContain(`/policywitness/${nativeDirectory}/`);
  expect(statSync(worker).mode & 0o111).toBe(0o111);
}

describe.each(['npm', 'pnpm'])('the tarball, installed by %s with no scripts and no compiler,', (manager) => {
  test.each(NODES)('works on Node $version', async ({ version, node }) => {
    const project = await Project.withTarball(manager, node);
    expect(await project.node(['--version'], node)).toMatch(`v${version}.`);
    await expectToWork(project, node, `prebuilds/linux-${process.arch}`);
    expect(await run(project.path('node_modules/.bin/policywitness'), ['--help'])).toContain('doctor');
    expect(existsSync(project.path('node_modules/vitest'))).toBe(false);
  });
});

test('the install script builds nothing where a prebuild fits', async () => {
  const project = await Project.withTarball();
  await run('npm', ['run', 'install', '--prefix', project.installed()], {
    env: { ...process.env, PATH: `${project.path('node_modules/.bin')}:${process.env.PATH}` },
  });
  expect(existsSync(project.installed('build'))).toBe(false);
});

test('an install from a git URL builds from source, and works on every Node', async () => {
  const project = new Project();
  const commit = (await run('git', ['rev-parse', 'HEAD'], { cwd: root })).trim();
  await run('npm', ['add', '--prefer-offline', `git+file://${root}#${commit}`], { cwd: project.root });
  expect(existsSync(project.installed('prebuilds'))).toBe(false);
  for (const { node } of NODES) await expectToWork(project, node, 'build/Release');
});

test('publint finds no fault', () => run('npx', ['publint', '--strict', setting('TARBALL')], { cwd: root }));

test('are-the-types-wrong finds no fault', () => run('npx', ['attw', setting('TARBALL')], { cwd: root }));
