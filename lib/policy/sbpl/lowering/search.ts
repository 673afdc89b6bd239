/** How many directory entries one search examines. */
export const MAX_SEARCHED = 10_000;
const FIRST_SHARE = 32;
/** A search that may give up does so once it has examined this many to no avail. */
const PATIENCE = 1000;

/** The directories of one tree that are still to be listed, shallowest first. */
export class Tree<Item> {
  readonly items: Item[] = [];
  done = 0;
  spent = 0;
}

/**
 * Lists the directories of several trees in growing, equal shares, so that a small tree is finished however
 * large its neighbours are. `list` gets the most that it may spend, and returns what it did spend.
 * Returns the directories that were not reached.
 */
export function searchFairly<Item>(
  trees: readonly Tree<Item>[],
  list: (item: Item, limit: number) => number,
  isFutile: () => boolean = () => false,
): Item[] {
  let budget = MAX_SEARCHED;
  let open = trees;
  for (let share = FIRST_SHARE; open.length > 0 && budget > 0; share *= 2) {
    for (const tree of open) {
      while (tree.done < tree.items.length && tree.spent < share && budget > 0) {
        const cost = list(tree.items[tree.done++] as Item, budget);
        tree.spent += cost;
        budget -= cost;
        if (MAX_SEARCHED - budget >= PATIENCE && isFutile()) budget = 0;
      }
    }
    open = open.filter(({ done, items }) => done < items.length);
  }
  return open.flatMap(({ done, items }) => items.slice(done));
}
