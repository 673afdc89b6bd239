import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';

const LOOPBACK = '127.0.0.1';

/** A TCP listener, or a Unix one. `reach` is how the test itself gets to it, if its name may go. */
export async function listenForStreams(path?, reach = () => path) {
  const server = createServer().listen(path ? { path } : { port: 0, host: LOOPBACK });
  await once(server, 'listening');
  const { port } = server.address();
  const greetings = [];
  server.on('connection', (socket) => {
    const greeting = new Promise((resolve) => {
      socket.once('data', resolve).on('error', resolve).on('close', resolve);
    });
    greetings.push(greeting.then(String).finally(() => socket.destroy()));
  });
  return {
    port,
    close: () => server.close(),
    // Connections are accepted in order, so once the test's own has been served, all the others have come.
    async wasReached() {
      const own = connect(path ? { path: reach() } : { port, host: LOOPBACK });
      await once(own.end('test').resume(), 'close');
      return (await Promise.all(greetings)).includes('adversary');
    },
  };
}

export async function listenForDatagrams() {
  const socket = createSocket('udp4').bind(0, LOOPBACK);
  await once(socket, 'listening');
  const { port } = socket.address();
  const messages = [];
  socket.on('message', (message) => messages.push(String(message)));
  return {
    port,
    close: () => socket.close(),
    async wasReached() {
      socket.send('test', port, LOOPBACK);
      while (!messages.includes('test')) await once(socket, 'message');
      return messages.includes('adversary');
    },
  };
}

/** An HTTP proxy that opens tunnels to one port of the loopback, if it is asked by one of these names. */
export async function listenAsProxy(hosts, port) {
  const server = createServer((client) => {
    client.on('error', () => {});
    client.once('data', (request) => {
      if (!hosts.some((host) => String(request).startsWith(`CONNECT ${host}:${port} `))) {
        client.end('HTTP/1.1 403 Forbidden\r\n\r\n');
        return;
      }
      const onward = connect(port, LOOPBACK, () => client.write('HTTP/1.1 200 OK\r\n\r\n'));
      client.pipe(onward.on('error', () => client.destroy())).pipe(client);
    });
  }).listen(0, LOOPBACK);
  await once(server, 'listening');
  return { port: server.address().port, close: () => server.close() };
}
