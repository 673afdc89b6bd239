import { describeProbe } from '../report/format.js';
import type { Step } from '../specimen/types.js';
import { paint, printable } from '../support/terminal.js';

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

export function notes(lines: readonly (string | false | null)[], color: boolean): string[] {
  return lines.flatMap((line) => (line ? paint(`    ${printable(line)}`, 'dim', color) : []));
}

export const limitLines = (limits: readonly string[], color: boolean): string[] =>
  limits.map((limit) => `${paint('limit:', 'yellow', color)} ${printable(limit)}`);
