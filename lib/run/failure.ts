import { Exit, Phase } from '../abi.js';
import { PolicyError } from '../policy/errors.js';
import type { FailedReport } from '../report/types.js';
import { describeEnd, describeErrno } from '../support/errno.js';
import { shorten } from '../support/issues.js';
import type { Execution } from './execute.js';
import type { Results } from './results.js';

const SIGSYS = process.platform === 'darwin' ? 12 : 31;
const MISMATCH = 'does not match this version of policywitness';

/** An outcome other than `ok`, for a specimen and a policy that were accepted. */
export class RunFailure extends Error {
  readonly outcome: FailedReport['normalized_outcome'];

  constructor(outcome: FailedReport['normalized_outcome'], message: string) {
    super(message);
    this.outcome = outcome;
  }
}

export interface Circumstances {
  /** The launcher or the worker that was started. */
  readonly executable: string;
  readonly launched: boolean;
  readonly timeoutMs: number;
}

/** What went wrong with a run, if anything did. */
export function failureOf(
  execution: Execution,
  circumstances: Circumstances,
): RunFailure | PolicyError | undefined {
  if (execution.results.end === 'done' && execution.lostWith === undefined) return undefined;
  const failure = classify(execution, circumstances);
  for (const stream of ['Stdout', 'Stderr'] as const) {
    const text = execution.results.text(`launcher${stream}`).trim();
    if (text) failure.message += `\nThe launcher's ${stream.toLowerCase()}: ${shorten(text, 4000)}`;
  }
  return failure;
}

function classify(
  { results, timedOut, lostWith }: Execution,
  circumstances: Circumstances,
): RunFailure | PolicyError {
  const { end } = results;
  const who = circumstances.launched ? 'launcher' : 'worker';
  if (end === 'garbage') {
    const what = circumstances.launched ? "the launcher's output holds" : "the worker's memory holds";
    return new RunFailure('runner_failed', `${what} something other than the worker's records`);
  }
  if (end === 'spawnFailed') {
    const cause = describeErrno(results.number('error'));
    return new RunFailure(
      'worker_spawn_failed',
      `could not start the ${who} ${circumstances.executable}: ${cause}`,
    );
  }
  if (timedOut && end !== 'workerGone') {
    return new RunFailure(
      'runner_timeout',
      `the ${who} was killed at its deadline of ${circumstances.timeoutMs} ms`,
    );
  }
  if (end === 'unseen' && lostWith === Exit.badHeader) {
    return new RunFailure('worker_spawn_failed', `the installed worker ${MISMATCH}; reinstall the package`);
  }
  if (end !== 'workerGone' || lostWith !== undefined) {
    const how = lostWith === undefined ? 'failed' : describeEnd(lostWith, Math.max(0, lostWith - 128));
    return new RunFailure('runner_failed', `the fork server ${how} during the run`);
  }
  return results.failure === 'none' ? earlyExit(results, circumstances) : policyFailure(results);
}

function policyFailure(results: Results): RunFailure | PolicyError {
  const message = results.text('message');
  if (results.failure === 'compile') return new PolicyError(message);
  if (results.failure === 'library') return new RunFailure('libsandbox_unavailable', message);
  const cause = [describeErrno(results.number('error')), message].filter(Boolean).join(': ');
  return new RunFailure(
    'sandbox_apply_failed',
    `the kernel refused layer ${results.number('failedLayer') + 1} of the policy: ${cause}`,
  );
}

function earlyExit(results: Results, { launched, executable }: Circumstances): RunFailure {
  const code = results.number('exitCode');
  const signal = results.number('signal');
  const phase = results.number('phase');
  const how = describeEnd(code, signal);
  if (phase === Phase.none && code === Exit.badHeader) {
    return new RunFailure(
      'worker_spawn_failed',
      `the worker ${launched ? '' : `${executable} `}${MISMATCH}; copy it again from workerPath()`,
    );
  }
  if (phase === Phase.none && launched) {
    const noise = code === 0 && results.text('launcherStdout') !== '';
    return new RunFailure(
      noise ? 'runner_failed' : 'worker_spawn_failed',
      `the launcher ${how} without running the worker on its standard input and output`,
    );
  }
  if ((signal === SIGSYS || (launched && code === 128 + SIGSYS)) && (launched || phase >= Phase.ready)) {
    return new RunFailure(
      'runner_sandbox_denied',
      'the policy killed the worker with SIGSYS outside any attempt',
    );
  }
  return new RunFailure(
    'runner_failed',
    `the ${launched ? 'launcher' : 'worker'} ${how} before the plan was finished`,
  );
}
