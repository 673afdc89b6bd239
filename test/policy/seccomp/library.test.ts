import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { expect } from 'vitest';
import { fixture } from '../../../lib/index.js';
import { tree } from '../../support/policies.js';
import { needs, root } from '../../support/prerequisites.js';
import { hasLibseccomp } from './kernel.js';
import { allowing, deny, onLinux } from './profiles.js';

const policy = JSON.stringify({ format: 'seccomp', profile: allowing(deny('getpid')) });

/** Runs a module in a process of its own, beside a build of the library, and parses what it prints. */
function runModule(source, libraries = {}) {
  const links = ['abi', 'build', 'prebuilds', 'node_modules'].map((name) => [
    name,
    fixture.symlink(join(root, name)),
  ]);
  const directory = tree({ ...Object.fromEntries(links), libraries, 'main.mjs': source }).root;
  buildSync({
    entryPoints: [join(root, 'lib/index.ts')],
    outfile: join(directory, 'dist/index.mjs'),
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
  });
  const env = { ...process.env, LD_LIBRARY_PATH: join(directory, 'libraries') };
  return JSON.parse(execFileSync(process.execPath, [join(directory, 'main.mjs')], { env, encoding: 'utf8' }));
}

needs({ Linux: onLinux })('without libseccomp, a run names the package, and prediction still works', () => {
  // The loader stops at the first file of that name, and cannot load this one.
  const { report, predicted } = runModule(
    `import { predict, probe, witness } from './dist/index.mjs';
    const probe_plan = [probe.syscall('getpid', { expect: 'deny' })];
    const report = await witness({ policy: ${policy}, probe_plan });
    console.log(JSON.stringify({ report, predicted: predict(${policy}, probe_plan) }));`,
    { 'libseccomp.so.2': 'not a library' },
  );
  expect(report).toMatchObject({ normalized_outcome: 'sandbox_unavailable', passed: false });
  expect(report.error).toContain('install libseccomp2 (Debian, Ubuntu) or libseccomp (Fedora, Alpine)');
  expect(predicted).toMatchObject([{ outcome: 'deny' }]);
});

needs({ libseccomp: hasLibseccomp })('worker threads compile filters side by side', () => {
  const verdicts = runModule(
    `import { once } from 'node:events';
    import { isMainThread, parentPort, Worker } from 'node:worker_threads';
    import { probe, witness } from './dist/index.mjs';
    if (isMainThread) {
      const threads = [1, 2, 3, 4].map(() => once(new Worker(new URL(import.meta.url)), 'message'));
      console.log(JSON.stringify((await Promise.all(threads)).flat()));
    } else {
      const { steps } = await witness({ policy: ${policy}, probe_plan: [probe.syscall('getpid')] });
      parentPort.postMessage(steps[0].verdict);
    }`,
  );
  expect(verdicts).toEqual(Array(4).fill('denied'));
});
