// Asks a proxy for a tunnel, from inside the sandbox.
import { constants } from 'node:os';
import { AF_INET, AF_INET6, SOCK_STREAM } from '../../policy/seccomp/calls.js';
import { describeErrno } from '../../support/errno.js';
import { net } from '../../support/libraries.js';
import { askOne, share } from '../asking.js';
import { encodeIpAddress } from '../calls/address.js';
import { type CallsResult, encodeCalls, type RawCall, readCalls } from '../calls/raw.js';
import { Memo } from '../memo.js';
import type { Asking, RouteContext } from '../route.js';
import type { Question } from '../sandbox.js';
import type { ProxyServer } from './environment.js';
import { type Handshake, NO_LOGIN, planHandshake, type Reply } from './handshake.js';

const { ECONNREFUSED, ECONNRESET, EPIPE, EACCES, EPERM, ETIME } = constants.errno;

const SOCK_CLOEXEC = 0o2000000n;
const MSG_WAITALL = 0x100n;
const TIMEOUT_MS = 5000;
/** A launcher may start its relay in the background, so that it listens only a moment after the worker runs. */
const PAUSES_MS = [25, 75, 200, 500, 1200];

export interface Tunnel extends Reply {
  /** Why the proxy itself could not be reached. */
  readonly errno?: number;
}

const UNASKED: Tunnel = { outcome: 'unknown', says: 'cannot be asked from inside this sandbox' };

/** Steps share each pause, so that a proxy which never starts is waited for once. */
const pauses = new Memo<number, Question>();

export function* askForTunnel(
  proxy: ProxyServer,
  host: string,
  port: number,
  context: RouteContext,
): Asking<Tunnel> {
  const tunnel = yield* shakeHands(proxy, host, port, context);
  if (tunnel !== NO_LOGIN || !proxy.user) return tunnel;
  // A SOCKS server that wants no login refuses to be offered one alone.
  return yield* shakeHands({ ...proxy, user: '', password: '' }, host, port, context);
}

function* shakeHands(proxy: ProxyServer, host: string, port: number, context: RouteContext): Asking<Tunnel> {
  const handshake = planHandshake(proxy, host, port);
  if (!handshake)
    return { outcome: 'unknown', says: `speaks ${proxy.scheme}, which is neither plain HTTP nor SOCKS` };
  const addresses = proxy.host === 'localhost' ? ['127.0.0.1', '::1'] : [proxy.host];
  if (!net().isIP(addresses[0] as string))
    return { outcome: 'unknown', says: 'has a name, and no name is looked up' };
  for (let tries = 0; ; tries++) {
    let unreached: Tunnel | undefined;
    for (const address of addresses) {
      const tunnel = yield* exchange(address, proxy.port, handshake, context);
      if (tunnel.errno === undefined) return tunnel;
      unreached ??= tunnel;
    }
    const pauseMs = PAUSES_MS[tries];
    if (!context.view || !pauseMs || unreached?.errno !== ECONNREFUSED) return unreached as Tunnel;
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

function* exchange(
  host: string,
  port: number,
  { rounds, read }: Handshake,
  context: RouteContext,
): Asking<Tunnel> {
  const family = host.includes(':') ? 6 : 4;
  const address = encodeIpAddress(host, port, family);
  const opening: RawCall[] = [
    { name: 'socket', args: [family === 4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC], opens: true },
    { name: 'connect', args: ['descriptor', address, BigInt(address.length)] },
  ];
  // Only SOCKS5 has several rounds, and their answers are equally long.
  const talk = rounds.flatMap(({ message, answerBytes }, index): RawCall[] => [
    { name: 'write', args: ['descriptor', message, BigInt(message.length)] },
    {
      name: 'recvfrom',
      entry: 'harness',
      args: ['descriptor', { reply: index * answerBytes }, BigInt(answerBytes), MSG_WAITALL],
    },
  ]);
  const result = readCalls(yield* askOne(encodeCalls([...opening, ...talk], context, TIMEOUT_MS)));
  if (result.outcome === 'failed' && result.errno === ETIME)
    return { outcome: 'unknown', says: 'did not answer in time' };
  if (result.completed < opening.length) return explainUnreached(result);
  if (result.outcome !== 'ok' && result.errno !== ECONNRESET && result.errno !== EPIPE) return UNASKED;
  const answers = rounds.map(({ answerBytes }, index) =>
    result.reply.subarray(index * answerBytes, (index + 1) * answerBytes),
  );
  return read(answers);
}

function explainUnreached({ outcome, errno }: CallsResult): Tunnel {
  if (outcome === 'unknown') return UNASKED;
  if (outcome === 'killed')
    return { outcome: 'refused', says: 'cannot be reached: a filter kills the call', errno: 0 };
  const says = `cannot be reached: ${describeErrno(errno)}`;
  return { outcome: errno === EACCES || errno === EPERM ? 'refused' : 'failed', says, errno };
}
