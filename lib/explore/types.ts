import type { Rule } from '../policy/policy.js';
import type { Report, StepReport } from '../report/types.js';
import type { Action, PathAction } from '../specimen/access.js';
import type { Expectation, Specimen, Step } from '../specimen/types.js';

/** The builders that `mustDeny` and `mustAllow` can name. */
export type FileAction = PathAction | 'symlink' | 'link' | 'rename';

/** Actions on a file or a directory, and on everything in it. */
export interface BeneathRequirement {
  /** The file or directory. */
  beneath: string;
  /** The names of probe builders, such as `read`. */
  actions: readonly FileAction[];
}

/** Actions on the paths that a glob matches. */
export interface GlobRequirement {
  /** In picomatch's syntax. Wildcards match names that start with a dot too. */
  glob: string;
  /** The names of probe builders, such as `read`. */
  actions: readonly FileAction[];
}

/** An entry of `mustDeny` or `mustAllow`. */
export type Requirement = BeneathRequirement | GlobRequirement;

/** The options of `diff`, which `fuzz` has too. */
export interface DiffOptions {
  /** Files and directories to take probes from, besides those that the policy names. */
  roots?: readonly string[] | undefined;
  /** Directories beneath which probes may add, move and remove entries. Every change is undone. */
  mutable?: readonly string[] | undefined;
  /** A time budget. When it is spent, the call resolves with what it has, and `timedOut` is true. */
  timeoutMs?: number | undefined;
  /** Ends the call. The promise rejects with the signal's reason once every change is undone. */
  signal?: AbortSignal | undefined;
  /** Whether to show progress when standard error is a terminal. The default is true. */
  progress?: boolean | undefined;
}

/** One part of a campaign. All parts need the same seed and options. */
export interface Shard {
  /** From 1 to `count`, as in Vitest's and Jest's `--shard`, or from 0, as in a CI matrix: 0 is the same as `count`. */
  index: number;
  /** How many parts there are. */
  count: number;
}

/** The options of `fuzz`. */
export interface FuzzOptions extends DiffOptions {
  /** What the sandbox must deny, by whichever name it is reached. */
  mustDeny?: readonly Requirement[] | undefined;
  /** What the sandbox must allow, unless `mustDeny` covers it. */
  mustAllow?: readonly Requirement[] | undefined;
  /** A 32-bit integer. The default is random or, with `shard`, 0. */
  seed?: number | undefined;
  /** How many probes or sequences the campaign has. The default is every systematic one and 1,000 random ones. */
  runs?: number | undefined;
  /** The part of the campaign to run. */
  shard?: Shard | undefined;
}

/** One cause of trouble, with the simplest probe that shows it. */
export interface Finding {
  /** `violation`: the kernel broke a requirement. `mismatch`: it contradicted the prediction. */
  kind: 'violation' | 'mismatch';
  /** Replays it. A violation's specimen fails. */
  specimen: Specimen;
  /** The report of the specimen's last step. */
  step: StepReport;
  /** The entry that was violated, such as `mustDeny[0]`; null for a mismatch. */
  requirement: string | null;
  /** The protected path, where the probe gets to it by another name. */
  reaches: string | null;
  /** Replaying the specimen may move, empty or remove an existing entry: `witness` undoes nothing beneath `mutable`. */
  destructive: boolean;
  /** Every action that showed this cause. */
  actions: Action[];
  /** How many probes showed it. */
  count: number;
}

/** How well an entry of `mustDeny` or `mustAllow` was tested. */
export interface Coverage {
  /** Such as `mustDeny[0]`. */
  requirement: string;
  /** Its path or glob, made absolute. */
  target: string;
  /** How many of its probes were conclusive. With none, the campaign does not pass. */
  conclusive: number;
  /** Its actions that had no conclusive probe. */
  untestedActions: FileAction[];
  /** Why, if there are any. */
  reason: string | null;
}

/** A run that did not complete. */
export interface RunFailure {
  /** Its report's `normalized_outcome`, or `unstable` for a violation that did not happen a second time. */
  outcome: Exclude<Report['normalized_outcome'], 'ok'> | 'unstable';
  /** What went wrong. */
  error: string;
}

/** What `fuzz` resolves to. */
export interface FuzzResult {
  /** There is no finding, no run failed, and every requirement had a conclusive probe. */
  passed: boolean;
  /** Gives the same campaign again. */
  seed: number;
  /** How many probes or sequences were tried. */
  runs: number;
  /** How many of them ended in a conclusive verdict. */
  conclusive: number;
  /** One for each cause: violations, and then mismatches. */
  findings: Finding[];
  /** The runs that failed. */
  failures: RunFailure[];
  /** One for each entry of `mustDeny`, and then of `mustAllow`. */
  coverage: Coverage[];
  /** The rules that name a path, a port or a call, and decided no conclusive probe. */
  unusedRules: Rule[];
  /** What was left out, and why. */
  limits: string[];
  /** The time budget ended the campaign. */
  timedOut: boolean;
}

/** One cause of different answers, with a probe that shows it. */
export interface Change {
  /** The probe. */
  probe: Step;
  /** The first policy's answer. */
  before: Expectation;
  /** The second policy's answer. */
  after: Expectation;
  /** The kernel gave a conclusive verdict on both sides. Otherwise at least one is a prediction. */
  confirmed: boolean;
  /** The rule that decides in the first policy; null for a launcher. */
  beforeRule: Rule | null;
  /** The rule that decides in the second policy; null for a launcher. */
  afterRule: Rule | null;
  /** Every action that showed this cause. */
  actions: Action[];
  /** How many probes showed it. */
  count: number;
}

/** What `diff` resolves to. */
export interface DiffResult {
  /** What is newly allowed, and then what is newly denied. */
  changes: Change[];
  /** How many probes had an answer on both sides. */
  compared: number;
  /** What was left out, and why. */
  limits: string[];
  /** The time budget ended the comparison, so there may be more changes. */
  timedOut: boolean;
}
