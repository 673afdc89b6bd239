// Ways to a TCP port that Landlock's rights may not govern, and that a filter on the socket's protocol misses.
import type { PortAccess } from '../../specimen/access.js';
import { predictBy, predictByLandlock, sortModels } from '../models.js';
import { ABILITIES, keepBetter, needBoth, type Permit, toOpening } from '../permit.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import { isWithinReach } from '../sites.js';
import { describeCandidate } from './candidates.js';
import { type Job, listJobs } from './jobs.js';
import { IPPROTO_MPTCP, listPortMethods } from './peer-methods.js';
import { chooseCalls, makeForReal } from './search.js';

export function* findMptcp(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const access = findTcpAccess(step, context);
  if (!access) return undefined;
  const jobs = listMptcpJobs(access, context);
  let best: Opening | undefined;
  for (const job of step.except?.includes('call') ? jobs.slice(0, 1) : jobs) {
    const permit = yield* tryJob(access, job, step, context);
    best = keepBetter(best, permit && toOpening(permit, `${ABILITIES[access.action]} by MPTCP`));
    if (best?.outcome === 'open') break;
  }
  return best;
}

export function listMptcpJobs(access: PortAccess, context: RouteContext): readonly Job[] {
  return listJobs(access, context, {
    name: 'mptcp',
    listMethods: () => listPortMethods(access, [IPPROTO_MPTCP]),
  });
}

/** Before Landlock checked TCP Fast Open, `sendto` could connect. Only the kernel knows which kind it is. */
export function* findFastOpen(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const access = findTcpAccess(step, context);
  if (!access || !context.onKernel || (!context.view && predictByLandlock(access, context))) return undefined;
  const permit = yield* tryJob(access, listJobs(access, context)[1] as Job, step, context);
  return permit?.confirmed ? toOpening(permit, 'reachable with sendto and MSG_FASTOPEN') : undefined;
}

function findTcpAccess(step: RefusedStep, context: RouteContext): PortAccess | undefined {
  const { access } = step;
  if (!('protocol' in access) || access.protocol !== 'tcp' || access.via) return undefined;
  // A Mac has neither way, and a profile judges every socket alike.
  return isWithinReach(step, context) && predictBy(sortModels(context).sbpl, access) ? access : undefined;
}

function* tryJob(
  access: PortAccess,
  job: Job,
  step: RefusedStep,
  context: RouteContext,
): Asking<Permit | undefined> {
  const choice = yield* chooseCalls(job, undefined, step, context);
  const permit = choice && needBoth(choice.permit, yield* makeForReal(access, job, choice.calls, context));
  if (!choice || !permit) return undefined;
  const unusual = choice.calls.filter(({ means }) => means !== 'usual');
  return { ...permit, means: unusual.map(describeCandidate).join(' and ') || undefined };
}
