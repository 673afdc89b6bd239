import type { LintFinding } from '../../policy.js';
import { allows, denies, readErrno } from '../actions.js';
import { ENOSYS } from '../bpf.js';
import { describeErrno } from '../errno.js';
import type { SeccompFilter } from '../filter.js';

/** New calls that common libraries try first. They turn to the `older` one only on ENOSYS. */
const FALLBACKS = [
  {
    name: 'clone3',
    older: 'clone',
    code: 'clone3-errno',
    severity: 'error',
    result: 'glibc 2.34 and later falls back to clone only on ENOSYS, so it cannot start threads',
  },
  {
    name: 'close_range',
    older: 'close',
    code: 'close-range-errno',
    severity: 'warning',
    result:
      'GLib 2.72 falls back to closing each descriptor on ENOSYS and not on EPERM, so it cannot start programs',
  },
] as const;

/** A new call that is refused in a way that stops its caller, although the older one is allowed. */
export function lintFallbacks(filter: SeccompFilter): LintFinding[] {
  return FALLBACKS.flatMap(({ name, older, code, severity, result }) => {
    if (!filter.listActions(older).some(allows)) return [];
    const stubbed = filter.isTooNew(name);
    const actions = stubbed ? [filter.profile.defaultAction] : filter.listActions(name);
    const action = actions.find((candidate) => denies(candidate) && readErrno(candidate) !== ENOSYS);
    if (action === undefined || actions.some(allows)) return [];
    const errno = readErrno(action);
    const effect = errno === undefined ? 'kills its caller' : `fails with ${describeErrno(errno)}`;
    const where = stubbed ? ' under a runtime that does not answer ENOSYS for new calls as runc does' : '';
    const { kept, skipped } = filter.findRules(name);
    return {
      code,
      severity: stubbed ? 'warning' : severity,
      message: `${name} ${effect}${where}; ${result}`,
      rule: (kept[0] ?? skipped[0])?.entry.rule(name) ?? filter.profile.defaultRule(),
      fix: `give ${name} an entry of its own: { "names": ["${name}"], "action": "SCMP_ACT_ERRNO", "errnoRet": 38 }`,
    };
  });
}
