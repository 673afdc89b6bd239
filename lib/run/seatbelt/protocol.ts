import * as v from 'valibot';
import { shorten } from '../../support/issues.js';
import { RunFailure } from '../failure.js';

/** A verdict echoes its question, in which each byte may have become a six-byte escape. */
const LONGEST_LINE = 1 << 20;
const NEWLINE = 10;

/** A line for the validator, without its `step_id`. */
export interface Question {
  readonly operation: string;
  readonly filter_type: string;
  readonly filter_value?: string;
}

const integer = v.optional(v.pipe(v.number(), v.integer()));
const text = v.nullish(v.string());
const verdictSchema = v.pipe(
  v.object({
    kind: v.literal('sb_api_validator_verdict'),
    schema_version: v.literal(1),
    step_id: v.nullable(v.string()),
    outcome: v.picklist(['allow', 'deny', 'unsupported_operation', 'error', 'parse_error', 'bad_filter']),
    error: text,
    operation: text,
    filter_type: text,
    filter_value: text,
    filter_type_id: integer,
    rc: integer,
    errno: integer,
  }),
  v.check(({ outcome, rc, errno }) =>
    outcome === 'allow' ? rc === 0 : outcome !== 'deny' || (rc === 1 && !errno),
  ),
);

export type ValidatorVerdict = v.InferOutput<typeof verdictSchema>;

/** One batch of questions, and the verdicts that belong to them. A question's id is its position. */
export class Batch {
  readonly verdicts = new Map<number, ValidatorVerdict>();
  /** How many verdicts were read, stray ones included. */
  records = 0;
  readonly #questions: readonly Question[];
  readonly #decoder = new TextDecoder('utf-8', { fatal: true });
  #rest = Buffer.alloc(0);

  constructor(questions: readonly Question[]) {
    this.#questions = questions;
  }

  *lines(): Generator<string> {
    for (const [index, question] of this.#questions.entries()) {
      yield `${JSON.stringify({ step_id: String(index), ...question })}\n`;
    }
  }

  /** Takes the next bytes of the reply. @throws RunFailure */
  read(chunk: Buffer): void {
    let bytes = Buffer.concat([this.#rest, chunk]);
    for (let end = bytes.indexOf(NEWLINE); end >= 0; end = bytes.indexOf(NEWLINE)) {
      this.#readLine(bytes.subarray(0, end));
      bytes = bytes.subarray(end + 1);
    }
    this.#rest = bytes;
    if (bytes.length <= LONGEST_LINE) return;
    throw new RunFailure('validator_decode_failure', 'the validator wrote a line past the limit of 1 MiB');
  }

  /** Takes the end of the reply. @throws RunFailure */
  end(): void {
    this.#readLine(this.#rest);
    const [given, asked] = [this.verdicts.size, this.#questions.length];
    if (given === asked) return;
    throw new RunFailure('validator_unavailable', `the validator answered ${given} of ${asked} questions`);
  }

  #readLine(bytes: Buffer): void {
    let verdict: ValidatorVerdict;
    try {
      const line = this.#decoder.decode(bytes);
      if (line.trim() === '') return;
      verdict = v.parse(verdictSchema, JSON.parse(line));
    } catch {
      const excerpt = JSON.stringify(shorten(bytes.toString(), 256));
      throw new RunFailure('validator_decode_failure', `the validator wrote no verdict, but ${excerpt}`);
    }
    this.records++;
    const index = /^(0|[1-9]\d*)$/.test(verdict.step_id ?? '') ? Number(verdict.step_id) : -1;
    // Of two verdicts for one question, neither can be believed.
    if (this.verdicts.delete(index) || !answers(verdict, this.#questions[index])) {
      const id = shorten(JSON.stringify(verdict.step_id));
      throw new RunFailure('validator_unavailable', `the validator gave a stray verdict, for step_id ${id}`);
    }
    this.verdicts.set(index, verdict);
  }
}

function answers(verdict: ValidatorVerdict, question: Question | undefined): boolean {
  if (!question) return false;
  if (verdict.outcome === 'parse_error' || verdict.outcome === 'bad_filter') return true;
  return (
    verdict.operation === question.operation &&
    verdict.filter_type === question.filter_type &&
    (verdict.filter_value ?? undefined) === question.filter_value
  );
}
