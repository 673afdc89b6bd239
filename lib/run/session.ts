import { Note, StepFlag } from '../abi.js';
import { applyGaps } from '../report/gaps.js';
import type { JudgedStep } from '../report/step.js';
import type { Report } from '../report/types.js';
import type { RouteContext } from '../routes/route.js';
import type { Answer, Ask, Question } from '../routes/sandbox.js';
import type { PlannedStep } from '../specimen/plan.js';
import type { Routes } from '../specimen/types.js';
import { explainControl } from './attempts.js';
import type { Backend, SessionSettings, Summary } from './backend.js';
import type { Deadline } from './deadline.js';
import { RunError } from './failure.js';
import { OutputBudget } from './output.js';
import { addTunnels, usesProxy } from './proxy.js';
import { assembleReport, type Heading } from './report.js';
import { RestartWatch } from './restarts.js';
import { addRoutes, mayNeedQuestions } from './routes.js';
import { CLOSED } from './worker/ending.js';
import { describeWorker, warnOfEnding } from './worker/process-report.js';
import { describeAttempt, hasProperty } from './worker/steps.js';

const MOST_STEPS_AT_ONCE = 1024;

export interface RunOptions {
  readonly routes?: Routes | undefined;
  /** The session ends with these steps. */
  readonly last?: boolean | undefined;
}

/** One sandbox, from its launch to its end. Its calls must not overlap, but for `stop`. */
export class Session {
  readonly settings: SessionSettings;
  readonly backend: Backend;
  readonly #heading: Heading;
  readonly #restarts: RestartWatch;

  constructor(heading: Heading, settings: SessionSettings, backend: Backend) {
    this.settings = settings;
    this.backend = backend;
    this.#heading = heading;
    this.#restarts = new RestartWatch(backend.connection.setup.layers);
  }

  /** Routes remember what they find out about files by this object, so each batch needs a new one. */
  makeRouteContext(): RouteContext {
    const { stack, model, system } = this.settings;
    return { stack, model, system, view: this.backend.viewReader?.latest };
  }

  /** It resolves for every outcome. An abort ends the session. */
  async run(steps: readonly PlannedStep[], deadline: Deadline, options: RunOptions = {}): Promise<Report> {
    const { connection } = this.backend;
    const wasClosed = connection.ending?.results.end === 'done';
    const judged: JudgedStep[] = [];
    const output = new OutputBudget();
    try {
      const groups = groupSteps(steps);
      for (const [index, group] of groups.entries()) {
        const last = options.last === true && index === groups.length - 1;
        for (const each of await this.#runGroup(group, deadline, options.routes, last)) {
          judged.push(output.admit(each));
        }
      }
      if (options.last) await connection.close(deadline);
    } catch (error) {
      await connection.stop();
      throw error;
    }
    const summary = this.summarize(judged);
    const failure = wasClosed ? new RunError('runner_failed', CLOSED) : summary.failure;
    return assembleReport(this.#heading, judged, { ...summary, failure });
  }

  /** @throws RunError if the session has ended. */
  async ask(questions: readonly Question[], deadline: Deadline): Promise<Answer[]> {
    const answers = await this.backend.connection.ask(questions, this.settings.system.kernel, deadline);
    this.throwIfEnded(deadline);
    return answers;
  }

  /** Has the server make new entries, which count as the session's own. Gives whether each was made. */
  async make(
    entries: readonly { path: string; type: 'file' | 'directory' }[],
    deadline: Deadline,
  ): Promise<boolean[]> {
    const { kernel, disk } = this.settings.system;
    const steps = entries.map(({ path, type }) => ({
      ...describeAttempt({ action: type === 'file' ? 'create' : 'mkdir', path }, kernel),
      flags: StepFlag.byServer,
    }));
    const observations = await this.backend.connection.run(steps, deadline);
    disk.refresh();
    this.throwIfEnded(deadline);
    return observations.map(({ outcome, notes }) => outcome === 'ok' && (notes & Note.appeared) !== 0);
  }

  /** @throws the signal's reason, or why the session ended. */
  throwIfEnded({ abortSignal }: Deadline): void {
    abortSignal?.throwIfAborted();
    const { connection } = this.backend;
    if (connection.ending) throw this.summarize([]).failure ?? new RunError('runner_failed', CLOSED);
  }

  summarize(steps: readonly JudgedStep[]): Summary {
    const { connection } = this.backend;
    const partial = steps.some(({ seen }) => seen?.outcome === 'notRun');
    const released = steps[0]?.released ?? connection.acknowledged;
    const summary = {
      processes: describeWorker(connection, partial, released),
      warnings: warnOfEnding(connection),
      failure: connection.findFailure(),
    };
    return this.backend.summarize?.(summary) ?? summary;
  }

  async #runGroup(
    steps: readonly PlannedStep[],
    deadline: Deadline,
    routes: Routes | undefined,
    last: boolean,
  ): Promise<JudgedStep[]> {
    const { backend } = this;
    const before = this.makeRouteContext();
    const { model, system } = this.settings;
    const closes = last && !steps.some((step) => mayNeedQuestions(step, routes, before));
    const attempted = await backend.attempt(steps, deadline, closes);
    const reviewed = this.#restarts.review(
      attempted.map((judged) => applyGaps(explainControl(judged), model.parts)),
      backend.connection.results.number('restarts'),
    );
    const [first] = reviewed;
    if (first && mayHaveChanged(first)) {
      this.#restarts.noteChange(first, system.disk);
      system.disk.refresh();
    }
    const context = this.makeRouteContext();
    const ask: Ask = (questions) => backend.connection.ask(questions, system.kernel, deadline);
    const tunnelled = steps.some(({ access }) => usesProxy(access))
      ? await addTunnels(reviewed, context, ask)
      : reviewed;
    return addRoutes(tunnelled, routes, context, ask);
  }
}

function changesFiles({ access }: PlannedStep): boolean {
  return access !== undefined && hasProperty(access, 'changes');
}

function mayHaveChanged({ step, seen }: JudgedStep): boolean {
  return changesFiles(step) && !!seen && (seen.outcome === 'ok' || (seen.notes & Note.appeared) !== 0);
}

/**
 * A step that may change files goes alone. So each step's prediction, attempt and routes all see the same files.
 * No steps at all are one empty group, which waits for the policy to be applied.
 */
function groupSteps(steps: readonly PlannedStep[]): PlannedStep[][] {
  let group: PlannedStep[] = [];
  const groups = [group];
  let isFull = false;
  for (const step of steps) {
    const alone = changesFiles(step);
    if (isFull || (alone && group.length > 0)) {
      group = [];
      groups.push(group);
    }
    isFull = group.push(step) === MOST_STEPS_AT_ONCE || alone;
  }
  return groups;
}
