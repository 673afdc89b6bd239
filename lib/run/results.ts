import { End, Failure, ObjectAt, Outcome, RecordAt, Refusal, ResultAt, RunAt, SpanAt, Type } from '../abi.js';
import type { Observation, Seen } from '../report/observation.js';

type RunField = Exclude<keyof typeof RunAt, 'sizeof' | 'message' | 'launcherStdout' | 'launcherStderr'>;

const names = <Name extends string>(table: Record<Name, number>): Name[] => Object.keys(table) as Name[];
const ENDS = names(End);
const FAILURES = names(Failure);
const OUTCOMES = names(Outcome);
const REFUSALS = names(Refusal);
const TYPES = names(Type);

export const NOT_RUN: Observation = {
  outcome: 'notRun',
  refusal: 'none',
  errno: 0,
  signal: 0,
  notes: 0,
  control: 'notRun',
  controlErrno: 0,
  sides: undefined,
  child: undefined,
};

/** Reads the host region's results. Any bytes at all give an answer, and never one from outside the buffer. */
export class Results {
  readonly #view: DataView;
  readonly #outputAt: number;
  readonly #settled: number;

  constructor(buffer: ArrayBuffer, stepCount: number) {
    this.#outputAt = RunAt.sizeof + stepCount * RecordAt.sizeof;
    this.#view = new DataView(buffer.byteLength < this.#outputAt ? new ArrayBuffer(this.#outputAt) : buffer);
    // What came before garbage cannot be trusted either.
    this.#settled = this.end === 'garbage' ? 0 : Math.min(stepCount, this.number('settled'));
  }

  get end(): End {
    return ENDS[this.number('end')] ?? 'garbage';
  }

  get failure(): Failure {
    return FAILURES[this.number('failure')] ?? 'none';
  }

  number(field: RunField): number {
    return this.#view.getInt32(RunAt[field], true);
  }

  text(field: 'message' | 'launcherStdout' | 'launcherStderr'): string {
    return this.#output(this.#u32(RunAt[field] + SpanAt.offset), this.#u32(RunAt[field] + SpanAt.length));
  }

  observation(index: number, launched: boolean, isProgram: boolean): Observation {
    if (index >= this.#settled) return NOT_RUN;
    const view = this.#view;
    const record = RunAt.sizeof + index * RecordAt.sizeof;
    const result = record + RecordAt.attempt;
    return {
      outcome: OUTCOMES[view.getUint16(result + ResultAt.outcome, true)] ?? 'notRun',
      refusal: REFUSALS[view.getUint16(result + ResultAt.refusal, true)] ?? 'none',
      errno: view.getInt32(result + ResultAt.error, true),
      signal: view.getInt32(result + ResultAt.signal, true),
      notes: view.getInt32(result + ResultAt.notes, true),
      control: OUTCOMES[this.#u32(record + RecordAt.control)] ?? 'notRun',
      controlErrno: view.getInt32(record + RecordAt.controlError, true),
      sides: launched
        ? { inside: this.#seen(result + ResultAt.seen), host: this.#seen(record + RecordAt.host) }
        : undefined,
      child: isProgram ? this.#child(record, result) : undefined,
    };
  }

  #child(record: number, result: number): Observation['child'] {
    const offset = this.#u32(record + RecordAt.outputOffset);
    const stdoutLength = this.#u32(result + ResultAt.stdoutLength);
    return {
      pid: this.#view.getInt32(result + ResultAt.childPid, true),
      exitCode: this.#view.getInt32(result + ResultAt.childExitCode, true),
      stdout: this.#output(offset, stdoutLength),
      stderr: this.#output(offset + stdoutLength, this.#u32(result + ResultAt.stderrLength)),
    };
  }

  #seen(at: number): Seen {
    const view = this.#view;
    return {
      type: TYPES[view.getUint16(at + ObjectAt.type, true)] ?? 'unknown',
      identity: `${view.getBigUint64(at + ObjectAt.device, true)}:${view.getBigUint64(at + ObjectAt.inode, true)}`,
      traits: view.getUint16(at + ObjectAt.traits, true),
    };
  }

  #u32(at: number): number {
    return this.#view.getUint32(at, true);
  }

  #output(offset: number, length: number): string {
    const start = this.#outputAt + offset;
    return length ? Buffer.from(this.#view.buffer).toString('utf8', start, start + length) : '';
  }
}
