import { expect, test } from 'vitest';
import { ask, load, system } from './helpers.js';

const policy = load(`(allow file* (subpath "/private/tmp/w") (regex #"^/dev/ttys[0-9]+$"))
  (deny file-read* (regex #"/\\.env$"))
  (allow network-outbound (remote tcp "*:443") (remote udp))
  (allow sysctl-read mach-lookup (sysctl-name "kern.a") (global-name-prefix "com.b"))`);

test("edges name each rule's paths, ports and names, as this host spells them", () => {
  const edges = policy.edges(system());
  expect(
    edges.map(({ rule, kind, path, port, name }) => `${rule.line} ${kind} ${path ?? port ?? name}`),
  ).toEqual([
    '2 path /tmp/w',
    '2 path /dev',
    '2 path /dev/ttys0',
    '3 path /.env',
    '3 path /tmp/w/.env',
    '4 port 443',
    '5 sysctl kern.a',
    '5 machLookup com.b',
  ]);
  expect(policy.edges(system({ platform: 'darwin' }))[0].path).toBe('/private/tmp/w');
});

test("an edge's rule is the one that decisions carry", () => {
  expect(policy.edges(system())[0].rule).toEqual(
    ask(policy, 'file-write-data', 'path', '/private/tmp/w').rule,
  );
});
