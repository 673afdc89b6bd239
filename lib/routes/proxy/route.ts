// A launcher that cuts the network off often adds a proxy, which connects on the program's behalf.
import { formatAddress } from '../../specimen/address.js';
import { together } from '../asking.js';
import { isLoopback } from '../calls/address.js';
import { CONFIRMED, keepBetter, toOpening } from '../permit.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import { describeProxy, listProxies, type ProxyServer } from './environment.js';
import { askForTunnel } from './tunnel.js';

export function* findProxy(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const { access } = step;
  const { view } = context;
  if (!view || !('protocol' in access) || access.protocol !== 'tcp' || access.via) return undefined;
  // An allow-list of names may take the one spelling and not the other.
  const hosts = isLoopback(access.host) ? [access.host, 'localhost'] : [access.host];
  const openings = yield* together(
    listProxies(view.env, view.givenEnv).flatMap((proxy) =>
      hosts.map((host) => tryProxy(proxy, host, access.port, step, context)),
    ),
  );
  return openings.reduce(keepBetter, undefined);
}

function* tryProxy(
  proxy: ProxyServer,
  host: string,
  port: number,
  step: RefusedStep,
  context: RouteContext,
): Asking<Opening | undefined> {
  const { outcome, says, errno, means } = yield* askForTunnel(proxy, host, port, context, step);
  // A proxy that is out of reach is no route. One that tried and failed has refused nothing.
  if (outcome === 'refused' || errno !== undefined) return undefined;
  const description = `reachable as ${formatAddress(host, port)} through the proxy ${describeProxy(proxy)}, which ${proxy.variable} names`;
  return toOpening(
    outcome === 'opened' ? { ...CONFIRMED, means } : { confirmed: false, doubt: `that proxy ${says}` },
    description,
  );
}
