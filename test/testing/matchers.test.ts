import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { openSandbox, probe } from '../../lib/index.js';
import '../../lib/testing/vitest.js';
import { ALL, allowAll, landlock, tree, withLandlock } from '../support/policies.js';

const kernelTest = withLandlock();

function setting() {
  const files = tree({ 'open/a': 'a', 'open/b': 'b', 'shut/a': 'a', 'shut/b': 'b' });
  const read = (name, options?) => probe.read(files.path(name), options);
  return { files, read, policy: landlock({ [files.path('open')]: ALL }) };
}

const FORMS = [
  { name: 'toAllow', wants: 'allow', call: (policy, ...args) => expect(policy).toAllow(...args) },
  { name: 'not.toDeny', wants: 'allow', call: (policy, ...args) => expect(policy).not.toDeny(...args) },
  { name: 'toDeny', wants: 'deny', call: (policy, ...args) => expect(policy).toDeny(...args) },
  { name: 'not.toAllow', wants: 'deny', call: (policy, ...args) => expect(policy).not.toAllow(...args) },
  {
    name: 'resolves.toAllow',
    wants: 'allow',
    call: (policy, ...args) => expect(Promise.resolve(policy)).resolves.toAllow(...args),
  },
  {
    name: 'resolves.not.toAllow',
    wants: 'deny',
    call: (policy, ...args) => expect(Promise.resolve(policy)).resolves.not.toAllow(...args),
  },
];

describe.each(FORMS)('$name', ({ name, wants, call }) => {
  const [right, wrong] = wants === 'allow' ? ['open', 'shut'] : ['shut', 'open'];

  kernelTest('passes when every probe has the verdict, and fails when one has not', async () => {
    const { policy, read } = setting();
    await call(policy, read(`${right}/a`));
    await call(policy, [read(`${right}/a`), read(`${right}/b`)]);
    await expect(call(policy, read(`${wrong}/a`))).rejects.toThrow(
      `${name}(probes): 1 of 1 expectations not`,
    );
    await expect(call(policy, [read(`${right}/a`), read(`${wrong}/a`)])).rejects.toThrow(
      '1 of 2 expectations',
    );
  });

  kernelTest('fails on an inconclusive step', async () => {
    const { policy, read } = setting();
    await expect(call(policy, [read(`${right}/a`), read(`${right}/typo`)])).rejects.toThrow('control_failed');
  });

  test.each([
    ['bad_policy', { format: 'sbpl', sbpl_source: '(version 1) (' }],
    ['bad_request', { format: 'sbpl', source: '' }],
    ['bad_request', undefined],
    ['sandbox_unavailable', { ...allowAll, abi: 0 }],
    ['worker_spawn_failed', { format: 'command', argv: ['false'] }],
  ])('fails on a run that ends in %s', async (outcome, policy) => {
    await expect(call(policy, setting().read(`${right}/a`))).rejects.toThrow(
      `the run failed with ${outcome}`,
    );
  });

  kernelTest("accepts a probe's own expect only if it agrees, and leaves the probe unchanged", async () => {
    const { policy, read } = setting();
    await call(policy, [Object.freeze(read(`${right}/a`)), read(`${right}/b`, { expect: wants })]);
    for (const own of [wants === 'allow' ? 'deny' : 'allow', 'denied', null]) {
      await expect(call(policy, read(`${right}/a`, { expect: own }))).rejects.toThrow(
        `probes[0].expect: is ${JSON.stringify(own)}, but this assertion expects "${wants}"`,
      );
    }
  });

  test('judges on the prediction when asked to, and fails where there is none', async () => {
    const sbpl = (rules) => ({ format: 'sbpl', sbpl_source: `(version 1) ${rules}` });
    const ask = (policy) => call(policy, probe.read('/nowhere/file'), { evidence: 'prediction' });
    await ask(sbpl(`(${wants} default)`));
    await expect(ask(sbpl(`(${wants === 'allow' ? 'deny' : 'allow'} default)`))).rejects.toThrow(
      'by prediction',
    );
    await expect(ask(sbpl(`(${wants} default) (import "absent.sb")`))).rejects.toThrow(/predicted +nothing/);
    await expect(ask({ format: 'command', argv: ['env'] })).rejects.toThrow('a launcher has no rules');
  });

  kernelTest('a program that starts and exits with the wrong code meets nothing', async () => {
    const failing = probe.exec('/bin/sh', ['-c', 'exit 3']);
    await expect(call(allowAll, failing)).rejects.toThrow('allowed (exit 3)');
  });

  const one = probe.read('/nowhere');
  test.each([
    ['the list is empty', [[]]],
    ['probes[0]: is not a probe', []],
    ['probes[0]: is not a probe', ['/etc/passwd']],
    ['probes[0]: is not a probe', [[[one]]]],
    ['probes[0]: is not a probe', [new Array(1)]],
    ['as one array', [one, one]],
    ['as one array', [one, {}, one]],
    ['options: must be an object', [one, null]],
    ['options: must be an object', [one, [one]]],
    ['options.mutabel: unknown option (did you mean mutable?)', [one, { mutabel: [] }]],
    ['options.evidence: unknown value', [one, { evidence: 'model' }]],
    ['probe_plan[0].expct: unknown key', [probe.read('/nowhere', { expct: 'deny' })]],
  ])('refuses misuse: %s', async (message, args) => {
    await expect(call(allowAll, ...args)).rejects.toThrow(message);
  });

  test("rejects with an aborted signal's reason", async () => {
    const reason = new Error('enough');
    await expect(call(allowAll, one, { signal: AbortSignal.abort(reason) })).rejects.toThrow('enough');
  });
});

kernelTest('a program meets toAllow with the exit code that its probe asks for', async () => {
  await expect(allowAll).toAllow(probe.exec('/bin/sh', ['-c', 'exit 3'], { exitCode: 3 }));
});

kernelTest('a file is removed only beneath mutable', async () => {
  const { policy, files } = setting();
  const unlink = probe.unlink(files.path('open/a'));
  await expect(expect(policy).toAllow(unlink)).rejects.toThrow('`mutable`');
  expect(existsSync(files.path('open/a'))).toBe(true);
  await expect(policy).toAllow(unlink, { mutable: [files.root] });
  expect(existsSync(files.path('open/a'))).toBe(false);
});

kernelTest('runner and timeoutMs reach witness', async () => {
  const { policy, read, files } = setting();
  const runner = { executable: files.path('no-worker') };
  await expect(expect(policy).toAllow(read('open/a'), { runner })).rejects.toThrow('no-worker');
  const slow = probe.exec('/bin/sleep', ['600']);
  await expect(expect(allowAll).toAllow(slow, { timeoutMs: 300 })).rejects.toThrow('runner_timeout');
});

test('a promise or a specimen in place of the policy is named', async () => {
  const one = probe.read('/nowhere');
  await expect(expect(Promise.resolve(allowAll)).not.toAllow(one)).rejects.toThrow('use .resolves');
  await expect(expect({ policy: allowAll, probe_plan: [] }).toDeny(one)).rejects.toThrow('use assertPolicy');
});

kernelTest('assertions on an open sandbox share one launch and its state', async () => {
  const { files, policy, read } = setting();
  let launches = 0;
  const wrap = (command) => {
    launches++;
    return command;
  };
  await using sandbox = await openSandbox([{ format: 'command', wrap }, policy]);
  await expect(sandbox).toAllow(probe.create(files.path('open/new')));
  await expect(sandbox).toAllow(read('open/new'));
  await expect(sandbox).toDeny([read('shut/a'), read('shut/b')], { timeoutMs: 30_000, routes: false });
  await expect(sandbox).not.toAllow(read('shut/a'));
  await expect(expect(sandbox).toDeny(read('open/a'))).rejects.toThrow(
    'expect(sandbox).toDeny(probes): 1 of 1',
  );
  expect(launches).toBe(1);
});

kernelTest('a sandbox refuses options that it cannot honour, and once closed passes nothing', async () => {
  const { files, policy, read } = setting();
  const sandbox = await openSandbox(policy);
  const denial = (options?) => expect(sandbox).toDeny(read('shut/a'), options);
  await expect(denial({ mutable: [files.root] })).rejects.toThrow('options.mutable: cannot be set');
  await expect(denial({ evidence: 'prediction' })).rejects.toThrow('pass its policy');
  await denial();
  await sandbox.close();
  await expect(denial()).rejects.toThrow('proves nothing');
  await expect(expect(sandbox).not.toAllow(read('shut/a'))).rejects.toThrow('proves nothing');
});
