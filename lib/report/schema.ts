import * as v from 'valibot';
import { FORMAT_NAMES } from '../policy/formats.js';
import { testOverridesSchema } from '../specimen/schema.js';
import { VIAS } from '../specimen/via.js';
import { closedObject, oneOf } from '../support/issues.js';
import type { StoredReport } from './stored.js';
import type { Comparison, StepReport } from './types.js';

const string = v.string();
const boolean = v.boolean();
const integer = v.pipe(v.number(), v.integer());

const place = {
  file: v.optional(string),
  line: v.optional(integer),
  column: v.optional(integer),
  pointer: v.optional(string),
};
const rule = closedObject({
  text: string,
  ...place,
  missing: v.optional(v.array(string)),
  layer: v.optional(integer),
});
const errno = { errno: v.nullable(integer), errno_name: v.nullable(string) };
const exit = {
  pid: integer,
  exit_code: v.optional(integer),
  term_signal: v.optional(integer),
  reaped: boolean,
};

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

const FIRST_VERDICTS = ['allowed', 'denied', 'masked', 'inconclusive'] as const;
const FIRST_REASONS = [
  'control_failed',
  'not_run',
  'refused',
  'unsupported',
  'not_enforceable',
  'unexpected_error',
  'partial',
  'identity_unknown',
] as const;

/** A step of version 1. */
const stepFields = {
  step_id: string,
  expect: v.nullable(oneOf(['allow', 'deny'])),
  verdict: oneOf(FIRST_VERDICTS),
  reason: v.nullable(oneOf(FIRST_REASONS)),
  message: v.nullable(string),
  met: v.nullable(boolean),
  mismatch: boolean,
  sandbox_check: closedObject({
    operation: v.nullable(string),
    filter_kind: string,
    filter_value: v.nullable(v.union([string, v.number()])),
    scope: v.literal('post_sandbox'),
    outcome: oneOf(['allow', 'deny', 'prediction_unavailable', 'unsupported_operation', 'error']),
    rc: integer,
    errno: v.nullable(integer),
    error: v.nullable(string),
    result_source: oneOf(['model', 'validator', 'synthetic']),
    rule: v.nullable(rule),
    missing_reason: v.optional(
      oneOf(['query_not_requested', 'validator_not_invoked', 'validator_no_verdict']),
    ),
    pid: v.optional(integer),
    filter_type_id: v.optional(integer),
    path_diagnostics: v.optional(closedObject({ realpath_resolved: string })),
  }),
  attempt: closedObject({
    requested_kind: string,
    requested_action: string,
    requested_path: string,
    requested_to: v.optional(string),
    requested_args: v.optional(v.array(v.union([string, v.number()]))),
    requested_protocol: v.optional(oneOf(['tcp', 'udp'])),
    requested_type: v.optional(oneOf(['fifo', 'socket', 'character', 'block'])),
    requested_via: v.optional(oneOf(['proxy'])),
    observed_path: v.nullable(string),
    outcome: v.union([
      oneOf(['ok', 'killed', 'refused', 'unsupported', 'not_run', 'not_run_worker_died']),
      v.custom<`${string}_failed`>((input) => typeof input === 'string' && /^[a-z_]+_failed$/.test(input)),
    ]),
    rc: integer,
    exit_code: integer,
    ...errno,
    syscall_errno: v.nullable(integer),
    error: v.nullable(string),
    result_source: oneOf(['worker', 'synthetic']),
    missing_reason: v.optional(
      oneOf(['attempt_not_supported', 'attempt_refused', 'slot_absent', 'slot_incomplete']),
    ),
    control: closedObject({ outcome: oneOf(['ok', 'failed', 'not_needed', 'not_run']), ...errno }),
    child_pid: v.optional(integer),
    child_exit_code: v.optional(integer),
    child_term_signal: v.optional(integer),
    child_timed_out: v.optional(boolean),
    expected_exit_code: v.optional(integer),
    stdout: v.optional(string),
    stderr: v.optional(string),
  }),
  deny_signal: v.nullable(closedObject({ signal: integer, name: string, delta: integer })),
  comparison,
  drift: v.nullable(v.literal(false, 'is false or null: no run can establish drift')),
};

const step: v.GenericSchema<StepReport> = closedObject({
  ...stepFields,
  verdict: oneOf([...FIRST_VERDICTS, 'bypassed']),
  reason: v.nullable(oneOf([...FIRST_REASONS, 'route_unknown', 'dead_rule'])),
  route: v.nullable(closedObject({ via: oneOf(VIAS), description: string, confirmed: boolean })),
  mount: v.nullable(
    closedObject({ path: string, type: string, read_only: boolean, host_path: v.nullable(string) }),
  ),
  evidence: oneOf(['kernel', 'prediction']),
  expect_errno: v.optional(string),
});

const common = {
  specimen_id: v.nullable(string),
  run_kind: v.optional(string),
  evidence: oneOf(['kernel', 'prediction']),
  host: closedObject({ platform: string, arch: string, release: string, landlock_abi: integer }),
  pid: integer,
  policy_format: v.optional(oneOf([...FORMAT_NAMES, 'stack'])),
  policy_sha256: v.optional(string),
  policy_imports: v.optional(v.array(closedObject({ path: string, sha256: string }))),
  enforcement: closedObject({
    backend: string,
    lowered: boolean,
    gaps: v.array(closedObject({ operation: string, reason: string, rule: v.optional(rule) })),
  }),
  warnings: v.array(string),
  sandboxed_after_apply: v.optional(boolean),
  runner_subprocess: v.optional(
    closedObject({
      ...exit,
      partial_steps: boolean,
      ready_byte_received: boolean,
      done_observed: boolean,
      poll_stop_reason: oneOf(['done', 'child_reaped', 'sentinel_deadline', 'wait_error']),
      restarts: integer,
      stdout: v.optional(string),
      stderr: v.optional(string),
      ordering: closedObject({
        collection_closed_before_proceed: boolean,
        proceed_set: boolean,
        proceed_observed: boolean,
        validator_disposition: oneOf(['not_invoked', 'not_needed', 'not_spawned', 'reaped', 'unconfirmed']),
      }),
    }),
  ),
  validator_subprocess: v.optional(closedObject({ ...exit, records: integer })),
  sandbox_log_capture: v.optional(closedObject({ lines: v.array(string), error: v.nullable(string) })),
  test_overrides: v.optional(testOverridesSchema),
};

function byOutcome(versioned: v.ObjectEntries): v.GenericSchema {
  const failed = { ...common, ...versioned, passed: v.literal(false), rc: v.literal(1), error: string };

  return v.variant('normalized_outcome', [
    closedObject({
      normalized_outcome: v.literal('ok'),
      ...common,
      ...versioned,
      passed: boolean,
      rc: v.literal(0),
    }),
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
}

const firstVersion = byOutcome({ schema_version: v.literal(1), steps: v.array(closedObject(stepFields)) });
const secondVersion = byOutcome({
  schema_version: v.literal(2, (issue) => `this release reads versions 1 and 2, not ${issue.received}`),
  steps: v.array(step),
});

/** Validates a report of any version. */
export const reportSchema = v.lazy((input) =>
  (input as Partial<StoredReport> | null | undefined)?.schema_version === 1 ? firstVersion : secondVersion,
) as v.GenericSchema as v.GenericSchema<StoredReport>;
