import * as v from 'valibot';
import type { PolicyInput } from '../policy/formats.js';
import type { Report } from '../report/types.js';
import { accept, type Request } from '../request/accept.js';
import type { Specimen } from '../request/specimen.js';
import { type PlannedStep, planSteps } from '../specimen/plan.js';
import { optionsSchema } from '../specimen/schema.js';
import type { Step, WitnessOptions } from '../specimen/types.js';
import { onAbort } from '../support/abort.js';
import { ASYNC_DISPOSE } from '../support/disposal.js';
import { closedObject } from '../support/issues.js';
import { checked, RequestError } from '../support/request-error.js';
import { Deadline } from './deadline.js';
import { inTurn } from './queue.js';
import { type Heading, reportFailure } from './report.js';
import type { Session } from './session.js';
import { startSession } from './start.js';
import { readState, type SandboxState } from './state.js';
import { kernel } from './system.js';

/** The options of `openSandbox`. */
export interface SandboxOptions extends Pick<Specimen, 'mutable' | 'runner'> {
  /** The deadline of the launch, and the default for each batch. The default is 60,000. */
  timeoutMs?: number | undefined;
  /** Ends the sandbox, at its launch or at any time after. */
  signal?: AbortSignal | undefined;
}

/** The options of a sandbox's `run`. An abort or a timeout ends the whole sandbox. */
export type BatchOptions = Pick<WitnessOptions, 'timeoutMs' | 'signal' | 'routes'>;

/** A sandbox that stays open, so that many tests share one launch. An idle one never keeps Node alive. */
export interface Sandbox extends AsyncDisposable {
  /** Tells it apart from a policy, across module systems too. */
  readonly [Symbol.toStringTag]: 'Sandbox';
  /** What it was opened with. */
  readonly policy: PolicyInput;
  /** What the sandboxed process had when it started. */
  readonly state: SandboxState;
  /** Runs steps after those of earlier calls, in the same process. It resolves and rejects as `witness` does. */
  run(steps: readonly Step[], options?: BatchOptions): Promise<Report>;
  /** Ends its processes and removes what it added, cutting short any batch. Resolves to warnings on what is left. */
  close(): Promise<string[]>;
}

/** What `openSandbox` rejects with when the sandbox does not start. */
export class SandboxError extends Error {
  /** Tells it apart where `instanceof` cannot, as across module systems. */
  override readonly name = 'SandboxError';
  /** Its `normalized_outcome` names the cause. */
  readonly report: Report;

  constructor(report: Report) {
    super(`the sandbox did not start (${report.normalized_outcome}): ${report.error}`);
    this.report = report;
  }
}

const anything = v.optional(v.unknown());
const sandboxKeys = closedObject({
  mutable: anything,
  runner: anything,
  timeoutMs: anything,
  signal: anything,
});
const batchKeys = closedObject({ timeoutMs: anything, signal: anything, routes: anything });

/**
 * Starts a worker under a policy, and keeps it for any number of batches.
 *
 * @throws SandboxError if it does not start.
 */
export async function openSandbox(policy: PolicyInput, options: SandboxOptions = {}): Promise<Sandbox> {
  let request: Request;
  let limits: WitnessOptions;
  try {
    const { mutable, runner, ...rest } = checked(sandboxKeys, options, 'options');
    limits = checked(optionsSchema, rest, 'options');
    request = accept({ policy, probe_plan: [], mutable, runner }, 'kernel');
  } catch (error) {
    throw new SandboxError(reportFailure({ kernel: kernel(), evidence: 'kernel' }, error));
  }
  const { timeoutMs, signal } = limits;
  signal?.throwIfAborted();
  const deadline = new Deadline(timeoutMs, signal);
  const session = await startSession(request, kernel(), deadline);
  if ('error' in session) {
    signal?.throwIfAborted();
    throw new SandboxError(reportFailure(session.heading, session.error));
  }
  const state = await readState(session, deadline);
  if (state && !session.backend.connection.ending) return new OpenSandbox(session, request, state, limits);
  await session.backend.connection.stop();
  signal?.throwIfAborted();
  throw new SandboxError(await session.run([], deadline));
}

class OpenSandbox implements Sandbox {
  readonly [Symbol.toStringTag] = 'Sandbox';
  readonly policy: PolicyInput;
  readonly state: SandboxState;
  declare [Symbol.asyncDispose]: () => Promise<void>;
  readonly #session: Session;
  readonly #request: Request;
  readonly #limits: WitnessOptions;
  /** Settles when every batch so far is over. */
  #idle: Promise<unknown> = Promise.resolve();
  #pending = 0;
  /** A batch has reported the failure that ended the sandbox. */
  #hasFailed = false;
  #closing: Promise<string[]> | undefined;

  constructor(session: Session, request: Request, state: SandboxState, limits: WitnessOptions) {
    this.policy = request.specimen.policy;
    this.state = state;
    this.#session = session;
    this.#request = request;
    this.#limits = limits;
    Object.defineProperty(this, ASYNC_DISPOSE, { value: async () => void (await this.close()) });
    const { connection } = session.backend;
    connection.ended.then(onAbort(limits.signal, () => void connection.stop()));
  }

  async run(input: readonly Step[], given: BatchOptions = {}): Promise<Report> {
    let steps: PlannedStep[];
    let options: BatchOptions;
    try {
      options = checked(optionsSchema, checked(batchKeys, given, 'options'), 'options');
      steps = planSteps(input, this.#request.base);
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      const heading: Heading = { kernel: kernel(), evidence: 'kernel' };
      return reportFailure(heading, error);
    }
    this.#pending++;
    const running = this.#idle.then(async () => {
      await this.#closing;
      return inTurn(steps, options.signal, () => this.#runNow(steps, options));
    });
    this.#idle = Promise.allSettled([running]);
    try {
      return await running;
    } finally {
      this.#pending--;
    }
  }

  close(): Promise<string[]> {
    const { connection } = this.#session.backend;
    this.#closing ??= (
      this.#pending ? connection.stop() : connection.close(new Deadline(this.#limits.timeoutMs))
    ).then(() => [...this.#session.summarize([]).warnings]);
    return this.#closing;
  }

  async #runNow(steps: readonly PlannedStep[], { timeoutMs, signal, routes }: BatchOptions): Promise<Report> {
    const throwIfAborted = (): void => {
      signal?.throwIfAborted();
      this.#limits.signal?.throwIfAborted();
    };
    throwIfAborted();
    this.#session.settings.system.disk.refresh();
    const failedEarlier = this.#hasFailed;
    const report = await this.#session.run(steps, new Deadline(timeoutMs ?? this.#limits.timeoutMs, signal), {
      routes,
    });
    throwIfAborted();
    if (report.normalized_outcome === 'ok') return report;
    this.#hasFailed = !this.#closing && this.#session.backend.connection.ending !== undefined;
    return failedEarlier
      ? { ...report, error: `the sandbox ended in an earlier batch: ${report.error}` }
      : report;
  }
}
