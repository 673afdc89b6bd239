import { onAbort } from '../support/abort.js';
import { describeErrno } from '../support/errno.js';
import { addon, workerPath } from './addon.js';
import { RunFailure } from './failure.js';
import type { Plan } from './plan.js';
import { Results } from './results.js';

export interface Execution {
  readonly results: Results;
  readonly timedOut: boolean;
  /** The server's exit status, if it died. */
  readonly lostWith: number | undefined;
}

export interface Job {
  /** Settles when every process is gone and everything is cleaned up. */
  readonly finished: Promise<Execution>;
  /** For a plan that is not released in advance. */
  release(): void;
  stop(): void;
}

export interface JobOptions {
  readonly stepCount: number;
  readonly timeoutMs: number;
  readonly signal: AbortSignal | undefined;
  /** For a plan with `PlanFlag.reportApplied`. */
  readonly onApplied?: (pid: number) => void;
}

/** Hands a plan to a server. @throws RunFailure */
export function startJob(plan: Plan, { stepCount, timeoutMs, signal, onApplied }: JobOptions): Job {
  const native = addon();
  const stop = (): void => native.stop(id);
  let settle: (execution: Execution) => void;
  const finished = new Promise<Execution>((resolve) => {
    settle = resolve;
  });
  const id = native.start(
    workerPath(),
    plan.bytes,
    plan.regionSize,
    timeoutMs,
    (event, buffer, timedOut, status) => {
      const results = new Results(buffer, stepCount);
      if (event === 'applied') return onApplied?.(results.number('pid'));
      stopListening();
      settle({ results, timedOut, lostWith: event === 'lost' ? status : undefined });
    },
  );
  if (id < 0)
    throw new RunFailure('worker_spawn_failed', `could not start ${workerPath()}: ${describeErrno(-id)}`);
  const stopListening = onAbort(signal, stop);
  return { finished, stop, release: () => native.release(id) };
}
