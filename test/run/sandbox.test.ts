import { once } from 'node:events';
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { describe, expect, onTestFinished } from 'vitest';
import { openSandbox, parseReport, probe, witness } from '../../lib/index.js';
import { listDescendants } from '../../scripts/processes.js';
import { ALL, allowAll, landlock, tree, withLandlock } from '../support/policies.js';
import { isRunning, processesWith, startScript, uniqueSeconds } from '../support/processes.js';

const test = withLandlock(3);
const poll = (read) => expect.poll(read, { timeout: 20_000, interval: 10 });
const listVerdicts = (report) => report.steps.map((step) => step.reason ?? step.verdict);
const LAUNCHER = { format: 'command', argv: ['env'] };

async function open(policy, options?) {
  const sandbox = await openSandbox(policy, options);
  onTestFinished(() => sandbox.close());
  return sandbox;
}

describe.for([
  ['directly', (policy) => policy],
  ['behind a launcher', (policy) => [LAUNCHER, policy]],
])('%s', ([, under]) => {
  test('batches share one process and what it made, which goes at the close', async () => {
    const t = tree({ 'open/f': '', 'shut/f': '' });
    const sandbox = await open(under(landlock({ [t.path('open')]: ALL })));
    const first = await sandbox.run([probe.mkdir(t.path('open/d')), probe.read(t.path('shut/f'))]);
    const second = await sandbox.run([probe.create(t.path('open/d/f')), probe.truncate(t.path('open/d/f'))]);
    expect([first, second].map(listVerdicts)).toEqual([
      ['allowed', 'denied'],
      ['allowed', 'allowed'],
    ]);
    expect(second.pid).toBe(first.pid);
    expect(parseReport(JSON.parse(JSON.stringify(second)))).toEqual(second);
    expect(readdirSync(t.path('open/d'))).toEqual(['f']);
    expect(await sandbox.close()).toEqual([]);
    expect([readdirSync(t.path('open')), isRunning(first.pid)]).toEqual([['f'], false]);
  });

  test('batches that nobody waits for run in the order of their calls', async () => {
    const t = tree();
    const sandbox = await open(under(allowAll));
    const paths = Array.from({ length: 20 }, (_, depth) => t.path(...new Array(depth + 1).fill('d')));
    const reports = await Promise.all(
      paths.map((path) => sandbox.run([probe.mkdir(path, { expect: 'allow' })])),
    );
    expect(reports.filter((report) => !report.passed)).toEqual([]);
  });

  test('a batch sees what the host changed since the last one', async () => {
    const t = tree({ open: {} });
    const sandbox = await open(under(landlock({ [t.path('open')]: ALL })));
    const read = async () => listVerdicts(await sandbox.run([probe.read(t.path('f'))]));
    expect(await read()).toEqual(['control_failed']);
    writeFileSync(t.path('f'), 'secret');
    expect(await read()).toEqual(['denied']);
  });

  test('a close in mid-batch cuts it short, denies nothing and leaves nothing', async () => {
    const t = tree();
    const seconds = uniqueSeconds();
    const sandbox = await open(under(allowAll));
    const running = sandbox.run([
      probe.create(t.path('f')),
      probe.exec('/bin/sleep', [seconds]),
      probe.read('/etc/hosts'),
    ]);
    const queued = sandbox.run([probe.read('/etc/hosts', { expect: 'deny' })]);
    await poll(() => processesWith(seconds).length).toBe(1);
    await sandbox.close();
    expect([readdirSync(t.root), processesWith(seconds)]).toEqual([[], []]);
    expect(listVerdicts(await running)).toEqual(['allowed', 'not_run', 'not_run']);
    expect(await queued).toMatchObject({ passed: false, error: expect.stringContaining('closed') });
  });

  test('after its close, a sandbox passes nothing', async () => {
    const sandbox = await open(under(allowAll));
    await sandbox.close();
    for (const steps of [[], [probe.read('/etc/hosts')]]) {
      expect(await sandbox.run(steps)).toMatchObject({ passed: false, normalized_outcome: 'runner_failed' });
    }
  });

  test('a worker that dies while idle fails the next batch, and its entries go', async () => {
    const t = tree();
    const sandbox = await open(under(allowAll));
    const { pid } = await sandbox.run([probe.create(t.path('f'))]);
    process.kill(pid, 'SIGKILL');
    await poll(() => readdirSync(t.root)).toEqual([]);
    expect(await sandbox.run([probe.read('/etc/hosts', { expect: 'allow' })])).toMatchObject({
      normalized_outcome: 'runner_failed',
      steps: [{ reason: 'not_run', met: false }],
    });
  });

  test('a timeout is that of one batch, and ends the sandbox', async () => {
    const sandbox = await open(under(allowAll));
    const report = await sandbox.run([probe.exec('/bin/sleep', ['600'])], { timeoutMs: 100 });
    expect([report.normalized_outcome, isRunning(report.pid)]).toEqual(['runner_timeout', false]);
  });

  test('its signal ends it between batches too', async () => {
    const t = tree();
    const controller = new AbortController();
    const sandbox = await open(under(allowAll), { signal: controller.signal });
    await sandbox.run([probe.create(t.path('f'))]);
    controller.abort('enough');
    await poll(() => readdirSync(t.root)).toEqual([]);
    await expect(sandbox.run([])).rejects.toBe('enough');
  });

  for (const [ending, code] of [
    ['exits by itself', ''],
    ['calls process.exit', 'process.exit(0);'],
    ['is killed', "process.kill(process.pid, 'SIGKILL');"],
  ]) {
    test(`one that is left open goes when Node ${ending}`, async () => {
      const t = tree();
      const script = `const sandbox = await pw.openSandbox(data.policy);
        const { passed } = await sandbox.run(data.steps);
        console.log(passed);
        await new Promise((resolve) => process.stdin.once('end', resolve).resume());
        ${code}`;
      const steps = [probe.create(t.path('f'), { expect: 'allow' })];
      const host = startScript(
        script,
        { policy: under(allowAll), steps },
        { stdio: ['pipe', 'pipe', 'inherit'] },
      );
      expect(String(await once(host.stdout, 'data'))).toBe('true\n');
      const family = listDescendants(host.pid);
      expect(readdirSync(t.root)).toEqual(['f']);
      host.stdin.end();
      await once(host, 'exit');
      await poll(() => family.filter(({ pid }) => isRunning(pid))).toEqual([]);
      expect(readdirSync(t.root)).toEqual([]);
    });
  }
});

test('a sandbox that does not start rejects with its report', async () => {
  for (const [policy, options, outcome] of [
    [{ format: 'command', argv: ['false'] }, {}, 'worker_spawn_failed'],
    [{ format: 'command', argv: ['no-such-launcher'] }, {}, 'worker_spawn_failed'],
    [{ format: 'command', argv: ['sh', '-c', 'exec sleep 600'] }, { timeoutMs: 100 }, 'runner_timeout'],
    [{ format: 'sbpl', sbpl_source: '(version 1) (allow nonsense)' }, {}, 'bad_policy'],
    [allowAll, { mutabel: [] }, 'bad_request'],
  ]) {
    await expect(openSandbox(policy, options)).rejects.toMatchObject({
      name: 'SandboxError',
      report: { normalized_outcome: outcome, passed: false },
    });
  }
});

test('a malformed batch is a bad request, and the sandbox goes on', async () => {
  const sandbox = await open(allowAll);
  expect(await sandbox.run([probe.read('')])).toMatchObject({ normalized_outcome: 'bad_request' });
  expect(await sandbox.run([], { evidence: 'prediction' })).toMatchObject({ field: 'options.evidence' });
  expect((await sandbox.run([probe.read('/etc/hosts', { expect: 'allow' })])).passed).toBe(true);
});

test('a filter that kills costs a batch one step, and the next batch goes on', async () => {
  const syscalls = [{ names: ['kill'], action: 'SCMP_ACT_KILL_PROCESS' }];
  const sandbox = await open({ format: 'seccomp', profile: { defaultAction: 'SCMP_ACT_ALLOW', syscalls } });
  const steps = [probe.signal(process.pid), probe.read('/etc/hosts'), probe.signal(process.pid)];
  for (const restarts of [2, 4]) {
    const report = await sandbox.run(steps, { routes: false });
    expect([...listVerdicts(report), report.runner_subprocess.restarts]).toEqual([
      'denied',
      'allowed',
      'denied',
      restarts,
    ]);
  }
});

test('open sandboxes take no place from calls of witness', async () => {
  await Promise.all(Array.from({ length: 20 }, () => open(allowAll)));
  expect((await witness({ policy: allowAll, probe_plan: [] })).passed).toBe(true);
});

test("the state is what the kernel says of the worker, and has no variable's value", async () => {
  const env = { TOKEN: 'hunter2-secret', HTTPS_PROXY: 'http://user:hunter2@127.0.0.1:9' };
  const launcher = { format: 'command', wrap: (command) => `exec ${command} 7</etc/hosts`, env };
  const sandbox = await open([launcher, allowAll]);
  const status = readFileSync(`/proc/${(await sandbox.run([])).pid}/status`, 'utf8');
  const effective = BigInt(`0x${/CapEff:\s*(\w+)/.exec(status)[1]}`);
  expect(sandbox.state).toMatchObject({
    uid: process.geteuid(),
    gid: process.getegid(),
    noNewPrivs: true,
    privateNamespaces: [],
    descriptors: [7],
    env: expect.arrayContaining(['TOKEN']),
    proxies: expect.arrayContaining(['http://127.0.0.1:9']),
    mounts: expect.arrayContaining([expect.objectContaining({ path: '/', hostPath: '/' })]),
  });
  expect(sandbox.state.capabilities.includes('CAP_KILL')).toBe((effective & (1n << 5n)) !== 0n);
  expect(JSON.stringify(sandbox.state)).not.toContain('hunter2');
});

withLandlock()('a file that somebody has filled since a probe made it is no longer ours', async () => {
  const files = tree({});
  const [notes, second] = [files.path('notes'), files.path('second')];
  const sandbox = await openSandbox(allowAll);
  await sandbox.run([probe.create(notes)]);
  appendFileSync(notes, 'my work');
  const { steps } = await sandbox.run([
    probe.truncate(notes),
    probe.unlink(notes),
    probe.link(notes, second),
  ]);
  expect(steps.map((step) => step.reason)).toEqual(['refused', 'refused', null]);
  expect(await sandbox.close()).toEqual([expect.stringMatching(/^1 of the entries/)]);
  expect(readdirSync(files.root)).toEqual(['notes']);
  expect(readFileSync(notes, 'utf8')).toBe('my work');
});

withLandlock()('a batch after a timeout says that an earlier one ended the sandbox', async () => {
  const sandbox = await openSandbox(allowAll);
  const first = await sandbox.run([probe.exec('/bin/sleep', ['10'])], { timeoutMs: 50 });
  expect(first.error).toMatch(/^the worker was killed/);
  expect((await sandbox.run([probe.read('/etc/hosts')])).error).toMatch(
    /^the sandbox ended in an earlier batch/,
  );
});
