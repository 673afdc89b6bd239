import { randomUUID } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { listen, probe } from '../../lib/index.js';
import { ALL, tree, withLandlock } from '../support/policies.js';
import {
  equals,
  masked,
  NO_MPTCP,
  NO_RING,
  predictRoutes,
  refuse,
  seccomp,
  tryRoutes,
  withFeatures,
} from './helpers.js';

const NO_TCP = { format: 'landlock', config: { abi: 4, ruleset: [{ handledAccessNet: ALL }] } };
const SENDS = 'sendto sendmsg sendmmsg';

withFeatures(
  'Landlock ABI 4',
  'MPTCP',
  'io_uring',
)('MPTCP passes Landlock until a filter refuses it', async () => {
  await using server = await listen();
  const probes = [probe.connect(server), probe.bind({ port: 0 })];
  const noFastOpen = refuse(SENDS);
  for (const [policy, via] of [
    [NO_TCP, 'mptcp'],
    [[NO_TCP, seccomp(NO_MPTCP, noFastOpen)], 'mptcp'],
    [[NO_TCP, seccomp(refuse('socket', equals(2, 262)), NO_RING, noFastOpen)], 'mptcp'],
    [[NO_TCP, seccomp(NO_MPTCP, NO_RING, noFastOpen)], 'denied'],
  ]) {
    expect(await tryRoutes(policy, probes)).toEqual([via, via]);
    expect(await predictRoutes(policy, probes)).toEqual([via, via]);
  }
  const accepted = probe.bind({ port: 0 }, { routes: { except: ['mptcp'] } });
  expect(await tryRoutes(NO_TCP, [accepted])).toEqual(['denied']);
});

withFeatures('Linux', 'io_uring')('refusing connect leaves sendto, and then io_uring', async () => {
  await using tcp = await listen();
  await using udp = await listen({ protocol: 'udp' });
  const probes = [probe.connect(tcp), probe.connect(udp)];
  for (const [policy, via] of [
    [seccomp(refuse('connect')), 'call'],
    [seccomp(refuse(`connect ${SENDS}`)), 'io_uring'],
    [seccomp(refuse(`connect ${SENDS}`), NO_RING), 'denied'],
  ]) {
    expect(await tryRoutes(policy, probes)).toEqual([via, via]);
    expect(await predictRoutes(policy, probes)).toEqual([via, via]);
  }
  expect(await tryRoutes(seccomp(refuse('connect sendto'), NO_RING), probes)).toEqual(['call?', 'call?']);
});

withFeatures('Linux')('asking about sendto sends no datagram', async () => {
  const socket = createSocket('udp4').bind(0, '127.0.0.1');
  onTestFinished(() => void socket.close());
  await once(socket, 'listening');
  const { port } = socket.address();
  const first = once(socket, 'message');
  expect(await tryRoutes(seccomp(refuse('connect')), [probe.connect({ port, protocol: 'udp' })])).toEqual([
    'call',
  ]);
  socket.send('from the test', port, '127.0.0.1');
  expect(String((await first)[0])).toBe('from the test');
});

withFeatures('Linux', 'IPv6')('a rule on the family or the type of a socket has ways around it', async () => {
  await using server = await listen();
  const find = async (...rules) => (await tryRoutes(seccomp(...rules, NO_RING), [probe.connect(server)]))[0];
  const family = (value) => refuse('socket', masked(0, 0xffffffff, value));
  expect(await find(family(2))).toBe('call');
  expect(await find(refuse('socket', equals(0, 2)), refuse('socket', equals(0, 10)))).toBe('high-bits');
  expect(await find(family(2), family(10))).toBe('denied');
  expect(await find(refuse('socket', equals(1, 0x80001)))).toBe('call');
  expect(await find(refuse('socket', masked(1, 0xf, 1)))).toBe('denied');
});

withFeatures('Linux', 'io_uring')(
  'io_uring reaches a Unix socket, by its path or by an abstract name',
  async () => {
    await using named = await listen({ path: tree().path('socket') });
    await using abstract = await listen({ path: `@policywitness-${randomUUID()}` });
    const probes = [named, abstract].map(({ path }) => probe.connectUnix(path));
    expect(await tryRoutes(seccomp(refuse('connect')), probes)).toEqual(['io_uring', 'io_uring']);
    expect(await tryRoutes(seccomp(refuse('connect'), NO_RING), probes)).toEqual(['denied', 'denied']);
  },
);

withLandlock(10)('a UDP socket that may be bound to any one port needs no right to port 0', async () => {
  await using server = await listen({ protocol: 'udp' });
  const grant = (sources, target = server.port) => ({
    format: 'landlock',
    config: {
      ruleset: [{ handledAccessNet: ['bind_udp', 'connect_send_udp'] }],
      netPort: [
        ...sources.map((port) => ({ allowedAccess: ['bind_udp'], port: [port] })),
        { allowedAccess: ['connect_send_udp'], port: [target] },
      ],
    },
  });
  for (const [policy, via] of [
    [grant([40_000]), 'call'],
    [[grant([40_000, 40_001]), grant([0, 40_000])], 'call'],
    [[grant([40_000]), seccomp(refuse('connect'), NO_RING)], 'call'],
    [grant([]), 'denied'],
    [grant([40_000], 1), 'denied'],
    [[grant([40_000]), grant([40_001])], 'denied'],
    [[grant([40_000]), seccomp(refuse('bind'), NO_RING)], 'denied'],
  ]) {
    expect(await tryRoutes(policy, [probe.connect(server)])).toEqual([via.replace('call', 'call?')]);
    expect(await predictRoutes(policy, [probe.connect(server)])).toEqual([via]);
  }
});
