import { type End, Phase } from '../abi.js';
import type { RunnerSubprocess } from '../report/types.js';
import type { Access } from '../specimen/access.js';
import type { Draft } from './draft.js';
import type { Execution } from './execute.js';

const SIGKILL = 9;
const STOP_REASONS: Partial<Record<End, RunnerSubprocess['poll_stop_reason']>> = {
  done: 'done',
  workerGone: 'child_reaped',
};

/** Puts what the server reports into the draft. */
export function record(
  draft: Draft,
  execution: Execution,
  accesses: readonly (Access | undefined)[],
  launched: boolean,
): void {
  const { results } = execution;
  if (results.number('pid') === 0) return;
  draft.observations = accesses.map((access, index) =>
    results.observation(index, launched, access?.action === 'exec'),
  );
  const runner = runnerOf(execution, accesses.length, launched);
  draft.processes.sandboxed_after_apply =
    results.end !== 'garbage' && results.number('phase') >= Phase.applied;
  draft.processes.runner_subprocess = runner;

  const left = results.number('entriesLeft');
  if (left)
    draft.warnings.push(
      `${left} of the entries that the run added could not be removed without losing something else`,
    );
  if (results.number('processesLeft'))
    draft.warnings.push('some processes that the run started could not be ended');
  if (!launched || results.end !== 'done') return;
  if (runner.stdout)
    draft.warnings.push('the launcher printed on standard output; see runner_subprocess.stdout');
  if (results.number('killed'))
    draft.warnings.push('the launcher did not exit after the worker had, and was killed');
  else if (runner.exit_code !== 0) draft.warnings.push('the launcher failed after the worker had finished');
}

function runnerOf({ results, timedOut }: Execution, stepCount: number, launched: boolean): RunnerSubprocess {
  const { end } = results;
  const released = results.number('released') !== 0;
  const runner: RunnerSubprocess = {
    pid: results.number('pid'),
    reaped: results.number('reaped') !== 0,
    partial_steps: end === 'garbage' || results.number('settled') < stepCount,
    ready_byte_received: results.number('ready') !== 0,
    done_observed: end === 'done',
    poll_stop_reason: STOP_REASONS[end] ?? (timedOut ? 'sentinel_deadline' : 'wait_error'),
    restarts: results.number('restarts'),
    ordering: {
      collection_closed_before_proceed: released,
      proceed_set: released,
      proceed_observed:
        released &&
        end !== 'garbage' &&
        (results.number('phase') >= Phase.released || results.number('restarts') > 0),
      validator_disposition: 'not_needed',
    },
  };
  if (results.number('exitCode') >= 0) runner.exit_code = results.number('exitCode');
  if (results.number('signal')) runner.term_signal = results.number('signal');
  // A launcher such as bwrap passes its worker's death on as a shell does.
  if (launched && end === 'stopped' && runner.exit_code === 128 + SIGKILL) runner.term_signal = SIGKILL;
  return launched
    ? { ...runner, stdout: results.text('launcherStdout'), stderr: results.text('launcherStderr') }
    : runner;
}
