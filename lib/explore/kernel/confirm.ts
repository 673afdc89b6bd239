import type { Model } from '../../policy/policy.js';
import type { StepReport } from '../../report/types.js';
import type { Access } from '../../specimen/access.js';
import type { Expectation } from '../../specimen/types.js';
import type { Prober, StepOptions } from './prober.js';
import { readOutcome, single, type Trial } from './trial.js';
import { planTwinTrials } from './twins.js';

/** What the kernel says of an access. */
export interface Confirmation {
  readonly outcome: Expectation;
  /** `probe`: the access itself was harmless. `question`: it was asked about without being made. */
  readonly by: 'probe' | 'twin' | 'question';
  /** What was run, unless it was a question. */
  readonly trial?: Trial;
  readonly steps?: readonly StepReport[];
}

/**
 * Puts each access to the kernel in the first way that is harmless and conclusive; undefined where there is
 * none. Without a model, no twin is known to be treated alike.
 *
 * @throws FailedRun
 */
export async function confirm(
  prober: Prober,
  accesses: readonly Access[],
  model: Pick<Model, 'predict'> | undefined,
  options?: StepOptions,
): Promise<(Confirmation | undefined)[]> {
  const confirmations: (Confirmation | undefined)[] = accesses.map(() => undefined);
  const attempt = async (
    by: Confirmation['by'],
    plan: (access: Access) => Trial | undefined,
  ): Promise<void> => {
    const open = accesses.flatMap((access, index) => {
      const trial = confirmations[index] ? undefined : plan(access);
      return trial ? { trial, index } : [];
    });
    const results = await prober.run(
      open.map(({ trial }) => trial),
      options,
    );
    for (const [position, { trial, index }] of open.entries()) {
      const steps = results[position] ?? [];
      const outcome = readOutcome(steps);
      if (outcome) confirmations[index] = { outcome, by, trial, steps };
    }
  };
  await attempt('probe', single);
  if (model && prober.mutable.length > 0) {
    for (const choice of [0, 1])
      await attempt('twin', (access) => planTwinTrials(access, prober.disk, model)[choice]);
  }
  return confirmations;
}
