// A launcher starts the worker, over pipes, in a sandbox whose files may not be the host's.
import { Note, SetupFlag, StepFlag } from '../../abi.js';
import type { MountTable } from '../../policy/command/mount-table.js';
import { PolicyError } from '../../policy/errors.js';
import type { Enforcement } from '../../policy/policy.js';
import type { Observation } from '../../report/observation.js';
import { addResolved, predictStep } from '../../report/prediction.js';
import type { JudgedStep } from '../../report/step.js';
import { statHost } from '../../routes/launcher/host.js';
import type { Answer } from '../../routes/sandbox.js';
import type { PlannedStep } from '../../specimen/plan.js';
import { untilAborted } from '../../support/abort.js';
import { listFirst } from '../../support/issues.js';
import { crypto } from '../../support/libraries.js';
import { workerPath } from '../addon.js';
import { describeStep, judgeOnHost } from '../attempts.js';
import type { Backend, SessionSettings, Summary } from '../backend.js';
import type { Deadline } from '../deadline.js';
import { type FullView, ViewReader } from '../view.js';
import { Connection } from '../worker/connection.js';
import type { WorkerStep } from '../worker/steps.js';
import { aimStep, listPaths } from './aim.js';
import { composeLaunch } from './compose.js';
import { judgeVariable } from './environment.js';
import { type FollowedUp, followUp } from './follow-up.js';
import { avoidPlaceholders, findPlaceholders } from './placeholders.js';
import { findTarget, type Target } from './target.js';
import { chooseMount, judgeBehindLauncher } from './verdict.js';

export class LauncherBackend implements Backend {
  readonly connection: Connection;
  readonly viewReader: ViewReader;
  readonly #settings: SessionSettings;
  readonly #token: string;
  readonly #launchedAtMs = Date.now();
  #placeholders: { readonly mounts?: MountTable | undefined; readonly paths: readonly string[] } = {
    paths: [],
  };
  /** The entries that the worker could not remove, since the last summary. */
  #left: string[] = [];

  /** @throws RunError or PolicyError */
  static async start(settings: SessionSettings, deadline: Deadline): Promise<LauncherBackend> {
    const { model, mutable, worker = workerPath(), overrides } = settings;
    const launchers = model.parts.flatMap((part) => part.launcher ?? []);
    const outerLayers = countOuterLayers(model.parts);
    // By the last word, the worker can be found among the host's processes.
    const commandLine = [worker, '--stdio', crypto().randomUUID()] as const;
    const composing = composeLaunch(launchers, commandLine);
    // A `wrap` function is the user's own, and may never return.
    const composed = await (launchers.some(({ wrap }) => wrap)
      ? untilAborted(composing, deadline.signal)
      : composing);
    const layers = model.parts.flatMap((part) => part.layers);
    const launch = { ...composed, outerLayers };
    return new LauncherBackend(
      settings,
      { flags: SetupFlag.ownFiles, layers, mutable, worker, launch, overrides },
      commandLine,
    );
  }

  constructor(
    settings: SessionSettings,
    setup: Connection['setup'],
    commandLine: readonly [string, string, string],
  ) {
    this.connection = new Connection(setup);
    this.viewReader = new ViewReader(this.connection, settings.system.kernel, commandLine);
    this.#settings = settings;
    this.#token = commandLine[2];
  }

  /** It never ends the session, since a verdict here may need more questions. */
  async attempt(steps: readonly PlannedStep[], deadline: Deadline): Promise<JudgedStep[]> {
    const { model, system } = this.#settings;
    const view = await this.viewReader.read(deadline);
    const plain = steps.map((step) => describeStep(step, system.kernel));
    const targets = await this.#findTargets(steps, plain, view, deadline);
    const toHost = (path: string): string =>
      avoidPlaceholders(path, this.#placeholders.paths, `policywitness-${this.#token}`);
    const aimed = plain.map((step, index) =>
      aimStep(step, targets[index] ?? [], steps[index]?.side, toHost, view?.hostPid),
    );
    const predictions = steps.map((step, index) => {
      const [target] = targets[index] ?? [];
      const prediction = predictStep(step, model);
      return target ? addResolved(prediction, plain[index]?.target as string, target.path) : prediction;
    });
    const run = (sent: readonly WorkerStep[]): Promise<Observation[]> => this.connection.run(sent, deadline);
    const results: FollowedUp[] = [];
    for (const [index, seen] of (await run(aimed)).entries()) {
      results.push(
        await followUp({ step: aimed[index] as WorkerStep, targets: targets[index] ?? [], seen }, run),
      );
    }
    const observations = results.map(({ seen }) => seen);
    return judgeOnHost(steps, predictions, observations, this.connection, this.#settings).map(
      (judged, index) =>
        this.#judge(judged, targets[index] ?? [], view, aimed[index], results[index]?.unexplained),
    );
  }

  summarize(summary: Summary): Summary {
    const placeholders = this.connection.ending
      ? this.#placeholders.paths.filter((path) => statHost(path, false))
      : [];
    const warnings = [...summary.warnings];
    if (placeholders.length)
      warnings.push(`the launcher left empty entries on the host: ${listFirst(placeholders, 5)}`);
    if (this.#left.length)
      warnings.push(`the sandbox would not let these new entries be removed: ${listFirst(this.#left, 5)}`);
    this.#left = [];
    return { ...summary, warnings };
  }

  /** For each step. None on macOS, where no launcher can make a path lead elsewhere. */
  async #findTargets(
    steps: readonly PlannedStep[],
    plain: readonly WorkerStep[],
    view: FullView | undefined,
    deadline: Deadline,
  ): Promise<Target[][]> {
    const { kernel, disk } = this.#settings.system;
    if (kernel.platform !== 'linux' || this.connection.ending) return [];
    const mounts = view?.mounts;
    if (mounts && mounts !== this.#placeholders.mounts) {
      this.#placeholders = { mounts, paths: findPlaceholders(mounts, this.#launchedAtMs) };
    }
    const written = plain.map((step, index) => listPaths(step, steps[index]?.side));
    const questions = written.flat().map(({ path, follow }) => ({ kind: 'locate', path, follow }) as const);
    const answers = await this.connection.ask(questions, kernel, deadline);
    // The launcher may have added to the host's files since they were last looked at.
    disk.refresh();
    const mutable = this.#settings.mutable.map((path) => disk.locate(path).path);
    const surroundings = { mounts, placeholders: this.#placeholders.paths, disk, mutable };
    let next = 0;
    return written.map((paths) =>
      paths.map((path) => findTarget(path, answers[next++] as Answer, surroundings)),
    );
  }

  #judge(
    judged: JudgedStep,
    targets: readonly Target[],
    view: FullView | undefined,
    sent: WorkerStep | undefined,
    unexplained = false,
  ): JudgedStep {
    const { step, seen, judgement } = judged;
    const { access, side } = step;
    if (!access || !seen || !judgement) return judged;
    if (access.action === 'env')
      return view ? { ...judged, ...judgeVariable(access.name, view) } : { ...judged, judgement: undefined };
    if (seen.notes & Note.left) this.#left.push((targets.at(-1) as Target).path);
    const wasAsked = ((sent?.flags ?? 0) & StepFlag.ask) !== 0;
    const attempt = { access, side, seen, targets, wasAsked, unexplained, hostPid: view?.hostPid };
    return {
      ...judged,
      judgement: judgeBehindLauncher(attempt, judgement),
      target: targets[0],
      destination: targets[1],
      mount: chooseMount(targets, seen),
    };
  }
}

/** @throws PolicyError */
function countOuterLayers(parts: readonly Enforcement[]): number {
  const first = parts.findIndex((part) => part.launcher);
  const last = parts.findLastIndex((part) => part.launcher);
  if (parts.slice(first, last).some((part) => !part.launcher)) {
    throw new PolicyError('in a stack, only another launcher can stand between two launchers');
  }
  return parts.slice(0, first).flatMap((part) => part.layers).length;
}
