import { randomBytes } from 'node:crypto';
import type { MountTable } from '../../policy/command/mount-table.js';
import type { Disk } from '../../policy/disk.js';
import type { PolicyInput } from '../../policy/formats.js';
import type { Enforcement } from '../../policy/policy.js';
import type { StackModel } from '../../policy/stack.js';
import type { Report, StepReport } from '../../report/types.js';
import { accept } from '../../request/accept.js';
import type { RouteFinding } from '../../routes/route.js';
import { Deadline } from '../../run/deadline.js';
import { RunError } from '../../run/failure.js';
import { inTurn } from '../../run/queue.js';
import { reportFailure } from '../../run/report.js';
import type { Session } from '../../run/session.js';
import { startSession } from '../../run/start.js';
import { readState, type SandboxState } from '../../run/state.js';
import { kernel } from '../../run/system.js';
import type { Access } from '../../specimen/access.js';
import { planSteps } from '../../specimen/plan.js';
import type { ProbeOptions } from '../../specimen/probe.js';
import type { Expectation, Step } from '../../specimen/types.js';
import { type HarmContext, isAskable, isHarmless } from './harm.js';
import { connects, Listeners } from './listeners.js';
import { askAbout, askAboutRoutes } from './questions.js';
import { listAccesses, listChangedPaths, type Trial, toStep } from './trial.js';
import { renameTwins, TWIN } from './twins.js';

const MAX_LISTENERS = 64;
/** Twins go when their session ends, so a long campaign starts a new one now and then. */
const MAX_TWINS = 2000;

/** A run that did not complete. */
export class FailedRun extends Error {
  readonly outcome: Exclude<Report['normalized_outcome'], 'ok'>;

  constructor({ normalized_outcome, error }: Pick<Report, 'normalized_outcome' | 'error'>) {
    super(error);
    this.outcome = normalized_outcome === 'ok' ? 'runner_failed' : normalized_outcome;
  }
}

export interface ProberOptions {
  readonly disk: Disk;
  /** Resolved directories, beneath which twins may be made. */
  readonly mutable: readonly string[];
  readonly signal?: AbortSignal | undefined;
}

/** What the last step of each trial asks about. The default is the direct call alone. */
export type StepOptions = Pick<ProbeOptions, 'routes' | 'side'>;

/**
 * Puts harmless trials and questions to one sandbox, which starts when it is first needed. The sandbox is given
 * no `mutable`, so its server refuses to change what the session did not make, and removes all that it did
 * make, whatever becomes of Node. Every method may throw FailedRun, or the signal's reason.
 */
export class Prober implements HarmContext {
  readonly disk: Disk;
  readonly mutable: readonly string[];
  readonly #policy: PolicyInput;
  readonly #signal: AbortSignal | undefined;
  readonly #id = randomBytes(8).toString('hex');
  readonly #busyPorts = new Set<string>();
  #session: Session | undefined;
  #twins = 0;

  constructor(policy: PolicyInput, { disk, mutable, signal }: ProberOptions) {
    this.#policy = policy;
    this.disk = disk;
    this.mutable = mutable;
    this.#signal = signal;
  }

  /** Behind a launcher that has started. */
  get mounts(): MountTable | undefined {
    return this.#session?.backend.viewReader?.latest?.mounts;
  }

  /** What could not be tried, in words. */
  get limits(): string[] {
    const ports = [...this.#busyPorts].join(', ');
    return ports ? [`nothing was connected to ${ports}, since this process could not listen there`] : [];
  }

  /** Gives the model of what the kernel enforces. */
  start(): Promise<StackModel<Enforcement>> {
    return this.#use(async ({ settings }) => settings.model);
  }

  state(): Promise<SandboxState | undefined> {
    return this.#use(readState);
  }

  /** The reports of each trial's steps; undefined for a trial that could not be run without harm. */
  async run(
    trials: readonly Trial[],
    options: StepOptions = { routes: false },
  ): Promise<(StepReport[] | undefined)[]> {
    // Whether a write would copy a file up depends on the launcher's mounts.
    if (trials.some(({ access }) => access.action === 'write')) await this.start();
    const harmless = [...new Set(trials)].filter((trial) => isHarmless(trial, this));
    const results = await this.#runTrials(
      harmless.filter(({ access }) => !connects(access)),
      options,
    );
    const connecting = harmless.filter(({ access }) => connects(access));
    for (let start = 0; start < connecting.length; start += MAX_LISTENERS) {
      const batch = await this.#runListening(connecting.slice(start, start + MAX_LISTENERS), options);
      for (const [trial, steps] of batch) results.set(trial, steps);
    }
    return trials.map((trial) => results.get(trial));
  }

  /** What the kernel says of each direct call that would change a file, without the change. */
  async ask(accesses: readonly Access[], { side }: StepOptions = {}): Promise<(Expectation | undefined)[]> {
    const askable = accesses.filter((access) => isAskable(access, this.disk));
    if (askable.length === 0) return [];
    const answers = await this.#use((session, deadline) => askAbout(session, askable, side, deadline));
    const byAccess = new Map(askable.map((access, index) => [access, answers[index]]));
    return accesses.map((access) => byAccess.get(access));
  }

  findRoutes(accesses: readonly Access[]): Promise<(RouteFinding | undefined)[]> {
    return this.#use((session, deadline) => askAboutRoutes(session, accesses, deadline));
  }

  /** Ends the sandbox, and with it every twin. */
  async close(): Promise<void> {
    const session = this.#session;
    this.#session = undefined;
    await session?.backend.connection.close(new Deadline(undefined, this.#signal));
  }

  async #runListening(trials: readonly Trial[], options: StepOptions): Promise<Map<Trial, StepReport[]>> {
    const listeners = new Listeners();
    try {
      const heard: Trial[] = [];
      for (const trial of trials) {
        const { access } = trial;
        if (await listeners.listenFor(access)) heard.push(trial);
        else if ('port' in access && access.port)
          this.#busyPorts.add(`${access.protocol} port ${access.port}`);
      }
      return await this.#runTrials(heard, options);
    } finally {
      await listeners.close();
    }
  }

  async #runTrials(trials: readonly Trial[], options: StepOptions): Promise<Map<Trial, StepReport[]>> {
    const results = new Map<Trial, StepReport[]>();
    if (trials.length === 0) return results;
    if (this.#twins > MAX_TWINS && !this.#session?.backend.viewReader) {
      await this.close();
      this.#twins = 0;
    }
    const named = trials.map((trial) => {
      const name = hasTwins(trial) ? `policywitness-${this.#id}-${this.#twins++}x` : undefined;
      return { trial, name, unique: name ? renameTwins(trial, TWIN, name) : trial };
    });
    const entries = named.flatMap(({ unique }) => unique.given ?? []);
    const made =
      entries.length > 0 ? await this.#use((session, deadline) => session.make(entries, deadline)) : [];
    const missing = new Set(entries.filter((_, index) => !made[index]));
    const ready = named.filter(({ unique }) => !unique.given?.some((entry) => missing.has(entry)));
    const reports = await this.#runSteps(
      ready.flatMap(({ unique: { setup, access } }) => [
        ...setup.map((step) => toStep(step, { ...options, routes: false })),
        toStep(access, options),
      ]),
    );
    let next = 0;
    for (const { trial, name } of ready) {
      const steps = reports.slice(next, next + trial.setup.length + 1);
      results.set(trial, name ? renameTwins(steps, name, TWIN) : steps);
      next += steps.length;
    }
    return results;
  }

  #runSteps(plan: readonly Step[]): Promise<StepReport[]> {
    const steps = planSteps(plan);
    return inTurn(steps, this.#signal, () =>
      this.#use(async (session, deadline) => requireComplete(await session.run(steps, deadline)).steps),
    );
  }

  async #use<Result>(work: (session: Session, deadline: Deadline) => Promise<Result>): Promise<Result> {
    try {
      this.#signal?.throwIfAborted();
      return await work(this.#session ?? (await this.#open()), new Deadline(undefined, this.#signal));
    } catch (error) {
      this.#signal?.throwIfAborted();
      throw error instanceof RunError
        ? new FailedRun({ normalized_outcome: error.outcome, error: error.message })
        : error;
    }
  }

  async #open(): Promise<Session> {
    const deadline = new Deadline(undefined, this.#signal);
    const session = await startSession(
      accept({ policy: this.#policy, probe_plan: [] }, 'kernel'),
      kernel(),
      deadline,
    );
    if ('error' in session) throw new FailedRun(reportFailure(session.heading, session.error));
    this.#session = session;
    requireComplete(await session.run([], deadline));
    return session;
  }
}

function requireComplete(report: Report): Report {
  if (report.normalized_outcome !== 'ok') throw new FailedRun(report);
  return report;
}

function hasTwins(trial: Trial): boolean {
  return (
    trial.given !== undefined || listAccesses(trial).some((access) => listChangedPaths(access).length > 0)
  );
}
