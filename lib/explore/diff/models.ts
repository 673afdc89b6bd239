import type { SetOptions } from '../../policy/sets/index.js';
import type { StackSets } from '../../policy/stack-sets.js';
import type { Budget } from '../budget.js';
import { makeAliasFinder } from './aliases.js';
import { Analysis } from './analysis.js';
import { findCarriedRules } from './carried-rules.js';
import { groupByCause } from './causes.js';
import { describeCause } from './describe.js';
import type { Draft } from './draft.js';
import { Examples } from './examples.js';
import { compareMiscompiled } from './miscompiled.js';
import { findMoveChanges } from './moves.js';
import { keepPossible } from './on-this-disk.js';
import type { ComparedPolicy, Sides } from './side.js';
import { compareUnread } from './unread.js';

/** What has been found so far. It outlasts a call whose time runs out. */
export interface PartialDiff {
  readonly drafts: Draft[];
  compared: number;
}

/** Compares what the two policies say, without running anything. */
export async function compareModels(
  sides: Sides,
  roots: readonly string[],
  budget: Budget,
  progress: PartialDiff,
): Promise<void> {
  const { system } = sides[0];
  const [before, after] = sides;
  // SBPL is taken as a Mac takes it, unless Landlock, which tells cases apart, stands in its place on the other side.
  const mixed = sides.some((side) => side.has('landlock')) && sides.some((side) => side.has('sbpl'));
  const options: SetOptions = {
    anyHost: true,
    caseSensitive:
      mixed && (before.has('sbpl') !== after.has('sbpl') || before.has('landlock') !== after.has('landlock')),
    findAliases: makeAliasFinder(system.disk, roots),
  };
  const toSets = ({ stack }: ComparedPolicy): StackSets => stack.sets(system, options);
  const sets = [toSets(before), toSets(after)] as const;
  progress.drafts.push(...compareUnread(...sets), ...compareMiscompiled(...sets));

  const analysis = new Analysis(...sets);
  for (const _ of analysis.run()) {
    progress.compared = analysis.compared;
    if (budget.isDue) await budget.checkpoint(`diff: ${analysis.compared} sets of accesses`);
  }
  const instances = mixed
    ? analysis.instances.flatMap((instance) => keepPossible(instance, system.disk) ?? [])
    : analysis.instances;

  const examples = new Examples(system.disk, roots);
  for (const group of groupByCause(instances)) {
    progress.drafts.push(describeCause(group, sides, examples));
    if (budget.isDue) await budget.checkpoint(`diff: ${progress.drafts.length} changes`);
  }
  for (const search of [findMoveChanges(sides), findCarriedRules(...sets, system.disk)]) {
    for (const draft of search) {
      if (draft) progress.drafts.push(draft);
      if (budget.isDue) await budget.checkpoint(`diff: ${progress.drafts.length} changes`);
    }
  }
}
