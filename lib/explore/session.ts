import { setImmediate } from 'node:timers/promises';
import { MAX_TIMEOUT_MS } from '../specimen/schema.js';
import { onAbort } from '../support/abort.js';
import type { Accepted } from './options.js';
import type { DiffOptions } from './types.js';

const PROGRESS_EVERY_MS = 100;

/** What surrounds one call of `fuzz` or `diff`: its time budget and its progress line. */
export class Session {
  readonly #options: Accepted<DiffOptions>;
  readonly #controller = new AbortController();
  readonly #outOfTime = new Error('the time budget is spent');
  #lastProgress = performance.now();
  #shown = false;

  constructor(options: Accepted<DiffOptions>) {
    this.#options = options;
  }

  /** Aborts for the caller's signal, and at the end of the time budget. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Resolves to false if the time budget ended the work. */
  async run(work: () => Promise<void>): Promise<boolean> {
    const { signal, timeoutMs } = this.#options;
    signal?.throwIfAborted();
    const stopListening = onAbort(signal, () => this.#controller.abort(signal?.reason));
    const timer =
      timeoutMs &&
      setTimeout(() => this.#controller.abort(this.#outOfTime), Math.min(timeoutMs, MAX_TIMEOUT_MS));
    try {
      await work();
      signal?.throwIfAborted();
      return true;
    } catch (error) {
      if (error !== this.#outOfTime) throw error;
      signal?.throwIfAborted();
      return false;
    } finally {
      clearTimeout(timer);
      stopListening();
      if (this.#shown) process.stderr.write('\r\x1b[K');
    }
  }

  /** Lets timers and signals in between two pieces of work, and shows how far it has come. */
  async checkpoint(status: string): Promise<void> {
    await setImmediate();
    this.signal.throwIfAborted();
    if (this.#options.progress === false || !process.stderr.isTTY) return;
    if (performance.now() - this.#lastProgress < PROGRESS_EVERY_MS) return;
    this.#lastProgress = performance.now();
    this.#shown = true;
    process.stderr.write(`\r${status.slice(0, (process.stderr.columns || 80) - 1)}\x1b[K`);
  }
}
