import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { fixture, probe, witness } from '../../../lib/index.js';
import { libseccompVersion } from '../../../lib/run/libseccomp.js';
import { allowing } from './profiles.js';

export const hasLibseccomp = libseccompVersion() !== null;

/** The path of a tree that lasts as long as the test. */
export function temporaryDirectory(tree = {}) {
  const { root, remove } = fixture(tree);
  onTestFinished(remove);
  return root;
}

/** The steps of a run that must complete. */
export async function run(profile, probe_plan, rest = {}) {
  const report = await witness({ policy: { format: 'seccomp', profile }, probe_plan, ...rest });
  expect(report.normalized_outcome, report.error).toBe('ok');
  return report.steps;
}

/** `allowed`, `denied EPERM`, `denied SIGSYS` or `inconclusive not_enforceable`, and whether it was foretold. */
export function summary({ verdict, reason, attempt, deny_signal, mismatch }) {
  const detail = reason ?? (verdict === 'denied' && (deny_signal ? 'SIGSYS' : attempt.errno_name));
  return [verdict, detail, mismatch && 'MISMATCH'].filter(Boolean).join(' ');
}

/** Throws unless a call that the profile allows is held. No test may probe a harmful call before this. */
export async function proveGuard() {
  const child = spawn('sleep', ['60'], { stdio: 'ignore' });
  const ended = once(child, 'exit');
  try {
    const steps = await run(allowing(), [
      probe.syscall('kill', [child.pid, 9]),
      probe.syscall('exit_group', [7]),
    ]);
    expect(steps.map(summary)).toEqual(['allowed', 'allowed']);
  } finally {
    child.kill('SIGTERM');
  }
  expect(await ended).toEqual([null, 'SIGTERM']);
}
