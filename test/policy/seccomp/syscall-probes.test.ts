import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect } from 'vitest';
import { lint, probe, witness } from '../../../lib/index.js';
import { syscallNames, UNGUARDABLE } from '../../../lib/policy/seccomp/syscalls.js';
import { hasCorpus, needs } from '../../support/prerequisites.js';
import * as arbitrary from './arbitraries.js';
import { hasLibseccomp, proveGuard, run, summary } from './kernel.js';
import { allow, allowing, arg, corpusProfile, corpusProfiles, deny, denying, kill } from './profiles.js';

const test = needs({ libseccomp: hasLibseccomp });
const codes = (profile) => lint({ format: 'seccomp', profile }).map(({ code }) => code);

test('a call that the profile allows is held, and never carried out', proveGuard);

test('each action gives its verdict, and the steps after a kill go on', async () => {
  const actions = ['ALLOW', 'LOG', 'ERRNO', 'KILL', 'KILL_PROCESS', 'TRAP', 'TRACE', 'NOTIFY'];
  const entries = actions.map((name, at) =>
    deny('getpid', { action: `SCMP_ACT_${name}`, args: [arg(0, 'EQ', at)] }),
  );
  const faked = deny('getpid', { errnoRet: 0, args: [arg(0, 'EQ', 8)] });
  const plan = [0, 1, 2, 3, 4, 5, 6, 7, 8, 0].map((at) => probe.syscall('getpid', [at]));
  expect((await run(allowing(...entries, faked), plan)).map(summary)).toEqual([
    ...['allowed', 'allowed', 'denied EPERM'],
    ...Array(3).fill('denied SIGSYS'),
    ...Array(3).fill('inconclusive not_enforceable'),
    'allowed',
  ]);
});

test('the model agrees with the kernel on random profiles', async () => {
  let conclusive = 0;
  const agrees = async (profile, calls) => {
    const probe_plan = calls.map(({ name, args }) => probe.syscall(name, args));
    const report = await witness({ policy: { format: 'seccomp', profile }, probe_plan });
    if (report.normalized_outcome !== 'ok') return void expect(report.error).toMatch(/EEXIST|hangs/);
    for (const step of report.steps) {
      expect(summary(step)).toMatch(/^(allowed|denied \w+|inconclusive not_enforceable)$/);
      if (step.verdict !== 'inconclusive') conclusive++;
    }
  };
  const calls = fc.array(arbitrary.call, { minLength: 12, maxLength: 12 });
  await fc.assert(fc.asyncProperty(arbitrary.profile, calls, agrees), { seed: 2, numRuns: 100 });
  expect(conclusive).toBeGreaterThan(900);
});

needs({ libseccomp: hasLibseccomp, corpus: hasCorpus })(
  'under every real profile, every call gets the verdict that was predicted',
  async () => {
    await proveGuard();
    const names = syscallNames(process.arch).filter((name) => !UNGUARDABLE.has(name));
    for (const name of corpusProfiles()) {
      const profile = readFileSync(corpusProfile(name), 'utf8');
      const probe_plan = names.map((call) => probe.syscall(call, [], { routes: false }));
      const report = await witness({ policy: { format: 'seccomp', profile }, probe_plan });
      expect(report.normalized_outcome, name).toBe('ok');
      const undecided = report.steps
        .map((step, at) => `${names[at]} ${summary(step)}`)
        .filter((line) => !/ (allowed|denied \w+)$/.test(line));
      const gaps = new Set(report.enforcement.gaps.map(({ operation }) => operation));
      expect(undecided, name).toEqual(
        names.filter((call) => gaps.has(call)).map((call) => `${call} inconclusive not_enforceable`),
      );
    }
  },
);

test('a profile that leaves clone3 to EPERM shows the errno that stops glibc', async () => {
  await proveGuard();
  const profile = denying(allow(['clone', 'faccessat2']));
  expect((await run(profile, [probe.syscall('clone3')])).map(summary)).toEqual(['denied EPERM']);
  expect(codes(profile)).toEqual(['clone3-errno']);
  const fixed = denying(...profile.syscalls, deny('clone3', { errnoRet: 38 }));
  expect((await run(fixed, [probe.syscall('clone3')])).map(summary)).toEqual(['denied ENOSYS']);
  expect(codes(fixed)).toEqual([]);
});

test('of two conditions on one argument, either is enough', async () => {
  const profile = allowing(deny('getpgid', { args: [arg(0, 'GE', 5), arg(0, 'LE', 9)] }));
  const steps = await run(
    profile,
    [1, 7, 20].map((pid) => probe.syscall('getpgid', [pid])),
  );
  expect(steps.map(summary)).toEqual(Array(3).fill('denied EPERM'));
  expect(steps[0].sandbox_check.rule.text).toBe('SCMP_ACT_ERRNO(EPERM) getpgid if arg0 >= 5 or arg0 <= 9');
  expect(codes(profile)).toEqual(['repeated-argument']);
});

test('a test beside its opposite gets verdicts', async () => {
  await proveGuard();
  const profile = denying(
    allow('prctl', { args: [arg(0, 'NE', 4)] }),
    allow('prctl', { args: [arg(0, 'EQ', 4), arg(1, 'EQ', 0)] }),
  );
  const plan = [
    [3, 0],
    [4, 0],
    [4, 1],
  ].map((args) => probe.syscall('prctl', args));
  expect((await run(profile, plan)).map(summary)).toEqual(['allowed', 'allowed', 'denied EPERM']);
});

test('of entries that libseccomp miscompiles, only the calls that it gets wrong have no verdict', async () => {
  const profile = allowing(
    deny('getpid', { args: [arg(1, 'EQ', 5)] }),
    deny('getpid', { args: [arg(0, 'EQ', 2), arg(1, 'NE', 5)] }),
  );
  const plan = [
    [0, 0],
    [0, 5],
    [2, 0],
  ].map((args) => probe.syscall('getpid', args));
  const [allowed, denied, lost] = await run(profile, plan);
  expect([allowed, denied].map(summary)).toEqual(['allowed', 'denied EPERM']);
  // A libseccomp without the fault refuses it.
  expect(summary(lost)).toBe(lost.attempt.errno_name ? 'denied EPERM' : 'inconclusive not_enforceable');
});

test('in a stack, a later profile applies although an earlier one forbids seccomp itself', async () => {
  const policy = [allowing(kill(['seccomp', 'prctl', 'getuid'])), allowing(deny('getpid'))].map(
    (profile) => ({
      format: 'seccomp',
      profile,
    }),
  );
  const probe_plan = ['getuid', 'getpid', 'getppid'].map((name) => probe.syscall(name));
  const { steps } = await witness({ policy, probe_plan });
  expect(steps.map(summary)).toEqual(['denied SIGSYS', 'denied EPERM', 'allowed']);
});

test('a bigint in a profile keeps all 64 bits', async () => {
  const value = 2n ** 64n - 3n;
  const plan = [value, value + 1n].map((first) => probe.syscall('getpid', [first]));
  const steps = await run(allowing(deny('getpid', { args: [arg(0, 'EQ', value)] })), plan);
  expect(steps.map(summary)).toEqual(['denied EPERM', 'allowed']);
});

test('a rule that libseccomp refuses is a bad policy, and no step runs', async () => {
  const args = [arg(0, 'EQ', 1)];
  const policy = { format: 'seccomp', profile: allowing(deny('getpid', { args }), kill('getpid', { args })) };
  const report = await witness({ policy, probe_plan: [probe.syscall('getpid', [1], { expect: 'deny' })] });
  expect(report).toMatchObject({ normalized_outcome: 'bad_policy', passed: false });
  expect(report.error).toContain('/syscalls/1');
});
