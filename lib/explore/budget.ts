import { onAbort, yieldToEventLoop } from '../support/abort.js';
import { MAX_TIMEOUT_MS } from '../support/schema.js';
import type { DiffOptions } from './types.js';

const PAUSE_EVERY_MS = 10;
const PROGRESS_EVERY_MS = 100;

type BudgetOptions = Pick<DiffOptions, 'timeoutMs' | 'signal' | 'progress'>;

/** The time that one call of `fuzz` or `diff` has, and its progress line. It uses no timer that a test can mock. */
export class Budget {
  readonly #options: BudgetOptions;
  readonly #controller = new AbortController();
  readonly #outOfTime = new Error('the time budget is spent');
  #lastPause = performance.now();
  #lastProgress = performance.now();
  #shown = false;

  constructor(options: BudgetOptions) {
    this.#options = options;
  }

  /** Aborts for the caller's signal, and at the end of the time budget. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Whether the event loop has waited long enough for a `checkpoint`. A tight loop asks this first. */
  get isDue(): boolean {
    return performance.now() - this.#lastPause >= PAUSE_EVERY_MS;
  }

  /** Resolves to false if the time budget ended the work. */
  async run(work: () => Promise<void>): Promise<boolean> {
    const { signal, timeoutMs } = this.#options;
    signal?.throwIfAborted();
    const timeout = timeoutMs
      ? AbortSignal.timeout(Math.ceil(Math.min(timeoutMs, MAX_TIMEOUT_MS)))
      : undefined;
    const listeners = [
      onAbort(signal, () => this.#controller.abort(signal?.reason)),
      onAbort(timeout, () => this.#controller.abort(this.#outOfTime)),
    ];
    try {
      await work();
      signal?.throwIfAborted();
      return true;
    } catch (error) {
      if (error !== this.#outOfTime) throw error;
      signal?.throwIfAborted();
      return false;
    } finally {
      for (const stopListening of listeners) stopListening();
      if (this.#shown) process.stderr.write('\r\x1b[K');
    }
  }

  /** Lets timers and signals in between two pieces of work, and shows how far it has come. */
  async checkpoint(status: string): Promise<void> {
    if (this.isDue) {
      await yieldToEventLoop();
      this.#lastPause = performance.now();
    }
    this.signal.throwIfAborted();
    if (this.#options.progress === false || !process.stderr.isTTY) return;
    if (performance.now() - this.#lastProgress < PROGRESS_EVERY_MS) return;
    this.#lastProgress = performance.now();
    this.#shown = true;
    process.stderr.write(`\r${status.slice(0, (process.stderr.columns || 80) - 1)}\x1b[K`);
  }
}
