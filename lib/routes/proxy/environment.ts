// The proxies that an environment names. Their credentials go into the handshake, and nowhere else.
import { unescape as decode } from 'node:querystring';
import { formatAddress } from '../../specimen/address.js';

export interface ProxyServer {
  /** The first variable that names it. */
  readonly variable: string;
  /** Without the colon, such as `http` or `socks5h`. */
  readonly scheme: string;
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly password: string;
}

const VARIABLE = /_proxy$/i;
const EXCEPTIONS = /no_?proxy$/i;
/** The scheme, the user, the password, and all that follows the last `@`. */
const PARTS = /^(?:([a-z][a-z\d+.-]*):\/\/)?(?:([^:]*)(?::(.*))?@)?([^@]*)$/is;
const DEFAULT_PORTS: Readonly<Record<string, number>> = { http: 80, https: 443 };
const SOCKS_PORT = 1080;

/** Each proxy once. With `inherited`, only those that it does not name as well. */
export function listProxies(
  env: ReadonlyMap<string, string>,
  inherited?: ReadonlyMap<string, string>,
): ProxyServer[] {
  const known = new Set(inherited && listProxies(inherited).map(identify));
  return [...env].flatMap(([variable, value]) => {
    const proxy =
      VARIABLE.test(variable) && !EXCEPTIONS.test(variable) ? parseProxy(variable, value) : undefined;
    if (!proxy || known.has(identify(proxy))) return [];
    known.add(identify(proxy));
    return proxy;
  });
}

/** `http://localhost:3128`, which is safe to show. */
export function describeProxy({ scheme, host, port }: ProxyServer): string {
  return `${scheme}://${formatAddress(host, port)}`;
}

function identify({ variable: _, scheme, ...rest }: ProxyServer): string {
  return JSON.stringify([scheme.replace(/^(socks\d)[ah]$/, '$1'), rest]);
}

function parseProxy(variable: string, value: string): ProxyServer | undefined {
  // Without a scheme it takes a port to tell an address from a switch, such as NODE_USE_ENV_PROXY=1.
  if (!/:\/\/|:\d+\/?$/.test(value)) return undefined;
  // A password may hold a character that ends a URL's host, and no part of it may be taken for the host.
  const [, written = 'http', user = '', password = '', address] = PARTS.exec(value.trim()) ?? [];
  const scheme = written.toLowerCase();
  if (!URL.canParse(`${scheme}://${address}`)) return undefined;
  const { hostname, port } = new URL(`${scheme}://${address}`);
  if (!hostname) return undefined;
  return {
    variable,
    scheme,
    host: hostname.replace(/^\[|\]$/g, ''),
    port: port ? Number(port) : (DEFAULT_PORTS[scheme] ?? SOCKS_PORT),
    user: decode(user),
    password: decode(password),
  };
}
