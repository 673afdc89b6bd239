import type { Disk } from '../policy/disk.js';
import type { FailedReport, Report, StepReport } from '../report/types.js';
import { witness } from '../run/witness.js';
import type { Access } from '../specimen/access.js';
import type { PolicyInput } from '../specimen/types.js';
import { ancestorsOf } from '../support/paths.js';
import { type Listener, listen } from '../testing/listen.js';
import { isHarmless } from './harm.js';
import { accessesOf, changedNames, keyOf, single, stepOf, type Trial } from './trial.js';

/** The report of each step of each trial that ran. */
export type Results = Map<Trial, StepReport[]>;

/** A run that did not complete. */
export class FailedRun extends Error {
  readonly outcome: FailedReport['normalized_outcome'] | 'bad_request' | 'bad_policy';

  constructor(report: Exclude<Report, { normalized_outcome: 'ok' }>) {
    super(report.error);
    this.outcome = report.normalized_outcome;
  }
}

const MAX_LISTENERS = 64;

/** Puts trials to the kernel, as many to a run as cannot affect each other. The server removes what they add. */
export class Lab {
  readonly mutable: readonly string[];
  /** The ports on which this process could not listen. Nothing was sent to them. */
  readonly busyPorts = new Set<string>();
  readonly #disk: Disk;
  readonly #signal: AbortSignal | undefined;

  constructor(disk: Disk, mutable: readonly string[], signal?: AbortSignal) {
    this.#disk = disk;
    this.mutable = mutable;
    this.#signal = signal;
  }

  get limits(): string[] {
    const ports = [...this.busyPorts].join(', ');
    return ports ? [`nothing was connected to ${ports}, since this process could not listen there`] : [];
  }

  admits(trial: Trial): boolean {
    return isHarmless(trial, this.#disk, this.mutable);
  }

  /** Adds to `results` as it goes, so that an abort loses only one run. @throws FailedRun */
  async run(policy: PolicyInput, trials: readonly Trial[], results: Results = new Map()): Promise<Results> {
    const admitted = trials.filter((trial) => this.admits(trial));
    const connecting = admitted.filter(({ access }) => connects(access));
    const changing = admitted.filter((trial) => changedNames(trial).length > 0);
    const special = new Set([...connecting, ...changing]);
    await this.#witness(
      policy,
      admitted.filter((trial) => !special.has(trial)),
      results,
    );
    for (let start = 0; start < connecting.length; start += MAX_LISTENERS) {
      await this.#runListening(policy, connecting.slice(start, start + MAX_LISTENERS), results);
    }
    for (const batch of independentBatches(changing)) await this.#witness(policy, batch, results);
    return results;
  }

  async #runListening(policy: PolicyInput, trials: readonly Trial[], results: Results): Promise<void> {
    const listeners = new Map<string, Listener | undefined>();
    try {
      for (const { access } of trials) {
        const key = keyOf(single(access));
        if (!listeners.has(key)) listeners.set(key, await this.#listenFor(access));
      }
      await this.#witness(
        policy,
        trials.filter(({ access }) => listeners.get(keyOf(single(access)))),
        results,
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
      if ('port' in access) this.busyPorts.add(`${access.protocol} port ${access.port}`);
      return undefined;
    }
  }

  async #witness(policy: PolicyInput, trials: readonly Trial[], results: Results): Promise<void> {
    if (trials.length === 0) return;
    const plan = trials.flatMap(accessesOf).map(stepOf);
    const report = await witness({ policy, probe_plan: plan }, { signal: this.#signal });
    if (report.normalized_outcome !== 'ok') throw new FailedRun(report);
    let next = 0;
    for (const trial of trials) {
      const start = next;
      next += trial.setup.length + 1;
      results.set(trial, report.steps.slice(start, next));
    }
  }
}

const connects = ({ action }: Access): boolean => action === 'connect' || action === 'connectUnix';

/** In a batch, no trial uses a name that is, or lies above or beneath, a name that another uses. */
function independentBatches(trials: readonly Trial[]): Trial[][] {
  const batches: { trials: Trial[]; used: Set<string>; above: Set<string> }[] = [];
  for (const trial of trials) {
    const names = trial.origin === undefined ? changedNames(trial) : [trial.origin, ...changedNames(trial)];
    const ancestors = names.flatMap(ancestorsOf);
    const batch = batches.find(
      ({ used, above }) =>
        !names.some((name) => used.has(name) || above.has(name)) && !ancestors.some((name) => used.has(name)),
    ) ?? { trials: [], used: new Set<string>(), above: new Set<string>() };
    if (batch.trials.push(trial) === 1) batches.push(batch);
    for (const name of names) batch.used.add(name);
    for (const name of ancestors) batch.above.add(name);
  }
  return batches.map((batch) => batch.trials);
}
