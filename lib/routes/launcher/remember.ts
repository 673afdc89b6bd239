import type { Asking } from '../route.js';
import type { SandboxView } from '../sandbox.js';

interface Memo<Result> {
  rounds: number;
  finished?: { readonly result: Result };
}

/** Makes work that is the same for every step happen once, until the sandbox's mounts change. */
export function remember<Key, Result>(
  work: (view: SandboxView, key: Key) => Asking<Result>,
): (view: SandboxView, key: Key) => Asking<Result> {
  const sandboxes = new WeakMap<object, Map<Key, Memo<Result>>>();
  return function* (view, key) {
    const memos = sandboxes.get(view.mounts ?? view) ?? new Map<Key, Memo<Result>>();
    sandboxes.set(view.mounts ?? view, memos);
    // Steps run side by side. One waits for another's work, unless that was dropped with a batch that failed.
    const begun = memos.get(key);
    for (let seen = -1; begun && !begun.finished && begun.rounds !== seen; ) {
      seen = begun.rounds;
      yield [];
    }
    if (begun?.finished) return begun.finished.result;

    const memo: Memo<Result> = { rounds: 0 };
    memos.set(key, memo);
    const asking = work(view, key);
    let state = asking.next();
    for (; !state.done; memo.rounds++) state = asking.next(yield state.value);
    memo.finished = { result: state.value };
    return state.value;
  };
}
