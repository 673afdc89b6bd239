import * as v from 'valibot';
import { closedObject, oneOf } from '../specimen/issues.js';
import { testOverridesSchema } from '../specimen/schema.js';
import type { Comparison, Report, StepReport } from './types.js';

const string = v.string();
const boolean = v.boolean();
const integer = v.pipe(v.number(), v.integer());
const { optional, nullable } = v;

const place = {
  file: optional(string),
  line: optional(integer),
  column: optional(integer),
  pointer: optional(string),
};
const rule = closedObject({
  text: string,
  ...place,
  missing: optional(v.array(string)),
  layer: optional(integer),
});
const errno = { errno: nullable(integer), errno_name: nullable(string) };
const exit = { pid: integer, exit_code: optional(integer), term_signal: optional(integer), reaped: boolean };

const comparison: v.GenericSchema<Comparison> = closedObject({
  scope: v.literal('submitted_operation_and_target'),
  prediction: oneOf(['allow', 'deny', 'unavailable']),
  observation: oneOf(['succeeded', 'permission_failure', 'other_failure', 'unavailable']),
  observation_basis: oneOf([
    'completed_worker_status',
    'spawned_child',
    'permission_errno',
    'bootstrap_permission_result',
    'no_completed_worker_result',
  ]),
  operation_relation: oneOf(['matched', 'different', 'unresolved']),
  target_relation: oneOf(['same_submitted', 'different_submitted', 'unresolved']),
  order: oneOf(['query_first', 'unestablished']),
  conclusion: oneOf(['agreement', 'directional_consistency', 'unavailable']),
  limitations: v.array(string),
});

const step: v.GenericSchema<StepReport> = closedObject({
  step_id: string,
  expect: nullable(oneOf(['allow', 'deny'])),
  verdict: oneOf(['allowed', 'denied', 'masked', 'inconclusive']),
  reason: nullable(
    oneOf([
      'control_failed',
      'not_run',
      'refused',
      'unsupported',
      'not_enforceable',
      'unexpected_error',
      'partial',
      'identity_unknown',
    ]),
  ),
  message: nullable(string),
  met: nullable(boolean),
  mismatch: boolean,
  sandbox_check: closedObject({
    operation: nullable(string),
    filter_kind: string,
    filter_value: nullable(v.union([string, v.number()])),
    scope: v.literal('post_sandbox'),
    outcome: oneOf(['allow', 'deny', 'prediction_unavailable', 'unsupported_operation', 'error']),
    rc: integer,
    errno: nullable(integer),
    error: nullable(string),
    result_source: oneOf(['model', 'validator', 'synthetic']),
    rule: nullable(rule),
    missing_reason: optional(oneOf(['query_not_requested', 'validator_not_invoked', 'validator_no_verdict'])),
    pid: optional(integer),
    filter_type_id: optional(integer),
    path_diagnostics: optional(closedObject({ realpath_resolved: string })),
  }),
  attempt: closedObject({
    requested_kind: string,
    requested_action: string,
    requested_path: string,
    requested_to: optional(string),
    requested_args: optional(v.array(v.union([string, v.number()]))),
    requested_protocol: optional(oneOf(['tcp', 'udp'])),
    observed_path: nullable(string),
    outcome: v.union([
      oneOf(['ok', 'killed', 'refused', 'unsupported', 'not_run', 'not_run_worker_died']),
      v.custom<`${string}_failed`>((input) => typeof input === 'string' && /^[a-z_]+_failed$/.test(input)),
    ]),
    rc: integer,
    exit_code: integer,
    ...errno,
    syscall_errno: nullable(integer),
    error: nullable(string),
    result_source: oneOf(['worker', 'synthetic']),
    missing_reason: optional(
      oneOf(['attempt_not_supported', 'attempt_refused', 'slot_absent', 'slot_incomplete']),
    ),
    control: closedObject({ outcome: oneOf(['ok', 'failed', 'not_needed', 'not_run']), ...errno }),
    child_pid: optional(integer),
    child_exit_code: optional(integer),
    child_term_signal: optional(integer),
    child_timed_out: optional(boolean),
    expected_exit_code: optional(integer),
    stdout: optional(string),
    stderr: optional(string),
  }),
  deny_signal: nullable(closedObject({ signal: integer, name: string, delta: integer })),
  comparison,
  drift: nullable(v.literal(false, 'is false or null: no run can establish drift')),
});

const common = {
  schema_version: v.literal(1, (issue) => `this release reads version 1, not ${issue.received}`),
  specimen_id: nullable(string),
  run_kind: optional(string),
  evidence: oneOf(['kernel', 'prediction']),
  host: closedObject({ platform: string, arch: string, release: string, landlock_abi: integer }),
  pid: integer,
  policy_format: optional(oneOf(['sbpl', 'landlock', 'seccomp', 'command', 'stack'])),
  policy_sha256: optional(string),
  policy_imports: optional(v.array(closedObject({ path: string, sha256: string }))),
  enforcement: closedObject({
    backend: string,
    lowered: boolean,
    gaps: v.array(closedObject({ operation: string, reason: string, rule: optional(rule) })),
  }),
  warnings: v.array(string),
  sandboxed_after_apply: optional(boolean),
  steps: v.array(step),
  runner_subprocess: optional(
    closedObject({
      ...exit,
      partial_steps: boolean,
      ready_byte_received: boolean,
      done_observed: boolean,
      poll_stop_reason: oneOf(['done', 'child_reaped', 'sentinel_deadline', 'wait_error']),
      restarts: integer,
      stdout: optional(string),
      stderr: optional(string),
      ordering: closedObject({
        collection_closed_before_proceed: boolean,
        proceed_set: boolean,
        proceed_observed: boolean,
        validator_disposition: oneOf(['not_invoked', 'not_needed', 'not_spawned', 'reaped', 'unconfirmed']),
      }),
    }),
  ),
  validator_subprocess: optional(closedObject({ ...exit, records: integer })),
  sandbox_log_capture: optional(closedObject({ lines: v.array(string), error: nullable(string) })),
  test_overrides: optional(testOverridesSchema),
};

const failed = { ...common, passed: v.literal(false), rc: v.literal(1), error: string };

/** Validates a report. */
export const reportSchema: v.GenericSchema<Report> = v.variant('normalized_outcome', [
  closedObject({ normalized_outcome: v.literal('ok'), ...common, passed: boolean, rc: v.literal(0) }),
  closedObject({ normalized_outcome: v.literal('bad_request'), ...failed, field: string }),
  closedObject({ normalized_outcome: v.literal('bad_policy'), ...failed, ...place }),
  closedObject({
    normalized_outcome: v.picklist([
      'sandbox_unavailable',
      'libsandbox_unavailable',
      'worker_spawn_failed',
      'sandbox_apply_failed',
      'runner_timeout',
      'runner_sandbox_denied',
      'runner_failed',
      'validator_spawn_failed',
      'validator_no_reply',
      'validator_decode_failure',
      'validator_unavailable',
    ]),
    ...failed,
  }),
]);
