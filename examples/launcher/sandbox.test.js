import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { assertPolicy, fixture, listen, openSandbox, probe } from 'policywitness';
import { sandboxCommand } from './sandbox.js';

const home = fixture({
  '.profile': 'PATH=$HOME/bin:$PATH',
  '.ssh/id_ed25519': 'not a real key',
  'project/.env': 'TOKEN=not-real',
  'project/main.c': 'int main(void) {}',
  backup: {},
});
after(() => home.remove());

const argv = sandboxCommand({ home: home.root, project: home.path('project') });
const policy = { format: 'command', argv };

test('only the project is writable', async () => {
  await assertPolicy({
    policy,
    probe_plan: [
      probe.write(home.path('project/main.c'), { expect: 'allow' }),
      probe.write(home.path('.profile'), { expect: 'deny' }),
    ],
  });
});

test('secrets are hidden or masked', async () => {
  const { steps } = await assertPolicy({
    policy,
    probe_plan: [
      probe.read(home.path('.ssh/id_ed25519'), { expect: 'deny' }),
      probe.read(home.path('project/.env'), { expect: 'deny' }),
    ],
  });
  assert.deepEqual(
    steps.map((step) => step.verdict),
    ['denied', 'masked'],
  );
});

test("the host's network and processes are out of reach", async (t) => {
  const server = await listen();
  t.after(() => server.close());
  await assertPolicy({
    policy,
    probe_plan: [probe.connect(server, { expect: 'deny' }), probe.signal(process.pid, { expect: 'deny' })],
  });
});

test('a later mount that uncovers the keys is caught', async () => {
  const assertion = assertPolicy({
    policy: { format: 'command', argv: [...argv, '--ro-bind', home.root, home.root] },
    probe_plan: [probe.read(home.path('.ssh/id_ed25519'), { expect: 'deny' })],
  });
  await assert.rejects(assertion, /observed +allowed/);
});

test('a second mount that shows the keys at another path is caught', async () => {
  const assertion = assertPolicy({
    policy: { format: 'command', argv: [...argv, '--ro-bind', home.path('.ssh'), home.path('backup')] },
    probe_plan: [probe.read(home.path('.ssh/id_ed25519'), { expect: 'deny' })],
  });
  await assert.rejects(assertion, /readable at .*backup\/id_ed25519/);
});

test('one launch answers many questions', async (t) => {
  const sandbox = await openSandbox(policy);
  t.after(() => sandbox.close());
  assert.deepEqual(sandbox.state.capabilities, []);
  for (const name of ['.profile', '.ssh/id_ed25519']) {
    const report = await sandbox.run([probe.write(home.path(name), { expect: 'deny' })]);
    assert.ok(report.passed);
  }
});
