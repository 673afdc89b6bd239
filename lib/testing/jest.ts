/**
 * Importing this adds `toAllow` and `toDeny` to Jest's `expect`, with their types.
 *
 * @module policywitness/jest
 */
// Jest itself answers this import, so it works with `injectGlobals: false` and needs nothing installed.
import { expect } from '@jest/globals';
import { createMatchers, NOT_AWAITED, type PolicyMatchers } from './matchers.js';

export type { MatcherOptions, PolicyMatchers } from './matchers.js';

// The types of @types/jest.
declare global {
  namespace jest {
    interface Matchers<R> extends PolicyMatchers {}
  }
}

// The types of @jest/globals.
declare module 'expect' {
  interface Matchers<R> extends PolicyMatchers {}
}

const notAwaited = Object.assign(new Error(NOT_AWAITED), { stack: NOT_AWAITED });

expect.extend(createMatchers(failIfNotAwaited));

/** Jest fails a test with whatever is left in `suppressedErrors` when it ends. */
function failIfNotAwaited(): (() => void) | undefined {
  const { suppressedErrors, currentTestIdentity, currentConcurrentTestName } = expect.getState();
  // Where Jest does not give the test itself, it gives this name for concurrent tests only.
  const concurrent = currentTestIdentity
    ? (currentTestIdentity() as { concurrent?: boolean } | undefined)?.concurrent
    : currentConcurrentTestName?.();
  // Concurrent tests share the list, so one would be blamed for another's assertion.
  if (concurrent) return undefined;
  suppressedErrors.push(notAwaited);
  return () => {
    const index = suppressedErrors.indexOf(notAwaited);
    if (index >= 0) suppressedErrors.splice(index, 1);
  };
}
