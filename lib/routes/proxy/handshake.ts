// What is said to a proxy to have it open a tunnel. Nothing is ever sent through the tunnel.
import { formatAddress } from '../../specimen/address.js';
import { net } from '../../support/libraries.js';
import { findIpv4, parseIp } from '../calls/address.js';
import type { ProxyServer } from './environment.js';

/** `refused`: by the proxy's rules. `failed`: it was willing, or did not say. */
export interface Reply {
  readonly outcome: 'opened' | 'refused' | 'failed' | 'unknown';
  readonly says: string;
  /** What got through, if it was no tunnel. */
  readonly means?: string;
  /** A proxy that only tunnels would say this, and so might the target. */
  readonly isAmbiguous?: boolean;
}

/** A message, and the length of the start of its answer. */
export interface Round {
  readonly message: Buffer;
  readonly answerBytes: number;
}

export interface Handshake {
  readonly rounds: readonly Round[];
  /** `answers` has one for each round that was completed; bytes that never came are 0. */
  read(answers: readonly Buffer[]): Reply;
  /** What to ask next, on a new connection, if the proxy refuses this. */
  readonly fallback?: Handshake;
}

/** Undefined for a protocol that is not spoken here, or a target that it cannot name. */
export function planHandshake(proxy: ProxyServer, host: string, port: number): Handshake | undefined {
  if (proxy.scheme === 'http') return planHttp(proxy, host, port);
  if (/^socks(5h?)?$/.test(proxy.scheme)) return planSocks5(proxy, host, port);
  return /^socks4a?$/.test(proxy.scheme) ? planSocks4(proxy, host, port) : undefined;
}

const NO_ANSWER: Reply = { outcome: 'failed', says: 'closed the connection without an answer' };
export const NO_LOGIN: Reply = { outcome: 'refused', says: 'refused the login' };
const STRANGE: Reply = { outcome: 'unknown', says: 'answered in another protocol' };

function toReply(opened: boolean, byRule: boolean, answer: string): Reply {
  const otherwise = byRule ? 'refused' : 'failed';
  return { outcome: opened ? 'opened' : otherwise, says: `answered ${answer}` };
}

/** A proxy that refuses tunnels may still forward plain requests. OPTIONS asks its target to do nothing. */
function planHttp({ user, password }: ProxyServer, host: string, port: number): Handshake {
  const target = formatAddress(host, port);
  const token = Buffer.from(`${user}:${password}`).toString('base64');
  const credentials = user || password ? `Proxy-Authorization: Basic ${token}\r\n` : '';
  const headers = `Host: ${target}\r\n${credentials}`;
  return {
    ...planRequest(`CONNECT ${target}`, headers, judgeConnect),
    fallback: planRequest(`OPTIONS http://${target}/`, `${headers}Connection: close\r\n`, judgeForwarding),
  };
}

function planRequest(request: string, headers: string, judge: (status: string) => Reply): Handshake {
  const message = Buffer.from(`${request} HTTP/1.1\r\n${headers}\r\n`);
  return {
    rounds: [{ message, answerBytes: 'HTTP/1.1 200'.length }],
    read([answer]) {
      if (!answer?.[0]) return NO_ANSWER;
      const status = /^HTTP\/1\.\d (\d{3})/.exec(answer.toString('latin1'))?.[1];
      return status ? judge(status) : STRANGE;
    },
  };
}

function judgeConnect(status: string): Reply {
  return toReply(status[0] === '2', status[0] === '4' && status !== '408', status);
}

/** Any other error may be the target's own answer, or come from having tried to reach it. */
function judgeForwarding(status: string): Reply {
  const reply = toReply(status[0] === '2', status === '403' || status === '407', status);
  return { ...reply, means: 'plain HTTP', isAmbiguous: ['400', '404', '405', '501'].includes(status) };
}

const SOCKS_CONNECT = 1;
const SOCKS5 = { noLogin: 0, login: 2, ipv4: 1, name: 3, ipv6: 4, notAllowed: 2 };

function withLength(text: string): Buffer {
  const bytes = Buffer.from(text).subarray(0, 255);
  return Buffer.concat([Buffer.of(bytes.length), bytes]);
}

function planSocks5({ user, password }: ProxyServer, host: string, port: number): Handshake {
  const family = net().isIP(host);
  const address =
    family === 0
      ? [Buffer.of(SOCKS5.name), withLength(host)]
      : [Buffer.of(family === 4 ? SOCKS5.ipv4 : SOCKS5.ipv6), parseIp(host).subarray(family === 4 ? 12 : 0)];
  const method = user ? SOCKS5.login : SOCKS5.noLogin;
  const messages = [
    Buffer.of(5, 1, method),
    ...(user ? [Buffer.concat([Buffer.of(1), withLength(user), withLength(password)])] : []),
    Buffer.concat([Buffer.of(5, SOCKS_CONNECT, 0), ...address, Buffer.of(port >> 8, port)]),
  ];
  return {
    rounds: messages.map((message) => ({ message, answerBytes: 2 })),
    read(answers) {
      const [greeting, login] = answers;
      if (!greeting?.[0]) return NO_ANSWER;
      if (greeting[0] !== 5) return STRANGE;
      if (greeting[1] !== method || (user && login?.[1])) return NO_LOGIN;
      const [version, code] = answers[messages.length - 1] ?? [];
      if (version !== 5) return NO_ANSWER;
      return toReply(code === 0, code === SOCKS5.notAllowed, `with code ${code}`);
    },
  };
}

const SOCKS4_GRANTED = 0x5a;

function planSocks4({ user }: ProxyServer, host: string, port: number): Handshake {
  const ipv4 = net().isIP(host) ? findIpv4(host) : undefined;
  // The address 0.0.0.1 says that a name follows.
  const address = ipv4 ?? Buffer.of(0, 0, 0, 1);
  const texts = Buffer.from(ipv4 ? `${user}\0` : `${user}\0${host}\0`);
  return {
    rounds: [
      {
        message: Buffer.concat([Buffer.of(4, SOCKS_CONNECT, port >> 8, port), address, texts]),
        answerBytes: 2,
      },
    ],
    read([answer]) {
      const code = answer?.[1];
      if (!code) return NO_ANSWER;
      return toReply(code === SOCKS4_GRANTED, true, `with code ${code}`);
    },
  };
}
