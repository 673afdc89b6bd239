// What differs between a session on Linux, one under Seatbelt and one behind a launcher.
import type { PolicyError } from '../policy/errors.js';
import type { PolicyInput } from '../policy/formats.js';
import type { Enforcement, System } from '../policy/policy.js';
import type { Stack, StackModel } from '../policy/stack.js';
import type { JudgedStep } from '../report/step.js';
import type { PlannedStep } from '../specimen/plan.js';
import type { TestOverrides } from '../specimen/types.js';
import type { Deadline } from './deadline.js';
import type { RunError } from './failure.js';
import type { ViewReader } from './view.js';
import type { Connection } from './worker/connection.js';
import type { Processes } from './worker/process-report.js';

/** What a session is opened with. */
export interface SessionSettings {
  readonly policy: PolicyInput;
  readonly stack: Stack;
  readonly model: StackModel<Enforcement>;
  readonly system: System;
  readonly mutable: readonly string[];
  /** The user's own copy of the worker. */
  readonly worker: string | undefined;
  readonly overrides: TestOverrides | undefined;
}

/** What a report says besides its steps. */
export interface Summary {
  readonly processes: Processes;
  readonly warnings: readonly string[];
  readonly failure: RunError | PolicyError | undefined;
}

export interface Backend {
  readonly connection: Connection;
  /** Only behind a launcher, whose sandbox is not the host's. */
  readonly viewReader?: ViewReader;
  /** Predicts, attempts and judges steps that all see the same files. With `last`, the session may end with them. */
  attempt(steps: readonly PlannedStep[], deadline: Deadline, last: boolean): Promise<JudgedStep[]>;
  /** Adds what only this backend knows, since the last time. */
  summarize?(summary: Summary): Summary;
}
