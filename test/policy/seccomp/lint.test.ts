import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { hasCorpus, needs } from '../../support/prerequisites.js';
import { allow, allowing, arg, corpusProfile, deny, denying, kill, load, system } from './profiles.js';

const lint = (profile, kernel?) => load(profile).lint(system(kernel));
const summary = (findings) =>
  findings.map(({ code, severity, rule }) => `${severity} ${code} ${rule.pointer}`);
const when = (...args) => ({ args });

test.each([
  ['clone3 left to EPERM', denying(allow(['clone', 'openat2'])), 'error clone3-errno /defaultAction'],
  ['clone3 killed', allowing(kill('clone3')), 'error clone3-errno /syscalls/0'],
  ["clone3 saved only by runc's stub", denying(allow('clone')), 'warning clone3-errno /defaultAction'],
  ['close_range refused', allowing(deny('close_range')), 'warning close-range-errno /syscalls/0'],
  [
    'close_range left to EPERM',
    denying(allow(['close', 'openat2'])),
    'warning close-range-errno /defaultAction',
  ],
  [
    'a refused request of ioctl, compared in 64 bits',
    allowing(deny('ioctl', when(arg(1, 'EQ', 0x5412)))),
    'warning high-bits /syscalls/0',
  ],
  [
    'every domain of socket but one, compared in 64 bits',
    denying(allow('socket', when(arg(0, 'NE', 40)))),
    'warning high-bits /syscalls/0',
  ],
  ['chmod alone', allowing(deny('chmod')), 'warning sibling-syscall /syscalls/0'],
  [
    "clone's flags, beside an open clone3",
    denying(allow('clone3'), allow('clone', when(arg(0, 'MASKED_EQ', 0x7e020000, 0)))),
    'warning sibling-syscall /syscalls/1',
  ],
  [
    'a range on one argument',
    allowing(deny('munmap', when(arg(0, 'GE', 5), arg(0, 'LE', 9)))),
    'error repeated-argument /syscalls/0',
  ],
  [
    'a list of values in one entry',
    allowing(deny('munmap', when(arg(0, 'EQ', 5), arg(0, 'EQ', 9)))),
    'warning repeated-argument /syscalls/0',
  ],
  ['a misspelt name', allowing(deny(['bpf', 'ptarce'])), 'warning unknown-syscall /syscalls/0/names/1'],
  ['a second action for a call', allowing(deny('brk'), kill('brk')), 'error shadowed-rule /syscalls/1'],
  [
    'an exception to an entry without conditions',
    allowing(allow('brk', when(arg(0, 'EQ', 1))), deny('brk')),
    'error shadowed-rule /syscalls/0',
  ],
  ['a denial that is the default', denying(allow('brk'), deny('brk')), 'error shadowed-rule /syscalls/1'],
  [
    'conditions beside an entry without any',
    denying(allow('brk', when(arg(0, 'EQ', 1))), allow('brk')),
    'warning shadowed-rule /syscalls/0',
  ],
  [
    'overlapping conditions',
    allowing(deny('brk', when(arg(0, 'GT', 1))), kill('brk', when(arg(0, 'GT', 5)))),
    'warning ambiguous-rule /syscalls/1',
  ],
  [
    'conditions that libseccomp miscompiles',
    allowing(deny('brk', when(arg(1, 'EQ', 5))), deny('brk', when(arg(0, 'EQ', 2), arg(1, 'NE', 5)))),
    'warning ambiguous-rule /syscalls/1',
  ],
])('finds %s', (_title, profile, expected) => {
  expect(summary(lint(profile))).toEqual([expected]);
});

test.each([
  ['clone3 with ENOSYS', denying(allow('clone'), deny('clone3', { errnoRet: 38 }))],
  ['close_range with ENOSYS', allowing(deny('close_range', { errnoRet: 38 }))],
  ['a request of ioctl under a mask', allowing(deny('ioctl', when(arg(1, 'MASKED_EQ', 0xffffffff, 0x5412))))],
  ['an allow-list of 32-bit values', denying(allow('ioctl', when(arg(1, 'EQ', 0x5401))))],
  ['a refused value of a 64-bit argument', allowing(deny('ioctl', when(arg(2, 'EQ', 1))))],
  ['a profile that forbids clone too', denying(allow('openat2'))],
  ['a whole family', allowing(deny(['chmod', 'fchmod', 'fchmodat', 'fchmodat2']))],
  ['a newer sibling alone', allowing(deny('openat2'))],
  ['an allow-list that leaves an old sibling out', denying(allow('openat'))],
  ["another architecture's names", denying(allow(['mmap2', 'arm_fadvise64_64']))],
  ['a name given twice', denying(allow('bpf'), allow(['bpf', 'bpf']))],
  ['disjoint conditions', allowing(deny('brk', when(arg(0, 'LT', 5))), kill('brk', when(arg(0, 'GT', 5))))],
  ['the default restated beside an exception', denying(deny('bpf'), allow('bpf', when(arg(0, 'EQ', 1))))],
])('has nothing against %s', (_title, profile) => {
  expect(lint(profile)).toEqual([]);
});

test('a finding about high bits gives a value that passes', () => {
  const [{ message }] = lint(allowing(deny('ioctl', when(arg(1, 'EQ', 0x5412)))));
  expect(message).toContain('0x100005412 passes and acts as the refused 0x5412');
});

test('siblings are those of the architecture', () => {
  const profile = allowing(deny(['mkdirat']));
  expect(lint(profile)[0].fix).toBe('restrict mkdir too');
  expect(lint(profile, { arch: 'arm64' })).toEqual([]);
});

test('the warnings of a run are the findings about rules that never reach the kernel', async () => {
  const policy = load(allowing(deny(['ptarce', 'bpf', 'chmod']), kill('bpf')));
  const { warnings } = await policy.enforce(system());
  expect(warnings.map(({ code }) => code)).toEqual(['unknown-syscall', 'shadowed-rule']);
  expect(warnings[0].fix).toBe('write ptrace');
  expect(policy.lint(system())).toEqual(expect.arrayContaining(warnings));
});

needs({ corpus: hasCorpus })('real profiles get only the findings that hold', () => {
  const findings = (name) =>
    lint(readFileSync(corpusProfile(name), 'utf8')).map(
      ({ code, rule }) => `${code} ${rule.text.split(' ')[1]}`,
    );
  expect(findings('docker-default.json')).toEqual(['high-bits socket']);
  expect(findings('k8s-security-profiles-operator.json')).toEqual([
    'close-range-errno SCMP_ACT_ERRNO(EPERM)',
  ]);
  expect(findings('podman-default.json')).toEqual(['shadowed-rule setns']);
  expect(findings('playwright.json')).toEqual([
    'shadowed-rule clone',
    'clone3-errno SCMP_ACT_ERRNO(EPERM)',
    'close-range-errno SCMP_ACT_ERRNO(EPERM)',
  ]);
});
