import { checked, RequestError } from '../support/request-error.js';
import { reportSchema } from './schema.js';
import { type StoredReport, upgradeReport } from './stored.js';

/**
 * Validates a stored report, given as parsed JSON, and returns it unchanged.
 *
 * @throws TypeError, naming the field, if it is no report or contradicts itself.
 */
export function parseReport(data: unknown): StoredReport {
  if (typeof data === 'string')
    throw new RequestError(['report'], 'is text; pass it through JSON.parse first');
  const report = upgradeReport(checked(reportSchema, data, 'report'));
  report.steps.forEach((step, index) => {
    const fail = (field: string, reason: string): RequestError =>
      new RequestError(['report', 'steps', index, field], reason);
    if ((step.met === null) !== (step.expect === null)) throw fail('met', 'is null exactly when expect is');
    if ((step.reason === null) === (step.verdict === 'inconclusive')) {
      throw fail('reason', 'is given exactly when the verdict is inconclusive');
    }
    if ((step.drift === false) !== (step.comparison.conclusion === 'agreement')) {
      throw fail('drift', 'is false exactly when the conclusion is agreement');
    }
    if (step.verdict === 'bypassed' && !step.route) throw fail('route', 'is missing from a bypassed step');
    if (step.route && step.met) throw fail('met', 'is true although a route is open');
    if (report.passed && step.met === false) throw fail('met', 'is false in a report that passed');
  });
  return data as StoredReport;
}
