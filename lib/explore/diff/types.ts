import type { Rule } from '../../policy/policy.js';
import type { Action } from '../../specimen/access.js';
import type { Expectation, SandboxQuery, Step } from '../../specimen/types.js';

/** One cause of different answers, with an access that shows it. */
export interface Change {
  /** The example as a probe; null where no builder fits. */
  probe: Step | null;
  /** The example as an operation and a filter. */
  query: SandboxQuery;
  /** The first policy's answer. It equals `after` where only the errno, the signal or a modifier differs. */
  before: Expectation;
  /** The second policy's answer. */
  after: Expectation;
  /** Why the change may not be real; null if it is certain. */
  doubt: string | null;
  /** What it takes beyond this host, such as `the architecture is arm64`; null if nothing. */
  when: string | null;
  /** The modifier of SBPL with which the access is allowed, if that is what changed. */
  modifier: string | null;
  /** The kernel gave these answers on both sides. */
  confirmed: boolean;
  /** The rule that decides in the first policy; null for a launcher, or if it does not govern the access. */
  beforeRule: Rule | null;
  /** The same in the second policy. */
  afterRule: Rule | null;
  /** Every probe builder whose answer changed for this cause. */
  actions: Action[];
  /** Every operation whose answer changed for this cause. */
  operations: string[];
  /** Every system call that it concerns, and a name or a port for each filter. Empty for paths. */
  names: string[];
  /** How many sets of accesses, or behind a launcher how many probes, showed it. */
  count: number;
}

/** What `diff` resolves to. */
export interface DiffResult {
  /** No change has `after: 'allow'`, and the time did not run out. */
  passed: boolean;
  /** What is newly allowed, what may be, and then what is newly denied. */
  changes: Change[];
  /** How many sets of accesses and probes were compared. */
  compared: number;
  /** What was left out, and why. */
  limits: string[];
  /** The time budget ended the comparison, so there may be more changes. */
  timedOut: boolean;
}
