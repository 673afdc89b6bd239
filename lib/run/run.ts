import { readFileSync } from 'node:fs';
import { PlanFlag } from '../abi.js';
import { PolicyError } from '../policy/errors.js';
import type { Enforcement, Launcher } from '../policy/policy.js';
import type { Stack } from '../policy/stack.js';
import type { Request } from '../specimen/accept.js';
import type { Access } from '../specimen/access.js';
import type { WitnessOptions } from '../specimen/types.js';
import { untilAborted } from '../support/abort.js';
import { absolute } from '../support/paths.js';
import { workerPath } from './addon.js';
import type { Draft } from './draft.js';
import { type Execution, type Job, startJob } from './execute.js';
import { failureOf, RunFailure } from './failure.js';
import { forecastStep } from './forecast.js';
import { composeLaunch, type Launch } from './launcher.js';
import { type CompiledLayer, deadlineOf, encodePlan, whyUnsupported } from './plan.js';
import { record } from './record.js';
import { doubtAfterRestart } from './restarts.js';
import { currentSystem } from './system.js';

const DEFAULT_TIMEOUT_MS = 60_000;
/** From this many steps on, the worker is started first and gets ready while the predictions are made. */
const OVERLAP_STEPS = 8;

/** Runs an accepted plan on the kernel, and puts all that it learns into the draft. @throws for any failure. */
export async function run(
  draft: Draft,
  request: Request,
  stack: Stack,
  options: WitnessOptions,
): Promise<void> {
  const { steps, specimen } = request;
  const { signal } = options;
  const overrides = specimen._test_overrides;
  const stockWorker = workerPath();
  const system = currentSystem(draft.kernel);
  const model = await stack.enforce(system);
  const launchers = launchersOf(model.parts);
  draft.enforce(model);
  const forecast = (): void => {
    draft.forecasts = steps.map((step) => forecastStep(step, model, system));
  };

  const timeoutMs = deadlineOf(overrides?.worker_timeout_ms, options.timeoutMs ?? DEFAULT_TIMEOUT_MS);
  const named = overrides?.worker_executable_path ?? specimen.runner?.executable;
  const mac = draft.kernel.platform === 'darwin' ? await import('./seatbelt/index.js') : undefined;
  // A Mac has no forked workers.
  const worker = named === undefined ? mac && stockWorker : absolute(named);
  const layers = model.parts.flatMap((part) => part.layers) as CompiledLayer[];
  const launch = launchers.length
    ? await launchInTime(launchers, worker ?? stockWorker, timeoutMs, signal)
    : undefined;
  signal?.throwIfAborted();

  const accesses = steps.map(({ access }) =>
    access && !whyUnsupported(access, draft.kernel) ? access : undefined,
  );
  const overlaps = !mac && steps.length >= OVERLAP_STEPS;
  if (!overlaps) forecast();
  // Behind a launcher the worker's pid is not known, so nobody can be asked about it.
  const seatbelt = mac && !launch ? new mac.SeatbeltSession(draft, request, layers) : undefined;
  const needsUmask = launch !== undefined || accesses.some(makesFiles);
  const plan = encodePlan({
    kernel: draft.kernel,
    flags: (seatbelt?.flags ?? (overlaps ? 0 : PlanFlag.released)) | (needsUmask ? PlanFlag.setUmask : 0),
    umask: needsUmask ? currentUmask() : 0,
    layers,
    outerLayers: launch ? outerLayerCount(model.parts) : 0,
    accesses,
    mutable: request.mutable,
    worker,
    launch,
    overrides,
  });
  const job = { stepCount: steps.length, timeoutMs, signal };
  const started = Date.now();
  const running =
    seatbelt?.execute(plan, job) ??
    (overlaps ? releaseAfter(forecast, startJob(plan, job)) : startJob(plan, job).finished);
  // Hashed now, while the worker runs, and remembered for the report.
  stack.sha256();
  const execution = await running;

  record(draft, execution, accesses, launch !== undefined);
  if (execution.results.number('restarts')) doubtAfterRestart(draft, accesses, layers, system.disk);
  const executable = launch?.executable ?? worker ?? stockWorker;
  const own = failureOf(execution, { executable, launched: launch !== undefined, timeoutMs });
  const failure = seatbelt ? seatbelt.conclude(own) : own;
  if (options.denialLog) {
    if (mac) draft.log = await mac.captureDenials(draft, Date.now() - started, signal);
    else draft.warnings.push('denialLog has no effect here: only macOS has the unified log');
  }
  if (failure) throw failure;
}

function releaseAfter(work: () => void, job: Job): Promise<Execution> {
  try {
    work();
  } catch (error) {
    job.stop();
    return job.finished.then(() => Promise.reject(error));
  }
  job.release();
  return job.finished;
}

function launchersOf(parts: readonly Enforcement[]): Launcher[] {
  const launchers = parts.flatMap((part) => part.launcher ?? []);
  const first = parts.findIndex((part) => part.launcher);
  if (launchers.length > 1 && parts.findLastIndex((part) => part.launcher) - first >= launchers.length) {
    throw new PolicyError('in a stack, only another launcher can stand between two launchers');
  }
  return launchers;
}

function outerLayerCount(parts: readonly Enforcement[]): number {
  return parts
    .slice(
      0,
      parts.findIndex((part) => part.launcher),
    )
    .flatMap((part) => part.layers).length;
}

/** A `wrap` function is the user's own, and may never return. */
async function launchInTime(
  launchers: readonly Launcher[],
  worker: string,
  timeoutMs: number,
  signal: AbortSignal | undefined,
): Promise<Launch> {
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<never>((_, reject) => {
    const message = `the policy's wrap function did not return within ${timeoutMs} ms`;
    timer = setTimeout(() => reject(new RunFailure('runner_timeout', message)), timeoutMs);
  });
  try {
    return await untilAborted(Promise.race([composeLaunch(launchers, worker), deadline]), signal);
  } finally {
    clearTimeout(timer);
  }
}

function makesFiles(access: Access | undefined): boolean {
  return access?.action === 'create' || access?.action === 'mkdir' || access?.action === 'exec';
}

/** process.umask() reads the mask by clearing it for a moment, which another thread could create a file in. */
function currentUmask(): number {
  try {
    const digits = /^Umask:\s*(\d+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1];
    if (digits) return Number.parseInt(digits, 8);
  } catch {
    // Only Linux has the file.
  }
  return process.umask();
}
