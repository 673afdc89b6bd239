import { describeRule, describeVerdict, type FormatOptions } from '../../report/format.js';
import { paint, printable, printableLines } from '../../support/terminal.js';
import { counted, describeStep, limitLines, notes } from '../format.js';
import type { Coverage, Finding, FuzzResult } from './types.js';

const LISTED_RULES = 10;

/** The result of `fuzz` for people: each finding with its steps and its rule, and then each requirement. */
export function formatFindings(result: FuzzResult, { color = false }: FormatOptions = {}): string {
  const { passed, findings, failures, coverage, unusedRules, limits, runs, conclusive, seed } = result;
  const unused = unusedRules.slice(0, LISTED_RULES).map((rule) => describeRule(rule));
  if (unusedRules.length > LISTED_RULES) unused.push(`and ${unusedRules.length - LISTED_RULES} more`);
  const verdict = paint(passed ? 'passed' : 'FAILED', passed ? 'green' : 'red', color);
  const proved = `${coverage.filter((entry) => entry.proved).length} of ${counted(coverage.length, 'requirement')} proved`;
  const probes = `${counted(runs, 'probe')}, ${conclusive.toLocaleString('en-US')} conclusive (seed ${seed})`;
  return [
    ...findings.flatMap((finding) => [...formatFinding(finding, color), '']),
    ...failures.map(
      ({ outcome, error }) => `${paint(`${outcome}:`, 'red', color)} ${printableLines(error, '  ')}`,
    ),
    ...coverage.flatMap((entry) => formatCoverage(entry, color)),
    ...(unused.length ? [`${counted(unusedRules.length, 'rule')} decided no conclusive probe:`] : []),
    ...notes(unused, color),
    ...limitLines(limits, color),
    `${verdict}: ${counted(findings.length, 'finding')} in ${probes}${coverage.length ? `; ${proved}` : ''}`,
  ].join('\n');
}

function formatFinding(finding: Finding, color: boolean): string[] {
  const { kind, requirement, specimen, step, reaches, via, count, actions } = finding;
  const { rule } = step.sandbox_check;
  const heading = kind === 'violation' ? `violation of ${requirement}:` : 'mismatch:';
  const steps = specimen.probe_plan.map(describeStep).join(', then ');
  const lines = [
    describeEvidence(finding),
    reaches && `it is about ${reaches}`,
    via && `route: ${via}${step.route?.via === via ? `, ${step.route.description}` : ''}`,
    rule && `rule: ${describeRule(rule)}`,
    count > 1 && `${counted(count, 'probe')} with this cause: ${actions.join(', ')}`,
  ];
  return [`${paint(heading, 'red', color)} ${printable(steps)}`, ...notes(lines, color)];
}

function describeEvidence({ kind, step, confirmed }: Finding): string {
  if (kind === 'mismatch')
    return `predicted ${step.sandbox_check.outcome}, observed ${describeVerdict(step)}`;
  if (step.evidence === 'kernel') return `expected ${step.expect}, observed ${describeVerdict(step)}`;
  const opposite = step.expect === 'deny' ? 'allowed' : 'denied';
  const basis = confirmed
    ? 'as the kernel confirmed without a change to the entry'
    : 'by the model, unconfirmed';
  return `expected ${step.expect}, ${opposite} ${basis}`;
}

function formatCoverage(
  { requirement, target, proved, unprovedActions, reason }: Coverage,
  color: boolean,
): string[] {
  const name = printable(`${requirement} (${target})`);
  if (proved) return [`${paint('proved:', 'green', color)} ${name}`];
  return [
    `${paint('not proved:', 'red', color)} ${name} for ${unprovedActions.join(', ')}`,
    ...notes([reason], color),
  ];
}
