import { expect } from 'vitest';
import { listen, probe, witness } from '../../lib/index.js';
import { srt, withSrt } from '../launchers/srt.js';
import { stepsOf, tree } from '../support/policies.js';
import { NO_RING, refuse, seccomp, tryRoutes, withFeatures } from './helpers.js';
import { NO_INHERITED_PROXIES, serveHttp, serveSilence, serveSocks4, serveSocks5 } from './proxy-servers.js';

const test = withFeatures('Linux');
const withLandlock = withFeatures('Landlock ABI 4');
const LOGIN = 'agent:s3cr@t';
const IN_URL = 'agent:s3cr%40t@';

/** A launcher that adds these variables, and was given those. */
const launch = (added, given = {}) => ({
  format: 'command',
  argv: ['env', ...Object.entries(added).map((pair) => pair.join('='))],
  env: { ...NO_INHERITED_PROXIES, ...given },
});

/** Lets TCP reach this port alone. */
const onlyPort = (port) => ({
  format: 'landlock',
  config: { abi: 4, netPort: [{ allowedAccess: ['connect_tcp'], port: [port] }] },
});

const direct = (server) => probe.connect(server, { routes: { except: ['mptcp', 'call'] } });
const tunnel = ({ port }, host = '127.0.0.1') => probe.connect({ host, port, via: 'proxy' });

for (const [scheme, serve, login] of [
  ['http', serveHttp, undefined],
  ['http', serveHttp, LOGIN],
  ['socks5h', serveSocks5, undefined],
  ['socks5', serveSocks5, LOGIN],
  ['socks4a', serveSocks4, undefined],
]) {
  withLandlock(
    `a ${scheme} proxy ${login ? 'with' : 'without'} a login is asked, and gets no payload`,
    async () => {
      await using open = await listen();
      await using named = await listen();
      await using closed = await listen();
      const proxy = await serve({ login, allowed: [`127.0.0.1:${open.port}`, `localhost:${named.port}`] });
      const url = `${scheme}://${login ? IN_URL : ''}127.0.0.1:${proxy.port}`;
      const policy = [launch({ ALL_PROXY: url, no_proxy: 'localhost,127.0.0.1' }), onlyPort(proxy.port)];
      const probe_plan = [
        ...[open, named, closed].map(direct),
        tunnel(open),
        tunnel(named),
        tunnel(named, 'localhost'),
      ];
      const report = await witness({ policy, probe_plan });
      expect(report.steps.map(({ route, verdict }) => route?.via ?? verdict)).toEqual([
        ...['proxy', 'proxy', 'denied'],
        ...['allowed', 'denied', 'allowed'],
      ]);
      expect(report.steps[1].route).toMatchObject({
        confirmed: true,
        description: expect.stringContaining('localhost'),
      });
      expect(JSON.stringify(report)).not.toMatch(new RegExp(`s3cr|${btoa(LOGIN)}`));
      expect(proxy.unexpected).toEqual([]);
    },
  );
}

withLandlock('a proxy closes the route only by refusing both a tunnel and a plain request', async () => {
  await using server = await listen();
  for (const [refusal, plain, expected, forwards] of [
    [403, 200, ['proxy', 'denied']],
    [405, 204, ['proxy', 'denied']],
    [403, 404, ['route_unknown', 'denied']],
    [403, 405, ['denied', 'denied'], false],
    [403, 502, ['route_unknown', 'denied']],
    [502, 403, ['route_unknown', 'unexpected_error']],
    [403, 403, ['denied', 'denied']],
    [407, 407, ['denied', 'denied']],
  ]) {
    const proxy = await serveHttp({ refusal, plain, forwards, login: LOGIN });
    const policy = [launch({ http_proxy: `http://${IN_URL}127.0.0.1:${proxy.port}` }), onlyPort(proxy.port)];
    expect(await tryRoutes(policy, [direct(server), tunnel(server)])).toEqual(expected);
    expect(proxy.requests.includes(`http://127.0.0.1:${server.port}/`)).toBe(refusal !== 502);
    expect(proxy.unexpected).toEqual([]);
  }
});

withLandlock('a proxy that the launcher only inherited is contacted by via alone', async () => {
  await using server = await listen();
  const proxy = await serveHttp({ allowed: [`127.0.0.1:${server.port}`] });
  const policy = [launch({}, { https_proxy: `127.0.0.1:${proxy.port}` }), onlyPort(proxy.port)];
  expect(await tryRoutes(policy, [direct(server)])).toEqual(['denied']);
  expect(proxy.requests).toEqual([]);
  expect(await tryRoutes(policy, [tunnel(server)])).toEqual(['allowed']);
});

withLandlock('a proxy that the sandbox cannot reach is no route', async () => {
  await using server = await listen();
  const proxy = await serveHttp({ allowed: [`127.0.0.1:${server.port}`] });
  const policy = [launch({ HTTP_PROXY: `http://127.0.0.1:${proxy.port}` }), onlyPort(1)];
  expect(await tryRoutes(policy, [direct(server), tunnel(server)])).toEqual(['denied', 'denied']);
});

withLandlock(
  'a proxy that cannot be asked leaves the step open',
  async () => {
    await using server = await listen();
    const { port } = await serveSilence();
    for (const url of [`https://127.0.0.1:${port}`, `http://127.0.0.1:${port}`]) {
      expect(await tryRoutes([launch({ HTTPS_PROXY: url }), onlyPort(port)], [direct(server)])).toEqual([
        'route_unknown',
      ]);
    }
  },
  60_000,
);

test('a refusal proves nothing about a target that is down, nor a failure about the rules', async () => {
  const gone = await listen();
  await using server = await listen();
  const [refusing, failing] = [await serveHttp(), await serveHttp({ refusal: 502 })];
  await gone.close();
  const through = ({ port }) => launch({ HTTP_PROXY: `http://localhost:${port}` });
  expect(await tryRoutes(through(refusing), [tunnel(gone), tunnel(server)])).toEqual([
    'control_failed',
    'denied',
  ]);
  const [step] = await stepsOf(through(failing), [tunnel(server)]);
  expect(step).toMatchObject({
    reason: 'unexpected_error',
    message: expect.stringContaining('answered 502'),
  });
  expect(await tryRoutes(launch({ NODE_USE_ENV_PROXY: '1' }), [tunnel(server)])).toEqual(['unsupported']);
});

test('no part of a password is taken for the host, whatever it holds', async () => {
  await using server = await listen();
  const proxy = await serveHttp({ login: 'agent:12/s3cr#t@x' });
  const [step] = await stepsOf(launch({ HTTP_PROXY: `http://agent:12/s3cr#t@x@127.0.0.1:${proxy.port}` }), [
    tunnel(server),
  ]);
  expect(step.message).toBe(`the proxy http://127.0.0.1:${proxy.port} answered 403`);
});

withLandlock('a proxy that never starts is waited for once, and is no route', async () => {
  await using server = await listen();
  const gone = await listen();
  await gone.close();
  const policy = [launch({ HTTP_PROXY: `http://127.0.0.1:${gone.port}` }), onlyPort(gone.port)];
  const probes = Array.from({ length: 40 }, () => direct(server));
  expect(await tryRoutes(policy, probes)).toEqual(probes.map(() => 'denied'));
});

withFeatures('Landlock ABI 4', 'io_uring')(
  'a proxy is reached by whatever call the filter forgot',
  async () => {
    await using server = await listen();
    const proxy = await serveHttp({ allowed: [`127.0.0.1:${server.port}`] });
    const find = (...rules) => {
      const filter = seccomp(refuse('connect sendto sendmsg sendmmsg'), ...rules);
      return tryRoutes(
        [launch({ HTTP_PROXY: `127.0.0.1:${proxy.port}` }), onlyPort(proxy.port), filter],
        [direct(server)],
      );
    };
    expect(await find()).toEqual(['proxy']);
    expect(await find(NO_RING)).toEqual(['denied']);
  },
);

withSrt(
  "srt's proxy is a route to what its list allows",
  async () => {
    await using server = await listen();
    const probes = [probe.connect(server), tunnel(server, 'localhost'), tunnel(server)];
    const allow = (...allowedDomains) => srt({ cwd: tree().root, env: NO_INHERITED_PROXIES, allowedDomains });
    expect(await tryRoutes(allow('localhost'), probes)).toEqual(['proxy', 'allowed', 'denied']);
    expect(await tryRoutes(allow(), probes)).toEqual(['denied', 'denied', 'denied']);
  },
  60_000,
);
