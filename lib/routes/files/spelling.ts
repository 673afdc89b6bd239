// A profile may refuse only a symbolic link on the way. A program then types the path that the link leads to.
import { spellAsOnMac } from '../../policy/sbpl/paths.js';
import type { Access } from '../../specimen/access.js';
import { predictBy, predictByLandlock, sortModels } from '../models.js';
import { askFilters } from '../needs.js';
import { ABILITIES, needBoth, PREDICTED, toOpening } from '../permit.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import { findTarget, isWithinReach } from '../sites.js';

export function* findResolvedPath(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const { access } = step;
  const site = findTarget(step, context);
  const path = site && spellAsOnMac(site.path);
  if (!path || path === (access as { path: string }).path || !isWithinReach(step, context)) return undefined;
  const { sbpl } = sortModels(context);
  const action = access.action === 'create' && site.entry ? 'write' : access.action;
  const resolved = predictBy(sbpl, { ...access, action, path } as Access);
  if (!resolved || resolved.doubt || predictBy(sbpl, access) || !predictByLandlock(access, context))
    return undefined;
  const permit = needBoth(PREDICTED, yield* askFilters([access], step, context));
  return permit && toOpening(permit, `${ABILITIES[access.action]} at ${path}`);
}
