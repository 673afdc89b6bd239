// Under Seatbelt, predictions come from macOS, about the live worker.
import { SetupFlag } from '../../abi.js';
import { PolicyError } from '../../policy/errors.js';
import { readSource } from '../../policy/source.js';
import { type Prediction, predictAttempt } from '../../report/prediction.js';
import type { JudgedStep } from '../../report/step.js';
import type { RunnerSubprocess } from '../../report/types.js';
import type { PlannedStep } from '../../specimen/plan.js';
import { onAbort } from '../../support/abort.js';
import { listFirst } from '../../support/issues.js';
import { absolute } from '../../support/paths.js';
import { workerPath } from '../addon.js';
import { describeStep, judgeOnHost } from '../attempts.js';
import type { Backend, SessionSettings, Summary } from '../backend.js';
import { chooseTimeout, type Deadline } from '../deadline.js';
import { Connection } from '../worker/connection.js';
import { placeCompileError } from './compile.js';
import type { ValidatorQuestion } from './protocol.js';
import { chooseSource, describeAnswer, describeMissing } from './questions.js';
import { signalsFor, signalsIn } from './signals.js';
import { type Validation, validate } from './validator.js';

const VALIDATOR_TIMEOUT_MS = 30_000;

export class SeatbeltBackend implements Backend {
  readonly connection: Connection;
  readonly #settings: SessionSettings;
  readonly #signals: readonly number[];
  /** Since the last summary: one for each batch with questions, undefined where nobody could be asked. */
  #validations: (Validation | undefined)[] = [];
  #disputed: string[] = [];

  /** @throws RunError */
  constructor(settings: SessionSettings) {
    // A Mac has no forked workers.
    const { stack, model, mutable, worker = workerPath(), overrides } = settings;
    const layers = model.parts.flatMap((part) => part.layers);
    const imports = stack.policies.flatMap((policy) => policy.imports ?? []);
    const sources = layers.flatMap((layer) => (layer.kind === 'seatbelt' ? layer.source : []));
    const texts = [...sources, ...imports.map(({ path }) => readSource(path).text)];
    const flags = texts.some((text) => text.includes('send-signal')) ? SetupFlag.policySignals : 0;
    this.connection = new Connection({ flags, layers, mutable, worker, overrides });
    this.#settings = settings;
    this.#signals = texts.flatMap(signalsIn);
  }

  async attempt(steps: readonly PlannedStep[], deadline: Deadline, last: boolean): Promise<JudgedStep[]> {
    const { connection } = this;
    const { model, system } = this.#settings;
    const modelled = steps.map((step) => predictAttempt(step, model, system.disk));
    const sources = steps.map((step, index) => chooseSource(step, (modelled[index] as Prediction).check));
    const questions = sources.flatMap((source) => ('question' in source ? source.question : []));
    const validation = questions.length ? await this.#validate(questions, deadline) : undefined;
    if (questions.length) this.#validations.push(validation);
    const observations = await connection.run(
      steps.map((step) => describeStep(step, system.kernel)),
      deadline,
      last,
    );

    // An answer about a dead process means nothing, and only its acknowledgement shows that the worker lived.
    const answers = connection.acknowledged ? (validation?.answers ?? []) : [];
    let next = 0;
    const predictions = sources.map((source, index) => {
      const step = steps[index] as PlannedStep;
      const own = modelled[index] as Prediction;
      const answer = 'question' in source ? answers[next++] : undefined;
      let check = 'check' in source ? source.check : describeMissing(own.check, !!validation?.process);
      if (answer && validation && 'question' in source) {
        check = describeAnswer(own.check, source.question, answer, validation.pid);
        if (own.check.rc >= 0 && check.rc >= 0 && own.check.rc !== check.rc) this.#disputed.push(step.id);
      }
      return { ...own, check, signals: signalsFor(this.#signals, step, { ...own, check }) };
    });
    return judgeOnHost(steps, predictions, observations, connection, this.#settings);
  }

  /** The worker's failure comes before the validator's. */
  summarize({ processes, warnings, failure }: Summary): Summary {
    const [validations, disputed] = [this.#validations, this.#disputed];
    this.#validations = [];
    this.#disputed = [];
    const telling = validations.find((each) => each?.failure) ?? validations.findLast((each) => each);
    const records = validations.reduce((total, each) => total + (each?.answers.length ?? 0), 0);
    const runner = processes.runner_subprocess;
    const disposition = validations.length ? describeDisposition(telling) : 'not_needed';
    return {
      processes: {
        ...processes,
        ...(runner && {
          runner_subprocess: {
            ...runner,
            ordering: { ...runner.ordering, validator_disposition: disposition },
          },
        }),
        ...(telling?.process && { validator_subprocess: { ...telling.process, records } }),
      },
      warnings: disputed.length
        ? [
            ...warnings,
            `the SBPL model disagrees with sandbox_check, so no rule is named for ${listFirst(disputed, 5)}`,
          ]
        : warnings,
      failure:
        failure instanceof PolicyError
          ? placeCompileError(failure, this.#settings.policy)
          : (failure ?? telling?.failure),
    };
  }

  /** Undefined if the worker did not get as far as to apply the profile. */
  async #validate(
    questions: readonly ValidatorQuestion[],
    deadline: Deadline,
  ): Promise<Validation | undefined> {
    const { connection } = this;
    const { overrides } = this.#settings;
    await connection.run([], deadline);
    if (connection.ending) return undefined;
    const over = new AbortController();
    connection.ended.then(() => over.abort());
    const stopListening = onAbort(deadline.abortSignal, () => over.abort());
    const validating = validate(connection.results.number('pid'), questions, {
      // Not `runner.executable`: its entitlements may put it in a sandbox of its own.
      executable: absolute(overrides?.validator_executable_path ?? workerPath()),
      timeoutMs: chooseTimeout(overrides?.validator_io_timeout_ms, VALIDATOR_TIMEOUT_MS),
      signal: over.signal,
    });
    return deadline.pauseFor(validating.finally(stopListening));
  }
}

function describeDisposition(
  validation: Validation | undefined,
): RunnerSubprocess['ordering']['validator_disposition'] {
  if (!validation) return 'not_invoked';
  if (!validation.process) return 'not_spawned';
  return validation.process.reaped ? 'reaped' : 'unconfirmed';
}
