import { constants } from 'node:os';

const FATAL_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export const Exit = { passed: 0, failed: 1, unusable: 2 } as const;

/** A command line or an input that cannot be used. */
export class UsageError extends Error {}

/** A signal ended the command, and what it had started has been cleaned up. */
export class Interrupted extends Error {
  readonly #signal: NodeJS.Signals;

  constructor(signal: NodeJS.Signals) {
    super(`interrupted by ${signal}`);
    this.#signal = signal;
  }

  /** A shell leaves its loop only if the child died of the signal, so an exit code alone is not enough. */
  raiseAtExit(): number {
    process.once('exit', () => process.kill(process.pid, this.#signal));
    return 128 + constants.signals[this.#signal];
  }
}

/** Lets work that has things to clean up finish doing so after a signal. A second signal is not held up. */
export async function interruptibly<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const controller = new AbortController();
  const release = (): void => {
    for (const name of FATAL_SIGNALS) process.off(name, interrupt);
  };
  const interrupt = (name: NodeJS.Signals): void => {
    release();
    controller.abort(new Interrupted(name));
  };
  for (const name of FATAL_SIGNALS) process.on(name, interrupt);
  try {
    return await work(controller.signal);
  } finally {
    release();
    controller.signal.throwIfAborted();
  }
}
