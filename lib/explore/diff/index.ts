import type { PolicyInput } from '../../policy/formats.js';
import { currentSystem } from '../../run/system.js';
import { Budget } from '../budget.js';
import { acceptDiffOptions } from '../options.js';
import type { DiffOptions } from '../types.js';
import { confirmDrafts } from './confirm.js';
import { compareLaunchers } from './launchers.js';
import { compareModels, type PartialDiff } from './models.js';
import { ComparedPolicy } from './side.js';
import type { Change, DiffResult } from './types.js';

export { formatChanges } from './format.js';
export type { Change, DiffResult } from './types.js';

/**
 * What a change to a policy allows and denies: one entry for each cause, newly allowed first. It reasons about
 * every access that either policy can name, and has the kernel confirm an example where that does no harm. The two
 * policies may be of any formats.
 *
 * It changes no entry of yours. Beneath `mutable` it may make and remove entries of its own.
 *
 * @throws TypeError for malformed input, PolicyError for a policy that does not compile, an Error if a launcher
 * fails, and the signal's reason.
 */
export async function diff(
  before: PolicyInput,
  after: PolicyInput,
  options: DiffOptions = {},
): Promise<DiffResult> {
  const accepted = acceptDiffOptions(options);
  const budget = new Budget(accepted);
  const system = { ...currentSystem(), signal: budget.signal };
  const first = new ComparedPolicy('before', before, system, accepted.mutable);
  const second = new ComparedPolicy('after', after, system, accepted.mutable);
  const sides = [first, second] as const;
  const roots = [...new Set([...accepted.mutable, ...accepted.roots])];
  const progress: PartialDiff = { drafts: [], compared: 0 };
  const limits: string[] = [];

  const finished = await budget
    .run(async () => {
      if (first.launcher || second.launcher) {
        limits.push(...(await compareLaunchers(sides, roots, budget, progress)));
      } else {
        await compareModels(sides, roots, budget, progress);
        await confirmDrafts(progress.drafts, sides);
      }
    })
    .finally(() => Promise.all(sides.map((side) => side.close())));
  limits.push(...first.limits, ...second.limits);
  if (!finished) limits.push(`the time budget of ${accepted.timeoutMs} ms ended the comparison`);
  const changes = progress.drafts.map(({ change }) => change).sort(byImportance);
  return {
    passed: finished && changes.every((change) => change.after !== 'allow'),
    changes,
    compared: progress.compared,
    limits: [...new Set(limits)],
    timedOut: !finished,
  };
}

function byImportance(one: Change, other: Change): number {
  const rank = ({ before, after, doubt, when, confirmed }: Change): number[] => [
    Number(after !== 'allow'),
    Number(doubt !== null),
    Number(before === after),
    Number(when !== null),
    Number(!confirmed),
  ];
  const length = ({ query }: Change): number => String(query.filter?.value ?? '').length;
  const [first, second] = [rank(one), rank(other)];
  return (
    first.map((value, at) => value - (second[at] as number)).find(Boolean) ?? length(one) - length(other)
  );
}
