import { access } from 'node:fs';

/** Rejects with the signal's reason as soon as it aborts. */
export function untilAborted<Result>(
  promise: Promise<Result>,
  signal: AbortSignal | undefined,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) reject(signal.reason);
    promise.then(resolve, reject).finally(onAbort(signal, () => reject(signal?.reason)));
  });
}

const listeners = new WeakMap<AbortSignal, Set<() => void>>();

/** Gives a function that stops listening. A thousand calls may share a signal, so they share one listener on it. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (!signal) return () => {};
  const own = listeners.get(signal) ?? new Set();
  if (!listeners.has(signal))
    signal.addEventListener('abort', () => [...own].map((each) => each()), { once: true });
  listeners.set(signal, own.add(listener));
  return () => void own.delete(listener);
}

/** Lets timers and signals in. Any request to the thread pool takes a turn, where a mocked setImmediate never ends. */
export function yieldToEventLoop(): Promise<void> {
  return new Promise((resolve) => access('/', () => resolve()));
}
