import type { NodeType, Protocol } from './access.js';
import type { Via } from './via.js';

/** What the author of a probe expects the sandbox to do. */
export type Expectation = 'allow' | 'deny';

/** Whose object a target is, behind a launcher. */
export type Side = 'host' | 'sandbox';

/** Which other ways to the same end count against a denial. `false` asks about the one call alone. */
export type Routes =
  | boolean
  | {
      /** The routes that are accepted. */
      except: readonly Via[];
    };

/** What a worker tries. The `probe` builders write these. */
export interface Attempt {
  /** The family, such as `file`. */
  kind: string;
  /** What is done, such as `open_read`. */
  action: string;
  /** A path, a `host:port`, a pid or a name. */
  target: string;
  /** The second path of `link` and `rename`, or the text of a `symlink`. */
  to?: string | undefined;
  /** The arguments of a program, or of a system call (integers, or strings for 64-bit values). */
  args?: readonly (string | number)[] | undefined;
  /** For `connect` and `bind`. The default is `tcp`. */
  protocol?: Protocol | undefined;
  /** A program's environment. */
  env?: Readonly<Record<string, string>> | undefined;
  /** A program's working directory. */
  cwd?: string | undefined;
  /** The exit code that meets `expect: 'allow'`. The default is 0. */
  exit_code?: number | undefined;
  /** How long a program may run. The default is 10,000. */
  timeout_ms?: number | undefined;
  /** What `mknod` makes. */
  type?: NodeType | 'char' | 'sock' | undefined;
  /** For `connect`: ask the sandbox's proxy for a tunnel. */
  via?: 'proxy' | undefined;
}

/** A question for a policy, in SBPL's vocabulary. */
export interface SandboxQuery {
  /** Such as `file-read-data`. */
  operation: string;
  /** What the operation is on. Leaving it out is the same as the kind `none`. */
  filter?:
    | {
        /** Such as `path`, `global_name` or `remote_ip`. */
        kind: string;
        /** A path, a name, a `host:port` or a number. */
        value?: string | number | null | undefined;
        /** For `remote_ip` and `local_ip`. */
        protocol?: Protocol | undefined;
      }
    | undefined;
}

/** One probe. */
export interface Step {
  /** Unique in its plan. The default is made from the step's position. */
  step_id?: string | undefined;
  /** What the worker tries. */
  attempt: Attempt;
  /** What the policy is asked. The default is derived from the attempt. */
  sandbox_check?: SandboxQuery | undefined;
  /** What the author expects. */
  expect?: Expectation | undefined;
  /** `deny` is met only by this errno, such as `EROFS`. */
  expect_errno?: string | undefined;
  /** Which other routes count against a denial. The default is all of them. */
  routes?: Routes | undefined;
  /** Whose object the target is, behind a launcher. */
  side?: Side | undefined;
}

/** Faults to inject, for testing programs that read reports. They are echoed in the report. */
export interface TestOverrides {
  /** The libsandbox to load. */
  libsandbox_path?: string | undefined;
  /** The worker to spawn. */
  worker_executable_path?: string | undefined;
  /** The validator to spawn. */
  validator_executable_path?: string | undefined;
  /** The program to run in place of /usr/bin/log. */
  log_executable_path?: string | undefined;
  /** The run's deadline; at least 50 is used. */
  worker_timeout_ms?: number | undefined;
  /** The validator's deadline; at least 50 is used. */
  validator_io_timeout_ms?: number | undefined;
  /** The worker sleeps before its ready byte. */
  worker_pre_ready_hang_ms?: number | undefined;
  /** The worker sleeps after its last attempt. */
  worker_post_apply_hang_ms?: number | undefined;
  /** The worker sends itself this signal after its last attempt. */
  worker_post_apply_kill_signal?: number | undefined;
}

/** The options of `witness`. */
export interface WitnessOptions {
  /** The deadline of the run, not counting time in the queue. The default is 60,000. */
  timeoutMs?: number | undefined;
  /** Ends the run. The promise rejects with the signal's reason once everything is cleaned up. */
  signal?: AbortSignal | undefined;
  /** With `prediction`, nothing is attempted, and expectations are judged on what `predict` says. */
  evidence?: 'kernel' | 'prediction' | undefined;
  /** On macOS, adds the run's denials from the unified log, which is slow and drops lines. The default is false. */
  denialLog?: boolean | undefined;
  /** Which other routes count against a denial, in every step. A step's own exceptions are added. */
  routes?: Routes | undefined;
}
