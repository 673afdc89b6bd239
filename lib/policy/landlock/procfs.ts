// Any Landlock domain loses ptrace access to the processes outside it, whatever its rules say, and procfs
// asks for that access. Each function gives undefined where the rules alone decide.
import { existsSync, readFileSync } from 'node:fs';
import { constants, release } from 'node:os';
import type { Location } from '../disk.js';
import type { Decision } from '../policy.js';

const PROCESS_LINK = /^\/proc\/\d+\/(task\/\d+\/)?(exe|cwd|root|(fd|ns|map_files)\/[^/]+)$/;
const NEEDS_PTRACE = /^\/proc\/\d+\/(task\/\d+\/)?mem$/;
const DEPENDS_ON_KERNEL = /^\/proc\/\d+\/(map_files|timers)$/;
const CHECKS_LOOKUP = /^\/proc\/\d+\/(task\/\d+\/)?fdinfo(\/|$)/;
const READS_MEMORY = /^\/proc\/\d+\/(task\/\d+\/)?(environ|auxv|maps|smaps|smaps_rollup|numa_maps|pagemap)$/;
const OWN_LINK = /^\/proc\/(thread-self$|self\/(task\/|exe$|(fd|ns|map_files)\/))/;
const OWN_STREAM = /^\/proc\/self\/fd\/[012]$/;
const STATUS = '/proc/self/status';
const CAP_SYS_ADMIN = 1n << 21n;
const CAP_PERFMON = 1n << 38n;

const OUTSIDER: Decision = {
  outcome: 'deny',
  errno: constants.errno.EACCES,
  rule: { text: 'Landlock forbids inspecting a process outside the sandbox' },
};

export function throughProcessLink({ path, links }: Location): Decision | undefined {
  if (path.startsWith('/proc/') && CHECKS_LOOKUP.test(path)) return OUTSIDER;
  if (links.length === 0) return undefined;
  if (links.some((link) => PROCESS_LINK.test(link))) return OUTSIDER;
  if (!links.some((link) => OWN_LINK.test(link) && !OWN_STREAM.test(link))) return undefined;
  return { outcome: 'unknown', cause: 'where this link leads depends on the worker process' };
}

export function withinProcess({ path }: Location): Decision | undefined {
  if (!path.startsWith('/proc/')) return undefined;
  if (DEPENDS_ON_KERNEL.test(path))
    return { outcome: 'unknown', cause: 'kernels differ on whether this takes ptrace access' };
  return NEEDS_PTRACE.test(path) || (READS_MEMORY.test(path) && !mayMonitor()) ? OUTSIDER : undefined;
}

/** From Linux 6.15, a process that may monitor performance reads these files without ptrace access. */
function mayMonitor(): boolean {
  const [major = 0, minor = 0] = release().split('.').map(Number);
  if (process.platform !== 'linux' || major * 1000 + minor < 6015 || !existsSync(STATUS)) return false;
  const effective = /^CapEff:\s*(\w+)/m.exec(readFileSync(STATUS, 'utf8'))?.[1] ?? '0';
  return (BigInt(`0x${effective}`) & (CAP_SYS_ADMIN | CAP_PERFMON)) !== 0n;
}
