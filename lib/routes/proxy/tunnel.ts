// Asks a proxy for a tunnel, from inside the sandbox.
import { constants } from 'node:os';
import { net } from '../../support/libraries.js';
import { askOne, share } from '../asking.js';
import { encodeCalls } from '../calls/raw.js';
import { Memo } from '../memo.js';
import type { Asking, RefusedStep, RouteContext } from '../route.js';
import type { Question } from '../sandbox.js';
import type { ProxyServer } from './environment.js';
import { exchange, type Tunnel } from './exchange.js';
import { type Handshake, NO_LOGIN, planHandshake } from './handshake.js';

/** A launcher may start its relay in the background, so that it listens only a moment after the worker runs. */
const PAUSES_MS = [25, 75, 200, 500, 1200];

/** Steps share each pause, so that a proxy which never starts is waited for once. */
const pauses = new Memo<number, Question>();

export function* askForTunnel(
  proxy: ProxyServer,
  host: string,
  port: number,
  context: RouteContext,
  step?: RefusedStep,
): Asking<Tunnel> {
  const tunnel = yield* shakeHands(proxy, host, port, step, context);
  if (tunnel !== NO_LOGIN || !proxy.user) return tunnel;
  // A SOCKS server that wants no login refuses to be offered one alone.
  return yield* shakeHands({ ...proxy, user: '', password: '' }, host, port, step, context);
}

function* shakeHands(
  proxy: ProxyServer,
  host: string,
  port: number,
  step: RefusedStep | undefined,
  context: RouteContext,
): Asking<Tunnel> {
  const handshake = planHandshake(proxy, host, port);
  if (!handshake)
    return { outcome: 'unknown', says: `speaks ${proxy.scheme}, which is neither plain HTTP nor SOCKS` };
  const tunnel = yield* reachProxy(proxy, handshake, step, context);
  // Only a route goes on, since `via: 'proxy'` asks about tunnels alone.
  if (!step || !handshake.fallback || tunnel.outcome !== 'refused' || tunnel.errno !== undefined)
    return tunnel;
  const plain = yield* reachProxy(proxy, handshake.fallback, step, context);
  if (plain.outcome === 'refused') return tunnel;
  // Nothing listens on port 0, so the same answer for it is the proxy's own.
  const control = plain.isAmbiguous ? planHandshake(proxy, host, 0)?.fallback : undefined;
  if (control && (yield* reachProxy(proxy, control, step, context)).says === plain.says) return tunnel;
  const says = `refused a tunnel, but when asked to forward a plain request it ${plain.says}`;
  return { ...plain, says };
}

function* reachProxy(
  proxy: ProxyServer,
  handshake: Handshake,
  step: RefusedStep | undefined,
  context: RouteContext,
): Asking<Tunnel> {
  const addresses = proxy.host === 'localhost' ? ['127.0.0.1', '::1'] : [proxy.host];
  if (!net().isIP(addresses[0] as string))
    return { outcome: 'unknown', says: 'has a name, and no name is looked up' };
  for (let tries = 0; ; tries++) {
    let unreached: Tunnel | undefined;
    for (const address of addresses) {
      const tunnel = yield* exchange({ host: address, port: proxy.port }, handshake, step, context);
      if (tunnel.errno === undefined) return tunnel;
      unreached ??= tunnel;
    }
    const pauseMs = PAUSES_MS[tries];
    if (!context.view || !pauseMs || unreached?.errno !== constants.errno.ECONNREFUSED)
      return unreached as Tunnel;
    yield* askOne(pauses.obtain(context.model, pauseMs, () => share(encodePause(pauseMs, context))));
  }
}

function encodePause(milliseconds: number, context: RouteContext): Question {
  const time = BigInt64Array.of(
    BigInt(Math.floor(milliseconds / 1000)),
    BigInt(milliseconds % 1000) * 1_000_000n,
  );
  return encodeCalls(
    [{ name: 'ppoll', entry: 'harness', args: [0n, 0n, new Uint8Array(time.buffer)] }],
    context,
  );
}
