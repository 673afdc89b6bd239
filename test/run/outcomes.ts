import { probe, witness } from '../../lib/index.js';
import { allowAll, denyAll } from '../support/policies.js';

const probe_plan = [probe.read('/etc/hosts', { expect: 'deny' })];
const under = (policy, _test_overrides?) => () => witness({ policy, probe_plan, _test_overrides });

/** For each outcome that Linux can reach, a call that causes it for real. */
export const LINUX_OUTCOMES = {
  ok: under(denyAll),
  bad_request: () => witness({ policy: denyAll, probe_plan: [probe.read('/etc/hosts', { expcet: 'deny' })] }),
  bad_policy: under({ format: 'sbpl', sbpl_source: '(version 1)\n(allow file-raed*)' }),
  sandbox_unavailable: under({ ...denyAll, abi: 0 }),
  worker_spawn_failed: under(denyAll, { worker_executable_path: '/no/such/worker' }),
  // Each of these profiles fits the kernel's limit on instructions, and all of them together do not.
  sandbox_apply_failed: under(new Array(16).fill(largeFilter())),
  runner_timeout: under(denyAll, { worker_post_apply_hang_ms: 60_000, worker_timeout_ms: 1000 }),
  runner_sandbox_denied: under(denyAll, { worker_post_apply_kill_signal: 31 }),
  runner_failed: under(allowAll, { worker_post_apply_kill_signal: 11 }),
};

function largeFilter() {
  const syscalls = Array.from({ length: 1200 }, (_, value) => ({
    names: ['personality'],
    action: 'SCMP_ACT_ERRNO',
    errnoRet: value + 2,
    args: [{ index: 0, op: 'SCMP_CMP_EQ', value }],
  }));
  return { format: 'seccomp', profile: { defaultAction: 'SCMP_ACT_ALLOW', syscalls } };
}
