import type { Report } from '../types.js';

const BY_OUTCOME: Partial<Record<Report['normalized_outcome'], string>> = {
  sandbox_unavailable:
    "`npx policywitness doctor` says what this host can enforce. { evidence: 'prediction' } works on any host.",
  runner_timeout: 'Raise `timeoutMs`, or check that the launcher runs its command in the foreground.',
  runner_sandbox_denied: 'Make the policy return an errno, not kill, for the calls that the worker needs.',
};

/** What to try about a run that failed. */
export function adviseOnRun({ normalized_outcome: outcome, enforcement }: Report): string | undefined {
  return outcome === 'worker_spawn_failed' && enforcement.backend.includes('command')
    ? 'The launcher must start, see the worker at workerPath(), and pass standard input and output through.'
    : BY_OUTCOME[outcome];
}
