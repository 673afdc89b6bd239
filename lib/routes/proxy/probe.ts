// `probe.connect({ via: 'proxy' })`: whether a proxy that the sandbox's environment names opens a tunnel.
import { constants } from 'node:os';
import { CONNECT_MS } from '../../abi.js';
import type { PortAccess } from '../../specimen/access.js';
import { describeErrno } from '../../support/errno.js';
import { net } from '../../support/libraries.js';
import { runOnKernel } from '../asking.js';
import type { RouteContext } from '../route.js';
import type { Ask } from '../sandbox.js';
import { describeProxy, listProxies } from './environment.js';
import type { Tunnel } from './exchange.js';
import { askForTunnel } from './tunnel.js';

export interface ProxyJudgement {
  readonly verdict: 'allowed' | 'denied' | 'inconclusive';
  readonly reason: 'unsupported' | 'control_failed' | 'unexpected_error' | null;
  /** What each proxy said. */
  readonly message: string | null;
  /** Why a proxy could not be reached, or else 0. */
  readonly errno: number;
  readonly control: 'ok' | 'failed' | 'notRun';
  readonly controlErrno: number;
}

const NO_CONTROL = { errno: 0, control: 'notRun', controlErrno: 0 } as const;

/** `env` is the sandbox's. */
export async function probeProxy(
  { host, port }: PortAccess,
  env: ReadonlyMap<string, string>,
  context: RouteContext,
  ask: Ask,
): Promise<ProxyJudgement> {
  const proxies = listProxies(env);
  if (proxies.length === 0) {
    const message = "the sandbox's environment names no proxy";
    return { verdict: 'inconclusive', reason: 'unsupported', message, ...NO_CONTROL };
  }
  const tunnels: Tunnel[] = [];
  for (const proxy of proxies) {
    const tunnel = await runOnKernel(askForTunnel(proxy, host, port, context), ask);
    if (tunnel.outcome === 'opened')
      return { verdict: 'allowed', reason: null, message: null, ...NO_CONTROL };
    tunnels.push({ ...tunnel, says: `the proxy ${describeProxy(proxy)} ${tunnel.says}` });
  }
  const message = tunnels.map(({ says }) => says).join('; ');
  if (tunnels.some(({ outcome }) => outcome === 'unknown')) {
    return { verdict: 'inconclusive', reason: 'unsupported', message, ...NO_CONTROL };
  }
  const controlErrno = await connectDirectly(host, port);
  const errno = tunnels.find((tunnel) => tunnel.errno)?.errno ?? 0;
  const facts = { errno, control: controlErrno ? 'failed' : 'ok', controlErrno } as const;
  if (controlErrno) {
    const why = `${message}; but a direct connection fails with ${describeErrno(controlErrno)}, so this proves nothing about the proxy`;
    return { verdict: 'inconclusive', reason: 'control_failed', message: why, ...facts };
  }
  // A proxy that is down, or that tried and failed, has refused nothing.
  return tunnels.every(({ outcome }) => outcome === 'refused')
    ? { verdict: 'denied', reason: null, message, ...facts }
    : { verdict: 'inconclusive', reason: 'unexpected_error', message, ...facts };
}

/** Gives an errno, or 0. A name that cannot be looked up counts as unreachable. */
function connectDirectly(host: string, port: number): Promise<number> {
  const { EHOSTUNREACH, ETIMEDOUT } = constants.errno;
  return new Promise((resolve) => {
    const socket = net().connect({ host, port, timeout: CONNECT_MS });
    const finish = (errno: number): void => {
      socket.destroy();
      resolve(errno);
    };
    socket.on('connect', () => finish(0));
    socket.on('timeout', () => finish(ETIMEDOUT));
    socket.on('error', ({ code }: NodeJS.ErrnoException) =>
      finish(constants.errno[code as keyof typeof constants.errno] ?? EHOSTUNREACH),
    );
  });
}
