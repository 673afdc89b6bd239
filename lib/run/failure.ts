import type { FailedReport } from '../report/types.js';

/** An outcome other than `ok`, for a specimen and a policy that were accepted. */
export class RunError extends Error {
  readonly outcome: FailedReport['normalized_outcome'];

  constructor(outcome: FailedReport['normalized_outcome'], message: string) {
    super(message);
    this.outcome = outcome;
  }
}
