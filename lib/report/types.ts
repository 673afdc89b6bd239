import type { Format } from '../policy/formats.js';
import type { Gap, Rule } from '../policy/policy.js';
import type { NodeType, Protocol } from '../specimen/access.js';
import type { Expectation, TestOverrides } from '../specimen/types.js';
import type { Via } from '../specimen/via.js';

/** What the kernel did with an attempt. */
export type Verdict = 'allowed' | 'denied' | 'masked' | 'bypassed' | 'inconclusive';

/** Why a step is inconclusive. */
export type Reason =
  | 'control_failed'
  | 'not_run'
  | 'refused'
  | 'unsupported'
  | 'not_enforceable'
  | 'unexpected_error'
  | 'partial'
  | 'identity_unknown'
  | 'route_unknown'
  | 'dead_rule';

/** Another way to do what the direct call was refused. */
export interface Route {
  /** Its name, by which `routes.except` accepts it. */
  via: Via;
  /** How a person would take it, such as `readable at /workspace/.env`. */
  description: string;
  /** The kernel was asked. Otherwise the model answered. */
  confirmed: boolean;
}

/** The mount that holds a step's target, behind a launcher. */
export interface StepMount {
  /** The mount point, inside the sandbox. */
  path: string;
  /** The kind of file system, such as `tmpfs`. */
  type: string;
  /** Whether it is mounted read-only. */
  read_only: boolean;
  /** What is mounted there, as a path on the host; null if the host has none. */
  host_path: string | null;
}

/** What the policy predicts for one query. */
export interface SandboxCheck {
  /** Null if the attempt is of an unknown kind and the step has no query. */
  operation: string | null;
  /** Such as `path`. */
  filter_kind: string;
  /** What the operation is on. */
  filter_value: string | number | null;
  /** The query is about a process that has the policy applied. */
  scope: 'post_sandbox';
  /** The answer. */
  outcome: 'allow' | 'deny' | 'prediction_unavailable' | 'unsupported_operation' | 'error';
  /** 0 for allow, 1 for deny, -1 for no answer. */
  rc: number;
  /** The errno that a model expects of a denial, or the one that `sandbox_check` set. */
  errno: number | null;
  /** Why there is no answer. */
  error: string | null;
  /** Who answered: this library's model, macOS through the validator, or nobody. */
  result_source: 'model' | 'validator' | 'synthetic';
  /** The rule that decided. */
  rule: Rule | null;
  /** Why nobody answered. */
  missing_reason?: 'query_not_requested' | 'validator_not_invoked' | 'validator_no_verdict';
  /** The process that the validator asked about. */
  pid?: number;
  /** The filter's number in `sandbox_check`. */
  filter_type_id?: number;
  /** Present when the path leads somewhere else on this host than it says. */
  path_diagnostics?: {
    /** The path with its symbolic links resolved, before any attempt. */
    realpath_resolved: string;
  };
}

/** How the same access fares without the policy. */
export interface Control {
  /** A control is `not_needed` when the attempt succeeded. */
  outcome: 'ok' | 'failed' | 'not_needed' | 'not_run';
  /** Why it failed. */
  errno: number | null;
  /** Such as `ENOENT`. */
  errno_name: string | null;
}

/** What happened when the worker tried. */
export interface AttemptRecord {
  /** The attempt's `kind`. */
  requested_kind: string;
  /** The attempt's `action`. */
  requested_action: string;
  /** The attempt's `target`, made absolute if it is a path. */
  requested_path: string;
  /** The attempt's `to`. */
  requested_to?: string;
  /** The attempt's `args`. */
  requested_args?: (string | number)[];
  /** The attempt's `protocol`. */
  requested_protocol?: Protocol;
  /** The attempt's `type`. */
  requested_type?: NodeType;
  /** The attempt's `via`. */
  requested_via?: 'proxy';
  /** After a success: the path as the sandbox has it, with its symbolic links resolved. */
  observed_path: string | null;
  /** Such as `ok` or `open_failed`. `exec_failed` includes a program that ran and did not exit with 0. */
  outcome:
    | 'ok'
    | 'killed'
    | 'refused'
    | 'unsupported'
    | 'not_run'
    | 'not_run_worker_died'
    | `${string}_failed`;
  /** 0 for success, 1 for failure, -1 if it was not made. For `exec`: the exit code, or -1. */
  rc: number;
  /** The same as `rc`. */
  exit_code: number;
  /** Why the call failed. */
  errno: number | null;
  /** Such as `EACCES`. */
  errno_name: string | null;
  /** The same as `errno`. */
  syscall_errno: number | null;
  /** The failure in words. */
  error: string | null;
  /** `synthetic` if the worker did not make the attempt. */
  result_source: 'worker' | 'synthetic';
  /** Why it did not. */
  missing_reason?: 'attempt_not_supported' | 'attempt_refused' | 'slot_absent' | 'slot_incomplete';
  /** How the same access fares without the policy. */
  control: Control;
  /** For `exec`: 0 if the program did not start. */
  child_pid?: number;
  /** For `exec`: -1 unless the program exited. */
  child_exit_code?: number;
  /** For `exec`: 0 unless a signal ended the program. */
  child_term_signal?: number;
  /** For `exec`: whether the program was killed at its deadline. */
  child_timed_out?: boolean;
  /** For `exec`: the exit code that meets `allow`. */
  expected_exit_code?: number;
  /** For `exec`: cut at 64 KiB, and then marked. */
  stdout?: string;
  /** For `exec`: cut at 64 KiB, and then marked. */
  stderr?: string;
}

/** How a prediction and an attempt relate, in the terms of the original macOS tool. */
export interface Comparison {
  /** Only what was submitted is compared. */
  scope: 'submitted_operation_and_target';
  /** What the policy said. */
  prediction: 'allow' | 'deny' | 'unavailable';
  /** What the attempt did, without regard to its control. */
  observation: 'succeeded' | 'permission_failure' | 'other_failure' | 'unavailable';
  /** What the observation rests on. */
  observation_basis:
    | 'completed_worker_status'
    | 'spawned_child'
    | 'permission_errno'
    | 'bootstrap_permission_result'
    | 'no_completed_worker_result';
  /** Whether the query's operation is the attempt's. */
  operation_relation: 'matched' | 'different' | 'unresolved';
  /** Whether the query's target is the attempt's. */
  target_relation: 'same_submitted' | 'different_submitted' | 'unresolved';
  /** `query_first`: the prediction was closed before the worker was released. */
  order: 'query_first' | 'unestablished';
  /** `agreement` for allow and success; `directional_consistency` for deny and a permission failure. */
  conclusion: 'agreement' | 'directional_consistency' | 'unavailable';
  /** What the comparison does not establish. */
  limitations: string[];
}

/** A signal that the policy sent for an attempt. */
export interface DenySignal {
  /** Its number. */
  signal: number;
  /** Such as `SIGSYS`. */
  name: string;
  /** How many came. */
  delta: number;
}

/** One probe: what was expected, predicted and observed. */
export interface StepReport {
  /** The step's id. */
  step_id: string;
  /** What the author expected. */
  expect: Expectation | null;
  /** What the kernel did. */
  verdict: Verdict;
  /** Why the verdict is `inconclusive`. */
  reason: Reason | null;
  /** For `inconclusive` and `masked`: the cause in words. */
  message: string | null;
  /** For `bypassed`: the way that is open. */
  route: Route | null;
  /** Behind a launcher: the mount that decided. */
  mount: StepMount | null;
  /** What `met` was judged on. */
  evidence: 'kernel' | 'prediction';
  /** The errno that alone meets `deny`, if the author named one. */
  expect_errno?: string;
  /** Whether the expectation was met; null without one. */
  met: boolean | null;
  /** A prediction and a conclusive verdict about the same operation and target conflict. */
  mismatch: boolean;
  /** What the policy predicts. */
  sandbox_check: SandboxCheck;
  /** What happened when the worker tried. */
  attempt: AttemptRecord;
  /** The signal that the policy sent for the attempt. */
  deny_signal: DenySignal | null;
  /** How the prediction and the attempt relate. */
  comparison: Comparison;
  /** False on `agreement`, otherwise null. No run can establish drift. */
  drift: false | null;
}

/** How a process ended. */
export interface Subprocess {
  /** Its process id. */
  pid: number;
  /** Present if it exited. */
  exit_code?: number;
  /** Present if a signal ended it. */
  term_signal?: number;
  /** Whether it has been waited for. */
  reaped: boolean;
}

/** The worker or, behind a launcher, the launcher. */
export interface RunnerSubprocess extends Subprocess {
  /** Some steps were not finished. */
  partial_steps: boolean;
  /** The ready byte came within a second. A late one does no harm. */
  ready_byte_received: boolean;
  /** The worker reached its end. */
  done_observed: boolean;
  /** Why the wait for it ended. */
  poll_stop_reason: 'done' | 'child_reaped' | 'sentinel_deadline' | 'wait_error';
  /** How many times a fresh worker took over from one that the policy killed. */
  restarts: number;
  /** What a launcher printed on standard output, other than the worker's records. */
  stdout?: string;
  /** What a launcher printed on standard error. */
  stderr?: string;
  /** The evidence behind `order: 'query_first'`. */
  ordering: {
    /** Every prediction was made before the release. */
    collection_closed_before_proceed: boolean;
    /** The worker was released. */
    proceed_set: boolean;
    /** The worker acknowledged it. */
    proceed_observed: boolean;
    /** What became of the macOS validator. */
    validator_disposition: 'not_invoked' | 'not_needed' | 'not_spawned' | 'reaped' | 'unconfirmed';
  };
}

/** The process that asks macOS about the worker. */
export interface ValidatorSubprocess extends Subprocess {
  /** How many verdicts it gave. */
  records: number;
}

/** What the unified log of macOS has on a run. It drops lines, so a missing one proves nothing. */
export interface SandboxLogCapture {
  /** Such as `Sandbox: policywitness-worker(501) deny(1) file-read-data /private/etc/hosts`. */
  lines: string[];
  /** Why the log could not be read to its end. */
  error: string | null;
}

/** The machine that made a report. */
export interface Host {
  /** As `process.platform`. */
  platform: string;
  /** As `process.arch`. */
  arch: string;
  /** The kernel's release. */
  release: string;
  /** 0 where there is no Landlock. */
  landlock_abi: number;
}

/** What was really applied. */
export interface EnforcementReport {
  /** `landlock`, `seccomp`, `seatbelt` or `command`; several joined by `+`; or `none`. */
  backend: string;
  /** The kernel got a translation of the policy. Such a run is no evidence about Seatbelt. */
  lowered: boolean;
  /** What the policy says and the run did not enforce exactly. */
  gaps: Gap[];
}

/** What every report has. */
export interface ReportBase {
  /** The version of the report format. */
  schema_version: 2;
  /** From the specimen. */
  specimen_id: string | null;
  /** From the specimen. */
  run_kind?: string;
  /** `prediction`: nothing was attempted, and expectations were judged on predictions alone. */
  evidence: 'kernel' | 'prediction';
  /** The machine that made the report. */
  host: Host;
  /** The worker's process id, or this process's if there was no worker. */
  pid: number;
  /** Absent if the policy did not load. */
  policy_format?: Format | 'stack';
  /** Of the policy's text, after augments. For a stack, of its policies' hashes, one a line. */
  policy_sha256?: string;
  /** The files that an SBPL profile imported. */
  policy_imports?: {
    /** Where it was found. */
    path: string;
    /** Of its text. */
    sha256: string;
  }[];
  /** What was really applied. */
  enforcement: EnforcementReport;
  /** Every right or rule that was dropped, and why, and anything else that deserves a look. */
  warnings: string[];
  /** The worker confirmed that the policy was in force. */
  sandboxed_after_apply?: boolean;
  /** One for each step of an accepted plan, whatever happened to the worker. */
  steps: StepReport[];
  /** Absent if no process was started. */
  runner_subprocess?: RunnerSubprocess;
  /** Absent if no validator was started. */
  validator_subprocess?: ValidatorSubprocess;
  /** With the option `denialLog`, on macOS, if a process was started. */
  sandbox_log_capture?: SandboxLogCapture;
  /** From the specimen. */
  test_overrides?: TestOverrides;
}

/** The run completed, whatever was denied. */
export interface CompletedReport extends ReportBase {
  /** The outcome. */
  normalized_outcome: 'ok';
  /** Every step with an `expect` met it. */
  passed: boolean;
  /** 0, since the run completed. */
  rc: 0;
  /** A completed run has no error. */
  error?: undefined;
}

/** What every report of a failed run has. */
export interface FailureBase extends ReportBase {
  /** A failed run never passes. */
  passed: false;
  /** 1, since the run failed. */
  rc: 1;
  /** What went wrong. */
  error: string;
}

/** The specimen was refused. */
export interface BadRequestReport extends FailureBase {
  /** The outcome. */
  normalized_outcome: 'bad_request';
  /** Such as `probe_plan[3].expect`. */
  field: string;
}

/** The policy cannot be read or does not compile. */
export interface BadPolicyReport extends FailureBase, Pick<Rule, 'file' | 'line' | 'column' | 'pointer'> {
  /** The outcome. */
  normalized_outcome: 'bad_policy';
}

/** The run could not start, or did not complete. */
export interface FailedReport extends FailureBase {
  /** The outcome. */
  normalized_outcome:
    | 'sandbox_unavailable'
    | 'libsandbox_unavailable'
    | 'worker_spawn_failed'
    | 'sandbox_apply_failed'
    | 'runner_timeout'
    | 'runner_sandbox_denied'
    | 'runner_failed'
    | 'validator_spawn_failed'
    | 'validator_no_reply'
    | 'validator_decode_failure'
    | 'validator_unavailable';
}

/** What `witness` resolves to. `normalized_outcome` tells the kinds apart. */
export type Report = CompletedReport | BadRequestReport | BadPolicyReport | FailedReport;
