import type { Socket } from 'node:dgram';
import type { AddressInfo, Server, ListenOptions as ServerAddress } from 'node:net';
import type { Protocol } from '../specimen/access.js';
import { ASYNC_DISPOSE } from '../support/disposal.js';
import { dgram, net } from '../support/libraries.js';

/** A socket that is open until `close()` or the end of an `await using`. It never keeps Node alive. */
export interface Listener extends AsyncDisposable {
  /** Stops listening. */
  close(): Promise<void>;
}

/** A loopback port. It can be passed to `probe.connect` as it is. */
export interface PortListener extends Listener {
  /** The port that the system chose, unless one was asked for. */
  readonly port: number;
  /** The address. */
  readonly host: string;
  /** The transport. */
  readonly protocol: Protocol;
}

/** A Unix socket, for `probe.connectUnix`. */
export interface UnixListener extends Listener {
  /** Its path, or `@name`. */
  readonly path: string;
}

/** The options of `listen` for a port. */
export interface ListenOptions {
  /** The default is a free one. */
  port?: number | undefined;
  /** A loopback address. The default is 127.0.0.1. */
  host?: string | undefined;
  /** The default is `tcp`. */
  protocol?: Protocol | undefined;
}

/** Opens a loopback port that accepts connections and closes them. */
export function listen(options?: ListenOptions): Promise<PortListener>;
/** Opens a Unix socket at a path. */
export function listen(options: { path: string }): Promise<UnixListener>;
export async function listen(
  options: ListenOptions & { path?: string } = {},
): Promise<PortListener | UnixListener> {
  const { path, port = 0, protocol = 'tcp' } = options;
  const host = options.host === 'localhost' ? '127.0.0.1' : (options.host ?? '127.0.0.1');
  if (host !== '::1' && !(net().isIPv4(host) && host.startsWith('127.'))) {
    throw new TypeError(`listen: ${host} is not a loopback address`);
  }
  const address = path === undefined ? { port, host } : { path: socketPath(path) };
  const socket = protocol === 'udp' ? bindUdp(host, port) : serve(address);
  await new Promise((resolve, reject) => socket.once('listening', resolve).once('error', reject));
  socket.unref();
  let closed: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closed ??= new Promise((resolve) => socket.close(() => resolve()));
    return closed;
  };
  const listener = { close, [ASYNC_DISPOSE]: close };
  if (path === undefined)
    return { port: (socket.address() as AddressInfo).port, host, protocol, ...listener };
  return { path, ...listener };
}

function bindUdp(host: string, port: number): Socket {
  return dgram()
    .createSocket(host === '::1' ? 'udp6' : 'udp4')
    .bind(port, host);
}

function serve(address: ServerAddress): Server {
  return net()
    .createServer((connection) => connection.destroy())
    .listen({ ...address, backlog: 4096 });
}

function socketPath(path: string): string {
  return path.startsWith('@') ? `\0${path.slice(1)}` : path;
}
