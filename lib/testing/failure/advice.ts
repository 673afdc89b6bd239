import type { Reason, Report, StepReport } from '../../report/types.js';

const BY_REASON: Readonly<Record<Reason, string>> = {
  control_failed: 'Aim the probe at something that works without the policy.',
  not_run: 'Run this probe alone, to see what stops the worker.',
  refused: 'Aim the probe at a disposable directory, such as a fixture(), and list that in `mutable`.',
  unsupported: 'Use a probe that this host can attempt, or skip the test here.',
  not_enforceable:
    "This host cannot enforce the policy exactly here. Pass { evidence: 'prediction' } to ask the model instead.",
  unexpected_error: 'The call failed for another cause than the policy. Remove that cause first.',
  route_unknown: 'Close that route, or accept it by name in `routes.except`.',
  dead_rule: 'Spell the path in the rule as a Mac resolves it, beneath /private.',
  partial: 'The policy lets the file be made, but not opened. Allow both, or deny both.',
  identity_unknown:
    'The launcher shows a copy, an overlay or a namespace of its own. Check what it shows with probe.exec.',
};

const BY_CONTROL_ERRNO: Readonly<Record<string, string>> = {
  ENOENT: 'Check the spelling, or create the target first: only what exists can be shown to be protected.',
  ECONNREFUSED: 'Nothing is listening there. Start a listener first, for example with listen().',
  EACCES: "The file's own mode refuses this user. Aim the probe at one that this user can reach.",
  EEXIST: 'Choose a name that does not exist yet.',
  EADDRINUSE: 'Choose a port that is free.',
  ESRCH: 'Aim the probe at a process that is running.',
};

const BY_LAUNCHER_ERRNO: Readonly<Record<string, string>> = {
  ENOENT: 'The launcher does not show this path. Bind it, after any mount that covers it.',
  EROFS: 'The launcher mounts this read-only. A later mount of a parent covers an earlier writable one.',
  ECONNREFUSED: "The launcher's private network has no route to the host's listeners.",
  ESRCH: "The launcher's private pid namespace hides the host's processes.",
};

const BY_OUTCOME: Partial<Record<Report['normalized_outcome'], string>> = {
  sandbox_unavailable:
    "`npx policywitness doctor` says what this host can enforce. { evidence: 'prediction' } works on any host.",
  runner_timeout: 'Raise `timeoutMs`, or check that the launcher runs its command in the foreground.',
  runner_sandbox_denied: 'Make the policy return an errno, not kill, for the calls that the worker needs.',
};

/** What to try about a run that failed. */
export function adviceOnRun({ normalized_outcome: outcome, enforcement }: Report): string | undefined {
  return outcome === 'worker_spawn_failed' && enforcement.backend.includes('command')
    ? 'The launcher must start, see the worker at workerPath(), and pass standard input and output through.'
    : BY_OUTCOME[outcome];
}

/** What to try about a step that did not meet its expectation. */
export function adviceOnStep(step: StepReport, { evidence, enforcement }: Report): string {
  const { attempt, reason, verdict } = step;
  if (evidence === 'prediction' && reason !== 'unsupported') {
    if (step.sandbox_check.rule) return adviceOnRule(step);
    return 'The model has no answer. Remove the cause, or run this probe on a kernel.';
  }
  if (reason) {
    const byErrno = reason === 'control_failed' && BY_CONTROL_ERRNO[attempt.control.errno_name ?? ''];
    return byErrno || BY_REASON[reason];
  }
  if (verdict === 'allowed' && step.expect === 'allow') {
    return attempt.child_timed_out
      ? "The program started, and was killed at its deadline. Raise the probe's `timeoutMs`."
      : 'The program started, and then failed. Allow what it needs, or set `exitCode` on the probe.';
  }
  if (step.mismatch) {
    return 'The kernel and the prediction disagree. Check for another sandbox around this process.';
  }
  if (!enforcement.backend.includes('command')) return adviceOnRule(step);
  if (verdict === 'allowed') return "Change the launcher's arguments. A later mount covers an earlier one.";
  if (verdict === 'masked') return "Bind the host's own path in the launcher, after the mount that hides it.";
  return BY_LAUNCHER_ERRNO[attempt.errno_name ?? ''] ?? "Allow this in the launcher's settings.";
}

function adviceOnRule({ expect, sandbox_check: { rule, path_diagnostics } }: StepReport): string {
  const where = path_diagnostics ? ' Rules apply to the resolved path.' : '';
  if (rule?.missing?.length) return `Grant ${rule.missing.join(' and ')}.${where}`;
  const written = rule?.line !== undefined || rule?.pointer !== undefined;
  if (!written && expect === 'deny') {
    return 'No rule restricts this. Add one, or stack a policy of a format that governs it.';
  }
  if (!written || /^(\(\s*(allow|deny)\s+default|defaultAction)\b/.test(rule.text)) {
    return `No rule matches, so the default decides. Add one to ${expect} this.${where}`;
  }
  return `Narrow that rule, so that it does not cover this.${where}`;
}
