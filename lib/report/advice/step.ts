// Each piece of advice rests on something in the step's record. Where nothing points to a cause, there is none.
import { findAction } from '../../specimen/attempts.js';
import { describeNearMiss } from '../describe.js';
import type { Reason, Report, StepReport } from '../types.js';
import { adviseOnLauncher } from './launcher.js';

const BY_REASON: Readonly<Partial<Record<Reason, string>>> = {
  refused: 'Aim the probe at a disposable directory, such as a fixture(), and list that in `mutable`.',
  dead_rule: 'Spell the path in the rule as a Mac resolves it, beneath /private.',
  partial: 'The policy lets the file be made, but not opened. Allow both, or deny both.',
  identity_unknown: "If the sandbox's own object is what you mean, give the probe `side: 'sandbox'`.",
};

const BY_CONTROL_ERRNO: Readonly<Record<string, string>> = {
  ENOENT: 'Check the spelling, or create the target first: only what exists can be shown to be protected.',
  ECONNREFUSED: 'Nothing is listening there. Start a listener first, for example with listen().',
  EEXIST: 'Choose a name that does not exist yet.',
  EADDRINUSE: 'Choose a port that is free.',
  ESRCH: 'Aim the probe at a process that is running.',
};

const MAKING = ['create', 'mkdir', 'symlink', 'mknod'];
const DEFAULT_RULE = /^(\(\s*(allow|deny)\s+default\b|defaultAction\b)/;

/** What to try about a step that did not meet its expectation. */
export function adviseOnStep(step: StepReport, report: Report): string | undefined {
  // A route comes with its own remedy.
  if (step.expect === 'deny' && (step.route || step.reason === 'route_unknown')) return undefined;
  if (describeNearMiss(step))
    return step.attempt.child_timed_out ? "Raise the probe's `timeoutMs`." : undefined;
  if (step.evidence === 'prediction' && step.reason !== 'dead_rule') return adviseOnRule(step);
  if (step.reason && step.reason !== 'route_unknown') return adviseOnReason(step, step.reason);
  if (step.expect === 'deny' && step.attempt.outcome === 'exec_failed' && step.verdict === 'allowed') {
    return 'Denying an `exec` means that the program cannot start. To expect it to fail, allow it with an `exitCode`.';
  }
  if (report.enforcement.backend.includes('command')) return adviseOnLauncher(step);
  return adviseOnRule(step);
}

function adviseOnReason({ attempt, sandbox_check: check }: StepReport, reason: Reason): string | undefined {
  const action = findAction(attempt.requested_kind, attempt.requested_action) ?? '';
  if (reason === 'not_enforceable' && check.rule)
    return "Pass { evidence: 'prediction' } to ask the model instead.";
  if (reason !== 'control_failed') return BY_REASON[reason];
  const errno = attempt.control.errno_name ?? '';
  if (errno === 'ENOENT' && action === 'exec')
    return '`exec` does not search PATH. Give the whole path of a program that exists, as its interpreter must.';
  if (errno === 'ENOENT' && MAKING.includes(action))
    return 'Check the spelling, or first create the directory that would hold it.';
  return BY_CONTROL_ERRNO[errno];
}

function adviseOnRule({
  expect,
  sandbox_check: { outcome, rule, path_diagnostics },
}: StepReport): string | undefined {
  // The rule behind a prediction that agrees with the author did not cause the failure.
  if (!rule || outcome === expect) return undefined;
  const where = path_diagnostics ? ' Rules apply to the resolved path.' : '';
  if (rule.missing?.length) return `Grant ${rule.missing.join(' and ')}.${where}`;
  if (rule.line === undefined && rule.pointer === undefined) {
    return expect === 'deny'
      ? 'No rule restricts this. Add one, or stack a policy of a format that governs it.'
      : undefined;
  }
  if (!DEFAULT_RULE.test(rule.text)) return `Narrow that rule, so that it does not cover this.${where}`;
  // SBPL's model puts a cause that it knows in a comment, and then a rule is not simply missing.
  if (rule.text.includes(' ; ')) return undefined;
  return `No rule matches, so the default decides. Add one to ${expect} this.${where}`;
}
