import type { ValidatorSubprocess } from '../../report/types.js';
import { describeEnd } from '../../support/errno.js';
import { RunFailure } from '../failure.js';
import { type HelperResult, runHelper } from './helper.js';
import { Batch, type Question, type ValidatorVerdict } from './protocol.js';

export interface ValidatorOptions {
  readonly executable: string;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

export interface Validation {
  /** The process that was asked about. */
  readonly pid: number;
  /** By the position of their question. After a failure, those that came before it. */
  readonly verdicts: ReadonlyMap<number, ValidatorVerdict>;
  readonly process: ValidatorSubprocess | undefined;
  readonly failure: RunFailure | undefined;
}

/** Asks `sandbox_check` about a live process, through a validator. It never rejects. */
export async function validate(
  pid: number,
  questions: readonly Question[],
  options: ValidatorOptions,
): Promise<Validation> {
  const batch = new Batch(questions);
  const result = await runHelper(options.executable, ['--batch', String(pid)], {
    ...options,
    input: batch.lines(),
    onOutput: (chunk) => batch.read(chunk),
  });
  const failure = failureOf(result, batch, options);
  if (failure && result.stderr) failure.message += `\nThe validator's stderr: ${result.stderr}`;
  const process = result.process && { ...result.process, records: batch.records };
  return { pid, verdicts: batch.verdicts, process, failure };
}

function failureOf(
  { process, error, timedOut }: HelperResult,
  batch: Batch,
  { executable, timeoutMs }: ValidatorOptions,
): RunFailure | undefined {
  if (error instanceof RunFailure) return error;
  const cause = (error as NodeJS.ErrnoException | undefined)?.code ?? error?.message;
  if (!process)
    return new RunFailure('validator_spawn_failed', `could not start the validator ${executable}: ${cause}`);
  if (error) return new RunFailure('validator_no_reply', `could not read from the validator: ${cause}`);
  if (timedOut)
    return new RunFailure(
      'validator_no_reply',
      `the validator was killed at its deadline of ${timeoutMs} ms`,
    );
  if (process.exit_code !== 0) {
    const how = describeEnd(process.exit_code, process.term_signal);
    return new RunFailure('validator_unavailable', `the validator ${how}`);
  }
  try {
    batch.end();
    return undefined;
  } catch (failure) {
    return failure as RunFailure;
  }
}
