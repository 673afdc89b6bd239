import { constants } from 'node:os';
import type { Access } from '../../../specimen/access.js';
import { type BpfRefusal, ENOSYS } from '../../seccomp/bpf.js';
import type { PortPlan } from './ports.js';

const { EACCES, EPERM, EPROTONOSUPPORT } = constants.errno;

const [AF_UNIX, AF_INET, AF_INET6, AF_PACKET, AF_RDS, AF_SMC, AF_XDP] = [1, 2, 10, 17, 21, 43, 44] as const;
const [SOCK_STREAM, SOCK_DGRAM, SOCK_RAW, SOCK_SEQPACKET, SOCK_DCCP, SOCK_PACKET] = [
  1, 2, 3, 5, 6, 10,
] as const;
const [IPPROTO_SCTP, IPPROTO_UDPLITE, IPPROTO_SMC, IPPROTO_MPTCP] = [132, 136, 256, 262] as const;
const CLONE_THREAD = 0x1_0000;
const WORD = 0xffff_ffff;
/** The rest of the argument holds flags. */
const SOCKET_TYPE = 0xf;

/** What a profile forbids outright, which seccomp can enforce without looking at any name. */
export interface Bans {
  readonly tcp: boolean;
  readonly udp: boolean;
  readonly unix: boolean;
  readonly bind: boolean;
  readonly listen: boolean;
  readonly fork: boolean;
}

type ArgumentTest = NonNullable<BpfRefusal['when']>[number];

const domain = (equals: number): ArgumentTest => ({ index: 0, mask: WORD, equals });
const socket = (errno: number, ...when: ArgumentTest[]): BpfRefusal => ({ name: 'socket', errno, when });
const inet = (errno: number, condition: ArgumentTest): BpfRefusal[] =>
  [AF_INET, AF_INET6].map((family) => socket(errno, domain(family), condition));
const ofType = (equals: number): BpfRefusal[] => inet(EACCES, { index: 1, mask: SOCKET_TYPE, equals });

/** The ways to the network that Landlock's port rules do not see. Each errno makes programs fall back. */
const DETOURS: readonly BpfRefusal[] = [
  ...[SOCK_RAW, SOCK_SEQPACKET, SOCK_DCCP, SOCK_PACKET].flatMap(ofType),
  ...[IPPROTO_MPTCP, IPPROTO_SCTP, IPPROTO_UDPLITE, IPPROTO_SMC].flatMap((equals) =>
    inet(EPROTONOSUPPORT, { index: 2, mask: WORD, equals }),
  ),
  ...[AF_PACKET, AF_RDS, AF_SMC, AF_XDP].map((family) => socket(EACCES, domain(family))),
];

/** Threads are made by clone too. The flags of clone3 are out of a filter's sight, and libc falls back on ENOSYS. */
const FORKS: readonly BpfRefusal[] = [
  { name: 'fork', errno: EPERM },
  { name: 'vfork', errno: EPERM },
  { name: 'clone', errno: EPERM, when: [{ index: 0, mask: CLONE_THREAD, equals: 0 }] },
  { name: 'clone3', errno: ENOSYS },
];

export function refusalsFor(bans: Bans, ports: PortPlan): BpfRefusal[] {
  const network = [
    ...(bans.tcp ? ofType(SOCK_STREAM) : []),
    ...(bans.udp ? ofType(SOCK_DGRAM) : []),
    ...(bans.unix ? [socket(EACCES, domain(AF_UNIX))] : []),
    ...(bans.bind ? [{ name: 'bind', errno: EACCES }] : []),
    ...(bans.listen ? [{ name: 'listen', errno: EACCES }] : []),
    ...(ports.restricted ? DETOURS : []),
  ];
  // A ring makes and binds sockets without a system call for the filter to see.
  const ring = network.length > 0 ? [{ name: 'io_uring_setup', errno: ENOSYS }] : [];
  return [...network, ...ring, ...(bans.fork ? FORKS : [])];
}

/** The errno with which the filter refuses a probe, if it does. */
export function bannedWith(bans: Bans, access: Access): number | undefined {
  if (access.action === 'connectUnix') return bans.unix ? EACCES : undefined;
  if (access.action !== 'connect' && access.action !== 'bind') return undefined;
  return bans[access.protocol] || (access.action === 'bind' && bans.bind) ? EACCES : undefined;
}
