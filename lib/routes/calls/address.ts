// Socket addresses, as Linux takes them.
import { AF_INET, AF_INET6, AF_UNIX } from '../../policy/seccomp/calls.js';
import { net } from '../../support/libraries.js';
import { encodePath } from '../../support/path-bytes.js';

export const ADDRESS_BYTES = { 4: 16, 6: 28 } as const;
export const UNIX_ADDRESS_BYTES = 110;
const MAPPED_PREFIX = Buffer.from('00000000000000000000ffff', 'hex');

/** The 16 bytes of an IP literal. An IPv4 address is mapped. */
export function parseIp(host: string): Buffer {
  if (!host.includes(':')) return Buffer.concat([MAPPED_PREFIX, Buffer.from(host.split('.').map(Number))]);
  // A URL writes an address in hexadecimal groups alone.
  const [before = [], after = []] = new URL(`http://[${host}]`).hostname
    .slice(1, -1)
    .split('::')
    .map((groups) => (groups ? groups.split(':') : []));
  const groups = [...before, ...Array<string>(8 - before.length - after.length).fill('0'), ...after];
  return Buffer.from(groups.map((group) => group.padStart(4, '0')).join(''), 'hex');
}

export function findIpv4(host: string): Buffer | undefined {
  const bytes = parseIp(host);
  return bytes.subarray(0, 12).equals(MAPPED_PREFIX) ? bytes.subarray(12) : undefined;
}

/** The families of socket that can reach a host, its own first. */
export function listFamilies(host: string): (4 | 6)[] {
  if (!host.includes(':')) return [4, 6];
  return findIpv4(host) ? [6, 4] : [6];
}

/** Whether connecting to it stays in the network namespace. The unspecified address does too. */
export function isLoopback(host: string): boolean {
  if (!net().isIP(host)) return host === 'localhost';
  const four = findIpv4(host);
  if (four) return four[0] === 127 || four.readUInt32BE() === 0;
  return BigInt(`0x${parseIp(host).toString('hex')}`) <= 1n;
}

export function encodeIpAddress(host: string, port: number, family: 4 | 6): Buffer {
  const address = Buffer.alloc(ADDRESS_BYTES[family]);
  address.writeUInt16LE(Number(family === 4 ? AF_INET : AF_INET6));
  address.writeUInt16BE(port, 2);
  if (family === 4) parseIp(host).copy(address, 4, 12);
  else parseIp(host).copy(address, 8);
  return address;
}

/** An abstract name starts with a NUL in place of its `@`, and a path ends with one. */
export function encodeUnixAddress(path: string): Buffer {
  const name = path.startsWith('@') ? `\0${path.slice(1)}` : `${path}\0`;
  return Buffer.concat([Buffer.of(Number(AF_UNIX), 0), Buffer.from(encodePath(name))]);
}
