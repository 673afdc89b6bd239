/** The options of `diff`, which `fuzz` has too. */
export interface DiffOptions {
  /** Files and directories to take probes from, besides those that the policy names. */
  roots?: readonly string[] | undefined;
  /** Directories beneath which twins may be made: entries of the call's own, which are changed in place of yours. */
  mutable?: readonly string[] | undefined;
  /** A time budget. When it is spent, the call resolves with what it has, and `timedOut` is true. */
  timeoutMs?: number | undefined;
  /** Ends the call. The promise rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Whether to show progress when standard error is a terminal. The default is true. */
  progress?: boolean | undefined;
}
