import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect } from 'vitest';
import { probe } from '../../../lib/index.js';
import { compileSeccomp, libseccompVersion } from '../../../lib/run/libseccomp.js';
import { stepsOf } from '../../support/policies.js';
import { allowing, load, system } from './profiles.js';

export const hasLibseccomp = libseccompVersion() !== null;

/** The profile, beside the filter that this host's libseccomp makes of it. */
export const enforce = (profile, capabilities?) =>
  load(profile, capabilities).enforce(system({ arch: process.arch }, compileSeccomp));

/** Asks about each probe's own call, and no route around it. */
export const run = (profile, plan, rest = {}) =>
  stepsOf(
    { format: 'seccomp', profile },
    plan.map((step) => ({ ...step, routes: false })),
    rest,
  );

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
