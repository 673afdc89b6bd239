import type { Subprocess } from '../../report/types.js';
import { describeEnd } from '../../support/errno.js';
import { RunError } from '../failure.js';
import { type HelperResult, runHelper } from './helper.js';
import { AnswerReader, encodeQuestions, type ValidatorAnswer, type ValidatorQuestion } from './protocol.js';

export interface ValidatorOptions {
  readonly executable: string;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

export interface Validation {
  /** The process that was asked about. */
  readonly pid: number;
  /** In the order of their questions. After a failure, those that came before it. */
  readonly answers: readonly ValidatorAnswer[];
  readonly process: Subprocess | undefined;
  readonly failure: RunError | undefined;
}

/** Asks `sandbox_check` about a live process, through a validator. It never rejects. */
export async function validate(
  pid: number,
  questions: readonly ValidatorQuestion[],
  options: ValidatorOptions,
): Promise<Validation> {
  const reader = new AnswerReader(questions.length);
  const result = await runHelper(options.executable, ['--batch', String(pid)], {
    ...options,
    input: encodeQuestions(questions),
    onOutput: (chunk) => reader.read(chunk),
  });
  const failure = findFailure(result, reader, options);
  if (failure && result.stderr) failure.message += `\nThe validator's stderr: ${result.stderr}`;
  return { pid, answers: reader.answers, process: result.process, failure };
}

function findFailure(
  { process, error, timedOut }: HelperResult,
  reader: AnswerReader,
  { executable, timeoutMs }: ValidatorOptions,
): RunError | undefined {
  if (error instanceof RunError) return error;
  const cause = (error as NodeJS.ErrnoException | undefined)?.code ?? error?.message;
  if (!process)
    return new RunError('validator_spawn_failed', `could not start the validator ${executable}: ${cause}`);
  if (error) return new RunError('validator_no_reply', `could not read from the validator: ${cause}`);
  if (timedOut)
    return new RunError('validator_no_reply', `the validator was killed at its deadline of ${timeoutMs} ms`);
  if (process.exit_code !== 0) {
    const how = describeEnd(process.exit_code, process.term_signal);
    return new RunError('validator_unavailable', `the validator ${how}`);
  }
  try {
    reader.end();
    return undefined;
  } catch (failure) {
    return failure as RunError;
  }
}
