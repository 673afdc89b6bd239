import type { CompletedReport, Report } from '../report/types.js';
import type { Specimen } from '../request/specimen.js';
import { witness } from '../run/witness.js';
import type { WitnessOptions } from '../specimen/types.js';
import { explainFailure } from './failure/explain.js';

/** What `assertPolicy` throws. Its message explains every unmet expectation. */
export class PolicyAssertionError extends Error {
  /** Tells it apart where `instanceof` cannot, as across module systems. */
  override readonly name = 'PolicyAssertionError';
  readonly #report: Report;

  constructor(message: string, report: Report) {
    super(message);
    this.#report = report;
  }

  /** The whole report. It is a getter, so that printing the error does not print every step. */
  get report(): Report {
    return this.#report;
  }
}

/**
 * Runs a specimen, and resolves to its report if every expectation was met. For node:test and build scripts.
 *
 * @throws PolicyAssertionError if one was not, if the run failed, or if no step has an `expect`.
 */
export async function assertPolicy(specimen: Specimen, options?: WitnessOptions): Promise<CompletedReport> {
  const report = await witness(specimen, options);
  if (!report.passed) throw new PolicyAssertionError(explainFailure(report, specimen?.policy), report);
  if (report.steps.every((step) => step.expect === null)) {
    throw new PolicyAssertionError(
      "no step has an expect, so nothing was asserted; write probe.read(path, { expect: 'deny' })",
      report,
    );
  }
  return report;
}
