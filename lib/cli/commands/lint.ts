import type { LintFinding } from '../../policy/policy.js';
import { describeRule } from '../../report/format.js';
import { lint } from '../../run/predict.js';
import { paint, printable } from '../../support/terminal.js';
import { parse } from '../arguments.js';
import { Exit } from '../exit.js';
import { OUTPUT_OPTIONS, printer } from '../output.js';
import { POLICY_OPTIONS, readPolicies } from '../policy-input.js';

const OPTIONS = { strict: { type: 'boolean' }, ...OUTPUT_OPTIONS, ...POLICY_OPTIONS } as const;

export async function main(args: string[]): Promise<number> {
  const { values, operands } = parse('lint', args, OPTIONS, ['the policy']);
  const print = printer(values);
  const [{ policy, directory }] = await readPolicies(operands, values);
  process.chdir(directory);
  const findings = lint(policy);
  await print(findings, (color) => formatLint(findings, color));
  return findings.some(({ severity }) => values.strict || severity === 'error') ? Exit.failed : Exit.passed;
}

function formatLint(findings: readonly LintFinding[], color: boolean): string {
  const paragraphs = findings.map(({ severity, code, message, rule, fix }) =>
    [
      `${paint(`${severity} ${code}:`, severity === 'error' ? 'red' : 'yellow', color)} ${printable(message)}`,
      `  ${paint('rule', 'dim', color)}  ${printable(describeRule(rule))}`,
      `  ${paint('fix', 'dim', color)}   ${printable(fix)}`,
    ].join('\n'),
  );
  const count = (severity: LintFinding['severity']): string => {
    const { length } = findings.filter((finding) => finding.severity === severity);
    return `${length} ${severity}${length === 1 ? '' : 's'}`;
  };
  return [...paragraphs, `${count('error')}, ${count('warning')}`].join('\n\n');
}
