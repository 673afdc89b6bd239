// One connection to a proxy, from inside the sandbox.
import { constants } from 'node:os';
import { AF_INET, AF_INET6, SOCK_STREAM } from '../../policy/seccomp/calls.js';
import type { PortAccess } from '../../specimen/access.js';
import { describeErrno } from '../../support/errno.js';
import { askOne } from '../asking.js';
import { encodeIpAddress } from '../calls/address.js';
import { listJobs } from '../calls/jobs.js';
import { SOCK_CLOEXEC } from '../calls/peer-methods.js';
import { type CallsResult, encodeCalls, type RawCall, readCalls } from '../calls/raw.js';
import { chooseCalls, encodeTarget, toRealCalls } from '../calls/search.js';
import { listMptcpJobs } from '../calls/tcp.js';
import type { Asking, RefusedStep, RouteContext } from '../route.js';
import type { Handshake, Reply } from './handshake.js';

const { ECONNRESET, EPIPE, EACCES, EPERM, ETIME } = constants.errno;

const MSG_WAITALL = 0x100n;
const TIMEOUT_MS = 5000;

export interface Tunnel extends Reply {
  /** Why the proxy itself could not be reached. */
  readonly errno?: number;
}

const UNASKED: Tunnel = { outcome: 'unknown', says: 'cannot be asked from inside this sandbox' };

/** For a route, which has a `step`, a program may reach the proxy by other calls than the usual ones. */
export function* exchange(
  { host, port }: { readonly host: string; readonly port: number },
  handshake: Handshake,
  step: RefusedStep | undefined,
  context: RouteContext,
): Asking<Tunnel> {
  const family = host.includes(':') ? 6 : 4;
  const address = encodeIpAddress(host, port, family);
  const usual: RawCall[] = [
    { name: 'socket', args: [family === 4 ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC], opens: true },
    { name: 'connect', args: ['descriptor', address, BigInt(address.length)] },
  ];
  let tunnel = yield* talk(usual, handshake, context);
  if (!step || tunnel.errno === undefined || tunnel.outcome !== 'refused') return tunnel;

  const access: PortAccess = { action: 'connect', host, port, protocol: 'tcp' };
  const mptcp = step.except?.includes('mptcp') ? [] : listMptcpJobs(access, context);
  for (const jobs of [listJobs(access, context), mptcp]) {
    for (const job of step.except?.includes('call') ? jobs.slice(0, 1) : jobs) {
      const choice = yield* chooseCalls(job, undefined, step, context);
      if (!choice) continue;
      const opening = toRealCalls(choice.calls, encodeTarget(access, job));
      const next = opening ? yield* talk(opening, handshake, context) : UNASKED;
      if (next !== UNASKED && next.errno === undefined) return next;
      if (next === UNASKED) tunnel = next;
    }
  }
  return tunnel;
}

function* talk(
  opening: readonly RawCall[],
  { rounds, read }: Handshake,
  context: RouteContext,
): Asking<Tunnel> {
  // Only SOCKS5 has several rounds, and their answers are equally long.
  const messages = rounds.flatMap(({ message, answerBytes }, index): RawCall[] => [
    { name: 'write', args: ['descriptor', message, BigInt(message.length)] },
    {
      name: 'recvfrom',
      entry: 'harness',
      args: ['descriptor', { reply: index * answerBytes }, BigInt(answerBytes), MSG_WAITALL],
    },
  ]);
  const result = readCalls(yield* askOne(encodeCalls([...opening, ...messages], context, TIMEOUT_MS)));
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
