import type { Access } from '../../specimen/access.js';
import type { Draft } from './draft.js';
import type { Sides } from './side.js';

/** Puts the examples of certain changes to the kernel. One that it contradicts becomes a doubt. */
export async function confirmDrafts(drafts: readonly Draft[], sides: Sides): Promise<void> {
  const open = drafts.filter(({ access, change }) => access && !change.doubt && !change.when);
  const accesses = open.map(({ access }) => access as Access);
  // One after the other, since both may need a listener on the same port.
  const [first, second] = [await sides[0].confirm(accesses), await sides[1].confirm(accesses)];
  for (const [index, { change }] of open.entries()) {
    const [was, is] = [first[index]?.outcome, second[index]?.outcome];
    change.confirmed = was === change.before && is === change.after;
    if (was && was !== change.before)
      change.doubt = `the kernel's answer before was ${was}, unlike the model's`;
    if (is && is !== change.after) change.doubt = `the kernel's answer after was ${is}, unlike the model's`;
  }
}
