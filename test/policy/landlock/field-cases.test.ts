import { expect } from 'vitest';
import { fixture, lint, listen, probe, witness } from '../../../lib/index.js';
import { ALL, landlock, stepsOf, tree, withLandlock } from '../../support/policies.js';

const READ = ['read_file', 'read_dir'];
const READ_WRITE = [...READ, 'write_file', 'make_reg', 'remove_file'];
const codes = (policy) => lint(policy).map((finding) => finding.code);

withLandlock(9)('a read-only rule beneath a writable one takes nothing away', async () => {
  const t = tree({ f: '' });
  const policy = landlock({ [t.root]: ['abi.read_write'], [t.path('f')]: ['abi.read_execute'] });
  const [step] = await stepsOf(policy, [probe.write(t.path('f'), { expect: 'deny' })]);
  expect(step).toMatchObject({
    verdict: 'allowed',
    met: false,
    sandbox_check: { rule: { pointer: '/pathBeneath/0/parent/0' } },
  });
  expect(lint(policy)).toMatchObject([
    { code: 'shadowed-rule', rule: { pointer: '/pathBeneath/1/parent/0' } },
  ]);
  expect(codes(landlock({ [t.root]: ['abi.read_write'], [t.path('f')]: ['execute'] }))).toEqual([]);
  expect(codes(landlock({ '/': ['abi.read_execute'], [t.root]: ['abi.read_write'] }))).toEqual([]);
});

withLandlock()('a link is judged at its target', async () => {
  const t = tree({ 'run/r': '', 'etc/r': fixture.symlink('../run/r') });
  const [step] = await stepsOf(landlock({ [t.path('etc')]: READ }), [
    probe.read(t.path('etc/r'), { expect: 'allow' }),
  ]);
  expect(step).toMatchObject({
    verdict: 'denied',
    met: false,
    sandbox_check: { path_diagnostics: { realpath_resolved: t.path('run/r') } },
  });
});

withLandlock(9)('a rename between directories needs refer', async () => {
  const t = tree({ 'a/f': '', b: {} });
  const policy = landlock({ [t.root]: READ_WRITE });
  const [step] = await stepsOf(policy, [probe.rename(t.path('a/f'), t.path('b/f'))], { mutable: [t.root] });
  expect(step).toMatchObject({
    verdict: 'bypassed',
    route: { via: 'copy' },
    attempt: { errno_name: 'EXDEV' },
    sandbox_check: { rule: { missing: ['refer'] } },
  });
  expect(codes(policy)).toEqual(['missing-refer']);
  expect(codes(landlock({ [t.root]: [...READ_WRITE, 'refer'] }))).toEqual([]);
});

withLandlock(9)('a network-only layer denies refer once another layer handles files', async () => {
  const t = tree({ 'a/f': '', b: {} });
  const network = { format: 'landlock', config: { ruleset: [{ handledAccessNet: ['connect_tcp'] }] } };
  const policy = [landlock({ [t.root]: ALL }), network];
  const plan = [probe.rename(t.path('a/f'), t.path('b/f'))];
  const [step] = await stepsOf(policy, plan, { mutable: [t.root] });
  expect(step).toMatchObject({
    verdict: 'bypassed',
    mismatch: false,
    sandbox_check: { rule: { layer: 1, missing: ['refer'] } },
  });
  expect(lint(policy)).toMatchObject([{ code: 'missing-refer', rule: { layer: 1 } }]);
  expect(await stepsOf([network, network], plan, { mutable: [t.root] })).toMatchObject([
    { verdict: 'allowed', mismatch: false },
  ]);
});

withLandlock(4)('an old kernel drops the network rights', async () => {
  await using server = await listen();
  const policy = { format: 'landlock', config: { ruleset: [{ handledAccessNet: ['connect_tcp'] }] } };
  const report = await witness({ policy: { ...policy, abi: 3 }, probe_plan: [probe.connect(server)] });
  expect(report.steps[0]).toMatchObject({ verdict: 'allowed', mismatch: false });
  expect(report.warnings).toEqual([expect.stringMatching(/ABI 3 lacks connect_tcp/)]);
  expect(report.enforcement.gaps).toMatchObject([{ operation: 'connect_tcp' }]);
  expect([codes({ ...policy, abi: 3 }), codes(policy)]).toEqual([['dropped-right'], []]);
});

withLandlock()('chmod is not governed', async () => {
  const t = tree({ f: '' });
  const [step] = await stepsOf(landlock({ '/': READ }), [probe.chmod(t.path('f'))], { mutable: [t.root] });
  expect(step).toMatchObject({
    verdict: 'allowed',
    sandbox_check: { rule: { text: expect.stringMatching(/not governed/) } },
  });
});

withLandlock(9)('a rule on a missing path is skipped, and its rights stay handled', async () => {
  const t = tree({ f: '' });
  const policy = {
    format: 'landlock',
    config: { pathBeneath: [{ allowedAccess: READ, parent: [t.path('later')] }] },
  };
  const report = await witness({ policy, probe_plan: [probe.read(t.path('f'))] });
  expect(report.steps[0].verdict).toBe('denied');
  expect(report.warnings).toEqual([expect.stringContaining(t.path('later'))]);
  expect(codes(policy)).toContain('dead-path');
});

withLandlock()('a typo in the name of a secret proves nothing', async () => {
  const t = tree({ secret: '' });
  const report = await witness({
    policy: landlock(),
    probe_plan: [probe.read(t.path('secert'), { expect: 'deny' })],
  });
  expect(report).toMatchObject({
    passed: false,
    steps: [{ reason: 'control_failed', attempt: { control: { errno_name: 'ENOENT' } } }],
  });
});
