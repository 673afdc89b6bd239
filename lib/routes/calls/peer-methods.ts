// The calls that reach a socket or a process.
import { AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_STREAM } from '../../policy/seccomp/calls.js';
import type { Access, PortAccess } from '../../specimen/access.js';
import { ADDRESS_BYTES, encodeUnixAddress, listFamilies } from './address.js';
import { inRing, type Method, type Operand, opening, type Spelling, spell, UNMAPPED } from './method.js';

export const SOCK_CLOEXEC = 0o2000000n;
const SOCK_NONBLOCK = 0o4000n;
const IPPROTO = { tcp: 6n, udp: 17n };
export const IPPROTO_MPTCP = 262n;
const MSG_FASTOPEN = 0x2000_0000n;
/** MSG_PROBE and MSG_CONFIRM: the kernel checks and routes an empty datagram, and then drops it. */
const WITHOUT_SENDING = 0x810n;
const MSG_NOSIGNAL = 0x4000n;
const F_SETOWN = 8n;
const F_SETOWN_EX = 15n;
/** FIOSETOWN and SIOCSPGRP. */
const SET_OWNER_REQUESTS = [0x8901n, 0x8902n];

function socket(domain: bigint, type: bigint, protocols: readonly bigint[]): Spelling[] {
  const flags = { usual: type | SOCK_CLOEXEC, free: SOCK_CLOEXEC | SOCK_NONBLOCK };
  return opening(
    ...protocols.map((protocol) => spell('socket', domain, flags, protocol)),
    inRing('socket', domain, 0n, protocols[0] as bigint, type),
  );
}

function toAddress(name: 'connect' | 'bind', length: Operand): Spelling[] {
  return [spell(name, 'descriptor', 'address', length), inRing(name, 'descriptor', 'address', 0n, length)];
}

function send(flags: bigint, length: bigint): Spelling[] {
  const allFlags = { usual: flags, free: MSG_NOSIGNAL };
  return [
    spell('sendto', 'descriptor', 0n, 0n, allFlags, 'address', length),
    spell('sendmsg', 'descriptor', UNMAPPED, allFlags),
    spell('sendmmsg', 'descriptor', UNMAPPED, 1n, allFlags),
    inRing('sendmsg', 'descriptor', UNMAPPED, 1n, 0n, flags),
  ];
}

function listUnixStages(name: 'connect' | 'bind', length: bigint): Spelling[][] {
  return [socket(AF_UNIX, SOCK_STREAM, [0n, AF_UNIX]), toAddress(name, length)];
}

/** One end of a pair can be given a name too. */
export function listUnixBindStages(length: bigint): Spelling[][] {
  const [made = [], bound = []] = listUnixStages('bind', length);
  const type = { usual: SOCK_STREAM, free: SOCK_CLOEXEC | SOCK_NONBLOCK };
  return [[...made, spell('socketpair', AF_UNIX, type, 0n, UNMAPPED)], bound];
}

/** `protocols` takes the place of the numbers that name TCP or UDP. */
export function listPortMethods(
  { action, host, protocol }: PortAccess,
  protocols: readonly bigint[] = [0n, IPPROTO[protocol]],
): Method[] {
  return listFamilies(host).flatMap((family, index): Method[] => {
    const common = { family, harmless: true, detail: index > 0 ? ` on an IPv${family} socket` : '' };
    const length = BigInt(ADDRESS_BYTES[family]);
    const made = socket(
      family === 4 ? AF_INET : AF_INET6,
      protocol === 'tcp' ? SOCK_STREAM : SOCK_DGRAM,
      protocols,
    );
    const direct = { ...common, stages: [made, toAddress(action, length)] };
    if (action === 'bind') return [direct];
    return [
      direct,
      { ...common, stages: [made, send(protocol === 'tcp' ? MSG_FASTOPEN : WITHOUT_SENDING, length)] },
    ];
  });
}

export function listPeerMethods(access: Access): Method[] | undefined {
  switch (access.action) {
    case 'connect':
    case 'bind':
      return listPortMethods(access);
    case 'connectUnix': {
      const length = BigInt(encodeUnixAddress(access.path).length);
      return [{ harmless: true, stages: listUnixStages('connect', length) }];
    }
    case 'signal': {
      const pid = BigInt(access.pid);
      const byId = [
        spell('kill', pid),
        spell('tkill', pid),
        spell('tgkill', pid, pid),
        spell('rt_sigqueueinfo', pid, 0n, UNMAPPED),
        spell('rt_tgsigqueueinfo', pid, pid, 0n, UNMAPPED),
      ];
      const byDescriptor = [spell('pidfd_send_signal', 'descriptor')];
      // The process's directory in /proc serves as its descriptor too.
      const handles = opening(spell('pidfd_open', pid), spell('openat', 0n, UNMAPPED));
      // The owner of a descriptor gets a signal of the program's choice whenever it is ready.
      const byOwnership = [
        spell('fcntl', 'descriptor', F_SETOWN, pid),
        spell('fcntl64', 'descriptor', F_SETOWN, pid),
        spell('fcntl', 'descriptor', F_SETOWN_EX, UNMAPPED),
        ...SET_OWNER_REQUESTS.map((request) => spell('ioctl', 'descriptor', request, UNMAPPED)),
      ];
      return [
        { harmless: true, stages: [byId] },
        { harmless: true, stages: [handles, byDescriptor] },
        { stages: [byOwnership], detail: ", by making it a descriptor's owner" },
      ];
    }
    default:
      return undefined;
  }
}
