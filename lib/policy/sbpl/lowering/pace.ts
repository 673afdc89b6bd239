import { yieldToEventLoop } from '../../../support/abort.js';

const LONGEST_STALL_MS = 10;

/** Keeps long work from stalling the event loop: `if (pace.isDue) await pace.pause()`. Short work never waits. */
export class Pace {
  readonly #signal: AbortSignal | undefined;
  #next = performance.now() + LONGEST_STALL_MS;

  constructor(signal: AbortSignal | undefined) {
    this.#signal = signal;
  }

  get isDue(): boolean {
    return performance.now() >= this.#next;
  }

  /** @throws the signal's reason */
  async pause(): Promise<void> {
    await yieldToEventLoop();
    this.#signal?.throwIfAborted();
    this.#next = performance.now() + LONGEST_STALL_MS;
  }
}
