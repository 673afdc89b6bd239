import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import fc from 'fast-check';
import { fixture, witness } from 'policywitness';
import { arbitraryProbe, diff, formatChanges, formatFindings, fuzz } from 'policywitness/fuzz';
import { buildPolicy } from './policy.js';

const home = fixture({
  'project/src/main.c': 'int main(void) {}',
  'project/keys': fixture.symlink('../.config/keys'),
  '.config/tool/cache/index': '',
  '.config/keys/token': 'not a real token',
});
after(() => home.remove());

const project = home.path('project');
const policy = buildPolicy({ project, caches: [home.path('.config/tool/cache')] });
const widened = buildPolicy({ project, caches: [home.path('.config')] });

const options = {
  roots: [home.root],
  mutable: [home.root],
  mustDeny: [{ beneath: home.path('.config/keys'), actions: ['read', 'list', 'write', 'create', 'unlink'] }],
  mustAllow: [{ beneath: project, actions: ['read', 'write', 'create', 'mkdir', 'rename', 'unlink'] }],
};

test('the keys are out of reach, by any route and after any renames, and the project is not', async (t) => {
  const result = await fuzz(policy, options);
  t.diagnostic(formatFindings(result));
  assert.ok(result.passed, formatFindings(result));
  assert.ok(result.coverage.every(({ proved }) => proved));
});

test('a cache rule that is too wide gives a finding, whose specimen replays it', async (t) => {
  const result = await fuzz(widened, options);
  t.diagnostic(formatFindings(result));
  const [finding] = result.findings;
  assert.deepEqual([finding.requirement, finding.confirmed], ['mustDeny[0]', true]);
  assert.equal((await witness(finding.specimen)).passed, false);
});

test('diff shows what the wider rule lets in, with no requirement to write', async (t) => {
  const result = await diff(policy, widened, { roots: [home.root] });
  t.diagnostic(formatChanges(result));
  assert.deepEqual(
    result.changes.map(({ probe, after, confirmed }) => [probe.attempt.target, after, confirmed]),
    [[home.path('.config/keys/token'), 'allow', true]],
  );
});

test('a property of your own: whatever is writable lies in the project', async () => {
  const writes = arbitraryProbe({ roots: [home.root] }).filter(
    ({ attempt }) => attempt.action === 'open_write',
  );
  // A program may replace the link project/keys, and what it then writes there lies in the project.
  const routes = { except: ['move'] };
  await fc.assert(
    fc.asyncProperty(writes, async (write) => {
      const [{ verdict, attempt }] = (await witness({ policy, probe_plan: [write] }, { routes })).steps;
      return verdict === 'denied' || attempt.observed_path.startsWith(`${project}/`);
    }),
  );
});
