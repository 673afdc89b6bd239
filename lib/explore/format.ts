import { describeProbe, describeRule, describeVerdict, type FormatOptions } from '../report/format.js';
import type { Step } from '../specimen/types.js';
import { type Cell, paint, printable, printableLines, table } from '../support/terminal.js';
import type { Change, Coverage, DiffResult, Finding, FuzzResult } from './types.js';

const LISTED_RULES = 10;

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;

export function describeStep({ attempt: { kind, action, target, to, args, protocol } }: Step): string {
  return describeProbe({
    requested_kind: kind,
    requested_action: action,
    requested_path: target,
    requested_to: to,
    requested_args: args && [...args],
    requested_protocol: protocol,
  });
}

function alike({ actions, count }: Finding | Change): string | false {
  return count > 1 && `${counted(count, 'probe')} with this cause: ${actions.join(', ')}`;
}

export function notes(lines: readonly (string | false | null)[], color: boolean): string[] {
  return lines.flatMap((line) => (line ? paint(`    ${printable(line)}`, 'dim', color) : []));
}

export const limitLines = (limits: readonly string[], color: boolean): string[] =>
  limits.map((limit) => `${paint('limit:', 'yellow', color)} ${printable(limit)}`);

/** The result of `fuzz` for people: each finding with its steps and its rule, and then what was not tested. */
export function formatFindings(result: FuzzResult, { color = false }: FormatOptions = {}): string {
  const { passed, findings, failures, coverage, unusedRules, limits, runs, conclusive, seed } = result;
  const unused = unusedRules.slice(0, LISTED_RULES).map((rule) => describeRule(rule));
  if (unusedRules.length > LISTED_RULES) unused.push(`and ${unusedRules.length - LISTED_RULES} more`);
  const verdict = paint(passed ? 'passed' : 'FAILED', passed ? 'green' : 'red', color);
  return [
    ...findings.flatMap((finding) => [...findingLines(finding, color), '']),
    ...failures.map(
      ({ outcome, error }) => `${paint(`${outcome}:`, 'red', color)} ${printableLines(error, '  ')}`,
    ),
    ...coverage.flatMap((entry) => coverageLine(entry, color)),
    ...(unused.length ? [`${counted(unusedRules.length, 'rule')} decided no conclusive probe:`] : []),
    ...notes(unused, color),
    ...limitLines(limits, color),
    `${verdict}: ${counted(findings.length, 'finding')} in ${counted(runs, 'probe')}, ${conclusive.toLocaleString('en-US')} conclusive (seed ${seed})`,
  ].join('\n');
}

function findingLines(finding: Finding, color: boolean): string[] {
  const { kind, requirement, specimen, step, reaches, destructive } = finding;
  const { outcome, rule } = step.sandbox_check;
  const heading = kind === 'violation' ? `violation of ${requirement}:` : 'mismatch:';
  const steps = specimen.probe_plan.map(describeStep).join(', then ');
  const wanted = kind === 'violation' ? `expected ${step.expect}` : `predicted ${outcome}`;
  return [
    `${paint(heading, 'red', color)} ${printable(steps)}`,
    ...notes(
      [
        `${wanted}, observed ${describeVerdict(step)}`,
        reaches && `it reaches ${reaches}`,
        rule && `rule: ${describeRule(rule)}`,
        alike(finding),
        destructive && 'replaying its specimen may move, empty or remove an existing entry',
      ],
      color,
    ),
  ];
}

function coverageLine(
  { requirement, target, conclusive, untestedActions, reason }: Coverage,
  color: boolean,
): string[] {
  if (untestedActions.length === 0) return [];
  const label = conclusive ? paint('partly tested:', 'yellow', color) : paint('untested:', 'red', color);
  const text = `${requirement} (${target}) had no conclusive probe of ${untestedActions.join(', ')}: ${reason}`;
  return [`${label} ${printable(text)}`];
}

/** The result of `diff` for people: `+` for what is newly allowed and `-` for what is newly denied, with the rules. */
export function formatChanges(
  { changes, compared, limits, timedOut }: DiffResult,
  { color = false }: FormatOptions = {},
): string {
  const rows = table(
    changes.map(({ probe, after, confirmed }): Cell[] => [
      after === 'allow' ? ['+ allowed', 'red'] : ['- denied', 'green'],
      describeStep(probe),
      confirmed ? 'confirmed' : ['predicted', 'yellow'],
    ]),
    color,
  );
  const lines = changes.flatMap((change, index) => {
    const { beforeRule, afterRule } = change;
    const rules = [
      beforeRule && `before: ${describeRule(beforeRule)}`,
      afterRule && `after:  ${describeRule(afterRule)}`,
    ];
    return [rows[index] as string, ...notes([...rules, alike(change)], color)];
  });
  const allowed = changes.filter(({ after }) => after === 'allow').length;
  const summary = changes.length
    ? `${allowed} newly allowed, ${changes.length - allowed} newly denied`
    : 'no change';
  return [
    ...lines,
    ...(lines.length ? [''] : []),
    ...limitLines(limits, color),
    `${timedOut ? 'incomplete: ' : ''}${summary} in ${counted(compared, 'probe')}`,
  ].join('\n');
}
