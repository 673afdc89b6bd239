import { randomBytes } from 'node:crypto';
import type { Disk } from '../../policy/disk.js';
import type { Report, StepReport } from '../../report/types.js';
import { witness } from '../../run/witness.js';
import type { Access } from '../../specimen/access.js';
import type { ProbeOptions } from '../../specimen/probe.js';
import type { PolicyInput } from '../../specimen/types.js';
import { type Listener, listen } from '../../testing/listen.js';
import { isHarmless, type Surroundings } from './harm.js';
import { listAccesses, listChangedPaths, type Trial, toStep } from './trial.js';
import { renameTwins, TWIN } from './twins.js';

const MAX_LISTENERS = 64;

/** A run that did not complete. */
export class FailedRun extends Error {
  readonly outcome: Exclude<Report['normalized_outcome'], 'ok'>;

  constructor(report: Exclude<Report, { normalized_outcome: 'ok' }>) {
    super(report.error);
    this.outcome = report.normalized_outcome;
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
 * Puts harmless trials to one sandbox. The sandbox is given no `mutable`, so its server refuses to change what
 * the session did not make, and removes all that it did make, whatever becomes of Node.
 */
export class Prober implements AsyncDisposable, Surroundings {
  readonly disk: Disk;
  readonly mutable: readonly string[];
  readonly #policy: PolicyInput;
  readonly #signal: AbortSignal | undefined;
  readonly #id = randomBytes(8).toString('hex');
  readonly #busyPorts = new Set<string>();
  #twins = 0;

  constructor(policy: PolicyInput, { disk, mutable, signal }: ProberOptions) {
    this.#policy = policy;
    this.disk = disk;
    this.mutable = mutable;
    this.#signal = signal;
  }

  /** What could not be tried, in words. */
  get limits(): string[] {
    const ports = [...this.#busyPorts].join(', ');
    return ports ? [`nothing was connected to ${ports}, since this process could not listen there`] : [];
  }

  /** The reports of each trial's steps; undefined for a trial that could not be run without harm. @throws FailedRun */
  async run(
    trials: readonly Trial[],
    options: StepOptions = { routes: false },
  ): Promise<(StepReport[] | undefined)[]> {
    const harmless = [...new Set(trials)].filter((trial) => isHarmless(trial, this));
    const connecting = harmless.filter(({ access }) => connects(access));
    const results = await this.#runBatch(
      harmless.filter(({ access }) => !connects(access)),
      options,
    );
    for (let start = 0; start < connecting.length; start += MAX_LISTENERS) {
      const batch = await this.#runListening(connecting.slice(start, start + MAX_LISTENERS), options);
      for (const [trial, steps] of batch) results.set(trial, steps);
    }
    return trials.map((trial) => results.get(trial));
  }

  async [Symbol.asyncDispose](): Promise<void> {}

  /** Only a listener of our own is ever connected to. */
  async #runListening(trials: readonly Trial[], options: StepOptions): Promise<Map<Trial, StepReport[]>> {
    const listeners = new Map<string, Listener | undefined>();
    const key = (access: Access): string => JSON.stringify(toStep(access));
    try {
      for (const { access } of trials) {
        if (!listeners.has(key(access))) listeners.set(key(access), await this.#listenFor(access));
      }
      return await this.#runBatch(
        trials.filter(({ access }) => listeners.get(key(access))),
        options,
      );
    } finally {
      await Promise.all([...listeners.values()].map((listener) => listener?.close()));
    }
  }

  async #listenFor(access: Access): Promise<Listener | undefined> {
    try {
      if (access.action === 'connectUnix') return await listen({ path: access.path });
      if (access.action !== 'connect' || access.port === 0) return undefined;
      return await listen({ host: access.host, port: access.port, protocol: access.protocol });
    } catch {
      if ('port' in access) this.#busyPorts.add(`${access.protocol} port ${access.port}`);
      return undefined;
    }
  }

  async #runBatch(all: readonly Trial[], options: StepOptions): Promise<Map<Trial, StepReport[]>> {
    const results = new Map<Trial, StepReport[]>();
    const trials = all.filter(({ given }) => !given);
    if (trials.length === 0) return results;
    const names = trials.map((trial) =>
      hasTwins(trial) ? `policywitness-${this.#id}-${this.#twins++}x` : undefined,
    );
    const plan = trials.flatMap((trial, index) => {
      const name = names[index];
      const { setup, access } = name ? renameTwins(trial, TWIN, name) : trial;
      return [...setup.map((step) => toStep(step, { ...options, routes: false })), toStep(access, options)];
    });
    const report = await witness({ policy: this.#policy, probe_plan: plan }, { signal: this.#signal });
    if (report.normalized_outcome !== 'ok') throw new FailedRun(report);
    let next = 0;
    for (const [index, trial] of trials.entries()) {
      const steps = report.steps.slice(next, next + trial.setup.length + 1);
      const name = names[index];
      results.set(trial, name ? renameTwins(steps, name, TWIN) : steps);
      next += steps.length;
    }
    return results;
  }
}

const connects = ({ action }: Access): boolean => action === 'connect' || action === 'connectUnix';

const hasTwins = (trial: Trial): boolean =>
  trial.given !== undefined || listAccesses(trial).some((access) => listChangedPaths(access).length > 0);
