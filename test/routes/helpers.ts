import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { witness } from '../../lib/index.js';
import { syscallNumber } from '../../lib/policy/seccomp/syscalls.js';
import { withDescriptors } from '../launchers/bwrap.js';
import { landlockAbi, stepsOf, tree } from '../support/policies.js';
import { hasProgram, needs } from '../support/prerequisites.js';

function readSetting(name) {
  try {
    return readFileSync(`/proc/sys/${name}`, 'utf8').trim();
  } catch {
    return undefined;
  }
}

const FEATURES = {
  Linux: process.platform === 'linux',
  x64: process.platform === 'linux' && process.arch === 'x64',
  'Linux 6.10': landlockAbi >= 5,
  MPTCP: readSetting('net/mptcp/enabled') === '1',
  io_uring: readSetting('kernel/io_uring_disabled') === '0',
  IPv6: readSetting('net/ipv6/conf/lo/disable_ipv6') === '0',
  'Landlock ABI 4': landlockAbi >= 4,
  bwrap: hasProgram('bwrap'),
  root: process.getuid?.() === 0,
  '/dev/shm': spawnSync('test', ['-w', '/dev/shm']).status === 0,
};

export const withFeatures = (...names) =>
  needs(Object.fromEntries(names.map((name) => [name, FEATURES[name]])));

/** For each step: the route that is open, with `?` unless the kernel confirmed it; or else the verdict or its reason. */
export async function tryRoutes(policy, probes, rest = {}) {
  const steps = await stepsOf(policy, probes, rest);
  return steps.map(({ route, reason, verdict }) =>
    route ? route.via + (route.confirmed ? '' : '?') : (reason ?? verdict),
  );
}

/** The same by prediction, for probes that are expected to be denied. */
export async function predictRoutes(policy, probes) {
  const probe_plan = probes.map((step) => ({ ...step, expect: 'deny' }));
  const report = await witness({ policy, probe_plan }, { evidence: 'prediction' });
  if (report.error) throw new Error(report.error);
  return report.steps.map((step) => (step.met ? 'denied' : (step.route?.via ?? step.reason)));
}

export const sbpl = (...rules) => ({ format: 'sbpl', sbpl_source: ['(version 1)', ...rules].join('\n') });

/** A rule that refuses these calls with EPERM where all the conditions hold. */
export const refuse = (names, ...args) => ({ names: names.split(' '), action: 'SCMP_ACT_ERRNO', args });
export const equals = (index, value) => ({ index, op: 'SCMP_CMP_EQ', value });
export const masked = (index, mask, value) => ({
  index,
  op: 'SCMP_CMP_MASKED_EQ',
  value: mask,
  valueTwo: value,
});
export const NO_RING = refuse('io_uring_setup');
export const NO_MPTCP = refuse('socket', masked(2, 0xffffffff, 262));

export const seccomp = (...syscalls) => ({
  format: 'seccomp',
  profile: { defaultAction: 'SCMP_ACT_ALLOW', syscalls },
});

export const withX86 = ({ profile, ...rest }) => ({
  ...rest,
  profile: { ...profile, architectures: ['SCMP_ARCH_X86_64', 'SCMP_ARCH_X86'] },
});

const [LOAD, IF_EQUAL, RETURN] = [0x20, 0x15, 0x06];
export const [ALLOW, EPERM, KILL, PRETEND] = [0x7fff0000, 0x50001, 0x80000000, 0x50000];

/**
 * A bwrap policy that installs a filter of its own, of which the library has no model. Each rule is
 * `[name, action]`, or `[name, action, index, low, high]` to test an argument; `high` may be left out.
 */
export function addFilter(launcher, rules, { checksArch = true } = {}) {
  const program = checksArch
    ? [
        [LOAD, 0, 0, 4],
        [IF_EQUAL, 1, 0, 0xc000003e],
        [RETURN, 0, 0, KILL],
      ]
    : [];
  for (const [name, action, index, ...halves] of rules) {
    const tests = [
      [0, syscallNumber(name, 'x64')],
      ...halves.map((value, half) => [16 + index * 8 + half * 4, value]),
    ];
    for (const [at, [offset, value]] of tests.entries()) {
      program.push([LOAD, 0, 0, offset], [IF_EQUAL, 0, (tests.length - at) * 2 - 1, value]);
    }
    program.push([RETURN, 0, 0, action]);
  }
  program.push([RETURN, 0, 0, ALLOW]);
  const bytes = Buffer.alloc(program.length * 8);
  for (const [at, [code, ifSo, ifNot, value]] of program.entries()) {
    bytes.set([code, 0, ifSo, ifNot], at * 8);
    bytes.writeUInt32LE(value, at * 8 + 4);
  }
  const file = tree().path('filter.bpf');
  writeFileSync(file, bytes);
  return withDescriptors({ ...launcher, argv: [...launcher.argv, '--seccomp', '7'] }, ['7<', file]);
}
