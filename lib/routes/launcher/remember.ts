import { Memo } from '../memo.js';
import type { Asking } from '../route.js';
import type { SandboxView } from '../sandbox.js';

interface Progress<Result> {
  rounds: number;
  finished?: { readonly result: Result };
}

/** Makes work that is the same for every step happen once, until the sandbox's mounts change. */
export function remember<Key, Result>(
  work: (view: SandboxView, key: Key) => Asking<Result>,
): (view: SandboxView, key: Key) => Asking<Result> {
  const memo = new Memo<Key, Progress<Result>>();
  return function* (view, key) {
    const progress = memo.obtain(view.mounts ?? view, key, () => ({ rounds: 0 }));
    // Steps run side by side. One waits for another's work, unless that was dropped with a batch that failed.
    for (let seen = 0; !progress.finished && progress.rounds !== seen; ) {
      seen = progress.rounds;
      yield [];
    }
    if (progress.finished) return progress.finished.result;

    const asking = work(view, key);
    let state = asking.next();
    while (!state.done) {
      progress.rounds++;
      state = asking.next(yield state.value);
    }
    progress.finished = { result: state.value };
    return state.value;
  };
}
