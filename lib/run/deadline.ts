import { onAbort } from '../support/abort.js';
import { MAX_TIMEOUT_MS } from '../support/schema.js';
import { RunError } from './failure.js';

const DEFAULT_TIMEOUT_MS = 60_000;
const SHORTEST_OVERRIDE_MS = 50;

/** The fake timers of test runners leave this clock alone. */
const now = (): number => process.uptime() * 1000;

/** The milliseconds that a process gets: those of a test override, if there is one. */
export function chooseTimeout(overridden: number | undefined, otherwise = DEFAULT_TIMEOUT_MS): number {
  const wanted = overridden === undefined ? otherwise : Math.max(overridden, SHORTEST_OVERRIDE_MS);
  return Math.min(Math.ceil(wanted), MAX_TIMEOUT_MS);
}

/** What bounds one call: its time, and the caller's signal. */
export class Deadline {
  readonly timeoutMs: number;
  readonly abortSignal: AbortSignal | undefined;
  #end: number;
  #either: { readonly signal: AbortSignal; release(): void } | undefined;

  constructor(timeoutMs?: number, abortSignal?: AbortSignal) {
    this.timeoutMs = chooseTimeout(undefined, timeoutMs);
    this.abortSignal = abortSignal;
    this.#end = now() + this.timeoutMs;
  }

  get remainingMs(): number {
    return Math.max(0, Math.ceil(this.#end - now()));
  }

  /** Aborts for either cause. Most calls need no timer, so one is set only when this is read. */
  get signal(): AbortSignal {
    if (this.#either) return this.#either.signal;
    const controller = new AbortController();
    const expire = (): void =>
      controller.abort(
        new RunError('runner_timeout', `the sandbox was not set up within ${this.timeoutMs} ms`),
      );
    const timer = setTimeout(expire, this.remainingMs);
    const stopListening = onAbort(this.abortSignal, () => controller.abort(this.abortSignal?.reason));
    this.#either = {
      signal: controller.signal,
      release() {
        clearTimeout(timer);
        stopListening();
      },
    };
    return controller.signal;
  }

  /** Call it when the work that may have read `signal` is over. */
  release(): void {
    this.#either?.release();
  }

  /** For work that has a deadline of its own. */
  async pauseFor<Result>(work: Promise<Result>): Promise<Result> {
    const started = now();
    const result = await work;
    this.#end += now() - started;
    return result;
  }
}
