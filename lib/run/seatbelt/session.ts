import { PlanFlag } from '../../abi.js';
import { PolicyError } from '../../policy/errors.js';
import { readSource } from '../../policy/source.js';
import type { Forecast } from '../../report/step.js';
import type { RunnerSubprocess, SandboxCheck } from '../../report/types.js';
import type { PlannedStep, Request } from '../../specimen/accept.js';
import { listFirst } from '../../support/issues.js';
import { absolute } from '../../support/paths.js';
import { workerPath } from '../addon.js';
import type { Draft } from '../draft.js';
import { type Execution, type JobOptions, startJob } from '../execute.js';
import type { RunFailure } from '../failure.js';
import { type CompiledLayer, deadlineOf, type Plan } from '../plan.js';
import { placeCompileError } from './compile.js';
import type { Question } from './protocol.js';
import { missingCheck, routeOf, validatedCheck } from './questions.js';
import { signalsFor, signalsIn } from './signals.js';
import { type Validation, validate } from './validator.js';

const VALIDATOR_TIMEOUT_MS = 30_000;

interface Asked {
  /** The step's position in the plan. */
  readonly index: number;
  readonly question: Question;
  readonly modelled: SandboxCheck;
}

/** What a run under Seatbelt adds: predictions that come from macOS, about the live worker. */
export class SeatbeltSession {
  /** `PlanFlag` bits. */
  readonly flags: number;
  readonly #draft: Draft;
  readonly #request: Request;
  readonly #forecasts: Forecast[];
  readonly #asked: Asked[] = [];
  readonly #signals: readonly number[];
  #validation: Validation | undefined;

  /** The draft holds the model's forecasts. They are replaced, where the validator is to answer. */
  constructor(draft: Draft, request: Request, layers: readonly CompiledLayer[]) {
    this.#draft = draft;
    this.#request = request;
    this.#forecasts = (draft.forecasts ?? []).map((forecast, index) => {
      const route = routeOf(request.steps[index] as PlannedStep, forecast.check);
      if ('check' in route) return { ...forecast, check: route.check };
      this.#asked.push({ index, question: route.question, modelled: forecast.check });
      return { ...forecast, check: missingCheck(forecast.check, false) };
    });
    draft.forecasts = this.#forecasts;

    const imports = draft.stack?.policies.flatMap((policy) => policy.imports ?? []) ?? [];
    const sources = layers.flatMap((layer) => (layer.kind === 'seatbelt' ? layer.source : []));
    const texts = [...sources, ...imports.map(({ path }) => readSource(path).text)];
    this.#signals = texts.flatMap(signalsIn);
    this.flags =
      (this.#asked.length ? PlanFlag.reportApplied : PlanFlag.released) |
      (texts.some((text) => text.includes('send-signal')) ? PlanFlag.policySignals : 0);
  }

  /** Settles when the worker and the validator are both gone. @throws RunFailure */
  async execute(plan: Plan, options: JobOptions): Promise<Execution> {
    const overrides = this.#request.specimen._test_overrides;
    const over = new AbortController();
    const validator = {
      // Not `runner.executable`: its entitlements may put it in a sandbox of its own.
      executable: absolute(overrides?.validator_executable_path ?? workerPath()),
      timeoutMs: deadlineOf(overrides?.validator_io_timeout_ms, VALIDATOR_TIMEOUT_MS),
      signal: over.signal,
    };
    const questions = this.#asked.map(({ question }) => question);
    let validating: Promise<Validation> | undefined;
    const job = startJob(plan, {
      ...options,
      onApplied: (pid) => {
        validating = validate(pid, questions, validator).finally(job.release);
      },
    });
    const execution = await job.finished;
    over.abort();
    this.#validation = await validating;
    return execution;
  }

  /** Completes the draft, once the worker is recorded in it. Gives the run's failure: the worker's comes first. */
  conclude(failure: RunFailure | PolicyError | undefined): RunFailure | PolicyError | undefined {
    const { processes } = this.#draft;
    const validation = this.#validation;
    const ordering = processes.runner_subprocess?.ordering;
    if (ordering) ordering.validator_disposition = this.#disposition();
    if (validation?.process) {
      processes.validator_subprocess = validation.process;
      this.#takeVerdicts(validation, ordering?.proceed_observed ?? false);
    }
    this.#forecasts.forEach((forecast, index) => {
      const signals = signalsFor(this.#signals, this.#request.steps[index] as PlannedStep, forecast);
      this.#forecasts[index] = { ...forecast, signals };
    });
    if (failure instanceof PolicyError) return placeCompileError(failure, this.#request.specimen.policy);
    return failure ?? validation?.failure;
  }

  #disposition(): RunnerSubprocess['ordering']['validator_disposition'] {
    if (!this.#validation) return this.#asked.length ? 'not_invoked' : 'not_needed';
    const { process } = this.#validation;
    if (!process) return 'not_spawned';
    return process.reaped ? 'reaped' : 'unconfirmed';
  }

  /** An answer about a dead process means nothing, and only its acknowledgement shows that the worker lived. */
  #takeVerdicts({ verdicts, pid }: Validation, workerLived: boolean): void {
    const disputed: string[] = [];
    this.#asked.forEach(({ index, modelled }, position) => {
      const verdict = workerLived ? verdicts.get(position) : undefined;
      const check = verdict ? validatedCheck(modelled, verdict, pid) : missingCheck(modelled, true);
      this.#forecasts[index] = { ...this.#forecasts[index], check };
      if (modelled.rc >= 0 && check.rc >= 0 && modelled.rc !== check.rc)
        disputed.push((this.#request.steps[index] as PlannedStep).id);
    });
    if (disputed.length === 0) return;
    this.#draft.warnings.push(
      `the SBPL model disagrees with sandbox_check, so no rule is named for ${listFirst(disputed, 5)}`,
    );
  }
}
