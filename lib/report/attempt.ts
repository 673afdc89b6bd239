import { Note } from '../abi.js';
import type { ExecAccess } from '../specimen/access.js';
import { ATTEMPTS, formatTarget } from '../specimen/attempts.js';
import type { PlannedStep } from '../specimen/plan.js';
import { describeEnd, describeErrno, errnoName, signalName } from '../support/errno.js';
import type { Observation } from './observation.js';
import type { AttemptRecord, Control } from './types.js';

const TRUNCATED = '\n... [truncated]';

/** `seen` is undefined if no worker got the plan. */
export function describeAttempt(
  { attempt, access }: PlannedStep,
  seen: Observation | undefined,
): AttemptRecord {
  const errno = (seen?.outcome !== 'unsupported' && seen?.errno) || null;
  const record: AttemptRecord = {
    requested_kind: attempt.kind,
    requested_action: attempt.action,
    requested_path: access ? formatTarget(access) : attempt.target,
    observed_path: null,
    outcome: 'ok',
    rc: 0,
    exit_code: 0,
    errno,
    errno_name: errno === null ? null : errnoName(errno),
    syscall_errno: errno,
    error: errno === null ? null : describeErrno(errno),
    result_source: 'worker',
    control: describeControl(seen),
  };
  if (access && 'to' in access) record.requested_to = access.to;
  if (access && 'protocol' in access) record.requested_protocol = access.protocol;
  if (access && 'type' in access) record.requested_type = access.type;
  if (access && 'via' in access) record.requested_via = access.via;
  if (attempt.args?.length) record.requested_args = [...attempt.args];

  if (!access || seen?.outcome === 'unsupported') notMade(record, 'unsupported', 'attempt_not_supported');
  else if (!seen) notMade(record, 'not_run', 'slot_absent');
  else if (seen.outcome === 'notRun') notMade(record, 'not_run_worker_died', 'slot_incomplete');
  else if (seen.outcome === 'refused') notMade(record, 'refused', 'attempt_refused');
  else if (seen.outcome !== 'ok') {
    record.outcome = seen.outcome === 'failed' ? ATTEMPTS[access.action].failure : 'harness_failed';
    record.rc = record.exit_code = 1;
    if (seen.outcome === 'killed') {
      record.outcome = 'killed';
      record.error = `killed by ${signalName(seen.signal)}`;
    }
  }
  if (access?.action === 'exec') addChild(record, access, seen);
  return record;
}

function notMade(
  record: AttemptRecord,
  outcome: AttemptRecord['outcome'],
  reason: AttemptRecord['missing_reason'],
): void {
  record.outcome = outcome;
  record.rc = record.exit_code = -1;
  record.result_source = 'synthetic';
  record.missing_reason = reason;
}

function describeControl(seen: Observation | undefined): Control {
  if (!seen || seen.control === 'notRun' || seen.outcome === 'ok') {
    return { outcome: seen?.outcome === 'ok' ? 'not_needed' : 'not_run', errno: null, errno_name: null };
  }
  const errno = seen.controlErrno || null;
  return {
    outcome: seen.control === 'ok' ? 'ok' : 'failed',
    errno,
    errno_name: errno === null ? null : errnoName(errno),
  };
}

function addChild(record: AttemptRecord, access: ExecAccess, seen: Observation | undefined): void {
  const child = seen?.outcome === 'ok' ? seen : undefined;
  record.child_pid = child?.childPid ?? 0;
  record.rc = record.exit_code = record.child_exit_code = child?.childExitCode ?? -1;
  record.child_term_signal = child?.signal ?? 0;
  record.child_timed_out = ((seen?.notes ?? 0) & Note.timedOut) !== 0;
  record.expected_exit_code = access.exitCode;
  if (!child) return;
  record.stdout = `${child.stdout}${child.notes & Note.stdoutCut ? TRUNCATED : ''}`;
  record.stderr = `${child.stderr}${child.notes & Note.stderrCut ? TRUNCATED : ''}`;
  if (child.childExitCode === 0) return;
  record.outcome = 'exec_failed';
  if (record.child_timed_out)
    record.error = `the program was killed at its deadline of ${access.timeoutMs} ms`;
  else record.error = `the program ${describeEnd(child.childExitCode, child.signal)}`;
}
