// The records that worker/validator reads and writes.
import { shorten } from '../../support/issues.js';
import { RunError } from '../failure.js';

const LONGEST_LINE = 64;

export interface ValidatorQuestion {
  readonly operation: string;
  /** The filter's number in `sandbox_check`. */
  readonly filter: number;
  readonly value: string;
}

/** What `sandbox_check` gave. */
export interface ValidatorAnswer {
  readonly result: number;
  readonly errno: number;
}

export function* encodeQuestions(questions: readonly ValidatorQuestion[]): Generator<string> {
  for (const { operation, filter, value } of questions) yield `${operation}\0${filter}\0${value}\0`;
}

/** Reads the answers, which must come in the order of their questions. */
export class AnswerReader {
  readonly answers: ValidatorAnswer[] = [];
  readonly #asked: number;
  #rest = '';

  constructor(asked: number) {
    this.#asked = asked;
  }

  /** Takes the next bytes of the reply. @throws RunError */
  read(chunk: Buffer): void {
    const lines = (this.#rest + chunk.toString('latin1')).split('\n');
    this.#rest = lines.pop() as string;
    for (const line of lines) this.#readLine(line);
    if (this.#rest.length > LONGEST_LINE) throw refuseText(this.#rest);
  }

  /** Takes the end of the reply. @throws RunError */
  end(): void {
    if (this.#rest) throw refuseText(this.#rest);
    if (this.answers.length === this.#asked) return;
    throw new RunError(
      'validator_unavailable',
      `the validator answered ${this.answers.length} of ${this.#asked} questions`,
    );
  }

  #readLine(line: string): void {
    const [, position, result, errno] = /^(\d+) (-?\d+) (\d+)$/.exec(line) ?? [];
    if (position === undefined) throw refuseText(line);
    if (Number(position) !== this.answers.length || this.answers.length === this.#asked) {
      throw new RunError(
        'validator_unavailable',
        `the validator gave a stray answer, for question ${position}`,
      );
    }
    this.answers.push({ result: Number(result), errno: Number(errno) });
  }
}

function refuseText(text: string): RunError {
  const excerpt = JSON.stringify(shorten(text, LONGEST_LINE));
  return new RunError('validator_decode_failure', `the validator wrote no answer, but ${excerpt}`);
}
