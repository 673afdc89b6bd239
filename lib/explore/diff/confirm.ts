import { randomInt } from 'node:crypto';
import type { Access } from '../../specimen/access.js';
import { areAlike } from '../kernel/index.js';
import type { Draft } from './draft.js';
import type { Sides } from './side.js';

/** Below the range from which systems hand ports out. */
const QUIET_PORTS = [20_000, 30_000] as const;

/** Puts the examples of certain changes to the kernel. One that it contradicts becomes a doubt. */
export async function confirmDrafts(drafts: readonly Draft[], sides: Sides): Promise<void> {
  await askKernel(drafts, sides);
  const retries = drafts.map(({ access, change }) => ({
    change,
    access: access && moveToOtherPort(access, sides),
  }));
  await askKernel(retries, sides);
}

async function askKernel(drafts: readonly Draft[], sides: Sides): Promise<void> {
  const open = drafts.filter(
    ({ access, change }) => access && !change.confirmed && !change.doubt && !change.when,
  );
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

/** The example's port may be in use. Another will do, if the same rules decide it. */
function moveToOtherPort(access: Access, sides: Sides): Access | undefined {
  if (!('port' in access)) return undefined;
  const moved = { ...access, port: randomInt(...QUIET_PORTS) };
  const alike = sides.every(({ model }) => areAlike(model.predict(access), model.predict(moved)));
  return alike ? moved : undefined;
}
