// Proxies on loopback that decide by a list, and connect to nothing.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/** Takes every proxy out of what a launcher inherits, so that a test can reach only its own. */
export const NO_INHERITED_PROXIES = Object.fromEntries(
  Object.keys(process.env)
    .filter((name) => /_proxy$/i.test(name))
    .map((name) => [name, null]),
);

/** `talk` gets each message of a connection through `await next()`. */
async function serve(talk) {
  const requests = [];
  const unexpected = [];
  const server = createServer(async (socket) => {
    socket.on('error', () => {});
    await talk(async () => (await once(socket, 'data'))[0], socket, requests).catch(() => {});
    socket.on('data', (bytes) => unexpected.push(bytes));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return { port: server.address().port, requests, unexpected };
}

/** `plain` is its answer to a request that asks for no tunnel. */
export function serveHttp({
  allowed = [],
  login = undefined,
  refusal = 403,
  plain = refusal,
  forwards = true,
} = {}) {
  return serve(async (next, socket, requests) => {
    const text = String(await next());
    const [, method, target] = /^(CONNECT|OPTIONS) (\S+) HTTP/.exec(text);
    requests.push(target);
    const known = !login || text.includes(`Proxy-Authorization: Basic ${btoa(login)}\r\n`);
    const byList = allowed.includes(target) ? 200 : refusal;
    const forwarded = forwards && target.endsWith(':0/') ? 502 : plain;
    const status = method === 'CONNECT' ? byList : forwarded;
    socket.write(`HTTP/1.1 ${known ? status : 407} Whatever\r\n\r\n`);
  });
}

export function serveSocks5({ allowed = [], login = undefined } = {}) {
  return serve(async (next, socket, requests) => {
    const method = login ? 2 : 0;
    const offered = (await next()).subarray(2).includes(method);
    if (!offered) return socket.end(Buffer.of(5, 0xff));
    socket.write(Buffer.of(5, method));
    if (login) {
      const bytes = await next();
      const given = `${bytes.subarray(2, 2 + bytes[1])}:${bytes.subarray(3 + bytes[1])}`;
      if (given !== login) return socket.end(Buffer.of(1, 1));
      socket.write(Buffer.of(1, 0));
    }
    const bytes = await next();
    const host = bytes[3] === 1 ? bytes.subarray(4, 8).join('.') : String(bytes.subarray(5, -2));
    const target = `${host}:${bytes.readUInt16BE(bytes.length - 2)}`;
    requests.push(target);
    socket.write(Buffer.of(5, allowed.includes(target) ? 0 : 2, 0, 1, 0, 0, 0, 0, 0, 0));
  });
}

export function serveSocks4({ allowed = [] } = {}) {
  return serve(async (next, socket, requests) => {
    const bytes = await next();
    const [, name] = String(bytes.subarray(8)).split('\0');
    const target = `${name || bytes.subarray(4, 8).join('.')}:${bytes.readUInt16BE(2)}`;
    requests.push(target);
    socket.write(Buffer.of(0, allowed.includes(target) ? 0x5a : 0x5b, 0, 0, 0, 0, 0, 0));
  });
}

/** Accepts a connection, and never answers. */
export const serveSilence = () => serve(async () => {});
