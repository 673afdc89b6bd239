import type { Rule } from '../policy/policy.js';
import type { StepReport } from '../report/types.js';
import type { Access } from '../specimen/access.js';
import type { Expectation } from '../specimen/types.js';
import { isFileAccess } from './trial.js';

/** Equal for the decisions of one rule. The text of an allow-list's denial names the path, so it is left out. */
export function ruleKey(rule: Rule | null | undefined): string {
  if (!rule) return '';
  const { layer, file, line, column, pointer, missing, text } = rule;
  return JSON.stringify([layer, file, line, column, pointer, missing ? null : text]);
}

/** One rule that opens a tree is one cause for all ways of reading it, and one for all ways of changing it. */
export function familyOf(access: Access): string {
  if (!isFileAccess(access)) return access.action;
  return ['read', 'list', 'access'].includes(access.action) ? 'reading' : 'changing';
}

/** What the kernel did, if that is conclusive. */
export function observedOf(step: StepReport | undefined): Expectation | undefined {
  if (!step || step.verdict === 'inconclusive') return undefined;
  return step.verdict === 'allowed' ? 'allow' : 'deny';
}

/** The same for a trial. After a setup that did not happen on the host, its probe was about something else. */
export function outcomeOf(steps: readonly StepReport[]): Expectation | undefined {
  return steps.slice(0, -1).every(happened) ? observedOf(steps.at(-1)) : undefined;
}

export function happened({ verdict, reason, attempt }: StepReport): boolean {
  return verdict === 'allowed' || (reason === 'not_enforceable' && attempt.outcome === 'ok');
}
