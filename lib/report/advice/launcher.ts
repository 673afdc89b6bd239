import type { Action } from '../../specimen/access.js';
import { findAction } from '../../specimen/attempts.js';
import type { StepReport } from '../types.js';

const READING: readonly Action[] = ['read', 'access', 'list', 'exec', 'ioctl', 'connectUnix', 'sysctl'];

/** For what a launcher allows without a mount having a say. */
const BY_ACTION: Readonly<Partial<Record<Action, string>>> = {
  syscall:
    'No seccomp filter in the sandbox refuses this call. Give the launcher one, or stack a seccomp policy.',
  connect:
    "Nothing stops this connection. A network namespace of its own keeps a sandbox from the host's network.",
  bind: 'Nothing in the sandbox refuses this port. Stack a Landlock or a seccomp policy that does.',
  signal: "Nothing stops this signal. A pid namespace of its own keeps a sandbox from the host's processes.",
  env: 'The launcher passes this variable on. Have it unset the variable.',
};

/** For a step whose direct call had a clear result, behind a launcher. */
export function adviseOnLauncher(step: StepReport): string | undefined {
  const action = findAction(step.attempt.requested_kind, step.attempt.requested_action);
  if (!action) return undefined;
  if (step.attempt.requested_via) {
    return step.verdict === 'allowed'
      ? "The sandbox's proxy admits this host. Take it off the proxy's allow-list."
      : undefined;
  }
  if (step.verdict === 'allowed') return adviseOnAllowed(step, action);
  if (step.attempt.outcome !== 'ok') return adviseOnDenied(step);
  const own = "If the sandbox's own object will do, give the probe `side: 'sandbox'`.";
  if (step.mount) return `Bind the host's own path after the mount at ${step.mount.path}. ${own}`;
  return action === 'env' ? undefined : own;
}

function adviseOnAllowed({ mount }: StepReport, action: Action): string | undefined {
  if (!mount) return BY_ACTION[action];
  const onSide =
    mount.host_path === mount.path || action === 'sysctl'
      ? ''
      : " If you mean only the host's own object at this path, give the probe `side: 'host'`.";
  if (READING.includes(action))
    return `The mount at ${mount.path} shows it. Mount less, or cover the path after that mount.${onSide}`;
  if (mount.read_only) return undefined;
  return `The mount at ${mount.path} is writable. Make it read-only, or bind the path read-only after it.${onSide}`;
}

function adviseOnDenied({ mount, attempt }: StepReport): string | undefined {
  switch (attempt.errno_name) {
    case 'EROFS':
      if (!mount) return 'The sandbox has this on a read-only mount. Bind the path writable.';
      if (!mount.read_only) return undefined;
      return `The mount at ${mount.path} is read-only. Bind the path writable, after that mount.`;
    case 'ENOENT':
      return `The launcher does not show this path. Bind it${mount ? `, after the mount at ${mount.path}` : ''}.`;
    case 'EBUSY':
      return 'A mount point cannot be removed or replaced. Bind the directory that holds it instead.';
    case 'ECONNREFUSED':
    case 'ENETUNREACH':
      return "The host's listener cannot be reached from inside, as with a network namespace of the sandbox's own.";
    case 'ESRCH':
      return "The sandbox does not see the host's processes, as with a pid namespace of its own.";
    default:
      return undefined;
  }
}
