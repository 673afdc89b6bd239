import type { Rule } from '../../policy/policy.js';
import type { Report, StepReport } from '../../report/types.js';
import type { Specimen } from '../../request/specimen.js';
import type { Action } from '../../specimen/access.js';
import type { Via } from '../../specimen/via.js';
import type { DiffOptions } from '../types.js';

/** The builders that `mustDeny` and `mustAllow` can name. */
export type FileAction =
  | 'read'
  | 'list'
  | 'write'
  | 'access'
  | 'create'
  | 'mkdir'
  | 'symlink'
  | 'link'
  | 'unlink'
  | 'rmdir'
  | 'rename'
  | 'truncate'
  | 'chmod'
  | 'chown'
  | 'utimes'
  | 'setxattr';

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
  /** Globs for the paths that no requirement covers, with all beneath them. They are not read. */
  exclude?: readonly string[] | undefined;
  /** A 32-bit integer. The default is random or, with `shard`, 0. */
  seed?: number | undefined;
  /** How many probes or sequences look for mismatches. The default is every systematic one and 1,000 random ones. */
  runs?: number | undefined;
  /** The part of those probes to run. Every shard proves every requirement. */
  shard?: Shard | undefined;
}

/** One cause of trouble, with the simplest steps that show it. */
export interface Finding {
  /** `violation`: the policy breaks a requirement. `mismatch`: the kernel contradicted the prediction. */
  kind: 'violation' | 'mismatch';
  /** Replays it, and has no `mutable`. A violation's specimen fails; with `evidence: 'prediction'` if it is unconfirmed. */
  specimen: Specimen;
  /** The report of the specimen's last step. It is a prediction, unless the kernel can be given that very step. */
  step: StepReport;
  /** The kernel agrees: it was given the step itself, a twin of its target, or a harmless question. */
  confirmed: boolean;
  /** The entry that was violated, such as `mustDeny[0]`; null for a mismatch. */
  requirement: string | null;
  /** The covered path, where the last step names another: a link, a twin, or the place that it was moved to. */
  reaches: string | null;
  /** The route that breaks the requirement, if the direct call does not. */
  via: Via | null;
  /** Every action that showed this cause. */
  actions: Action[];
  /** How many accesses showed it. */
  count: number;
}

/** What is known of an entry of `mustDeny` or `mustAllow`. */
export interface Coverage {
  /** Such as `mustDeny[0]`. */
  requirement: string;
  /** Its path or glob, made absolute. */
  target: string;
  /** Each action is decided as required on every covered path, by every route, and after any moves. */
  proved: boolean;
  /** The actions for which that could not be shown. */
  unprovedActions: FileAction[];
  /** Why it is not proved; null if it is. */
  reason: string | null;
  /** How many of its accesses the kernel answered conclusively. */
  conclusive: number;
  /** Its actions for which the kernel answered none, so that only the model speaks for them. */
  untestedActions: FileAction[];
}

/** A run that did not complete. */
export interface RunFailure {
  /** Its report's `normalized_outcome`. */
  outcome: Exclude<Report['normalized_outcome'], 'ok'>;
  /** What went wrong. */
  error: string;
}

/** What `fuzz` resolves to. */
export interface FuzzResult {
  /** Every requirement is proved, there is no finding, and no run failed. */
  passed: boolean;
  /** Gives the same campaign again. */
  seed: number;
  /** How many probes or sequences were tried in the search for mismatches. */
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
  /** The time budget ended the call. */
  timedOut: boolean;
}
