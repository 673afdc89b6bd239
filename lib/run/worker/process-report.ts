// What a report says of the worker's process, or of its launcher's.
import { type End, Phase } from '../../abi.js';
import type { ReportBase, RunnerSubprocess } from '../../report/types.js';
import type { Connection } from './connection.js';

export type Processes = Pick<
  ReportBase,
  'sandboxed_after_apply' | 'runner_subprocess' | 'validator_subprocess'
>;

const SIGKILL = 9;
const STOP_REASONS: Partial<Record<End, RunnerSubprocess['poll_stop_reason']>> = {
  running: 'done',
  done: 'done',
  workerGone: 'child_reaped',
};

/** `released`: the worker acknowledged a batch of steps, which followed their predictions. */
export function describeWorker(connection: Connection, partial: boolean, released: boolean): Processes {
  const { results, ending, setup } = connection;
  const end = ending ? results.end : 'running';
  if (results.number('pid') === 0) return {};
  const applied = end !== 'garbage' && results.number('phase') >= Phase.applied;
  const runner: RunnerSubprocess = {
    pid: results.number('pid'),
    reaped: !!ending && results.number('reaped') !== 0,
    partial_steps: partial,
    ready_byte_received: results.number('ready') !== 0,
    done_observed: end === 'done',
    poll_stop_reason: STOP_REASONS[end] ?? (ending?.timedOut ? 'sentinel_deadline' : 'wait_error'),
    restarts: results.number('restarts'),
    ordering: {
      collection_closed_before_proceed: applied || released,
      proceed_set: applied || released,
      proceed_observed: released,
      validator_disposition: 'not_needed',
    },
  };
  if (ending && results.number('exitCode') >= 0) runner.exit_code = results.number('exitCode');
  if (ending && results.number('signal')) runner.term_signal = results.number('signal');
  if (setup.launch) {
    // A launcher such as bwrap passes its worker's death on as a shell does.
    if (end === 'stopped' && runner.exit_code === 128 + SIGKILL) runner.term_signal = SIGKILL;
    runner.stdout = results.text('launcherStdout');
    runner.stderr = results.text('launcherStderr');
  }
  return { sandboxed_after_apply: applied, runner_subprocess: runner };
}

/** On what the end of a session left undone. */
export function warnOfEnding({ ending, results, setup }: Connection): string[] {
  if (!ending) return [];
  const left = results.number('entriesLeft');
  const finished = setup.launch && results.end === 'done';
  const killed = results.number('killed') !== 0;
  return [
    left > 0 &&
      `${left} of the entries that the run added could not be removed without losing something else`,
    results.number('processesLeft') > 0 && 'some processes that the run started could not be ended',
    finished &&
      results.text('launcherStdout') &&
      'the launcher printed on standard output; see runner_subprocess.stdout',
    finished && killed && 'the launcher did not exit after the worker had, and was killed',
    finished &&
      !killed &&
      results.number('exitCode') !== 0 &&
      'the launcher failed after the worker had finished',
  ].filter((warning): warning is string => !!warning);
}
