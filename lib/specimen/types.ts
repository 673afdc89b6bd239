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

/** A macOS sandbox profile. On Linux it is lowered to Landlock and seccomp. */
export interface SbplPolicy {
  /** The format's name. */
  format: 'sbpl';
  /** The profile's text. Give this or `file`. */
  sbpl_source?: string | undefined;
  /** A file that holds the profile. */
  file?: string | undefined;
  /** The values of `(param "NAME")`. */
  params?: Readonly<Record<string, string>> | undefined;
  /** Named fragments to append, such as `exec_baseline`. */
  augments?: readonly string[] | undefined;
  /** Directories to search for `(import "name")`, before the system's. */
  import_paths?: readonly string[] | undefined;
  /** Accepted from specimens of the original macOS tool. Nothing is captured. */
  capture_applied_profile?: boolean | undefined;
  /** Accepted from specimens of the original macOS tool. */
  capture_nonce?: string | undefined;
}

/** A Landlock ruleset in the landlockconfig format. */
export interface LandlockPolicy {
  /** The format's name. */
  format: 'landlock';
  /** An object, or JSON or TOML text. Give this or `file`. */
  config?: object | string | undefined;
  /** A JSON or TOML file that holds the configuration. */
  file?: string | undefined;
  /** Act as a kernel of at most this Landlock ABI. */
  abi?: number | undefined;
}

/** A Docker, Podman or OCI seccomp profile. */
export interface SeccompPolicy {
  /** The format's name. */
  format: 'seccomp';
  /** An object, or JSON text. Give this or `file`. */
  profile?: object | string | undefined;
  /** A file that holds the profile. */
  file?: string | undefined;
  /** The capabilities that `includes` and `excludes` are judged by. The default is Docker's set. */
  capabilities?: readonly string[] | undefined;
}

/** A launcher, such as bwrap, srt or sandbox-exec, that sets the sandbox up itself. */
export interface CommandPolicy {
  /** The format's name. */
  format: 'command';
  /** The launcher and its arguments. The worker's command line is appended. Give this or `wrap`. */
  argv?: readonly string[] | undefined;
  /** Turns the worker's shell-quoted command line into the shell command that runs it sandboxed. */
  wrap?: ((command: string) => string | Promise<string>) | undefined;
  /** The launcher's working directory. */
  cwd?: string | undefined;
  /** Added to this process's environment for the launcher. `null` removes a variable. */
  env?: Readonly<Record<string, string | null | undefined>> | undefined;
}

/** A policy in any format. */
export type SinglePolicy = SbplPolicy | LandlockPolicy | SeccompPolicy | CommandPolicy;

/** A policy, or a stack of them that are applied in order and must all allow. */
export type PolicyInput = SinglePolicy | readonly SinglePolicy[];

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

/** Which worker runs the plan. */
export interface Runner {
  /** Your own copy of the worker: one signed with your entitlements, or placed where your launcher can see it. */
  executable?: string | undefined;
  /** From the original macOS tool. `byoxpc` needs `executable`, since there is no XPC service. */
  mode?: 'standard' | 'byoxpc' | undefined;
  /** From the original macOS tool; unused. */
  id?: string | undefined;
  /** From the original macOS tool; unused. */
  service?: string | undefined;
  /** From the original macOS tool; unused. */
  required_entitlements?: readonly string[] | undefined;
}

/** A policy and the probes to try under it. Plain JSON data, but for a launcher's `wrap`. */
export interface Specimen {
  /** For editors. */
  $schema?: string | undefined;
  /** The version of this format, 1. */
  schema_version?: number | undefined;
  /** Echoed in the report. */
  specimen_id?: string | undefined;
  /** Echoed in the report. */
  run_kind?: string | undefined;
  /** The policy under test. */
  policy: PolicyInput;
  /** The steps, which run in order in one process. */
  probe_plan: readonly Step[];
  /** Directories beneath which probes may remove, rename and change what they did not create. */
  mutable?: readonly string[] | undefined;
  /** Which worker runs the plan. */
  runner?: Runner | undefined;
  /** Faults to inject. */
  _test_overrides?: TestOverrides | undefined;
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
