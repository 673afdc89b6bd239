// The worker applies Landlock and seccomp to itself, and sees the host's own files.
import { predictAttempt } from '../report/prediction.js';
import type { JudgedStep } from '../report/step.js';
import type { PlannedStep } from '../specimen/plan.js';
import { describeStep, judgeOnHost } from './attempts.js';
import type { Backend, SessionSettings } from './backend.js';
import type { Deadline } from './deadline.js';
import { Connection } from './worker/connection.js';

export class LinuxBackend implements Backend {
  readonly connection: Connection;
  readonly #settings: SessionSettings;

  /** @throws RunError */
  constructor(settings: SessionSettings) {
    const { model, mutable, worker, overrides } = settings;
    const layers = model.parts.flatMap((part) => part.layers);
    this.connection = new Connection({ flags: 0, layers, mutable, worker, overrides });
    this.#settings = settings;
  }

  async attempt(steps: readonly PlannedStep[], deadline: Deadline, last: boolean): Promise<JudgedStep[]> {
    const { model, system } = this.#settings;
    const predictions = steps.map((step) => predictAttempt(step, model, system.disk));
    const sent = steps.map((step) => describeStep(step, system.kernel));
    const observations = await this.connection.run(sent, deadline, last);
    return judgeOnHost(steps, predictions, observations, this.connection, this.#settings);
  }
}
