// Connecting binds a UDP socket to port 0, which Landlock may refuse. A socket that is bound already needs no such right.
import { NET } from '../../policy/landlock/rights.js';
import type { LandlockLayer } from '../../policy/policy.js';
import type { Access, PortAccess } from '../../specimen/access.js';
import { predictBy, sortModels } from '../models.js';
import { keepBetter, needBoth, PREDICTED, toOpening } from '../permit.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import { isWithinReach } from '../sites.js';
import { listJobs } from './jobs.js';
import { chooseCalls } from './search.js';

export function* findBoundSocket(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const { access } = step;
  if (!isUdp(access) || !isWithinReach(step, context)) return undefined;
  const port = findSourcePort(access.port, context);
  if (port === undefined) return undefined;
  const byProfiles = needBoth(PREDICTED, predictBy(sortModels(context).sbpl, access));
  const bindings = listJobs({ ...access, action: 'bind', port }, context);
  let best: Opening | undefined;
  for (const job of listJobs(access, context)) {
    const binding = bindings.filter(({ family }) => family === job.family);
    const stages = [...binding.flatMap((each) => each.stages), ...job.stages];
    const choice = yield* chooseCalls({ ...job, stages }, undefined, step, context);
    const permit = needBoth(byProfiles, choice?.permit);
    best = keepBetter(
      best,
      permit && toOpening(permit, `reachable after binding the socket to port ${port}`),
    );
    if (best?.outcome === 'open') break;
  }
  return best;
}

export function isUdp(access: Access): access is PortAccess {
  return 'protocol' in access && access.protocol === 'udp';
}

/** A port to bind, where all that Landlock withholds is port 0. The highest is the least likely to need privilege. */
function findSourcePort(target: number, context: RouteContext): number | undefined {
  const layers = sortModels(context)
    .landlock.flatMap((model) => model.layers ?? [])
    .filter((layer): layer is LandlockLayer => layer.kind === 'landlock');
  const isGranted = (port: number, right: number): boolean =>
    layers.every(
      ({ handledNet, ports }) =>
        !(handledNet & right) || ports.some((grant) => grant.port === port && grant.access & right),
    );
  if (!isGranted(target, NET.connect_send_udp) || isGranted(0, NET.bind_udp)) return undefined;
  return layers
    .flatMap(({ ports }) => ports.filter(({ access }) => access & NET.bind_udp).map(({ port }) => port))
    .sort((one, other) => other - one)
    .find((port) => isGranted(port, NET.bind_udp));
}
