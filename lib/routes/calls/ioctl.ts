// `ioctl` works on a descriptor that can neither read nor write, and Landlock asks no right for opening one.
import { constants } from 'node:os';
import { AT_FDCWD } from '../../policy/seccomp/calls.js';
import { askOne } from '../asking.js';
import { predictBy, sortModels } from '../models.js';
import { askFilters } from '../needs.js';
import { CONFIRMED, needBoth, PREDICTED, toOpening } from '../permit.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import { findTarget, isWithinReach } from '../sites.js';
import { IOCTL_REQUEST, USUAL_OPEN_FLAGS } from './file-methods.js';
import { encodeCalls, type RawCall, readCalls, toCString } from './raw.js';

const { EACCES, EPERM } = constants.errno;
const NEITHER_READ_NOR_WRITE = 3n;

export function* findBareDescriptor(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const { access } = step;
  const { landlock, sbpl } = sortModels(context);
  const site = findTarget(step, context);
  if (!site || !isWithinReach(step, context) || !predictBy(sbpl, access)) return undefined;
  const passage = yield* askFilters([access], step, context);
  if (!passage) return undefined;
  const calls: RawCall[] = [
    {
      name: 'openat',
      args: [AT_FDCWD, toCString(site.path), NEITHER_READ_NOR_WRITE | USUAL_OPEN_FLAGS],
      opens: true,
    },
    { name: 'ioctl', args: ['descriptor', IOCTL_REQUEST] },
  ];
  const description = 'controllable with ioctl through a descriptor that can neither read nor write';
  const { outcome, errno, completed } = readCalls(yield* askOne(encodeCalls(calls, context)));
  if (outcome !== 'unknown') {
    const reachedDriver = completed > 0 && errno !== EACCES && errno !== EPERM;
    return reachedDriver ? toOpening(CONFIRMED, description) : undefined;
  }
  const lacksRight = landlock.some((model) => {
    const decision = model.predict(access);
    return decision.outcome === 'deny' && decision.rule.missing?.includes('ioctl_dev') !== false;
  });
  const permit = lacksRight || context.view ? undefined : needBoth(passage, PREDICTED);
  return permit && toOpening(permit, description);
}
