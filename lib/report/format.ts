import { describePlace } from '../policy/errors.js';
import type { Rule } from '../policy/policy.js';
import { actionOf } from '../specimen/attempts.js';
import { shorten } from '../support/issues.js';
import { type Cell, paint, printable, printableLines, table } from '../support/terminal.js';
import type { AttemptRecord, Report, StepReport } from './types.js';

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
>;

/** `read /etc/hosts`, `rename /a -> /b`, `connect tcp 127.0.0.1:80` */
export function describeProbe(attempt: Requested): string {
  const { requested_kind: kind, requested_action: action, requested_to: to } = attempt;
  const args = attempt.requested_args?.map((value) =>
    /^\S+$/.test(String(value)) ? value : JSON.stringify(value),
  );
  return [
    actionOf(kind, action) ?? `${kind}/${action}`,
    attempt.requested_protocol,
    attempt.requested_path,
    to && `-> ${to}`,
    args && shorten(args.join(' '), 60),
  ]
    .filter(Boolean)
    .join(' ');
}

/** `denied (EACCES)`, `allowed (exit 127)`, `inconclusive (control_failed)` */
export function describeVerdict({ verdict, reason, attempt, deny_signal }: StepReport): string {
  const exit = attempt.child_term_signal
    ? `signal ${attempt.child_term_signal}`
    : `exit ${attempt.child_exit_code}`;
  const detail = reason ?? attempt.errno_name ?? deny_signal?.name ?? (attempt.child_pid ? exit : undefined);
  return detail ? `${verdict} (${detail})` : verdict;
}

/** Where a rule stands: `policy[1] agent.sb:3:1`, or nothing. */
export function describeRulePlace(rule: Rule): string {
  return [rule.layer === undefined ? '' : `policy[${rule.layer}]`, describePlace(rule)]
    .filter(Boolean)
    .join(' ');
}

/** A rule on one line, with its place. */
export function describeRule(rule: Rule, longest = 120): string {
  const place = describeRulePlace(rule);
  return shorten(rule.text.replace(/\s*\n\s*/g, ' '), longest) + (place && `  [${place}]`);
}

/** A report as a table for people: what was expected, predicted and observed, and the deciding rule. */
export function formatReport(report: Report, { color = false }: FormatOptions = {}): string {
  const heading = ['', 'probe', 'expected', 'predicted', 'observed', 'deciding rule'].map(
    (title): Cell => [title, 'dim'],
  );
  const attempted = report.evidence === 'kernel';
  const [top, ...rows] = table([heading, ...report.steps.map((step) => rowOf(step, attempted))], color);
  const lines = report.steps.length ? [top as string] : [];
  report.steps.forEach((step, index) => {
    lines.push(rows[index] as string);
    for (const note of notesOn(step)) lines.push(paint(`     ${printable(note)}`, 'dim', color));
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
  return [...lines, `${result}: ${summaryOf(report)}`].join('\n');
}

const MARKS = { true: ['✓', 'green'], false: ['✗', 'red'], null: '' } as const;

function rowOf(step: StepReport, attempted: boolean): Cell[] {
  const { outcome, rule } = step.sandbox_check;
  const doubt = step.reason ? 'yellow' : undefined;
  return [
    MARKS[`${step.met}`],
    describeProbe(step.attempt),
    step.expect ?? '-',
    outcome === 'allow' || outcome === 'deny' ? outcome : '-',
    attempted ? [describeVerdict(step), step.met === false ? 'red' : doubt] : '-',
    rule ? describeRule(rule) : '-',
  ];
}

function notesOn(step: StepReport): string[] {
  const resolved = step.sandbox_check.path_diagnostics?.realpath_resolved;
  return [
    step.reason === 'not_run' ? undefined : step.message,
    step.mismatch && 'mismatch: the prediction and the kernel disagree',
    step.met === false && resolved && `the path resolves to ${resolved}`,
    step.met === false &&
      step.reason === 'not_run' &&
      step.sandbox_check.result_source === 'model' &&
      step.sandbox_check.error,
  ].filter((note) => typeof note === 'string');
}

function summaryOf({ steps, evidence, enforcement, host }: Report): string {
  const expected = steps.filter((step) => step.met !== null);
  const count = `${expected.filter((step) => step.met).length} of ${expected.length} expectations met`;
  if (evidence === 'prediction') return `${count}, by prediction alone: nothing was attempted`;
  if (enforcement.backend === 'none') return count;
  const gaps = enforcement.gaps.length ? `, ${enforcement.gaps.length} listed in enforcement.gaps` : '';
  const lowered = enforcement.lowered ? ` (SBPL lowered, no evidence about Seatbelt${gaps})` : '';
  return printable(`${count}, under ${enforcement.backend} on ${host.platform} ${host.release}${lowered}`);
}
