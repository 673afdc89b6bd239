import { constants } from 'node:os';
import type { Location } from '../disk.js';
import type { Decision } from '../policy.js';

const PROCESS_LINK = /^\/proc\/\d+\/(task\/\d+\/)?(exe|cwd|root|(fd|ns|map_files)\/[^/]+)$/;
const PROCESS_MEMORY = /^\/proc\/\d+\/(task\/\d+\/)?mem$/;
const PROCESS_DETAIL =
  /^\/proc\/\d+\/(task\/\d+\/)?(environ|auxv|maps|smaps|smaps_rollup|numa_maps|pagemap|fdinfo(\/.*)?|map_files)$/;
const OWN_LINK = /^\/proc\/self\/(task\/|exe$|(fd|ns|map_files)\/(?![012]$))/;

/**
 * Any Landlock domain loses ptrace access to the processes outside it, whatever its rules say, and
 * procfs asks for that access. Undefined where the rules alone decide.
 */
export function foreignProcess({ path, links }: Location, byRules: Decision): Decision | undefined {
  if (links.length === 0 && !path.startsWith('/proc/')) return undefined;
  if (links.some((link) => PROCESS_LINK.test(link)) || PROCESS_MEMORY.test(path)) {
    const text = 'Landlock forbids inspecting a process outside the sandbox';
    return { outcome: 'deny', errno: constants.errno.EACCES, rule: { text } };
  }
  if (links.some((link) => OWN_LINK.test(link))) {
    return { outcome: 'unknown', cause: 'where this link leads depends on the worker process' };
  }
  if (byRules.outcome === 'allow' && PROCESS_DETAIL.test(path)) {
    return {
      outcome: 'unknown',
      cause: "reading this of an outside process depends on the worker's capabilities",
    };
  }
  return undefined;
}
