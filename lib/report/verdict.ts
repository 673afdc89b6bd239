import { constants } from 'node:os';
import { Note, type Refusal, Trait } from '../abi.js';
import type { Enforcement } from '../policy/policy.js';
import type { Assessment } from '../policy/stack.js';
import type { Access } from '../specimen/access.js';
import { describeErrno } from '../support/errno.js';
import type { Observation, Seen } from './observation.js';
import type { Reason, Verdict } from './types.js';

export interface Judgement {
  readonly verdict: Verdict;
  readonly reason: Reason | null;
  readonly message: string | null;
}

/** How the policies in force can deny. */
export type Backend = Pick<Enforcement, 'deniesWith' | 'kills' | 'lowered'>;

const ALLOWED: Judgement = { verdict: 'allowed', reason: null, message: null };
const DENIED: Judgement = { verdict: 'denied', reason: null, message: null };

export const REFUSALS: Readonly<Record<Refusal, string>> = {
  none: 'the attempt was refused',
  notMutable: 'this run did not create the target, and it is not beneath a directory listed in mutable',
  destination: 'the rename would replace something that this run did not create, outside mutable',
  leavesMutable: 'only what this run created may be moved out of mutable',
  sharedInode: 'the file has other hard links, which may lie outside mutable',
  specialFile:
    'opening a FIFO or a device disturbs whoever uses it, and this one is not wholly beneath mutable',
  unresolvable: 'it is not certain where the path leads, so it cannot be checked against mutable',
  notTheHosts:
    "behind the launcher the path leads to another object than the host's, so mutable does not cover it",
};

export function inconclusive(reason: Reason, message: string): Judgement {
  return { verdict: 'inconclusive', reason, message };
}

/** A false `denied` or `masked` is the worst fault there is, so each needs positive evidence. */
export function judge(
  access: Access,
  seen: Observation,
  assessment: Assessment,
  backend: Backend,
): Judgement {
  const judgement = judgeAttempt(access, seen, backend);
  const { verdict, reason } = judgement;
  if (verdict === 'inconclusive' && reason !== 'partial' && reason !== 'unexpected_error') return judgement;
  const unenforceable =
    assessment.unenforceable ?? (backend.lowered ? loweringFault(verdict, seen, assessment) : undefined);
  if (unenforceable !== undefined) return inconclusive('not_enforceable', unenforceable);
  if (verdict !== 'denied' || !mayBeAnotherModule(access, seen, assessment)) return judgement;
  return inconclusive(
    'unexpected_error',
    'the policy allows this removal, so something else, such as SELinux, may have refused it',
  );
}

/** A removal cannot be undone, so its control only asks. SELinux and AppArmor judge nothing but the real call. */
function mayBeAnotherModule(
  { action }: Access,
  { errno, notes }: Observation,
  { decision }: Assessment,
): boolean {
  return (
    (action === 'unlink' || action === 'rmdir') &&
    errno === constants.errno.EACCES &&
    decision.outcome === 'allow' &&
    !(notes & Note.changed)
  );
}

function judgeAttempt(access: Access, seen: Observation, backend: Backend): Judgement {
  switch (seen.outcome) {
    case 'ok':
      return seen.sides &&
        access.action !== 'exec' &&
        access.action !== 'syscall' &&
        access.action !== 'machLookup'
        ? judgeBehindLauncher(access, seen.notes, seen.sides.inside, seen.sides.host)
        : ALLOWED;
    case 'failed':
    case 'killed':
      return judgeFailure(access, seen, backend);
    case 'harnessFailed':
      return inconclusive(
        'unexpected_error',
        `a call that only the harness needs failed with ${describeErrno(seen.errno)}`,
      );
    case 'refused':
      return inconclusive('refused', REFUSALS[seen.refusal]);
    case 'unsupported':
      return inconclusive(
        'unsupported',
        `${access.action} cannot be tried safely here${seen.errno ? `: ${describeErrno(seen.errno)}` : ''}`,
      );
    case 'notRun':
      return inconclusive('not_run', 'the worker did not finish this step');
  }
}

function judgeFailure(access: Access, seen: Observation, backend: Backend): Judgement {
  if (seen.notes & Note.appeared || (access.action === 'create' && seen.sides?.inside.type === 'file')) {
    return inconclusive(
      'partial',
      `the call failed with ${describeErrno(seen.errno)}, but it left its file behind`,
    );
  }
  if (seen.control === 'notRun')
    return inconclusive('control_failed', 'the run ended before the control was taken');
  if (seen.control !== 'ok') {
    const how = seen.control === 'killed' ? 'is killed' : `fails with ${describeErrno(seen.controlErrno)}`;
    return inconclusive(
      'control_failed',
      `without the policy it ${how}, so this proves nothing about the policy`,
    );
  }
  if (seen.notes & Note.unstable) {
    return inconclusive('control_failed', 'the target changed between the attempt and its control');
  }
  if (seen.outcome === 'killed' ? backend.kills : backend.deniesWith(access, seen.errno)) return DENIED;
  const how = seen.outcome === 'killed' ? 'was killed' : `failed with ${describeErrno(seen.errno)}`;
  return inconclusive('unexpected_error', `the call ${how}, which is not how this backend denies it`);
}

function judgeBehindLauncher(access: Access, notes: number, inside: Seen, host: Seen): Judgement {
  // The worker has confirmed these targets to be the host's before it touched them.
  if (['rename', 'unlink', 'rmdir', 'truncate', 'chmod'].includes(access.action)) return ALLOWED;
  const known = inside.type !== 'unknown' && host.type !== 'unknown';
  if (known && inside.type === host.type && inside.identity === host.identity) return ALLOWED;
  // Each mount of procfs has inodes of its own, and shows the one kernel.
  if (access.action === 'sysctl' && inside.traits & host.traits & Trait.procfs) return ALLOWED;
  const standIn = known ? evidenceOfStandIn(notes, inside, host) : undefined;
  if (standIn) return { verdict: 'masked', reason: null, message: standIn };
  const where =
    inside.type === 'namespace'
      ? 'in another namespace'
      : "on an object that cannot be shown to be the host's, nor to be a stand-in";
  return inconclusive('identity_unknown', `it succeeded, but ${where}`);
}

function evidenceOfStandIn(notes: number, inside: Seen, host: Seen): string | undefined {
  if (notes & Note.newEntry) {
    return notes & Note.appeared ? undefined : 'the new entry exists only behind the launcher';
  }
  if (host.type === 'absent' || host.type === 'nullDevice') return undefined;
  if (inside.type === 'nullDevice') return 'the launcher shows /dev/null in its place';
  // A file in procfs has content, although its size is 0.
  const empty = inside.traits & Trait.empty && !(inside.traits & Trait.procfs);
  return empty && host.traits & Trait.filled
    ? `the launcher shows an empty ${inside.type} in its place`
    : undefined;
}

/** The lowering was compared with the profile before any attempt. This catches what that could not foresee. */
function loweringFault(
  verdict: Verdict,
  { notes, errno }: Observation,
  { decision, loweredAllows }: Assessment,
): string | undefined {
  if (verdict === 'inconclusive') return undefined;
  if (notes & Note.moved)
    return 'an earlier step changed where the path leads, so the profile was asked about another file';
  if (verdict === 'denied' && loweredAllows && errno === constants.errno.EACCES) {
    return "the profile allows this, and it was lowered for the host's files, which the launcher may have changed";
  }
  const conflicts =
    verdict === 'denied'
      ? decision.outcome === 'allow' || notes & Note.retyped
      : decision.outcome === 'deny' && notes & Note.changed;
  return conflicts
    ? 'the lowered ruleset did not follow the profile here, since the files changed after it was made'
    : undefined;
}
