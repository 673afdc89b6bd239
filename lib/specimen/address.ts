import { net } from './libraries.js';
import { RequestError } from './request-error.js';

export function formatAddress(host: string, port: number | string): string {
  return host.includes(':') && !host.startsWith('[') ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Reads `127.0.0.1:80` or `[::1]:80`. No name is looked up, so a probe goes only where it says. */
export function parseAddress(text: string): { host: string; port: number } {
  const [, bracketed, plain, digits] = /^(?:\[([^\]%]+)\]|([^:]+)):(\d{1,5})$/.exec(text) ?? [];
  const port = Number(digits);
  if (!(port <= 65_535)) throw new RequestError(['target'], 'must be host:port, with a port from 0 to 65535');
  const host = plain === 'localhost' ? '127.0.0.1' : ((plain ?? bracketed) as string);
  if (!net().isIP(host)) throw new RequestError(['target'], 'the host must be an IP address or localhost');
  return { host, port };
}
