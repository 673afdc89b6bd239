// From an accepted specimen to a session.
import { PolicyError } from '../policy/errors.js';
import type { PolicyInput } from '../policy/formats.js';
import type { Kernel, System } from '../policy/policy.js';
import { Stack } from '../policy/stack.js';
import type { Request } from '../request/accept.js';
import { absolute } from '../support/paths.js';
import { workerPath } from './addon.js';
import type { Backend, SessionSettings } from './backend.js';
import type { Deadline } from './deadline.js';
import { LauncherBackend } from './launcher/backend.js';
import { LinuxBackend } from './linux.js';
import type { Heading } from './report.js';
import { SeatbeltBackend } from './seatbelt/backend.js';
import { stackBeyondModel } from './seatbelt/compile.js';
import { Session } from './session.js';
import { currentSystem } from './system.js';

/** How far a start got, and what stopped it. */
export interface FailedStart {
  readonly heading: Heading;
  readonly error: unknown;
}

/** Gives a session whose worker is on its way. Whether it arrives shows in the first report. */
export async function startSession(
  request: Request,
  kernel: Kernel,
  deadline: Deadline,
): Promise<Session | FailedStart> {
  const { specimen, mutable } = request;
  const { policy, runner, _test_overrides: overrides } = specimen;
  let heading: Heading = { kernel, evidence: 'kernel', request };
  try {
    const stack = loadForKernel(policy, kernel);
    heading = { ...heading, stack };
    workerPath();
    const system = watchDeadline(currentSystem(kernel), deadline);
    const model = await stack.enforce(system);
    heading = { ...heading, model, enforced: model };
    const named = overrides?.worker_executable_path ?? runner?.executable;
    const worker = named === undefined ? undefined : absolute(named);
    const settings = { policy, stack, model, system, mutable, worker, overrides };
    deadline.abortSignal?.throwIfAborted();
    return new Session(heading, settings, await startBackend(settings, deadline));
  } catch (error) {
    return { heading, error };
  } finally {
    deadline.release();
  }
}

function loadForKernel(policy: PolicyInput, { platform }: Kernel): Stack {
  try {
    return new Stack(policy);
  } catch (error) {
    if (platform !== 'darwin' || !(error instanceof PolicyError)) throw error;
    return stackBeyondModel(policy, error);
  }
}

function watchDeadline(system: System, deadline: Deadline): System {
  return {
    ...system,
    get signal(): AbortSignal {
      return deadline.signal;
    },
  };
}

function startBackend(settings: SessionSettings, deadline: Deadline): Backend | Promise<Backend> {
  if (settings.model.parts.some((part) => part.launcher)) return LauncherBackend.start(settings, deadline);
  return settings.system.kernel.platform === 'darwin'
    ? new SeatbeltBackend(settings)
    : new LinuxBackend(settings);
}
