import { KINDS } from '../../abi.js';
import type { PolicyError } from '../../policy/errors.js';
import type { Kernel } from '../../policy/policy.js';
import { NOT_RUN, type Observation } from '../../report/observation.js';
import type { Answer, Question } from '../../routes/sandbox.js';
import { onAbort } from '../../support/abort.js';
import { describeErrno } from '../../support/errno.js';
import { addon, type SessionListener, workerPath } from '../addon.js';
import type { Deadline } from '../deadline.js';
import { RunError } from '../failure.js';
import { countFitting, encodeBatch } from './batch.js';
import { type Ending, explainEnding } from './ending.js';
import { Results, readAnswer } from './results.js';
import { encodeSetup, type Setup } from './setup.js';
import { describeQuestion, type WorkerStep } from './steps.js';
import { readUmask } from './umask.js';

/** A live worker under a policy, with the server that guards it. It takes one batch at a time. */
export class Connection {
  readonly setup: Setup;
  /** Settles when every process is gone and everything is cleaned up. */
  readonly ended: Promise<Ending>;
  /** Of the last batch, or of the end. */
  results = new Results();
  ending: Ending | undefined;
  readonly #id: number;
  #batches = 0;
  #timeoutMs = 0;
  #expired = false;
  #wake: (() => void) | undefined;

  /** Starts the worker, which applies the policy while the first batch is being made. @throws RunError */
  constructor(setup: Setup) {
    this.setup = setup;
    let finish: (ending: Ending) => void;
    this.ended = new Promise((resolve) => {
      finish = resolve;
    });
    const listener: SessionListener = (event, buffer, timedOut, status) => {
      const results = new Results(buffer);
      this.results = results;
      if (event !== 'settled') {
        const lostWith = event === 'lost' ? status : undefined;
        this.ending = { results, timedOut: timedOut || this.#expired, timeoutMs: this.#timeoutMs, lostWith };
        finish(this.ending);
      }
      this.#wake?.();
    };
    this.#id = addon().open(workerPath(), encodeSetup(setup), listener);
    if (this.#id < 0) {
      throw new RunError(
        'worker_spawn_failed',
        `could not start ${workerPath()}: ${describeErrno(-this.#id)}`,
      );
    }
  }

  /** Whether a worker has taken the last batch that was sent. */
  get acknowledged(): boolean {
    return (
      this.results.end !== 'garbage' &&
      this.#batches > 0 &&
      this.results.number('acknowledged') === this.#batches
    );
  }

  /** What went wrong, if the session has ended otherwise than by its last batch. */
  findFailure(): RunError | PolicyError | undefined {
    return this.ending && explainEnding(this.ending, this.setup);
  }

  /** Steps that the worker does not get to are `notRun`. With `last`, the session ends afterwards. */
  async run(steps: readonly WorkerStep[], deadline: Deadline, last = false): Promise<Observation[]> {
    const observations: Observation[] = [];
    do {
      const start = observations.length;
      const batch = steps.slice(start, start + Math.max(1, countFitting(steps, start)));
      await this.#send(batch, deadline, last && start + batch.length === steps.length);
      // The session may have ended before the server saw this batch.
      const isCurrent = this.results.number('batch') === this.#batches;
      batch.forEach(
        (_, index) => void observations.push(isCurrent ? this.results.readObservation(index) : NOT_RUN),
      );
    } while (observations.length < steps.length);
    return observations;
  }

  async ask(questions: readonly Question[], kernel: Kernel, deadline: Deadline): Promise<Answer[]> {
    if (questions.length === 0) return [];
    const observations = await this.run(
      questions.map((question) => describeQuestion(question, kernel)),
      deadline,
    );
    return observations.map((seen, index) => readAnswer(seen, questions[index]?.kind === 'calls'));
  }

  /** Lets the worker and its launcher exit. */
  async close(deadline: Deadline): Promise<Ending> {
    if (!this.ending) await this.#send([], deadline, true);
    return this.ended;
  }

  /** Ends them now, in a batch or between two. */
  stop(): Promise<Ending> {
    if (!this.ending) addon().stop(this.#id);
    return this.ended;
  }

  async #send(steps: readonly WorkerStep[], deadline: Deadline, last: boolean): Promise<void> {
    this.#batches++;
    if (this.ending) return;
    const { abortSignal, remainingMs } = deadline;
    this.#timeoutMs = deadline.timeoutMs;
    this.#expired ||= remainingMs === 0;
    if (this.#expired || abortSignal?.aborted) return void (await this.stop());

    // A launcher sets the mask of its own sandbox.
    const needsUmask = !this.setup.launch && steps.some(usesUmask);
    addon().send(this.#id, encodeBatch(steps, last, needsUmask ? readUmask() : undefined), remainingMs);
    const stopListening = onAbort(abortSignal, () => void this.stop());
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
    });
    stopListening();
  }
}

function usesUmask({ kind }: WorkerStep): boolean {
  return kind === 'exec' || KINDS[kind].guard === 'create' || KINDS[kind].guard === 'add';
}
