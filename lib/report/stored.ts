import type { Report, StepReport } from './types.js';

/** A step as version 1 of the format has it. */
export interface StepReportV1 extends Omit<StepReport, 'route' | 'mount' | 'evidence' | 'expect_errno'> {}

/** What a report of version 1 has in place of today's fields. */
export interface FieldsV1 {
  /** The version of the report format. */
  schema_version: 1;
  /** No step is `bypassed`: that version did not look for other routes. */
  steps: StepReportV1[];
}

/** A report of version 1, as release 0.1 wrote it. */
export type ReportV1<Kind = Report> = Kind extends Report ? Omit<Kind, keyof FieldsV1> & FieldsV1 : never;

/** A report of any version. `schema_version` tells them apart. */
export type StoredReport = Report | ReportV1;

/** The same facts in today's shape, for code that only reads them. */
export function upgradeReport(report: StoredReport): Report {
  if (report.schema_version === 2) return report;
  const steps = report.steps.map((step) => ({
    ...step,
    route: null,
    mount: null,
    evidence: report.evidence,
  }));
  return { ...report, schema_version: 2, steps };
}
