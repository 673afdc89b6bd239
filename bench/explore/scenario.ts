import type { FuzzOptions } from '../../lib/explore/index.js';
import type { Attempt, Expectation, PolicyInput } from '../../lib/index.js';

/** A policy, and the same with one fault that changes some verdict. */
export interface Scenario extends Disposable {
  readonly sound: PolicyInput;
  readonly faulty: PolicyInput;
  /** What the author of the sound policy would write. Without it there is nothing for `fuzz` to hold a policy to. */
  readonly requirements?: Pick<FuzzOptions, 'mustDeny' | 'mustAllow'>;
  readonly roots: string[];
  /** Makes the fault, where it lies on the disk and not in the policy. */
  plant?(): void;
  /** The verdict of an evaluator that shares no code with the library; undefined if it does not know the probe. */
  oracle(side: 'sound' | 'faulty', attempt: Attempt): Expectation | undefined;
}
