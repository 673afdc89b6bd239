import { shorten } from '../../../support/issues.js';
import { PolicyError } from '../../errors.js';
import type { Rule } from '../../policy.js';
import { positionsIn, type Source } from '../../source.js';

const LONGEST_RULE = 500;
const LONGEST_EXCERPT = 120;

/** The stretch of a source that a form was read from. */
export interface Origin {
  readonly script: Script;
  readonly start: number;
  readonly end: number;
}

export interface Script extends Source {
  readonly position: (offset: number) => { line: number; column: number };
}

export function toScript({ text, file }: Source): Script {
  return { text, file, position: positionsIn(text) };
}

export function ruleAt({ script, start, end }: Origin): Rule {
  const text = shorten(script.text.slice(start, end), LONGEST_RULE);
  const { line, column } = script.position(start);
  return script.file === undefined ? { text, line, column } : { text, file: script.file, line, column };
}

/** Our own limits, and our rules on what may be imported, hold on a Mac too. Other faults are libsandbox's to judge. */
export class BindingError extends PolicyError {}

export function errorAt(origin: Origin, reason: string, Kind = PolicyError): PolicyError {
  const rule = ruleAt(origin);
  return new Kind(reason, { ...rule, text: shorten(rule.text.replace(/\s+/g, ' '), LONGEST_EXCERPT) });
}
