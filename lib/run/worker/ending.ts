import { Exit, Phase } from '../../abi.js';
import { PolicyError } from '../../policy/errors.js';
import { describeEnd, describeErrno } from '../../support/errno.js';
import { shorten } from '../../support/issues.js';
import { RunError } from '../failure.js';
import type { Results } from './results.js';
import type { Setup } from './setup.js';

const SIGSYS = process.platform === 'darwin' ? 12 : 31;
const MISMATCH = 'does not match this version of policywitness';
export const CLOSED = 'the sandbox was closed before this could run';

/** How a session ended. */
export interface Ending {
  readonly results: Results;
  readonly timedOut: boolean;
  readonly timeoutMs: number;
  /** The server's exit status, if it died. */
  readonly lostWith: number | undefined;
}

interface Started {
  /** The launcher or the worker. */
  readonly executable: string;
  readonly launched: boolean;
}

/** What went wrong with a session, if anything did. */
export function explainEnding(ending: Ending, { launch, worker }: Setup): RunError | PolicyError | undefined {
  if (ending.results.end === 'done' && ending.lostWith === undefined) return undefined;
  const failure = classify(ending, {
    executable: launch?.executable ?? worker ?? 'process',
    launched: !!launch,
  });
  for (const stream of ['Stdout', 'Stderr'] as const) {
    const text = ending.results.text(`launcher${stream}`).trim();
    if (text) failure.message += `\nThe launcher's ${stream.toLowerCase()}: ${shorten(text, 4000)}`;
  }
  return failure;
}

function classify(
  { results, timedOut, timeoutMs, lostWith }: Ending,
  started: Started,
): RunError | PolicyError {
  const { end } = results;
  const who = started.launched ? 'launcher' : 'worker';
  if (end === 'garbage') {
    const what = started.launched ? "the launcher's output holds" : "the worker's memory holds";
    return new RunError('runner_failed', `${what} something other than the worker's records`);
  }
  if (end === 'spawnFailed') {
    const cause = describeErrno(results.number('error'));
    return new RunError('worker_spawn_failed', `could not start the ${who} ${started.executable}: ${cause}`);
  }
  if (timedOut && end !== 'workerGone') {
    return new RunError('runner_timeout', `the ${who} was killed at its deadline of ${timeoutMs} ms`);
  }
  if (end === 'stopped' && lostWith === undefined) return new RunError('runner_failed', CLOSED);
  if (end === 'unseen' && lostWith === Exit.badHeader) {
    return new RunError('worker_spawn_failed', `the installed worker ${MISMATCH}; reinstall the package`);
  }
  if (end !== 'workerGone' || lostWith !== undefined) {
    const how = lostWith === undefined ? 'failed' : describeEnd(lostWith, Math.max(0, lostWith - 128));
    return new RunError('runner_failed', `the fork server ${how} during the run`);
  }
  return results.failure === 'none' ? explainEarlyExit(results, started) : explainRefusal(results);
}

function explainRefusal(results: Results): RunError | PolicyError {
  const message = results.text('message');
  if (results.failure === 'compile') return new PolicyError(message);
  if (results.failure === 'library') return new RunError('libsandbox_unavailable', message);
  const cause = [describeErrno(results.number('error')), message].filter(Boolean).join(': ');
  return new RunError(
    'sandbox_apply_failed',
    `the kernel refused layer ${results.number('failedLayer') + 1} of the policy: ${cause}`,
  );
}

function explainEarlyExit(results: Results, { launched, executable }: Started): RunError {
  const code = results.number('exitCode');
  const signal = results.number('signal');
  const phase = results.number('phase');
  const how = describeEnd(code, signal);
  if (phase === Phase.none && code === Exit.badHeader) {
    return new RunError(
      'worker_spawn_failed',
      `the worker ${launched ? '' : `${executable} `}${MISMATCH}; copy it again from workerPath()`,
    );
  }
  if (phase === Phase.none && launched) {
    const noise = code === 0 && results.text('launcherStdout') !== '';
    return new RunError(
      noise ? 'runner_failed' : 'worker_spawn_failed',
      `the launcher ${how} without running the worker on its standard input and output`,
    );
  }
  if ((signal === SIGSYS || (launched && code === 128 + SIGSYS)) && (launched || phase >= Phase.ready)) {
    return new RunError(
      'runner_sandbox_denied',
      'the policy killed the worker with SIGSYS outside any attempt',
    );
  }
  return new RunError(
    'runner_failed',
    `the ${launched ? 'launcher' : 'worker'} ${how} before its work was done`,
  );
}
