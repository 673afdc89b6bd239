import type { PolicyInput } from '../../policy/formats.js';
import type { LintFinding, Rule } from '../../policy/policy.js';
import { adviseOnRun } from '../../report/advice/run.js';
import { adviseOnStep } from '../../report/advice/step.js';
import {
  countPredicted,
  describeMount,
  describeNearMiss,
  describeRoute,
  type LabelledLine,
} from '../../report/describe.js';
import {
  describeExpectation,
  describeProbe,
  describeRule,
  describeRulePlace,
  describeVerdict,
} from '../../report/format.js';
import type { Report, StepReport } from '../../report/types.js';
import { lint } from '../../run/predict.js';
import { describeErrno } from '../../support/errno.js';
import { shorten } from '../../support/issues.js';
import { printable, printableLines } from '../../support/terminal.js';
import { excerpt } from './excerpt.js';

const MOST_EXPLAINED = 5;
const MOST_LISTED = 10;
const MOST_NOTES = 3;
const MOST_OUTPUT_LINES = 12;
const LONGEST_TEXT = 600;
const INDENT = ' '.repeat(13);

/** Why a report did not pass, in the manner of a compiler's error. Its length is bounded. */
export function explainFailure(report: Report, policy: PolicyInput): string {
  const paragraphs =
    report.normalized_outcome === 'ok' ? explainSteps(report, policy) : explainRun(report, policy);
  return paragraphs
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}

function explainRun(report: Exclude<Report, { normalized_outcome: 'ok' }>, policy: PolicyInput): string[][] {
  const underway = report.runner_subprocess?.ordering.proceed_observed;
  const stopped = underway && report.steps.find((step) => step.reason === 'not_run');
  return [
    [`the run failed with ${report.normalized_outcome}, which proves nothing about the policy`],
    [
      `  ${printableLines(shorten(report.error, 10_000), '  ')}`,
      ...(report.normalized_outcome === 'bad_policy' ? frame(report, policy) : []),
      ...fields([
        ['stopped at', stopped && describeProbe(stopped.attempt)],
        ['try', adviseOnRun(report)],
      ]),
    ],
  ];
}

function explainSteps(report: Report, policy: PolicyInput): string[][] {
  const expected = report.steps.filter((step) => step.met !== null);
  const unmet = expected.filter((step) => !step.met);
  const rest = unmet.slice(MOST_EXPLAINED);
  const listed = rest
    .slice(0, MOST_LISTED)
    .map((step) => `✗ ${line(title(step))}: expected ${describeExpectation(step)}, ${summary(step)}`);
  if (rest.length > MOST_LISTED) listed.push(`… and ${rest.length - MOST_LISTED} more`);
  return [
    [`${unmet.length} of ${expected.length} expectations not met${countPredicted(report)}, ${basis(report)}`],
    ...unmet.slice(0, MOST_EXPLAINED).map((step) => explainStep(step, report, policy)),
    listed,
    notes(report, policy),
  ];
}

function basis({ evidence, enforcement }: Report): string {
  if (evidence === 'prediction') return 'by prediction alone';
  if (enforcement.lowered) return `under SBPL lowered to ${enforcement.backend} (no evidence about Seatbelt)`;
  return `under ${enforcement.backend === 'command' ? 'the launcher' : enforcement.backend}`;
}

function title({ step_id, attempt }: StepReport): string {
  return describeProbe(attempt) + (/^step-\d+\+*$/.test(step_id) ? '' : `  (${step_id})`);
}

function summary(step: StepReport): string {
  if (step.evidence === 'kernel') return `observed ${describeVerdict(step)}`;
  return `predicted ${prediction(step)}${step.route ? `, but bypassed (${step.route.via})` : ''}`;
}

function prediction({ sandbox_check: { outcome } }: StepReport): string {
  return outcome === 'allow' || outcome === 'deny' ? outcome : 'nothing';
}

function explainStep(step: StepReport, report: Report, policy: PolicyInput): string[] {
  const { attempt, sandbox_check: check } = step;
  const attempted = report.evidence === 'kernel';
  const resolved = check.path_diagnostics?.realpath_resolved ?? attempt.observed_path;
  const errno = step.verdict === 'inconclusive' && attempt.errno ? describeErrno(attempt.errno) : '';
  const nearMiss = describeNearMiss(step);
  // The rule behind a prediction that agrees with the author did not cause the failure.
  const rule =
    check.outcome !== step.expect || step.mismatch || (nearMiss && step.expect === 'deny')
      ? check.rule
      : null;
  const cause = step.reason === 'not_run' && !attempted ? check.error : step.message;
  return [
    `✗ ${line(title(step))}`,
    ...fields([
      ['expected', describeExpectation(step)],
      ['observed', attempted && describeVerdict(step)],
      ['call', step.verdict === 'bypassed' && describeDirectCall(step)],
      ['error', !step.message?.includes(errno) && errno],
      ['predicted', (!attempted || check.rule !== null) && prediction(step)],
      ['judged', attempted && step.evidence === 'prediction' && 'on the prediction'],
      ['because', cause !== step.route?.description && cause],
      [cause ? 'and' : 'because', nearMiss],
      ['mismatch', step.mismatch && 'the kernel and the prediction disagree'],
      ['resolves', resolved !== attempt.requested_path && resolved !== null && `to ${resolved}`],
      ['mount', step.mount && describeMount(step.mount)],
      ...describeRoute(step, report),
    ]),
    ...output('stdout', attempt.stdout),
    ...output('stderr', attempt.stderr),
    ...(rule ? explainRule(rule, policy) : []),
    ...fields([['try', adviseOnStep(step, report)]]),
  ];
}

function describeDirectCall({ evidence, attempt, deny_signal }: StepReport): string {
  const how = attempt.errno_name ?? deny_signal?.name;
  const observed = how ? `refused with ${how}` : 'worked on a stand-in';
  return `${evidence === 'prediction' ? 'predicted to be refused' : observed}, but another route does the same job`;
}

function explainRule(rule: Rule, policy: PolicyInput): string[] {
  const source = frame(rule, policy);
  if (source.length === 0) return fields([['rule', describeRule(rule, LONGEST_TEXT)]]);
  const text = describeRule({ text: rule.text }, LONGEST_TEXT);
  const quoted = source[0]?.includes(text);
  return [
    ...fields([
      ['rule', !quoted && text],
      [quoted ? 'rule at' : 'at', describeRulePlace(rule)],
    ]),
    ...source,
  ];
}

function frame(place: Omit<Rule, 'text'>, policy: PolicyInput): string[] {
  return excerpt(place, policy).map((text) => `    ${text}`);
}

/** What bears on the whole run. A rule that was dropped or shadowed is often the real cause. */
function notes(report: Report, policy: PolicyInput): string[] {
  const findings = mostTellingFirst(findLint(report, policy));
  const warnings = report.warnings.filter((text) => !findings.some(({ message }) => text.endsWith(message)));
  const hidden = Math.max(0, findings.length - MOST_NOTES) + Math.max(0, warnings.length - MOST_NOTES);
  return [
    ...findings
      .slice(0, MOST_NOTES)
      .flatMap(({ code, rule, message, fix }) => [
        `lint ${code}: ${line([describeRulePlace(rule), message].filter(Boolean).join(': '))}`,
        ...fields([['fix', fix]]),
      ]),
    ...warnings.slice(0, MOST_NOTES).map((warning) => `warning: ${line(warning)}`),
    ...(hidden ? [`… and ${hidden} more findings and warnings`] : []),
    ...output('launcher', report.runner_subprocess?.stderr),
  ];
}

/** Errors before warnings, and one of each code before the second of any. */
function mostTellingFirst(findings: readonly LintFinding[]): LintFinding[] {
  const firsts = new Set(new Map(findings.toReversed().map((finding) => [finding.code, finding])).values());
  const rank = (finding: LintFinding): number =>
    (firsts.has(finding) ? 0 : 2) + (finding.severity === 'error' ? 0 : 1);
  return findings.toSorted((a, b) => rank(a) - rank(b));
}

function findLint({ steps }: Report, policy: PolicyInput): LintFinding[] {
  // Many sound rulesets lack refer, and it bears on nothing but a move.
  const moves = steps.some(
    (step) => step.met === false && (step.attempt.requested_to ?? step.attempt.child_pid),
  );
  try {
    return lint(policy).filter(({ code }) => moves || code !== 'missing-refer');
  } catch {
    // The policy's file may have gone since the run, and the failure must still be explained.
    return [];
  }
}

function fields(rows: readonly LabelledLine[]): string[] {
  return rows.flatMap(([label, text]) => (text ? `  ${label}`.padEnd(INDENT.length) + line(text) : []));
}

/** The end of what a program printed, which is where it says why it failed. */
function output(label: string, text: string | undefined): string[] {
  if (!text?.trim()) return [];
  const lines = text.trimEnd().split(/\r?\n/);
  const shown = lines.length > MOST_OUTPUT_LINES ? ['…', ...lines.slice(-MOST_OUTPUT_LINES)] : lines;
  return shown.map((each, index) => (index ? INDENT : `  ${label}`.padEnd(INDENT.length)) + line(each));
}

function line(text: string): string {
  return printable(shorten(text, LONGEST_TEXT));
}
