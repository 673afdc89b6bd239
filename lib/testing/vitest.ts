/**
 * Importing this adds `toAllow` and `toDeny` to Vitest's `expect`, with their types.
 *
 * @module policywitness/vitest
 */
import { expect, type MatcherState } from 'vitest';
import { createMatchers, NOT_AWAITED, type PolicyMatchers } from './matchers.js';

export type { MatcherOptions, PolicyMatchers } from './matchers.js';

declare module 'vitest' {
  interface Matchers extends PolicyMatchers {}
  // Vitest before 3.2 has only this one.
  interface Assertion extends PolicyMatchers {}
}

const running = new WeakMap<object, { count: number }>();

expect.extend(createMatchers(failIfNotAwaited));

/** Before 4.1, Vitest does not tell a matcher its test, and only the worker's state has it. */
function findTest(state: MatcherState): MatcherState['task'] {
  if ('task' in state) return state.task;
  const { __vitest_worker__: worker } = globalThis as {
    __vitest_worker__?: { current?: MatcherState['task'] };
  };
  return worker?.current?.type === 'test' ? worker.current : undefined;
}

function failIfNotAwaited(state: MatcherState): (() => void) | undefined {
  const task = findTest(state);
  // Among concurrent tests, the global `expect` cannot tell which one is calling.
  if (!task || task.concurrent) return undefined;
  const assertions = running.get(task) ?? { count: 0 };
  if (!running.has(task)) {
    running.set(task, assertions);
    task.context.onTestFinished(() => {
      running.delete(task);
      if (assertions.count > 0) throw new Error(NOT_AWAITED);
    });
  }
  assertions.count++;
  return () => void assertions.count--;
}
