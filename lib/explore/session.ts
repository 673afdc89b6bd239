import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { sha256 } from '../policy/source.js';
import { FATAL_SIGNALS, onAbort } from '../run/abort.js';
import { MAX_TIMEOUT_MS } from '../specimen/schema.js';
import { type Listener, listen } from '../testing/listen.js';
import type { Accepted } from './options.js';
import type { DiffOptions } from './types.js';

const PROGRESS_EVERY_MS = 100;
const LOCK_RETRY_MS = 20;

/** The signal listeners of all sessions, to tell them from the program's own. */
const holders = new WeakSet<object>();

/** What surrounds one call of `fuzz` or `diff`: its time budget, its claim on `mutable` and its progress line. */
export class Session {
  readonly #options: Accepted<DiffOptions>;
  readonly #controller = new AbortController();
  readonly #outOfTime = new Error('the time budget is spent');
  readonly #locks: Listener[] = [];
  #lastProgress = performance.now();
  #shown = false;

  constructor(options: Accepted<DiffOptions>) {
    this.#options = options;
  }

  /** Aborts for the caller's signal, at the end of the time budget, and when the process is told to end. */
  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Resolves to false if the time budget ended the work. */
  async run(work: () => Promise<void>): Promise<boolean> {
    const { signal, timeoutMs, mutable } = this.#options;
    signal?.throwIfAborted();
    const stopListening = onAbort(signal, () => this.#controller.abort(signal?.reason));
    const timer =
      timeoutMs &&
      setTimeout(() => this.#controller.abort(this.#outOfTime), Math.min(timeoutMs, MAX_TIMEOUT_MS));
    const releaseSignals = mutable.length ? this.#holdFatalSignals() : undefined;
    try {
      for (const directory of mutable.toSorted()) await this.#lock(directory);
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
      await Promise.all(this.#locks.map((lock) => lock.close()));
      await releaseSignals?.();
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

  /** Shards may share a tree, so they take turns. An abstract socket is a lock that leaves no file behind. */
  async #lock(directory: string): Promise<void> {
    while (process.platform === 'linux') {
      this.signal.throwIfAborted();
      try {
        this.#locks.push(await listen({ path: `@policywitness-mutable-${sha256(directory)}` }));
        return;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') return;
        await sleep(LOCK_RETRY_MS);
      }
    }
  }

  /** Ctrl-C must not end the process while a file is out of place, so it is raised again once all are back. */
  #holdFatalSignals(): () => Promise<void> {
    let held: NodeJS.Signals | undefined;
    const hold = (name: NodeJS.Signals): void => {
      // A program that handles the signal decides for itself whether to end.
      if (process.listeners(name).some((listener) => !holders.has(listener))) return;
      held = name;
      this.#controller.abort(new Error(`interrupted by ${name}`));
    };
    holders.add(hold);
    // First in line, since a listener that was added with `once` is gone by the time that later ones run.
    for (const name of FATAL_SIGNALS) process.prependListener(name, hold);
    return async () => {
      await setImmediate();
      for (const name of FATAL_SIGNALS) process.off(name, hold);
      if (held) process.kill(process.pid, held);
    };
  }
}
