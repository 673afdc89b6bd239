import { describePlace } from '../policy/errors.js';
import type { Rule } from '../policy/policy.js';
import { findAction } from '../specimen/attempts.js';
import { shorten } from '../support/issues.js';
import { type Cell, paint, printable, printableLines, table } from '../support/terminal.js';
import { adviseOnStep } from './advice/step.js';
import {
  countPredicted,
  describeMount,
  describeNearMiss,
  describeRoute,
  type LabelledLine,
} from './describe.js';
import { type StoredReport, upgradeReport } from './stored.js';
import type { AttemptRecord, Report, StepReport } from './types.js';

const LONGEST_RULE = 120;

/** The options of `formatReport`. */
export interface FormatOptions {
  /** Use ANSI colours. The default is false. */
  color?: boolean | undefined;
}

type Requested = Pick<
  AttemptRecord,
  | 'requested_kind'
  | 'requested_action'
  | 'requested_path'
  | 'requested_to'
  | 'requested_args'
  | 'requested_protocol'
  | 'requested_type'
  | 'requested_via'
>;

/** `read /etc/hosts`, `rename /a -> /b`, `connect tcp 127.0.0.1:80` */
export function describeProbe(attempt: Requested): string {
  const { requested_kind: kind, requested_action: action, requested_to: to } = attempt;
  const args = attempt.requested_args?.map((value) =>
    /^\S+$/.test(String(value)) ? value : JSON.stringify(value),
  );
  return [
    findAction(kind, action) ?? `${kind}/${action}`,
    attempt.requested_protocol,
    attempt.requested_type,
    attempt.requested_path,
    attempt.requested_via && 'through the proxy',
    to && `-> ${to}`,
    args && shorten(args.join(' '), 60),
  ]
    .filter(Boolean)
    .join(' ');
}

/** `denied (EACCES)`, `allowed (exit 127)`, `inconclusive (control_failed)` */
export function describeVerdict({ verdict, reason, route, attempt, deny_signal }: StepReport): string {
  if (verdict === 'bypassed') return `${verdict} (${route?.via})`;
  const exit = attempt.child_term_signal
    ? `signal ${attempt.child_term_signal}`
    : `exit ${attempt.child_exit_code}`;
  const detail = reason ?? attempt.errno_name ?? deny_signal?.name ?? (attempt.child_pid ? exit : undefined);
  return detail ? `${verdict} (${detail})` : verdict;
}

/** `deny`, `deny (EROFS)`, `allow (exit 1)` */
export function describeExpectation({ expect, expect_errno, attempt }: StepReport): string {
  if (expect === 'deny' && expect_errno) return `deny (${expect_errno})`;
  if (expect === 'allow' && attempt.expected_exit_code !== undefined)
    return `allow (exit ${attempt.expected_exit_code})`;
  return expect ?? '-';
}

/** Where a rule stands: `policy[1] agent.sb:3:1`, or nothing. */
export function describeRulePlace(rule: Rule): string {
  return [rule.layer === undefined ? '' : `policy[${rule.layer}]`, describePlace(rule)]
    .filter(Boolean)
    .join(' ');
}

/** A rule on one line, with its place. */
export function describeRule(rule: Rule, longest = LONGEST_RULE): string {
  const place = describeRulePlace(rule);
  return shorten(rule.text.replace(/\s*\n\s*/g, ' '), longest) + (place && `  [${place}]`);
}

/** A report as a table for people: what was expected, predicted and observed, and the deciding rule. */
export function formatReport(stored: StoredReport, { color = false }: FormatOptions = {}): string {
  const report = upgradeReport(stored);
  const heading = ['', 'probe', 'expected', 'predicted', 'observed', 'deciding rule'].map(
    (title): Cell => [title, 'dim'],
  );
  const attempted = report.evidence === 'kernel';
  const [top, ...rows] = table([heading, ...report.steps.map((step) => makeRow(step, attempted))], color);
  const lines = report.steps.length ? [top as string] : [];
  report.steps.forEach((step, index) => {
    lines.push(rows[index] as string);
    for (const note of listNotes(step, report)) lines.push(paint(`     ${printable(note)}`, 'dim', color));
  });
  if (lines.length) lines.push('');
  for (const warning of report.warnings)
    lines.push(`${paint('warning:', 'yellow', color)} ${printable(warning)}`);
  if (report.error !== undefined) {
    lines.push(
      `${paint(`${report.normalized_outcome}:`, 'red', color)} ${printableLines(report.error, '  ')}`,
    );
  }
  const result = paint(report.passed ? 'passed' : 'FAILED', report.passed ? 'green' : 'red', color);
  return [...lines, `${result}: ${summarise(report)}`].join('\n');
}

const MARKS = { true: ['✓', 'green'], false: ['✗', 'red'], null: '' } as const;

function makeRow(step: StepReport, attempted: boolean): Cell[] {
  const { outcome, rule } = step.sandbox_check;
  const doubt = step.reason ? 'yellow' : undefined;
  return [
    MARKS[`${step.met}`],
    describeProbe(step.attempt),
    describeExpectation(step),
    outcome === 'allow' || outcome === 'deny' ? outcome : '-',
    attempted ? [describeVerdict(step), step.met === false ? 'red' : doubt] : '-',
    rule ? describeRule(rule) : '-',
  ];
}

function listNotes(step: StepReport, report: Report): string[] {
  const { rule, error, result_source, path_diagnostics } = step.sandbox_check;
  const always: LabelledLine[] = [
    ['', step.reason !== 'not_run' && step.message !== step.route?.description && step.message],
    ['mismatch', step.mismatch && 'the prediction and the kernel disagree'],
    ['', step.met !== null && step.evidence !== report.evidence && 'judged on the prediction'],
    ...describeRoute(step, report),
  ];
  const ifUnmet = (): LabelledLine[] => [
    ['', describeNearMiss(step)],
    ['', path_diagnostics && `the path resolves to ${path_diagnostics.realpath_resolved}`],
    ['', step.reason === 'not_run' && result_source === 'model' && error],
    ['mount', step.mount && describeMount(step.mount)],
    // The cause comes at the end of a rule's text.
    ['rule', rule && rule.text.length > LONGEST_RULE && describeRule({ text: rule.text }, 5 * LONGEST_RULE)],
    ['try', adviseOnStep(step, report)],
  ];
  return [...always, ...(step.met === false ? ifUnmet() : [])].flatMap(([label, text]) =>
    text ? (label && `${label}: `) + text : [],
  );
}

function countExpectations(report: Report): string {
  const expected = report.steps.filter((step) => step.met !== null);
  if (expected.length === 0)
    return report.passed ? 'nothing was expected, since no step has an expect' : 'the run did not complete';
  return `${expected.filter((step) => step.met).length} of ${expected.length} expectations met${countPredicted(report)}`;
}

function summarise(report: Report): string {
  const { evidence, enforcement, host } = report;
  const count = countExpectations(report);
  if (evidence === 'prediction') return `${count}, by prediction alone: nothing was attempted`;
  if (enforcement.backend === 'none') return count;
  const gaps = enforcement.gaps.length ? `, ${enforcement.gaps.length} listed in enforcement.gaps` : '';
  const lowered = enforcement.lowered ? ` (SBPL lowered, no evidence about Seatbelt${gaps})` : '';
  return printable(`${count}, under ${enforcement.backend} on ${host.platform} ${host.release}${lowered}`);
}
