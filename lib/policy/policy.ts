import type { Access, Protocol, Query } from '../specimen/access.js';
import type { Decision, Rule } from './decision.js';
import type { Disk } from './disk.js';
import type { FilterCompiler } from './seccomp/compiler.js';
import type { PolicySets, SetOptions } from './sets/types.js';

export type { Decision, Rule };

/** Something wrong with a policy. */
export interface LintFinding {
  /** The kind of mistake, such as `shadowed-rule`. */
  code: string;
  /** `error`: the policy does not do what it says. `warning`: it probably does not do what was meant. */
  severity: 'error' | 'warning';
  /** What really happens. */
  message: string;
  /** Where. */
  rule: Rule;
  /** What to change. */
  fix: string;
}

/** What a policy says and this run does not enforce exactly. */
export interface Gap {
  /** The operation, right or system call. */
  operation: string;
  /** Why it is not enforced as written. */
  reason: string;
  /** The rule concerned, if it is one rule. */
  rule?: Rule;
}

export interface Kernel {
  readonly platform: string;
  /** As `process.arch` names it. */
  readonly arch: string;
  readonly release: string;
  /** 0 where there is no Landlock. */
  readonly landlockAbi: number;
}

/** What a policy is judged against. One is made for each call, so nothing in it goes stale. */
export interface System {
  readonly kernel: Kernel;
  readonly disk: Disk;
  /** Runs the system's libseccomp. Only the enforcement of a seccomp policy asks. */
  readonly compileSeccomp: FilterCompiler;
  /** The policy is applied behind a launcher, whose files may not be those of `disk`. */
  readonly launched?: boolean;
  /** Ends slow work, such as a walk of the disk, when the call is aborted or its time is up. */
  readonly signal?: AbortSignal | undefined;
}

export interface Model {
  /** The policy's answer to everything that the attempt needs. */
  predict(access: Access): Decision;
  /** The answer to one operation. Without this, a query is turned into the access that it describes. */
  answer?(query: Query): Decision;
  /** What the kernel gets, where that bears on the other policies of a stack. */
  readonly layers?: readonly Layer[];
  /** The findings that bear on every answer, such as a rule that was dropped. `lint` reports them too. */
  readonly warnings?: readonly LintFinding[];
}

export interface LandlockLayer {
  readonly kind: 'landlock';
  readonly handledFs: number;
  readonly handledNet: number;
  readonly scoped: number;
  /** A `derived` grant comes from a directory listing: it is skipped if its entry is gone or is a link. */
  readonly paths: readonly { readonly path: string; readonly access: number; readonly derived?: boolean }[];
  readonly ports: readonly { readonly port: number; readonly access: number }[];
}

/** A seccomp filter, as an array of `struct sock_filter`. */
export interface BpfLayer {
  readonly kind: 'bpf';
  readonly program: Uint8Array;
}

export interface SeatbeltLayer {
  readonly kind: 'seatbelt';
  readonly source: string;
  readonly params: Readonly<Record<string, string>>;
}

/** One restriction that the worker applies to itself. */
export type Layer = LandlockLayer | BpfLayer | SeatbeltLayer;

/** A program that sets up a sandbox and runs the worker in it. */
export interface Launcher {
  readonly argv?: readonly string[] | undefined;
  readonly wrap?: ((command: string) => string | Promise<string>) | undefined;
  readonly cwd?: string | undefined;
  readonly env?: Readonly<Record<string, string | null | undefined>> | undefined;
}

/** A policy as this host enforces it. It never depends on the probe plan. */
export interface Enforcement extends Model {
  readonly backend: 'landlock' | 'seccomp' | 'landlock+seccomp' | 'seatbelt' | 'command';
  /** Whether the kernel gets a translation of the policy. */
  readonly lowered: boolean;
  readonly layers: readonly Layer[];
  readonly launcher?: Launcher;
  readonly gaps: readonly Gap[];
  readonly warnings: readonly LintFinding[];
  /** Why the kernel's answer says nothing about the policy, given this enforcement's own prediction. */
  explainGap?(access: Access, predicted: Decision): string | undefined;
  /** Why a program may fare otherwise here than under the policy itself, for the message of an `exec` step. */
  readonly execCaveat?: string | undefined;
  /** Whether this backend can deny the access with this errno. */
  deniesWith(access: Access, errno: number): boolean;
  /** Whether this backend can deny by killing with SIGSYS. */
  readonly kills: boolean;
}

/** A place where a policy's answer may change. `fuzz` and `diff` probe on both sides of it. */
export type Edge = { readonly rule: Rule } & (
  | { readonly kind: 'path'; readonly path: string }
  | { readonly kind: 'port'; readonly port: number; readonly protocol?: Protocol }
  /** `args` satisfies the rule's conditions, or just fails one. */
  | { readonly kind: 'syscall'; readonly name: string; readonly args: readonly bigint[] }
  | { readonly kind: 'sysctl' | 'machLookup'; readonly name: string }
);

/** A loaded policy of any format. It holds nothing about the disk, so it can serve many calls. */
export interface Policy {
  readonly format: string;
  /** What `policy_sha256` is the hash of; for SBPL, after augments. */
  readonly text: string;
  /** The other files that went into it. */
  readonly imports?: readonly { readonly path: string; readonly sha256: string }[];
  /** Whether loading it again could give another result, as when an import has changed or appeared. */
  isStale?(): boolean;
  /** What `predict` says. */
  model(system: System): Model;
  /** All that `model` decides, as sets of accesses. A launcher has none. */
  sets?(system: System, options: SetOptions): PolicySets;
  /** What would enforce it here. @throws SandboxUnavailable where nothing can. */
  chooseBackend(system: System): Pick<Enforcement, 'backend' | 'lowered'>;
  /** @throws SandboxUnavailable where this host cannot enforce it. */
  enforce(system: System): Enforcement | Promise<Enforcement>;
  lint(system: System): LintFinding[];
  edges(system: System): Edge[];
}
