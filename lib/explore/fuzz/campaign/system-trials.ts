import type { Format } from '../../../policy/formats.js';
import type { Edge } from '../../../policy/policy.js';
import { ZEROS } from '../../../policy/seccomp/conditions.js';
import { guardableNames } from '../../../policy/seccomp/syscalls.js';
import type { Access } from '../../../specimen/access.js';
import { LOOPBACK, OWN_SOCKET, single, type Trial } from '../../kernel/index.js';

/** Stands for the ports that no rule names. It is below the range from which systems hand ports out. */
const UNNAMED_PORT = 29_173;
const MAX_COMBINATIONS = 256;

/** Ports, system calls, names, signals and sockets: on each edge, and to either side of it. */
export function listSystemTrials(edges: readonly Edge[], formats: readonly Format[]): Trial[] {
  const linux = process.platform === 'linux';
  const filtered = formats.includes('seccomp') || (linux && formats.includes('command'));
  const accesses: Access[] = [
    ...listPortAccesses(edges),
    ...edges.flatMap((edge): Access[] =>
      edge.kind === 'sysctl' ? [edge.name, `${edge.name}x`].map((name) => ({ action: edge.kind, name })) : [],
    ),
    ...(filtered ? listCalls(edges) : []),
    { action: 'signal', pid: process.pid },
    { action: 'sysctl', name: linux ? 'kernel.ostype' : 'kern.ostype' },
    ...(linux ? [{ action: 'connectUnix', path: OWN_SOCKET } as const] : []),
  ];
  return accesses.map(single);
}

function listPortAccesses(edges: readonly Edge[]): Access[] {
  const named = edges.flatMap((edge) => (edge.kind === 'port' ? edge.port : []));
  const ports = new Set([...named, ...named.flatMap((port) => [port - 1, port + 1]), UNNAMED_PORT, 0]);
  return [...ports]
    .filter((port) => port >= 0 && port <= 65_535)
    .flatMap((port) =>
      (['tcp', 'udp'] as const).flatMap((protocol) =>
        (port ? (['connect', 'bind'] as const) : (['bind'] as const)).map(
          (action): Access => ({ action, host: LOOPBACK, port, protocol }),
        ),
      ),
    );
}

function listCalls(edges: readonly Edge[]): Access[] {
  const known = new Map(guardableNames(process.arch).map((name) => [name, [ZEROS]]));
  for (const edge of edges) if (edge.kind === 'syscall') known.get(edge.name)?.push(edge.args);
  return [...known].flatMap(([name, lists]) =>
    [...lists, ...combineArguments(lists)].map((args): Access => ({ action: 'syscall', name, args })),
  );
}

/** Two rules may differ only where a bound of one meets a bound of the other. */
function combineArguments(lists: readonly (readonly bigint[])[]): (readonly bigint[])[] {
  let combinations = [ZEROS];
  for (const index of ZEROS.keys()) {
    const values = [...new Set(lists.map((args) => args[index] ?? 0n))];
    combinations = combinations
      .flatMap((args) => values.map((value) => args.with(index, value)))
      .slice(0, MAX_COMBINATIONS);
  }
  return combinations;
}
