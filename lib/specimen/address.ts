import { net } from '../support/libraries.js';
import { RequestError } from '../support/request-error.js';

export function formatAddress(host: string, port: number | string): string {
  return host.includes(':') && !host.startsWith('[') ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Reads `127.0.0.1:80` or `[::1]:80`. No name is looked up, so a probe goes only where it says. */
export function parseAddress(text: string): { host: string; port: number } {
  const { host, port } = parseNamedAddress(text);
  if (host === 'localhost') return { host: '127.0.0.1', port };
  if (net().isIP(host)) return { host, port };
  throw new RequestError(
    ['target'],
    "the host must be an IP address or localhost; a name needs via: 'proxy'",
  );
}

/** The same for a proxy, which looks names up itself. The host goes into its request, so it holds nothing else. */
export function parseNamedAddress(text: string): { host: string; port: number } {
  const [, bracketed, plain, digits] = /^(?:\[([^\]%]+)\]|([^:]+)):(\d{1,5})$/.exec(text) ?? [];
  const port = Number(digits);
  if (!(port <= 65_535)) throw new RequestError(['target'], 'must be host:port, with a port from 0 to 65535');
  const host = (plain ?? bracketed) as string;
  if (/^[\w.-]{1,253}$/.test(host) || net().isIP(host)) return { host, port };
  throw new RequestError(
    ['target'],
    'the host must be an IP address or localhost or, through a proxy, an ASCII name',
  );
}
