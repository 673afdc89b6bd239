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
  readonly trial?: Trial | undefined;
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
    // A twin is like its original in the direct call, and need not be in the routes to it.
    const results = await prober.run(
      open.map(({ trial }) => trial),
      by === 'twin' ? { ...options, routes: false } : options,
    );
    for (const [position, { trial, index }] of open.entries()) {
      const steps = results[position] ?? [];
      const outcome = readOutcome(steps);
      if (outcome) confirmations[index] = { outcome, by, trial, steps };
    }
  };
  const attemptTwins = (choose: (trial: Trial) => boolean): Promise<void> =>
    attempt('twin', (access) =>
      model && prober.mutable.length > 0
        ? planTwinTrials(access, prober.disk, model).find(choose)
        : undefined,
    );

  await attempt('probe', single);
  await attemptTwins(({ given }) => !given);
  const open = accesses.flatMap((_, index) => (confirmations[index] ? [] : index));
  const answers = await prober.ask(
    open.map((index) => accesses[index] as Access),
    options,
  );
  for (const [position, outcome] of answers.entries()) {
    if (outcome) confirmations[open[position] as number] = { outcome, by: 'question' };
  }
  await attemptTwins(({ given }) => given !== undefined);
  return confirmations;
}
