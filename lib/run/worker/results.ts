import {
  End,
  Failure,
  ObjectAt,
  Outcome,
  RecordAt,
  Refusal,
  ResultAt,
  SpanAt,
  StatusAt,
  Type,
} from '../../abi.js';
import { NOT_RUN, type Observation, UNKNOWN_OBJECT } from '../../report/observation.js';
import type { Answer, KernelObject } from '../../routes/sandbox.js';
import { decodePath } from '../../support/path-bytes.js';

type TextField = 'message' | 'launcherStdout' | 'launcherStderr';
type NumberField = Exclude<keyof typeof StatusAt, 'sizeof' | TextField>;

const listNames = <Name extends string>(table: Record<Name, number>): Name[] => Object.keys(table) as Name[];
const ENDS = listNames(End);
const FAILURES = listNames(Failure);
const OUTCOMES = listNames(Outcome);
const REFUSALS = listNames(Refusal);
const TYPES = listNames(Type);
const NO_BYTES = Buffer.alloc(0);

/** Reads what the addon has copied for a batch. Any bytes at all give an answer, and never one from outside them. */
export class Results {
  readonly #bytes: Buffer;
  readonly #outputAt: number;
  readonly #settled: number;

  constructor(buffer = new ArrayBuffer(0)) {
    this.#bytes = buffer.byteLength < StatusAt.sizeof ? Buffer.alloc(StatusAt.sizeof) : Buffer.from(buffer);
    const room = Math.floor((this.#bytes.length - StatusAt.sizeof) / RecordAt.sizeof);
    const records = Math.min(room, this.#bytes.readUInt32LE(StatusAt.settled));
    this.#outputAt = StatusAt.sizeof + records * RecordAt.sizeof;
    // What came before garbage cannot be trusted either.
    this.#settled = this.end === 'garbage' ? 0 : records;
  }

  get end(): End {
    return ENDS[this.number('end')] ?? 'garbage';
  }

  get failure(): Failure {
    return FAILURES[this.number('failure')] ?? 'none';
  }

  number(field: NumberField): number {
    return this.#bytes.readInt32LE(StatusAt[field]);
  }

  text(field: TextField): string {
    return this.#readOutput(StatusAt[field]).toString();
  }

  readObservation(index: number): Observation {
    if (index >= this.#settled) return NOT_RUN;
    const bytes = this.#bytes;
    const record = StatusAt.sizeof + index * RecordAt.sizeof;
    const result = record + RecordAt.attempt;
    const seen = readObject(bytes, result + ResultAt.seen);
    return {
      outcome: OUTCOMES[bytes.readUInt16LE(result + ResultAt.outcome)] ?? 'notRun',
      refusal: REFUSALS[bytes.readUInt16LE(result + ResultAt.refusal)] ?? 'none',
      errno: bytes.readInt32LE(result + ResultAt.error),
      signal: bytes.readInt32LE(result + ResultAt.signal),
      notes: bytes.readInt32LE(result + ResultAt.notes),
      control: OUTCOMES[bytes.readUInt32LE(record + RecordAt.control)] ?? 'notRun',
      controlErrno: bytes.readInt32LE(record + RecordAt.controlError),
      seen,
      parent: readObject(bytes, result + ResultAt.parent),
      hostNamespace: seen.type === 'namespace' ? readObject(bytes, record + RecordAt.host) : UNKNOWN_OBJECT,
      childPid: bytes.readInt32LE(result + ResultAt.childPid),
      childExitCode: bytes.readInt32LE(result + ResultAt.childExitCode),
      stdout: this.#readOutput(result + ResultAt.out),
      stderr: this.#readOutput(result + ResultAt.err),
    };
  }

  #readOutput(spanAt: number): Buffer {
    const length = this.#bytes.readUInt32LE(spanAt + SpanAt.length);
    if (length === 0) return NO_BYTES;
    const start = this.#outputAt + this.#bytes.readUInt32LE(spanAt + SpanAt.offset);
    return this.#bytes.subarray(start, start + length);
  }
}

export function readObject(bytes: Buffer, at: number): KernelObject {
  const type = TYPES[bytes.readUInt16LE(at + ObjectAt.type)] ?? 'unknown';
  if (type === 'unknown') return UNKNOWN_OBJECT;
  return {
    type,
    device: bytes.readBigUInt64LE(at + ObjectAt.device),
    inode: bytes.readBigUInt64LE(at + ObjectAt.inode),
    changedNs: bytes.readBigUInt64LE(at + ObjectAt.changedNs),
    modifiedNs: bytes.readBigUInt64LE(at + ObjectAt.modifiedNs),
    traits: bytes.readUInt16LE(at + ObjectAt.traits),
  };
}

const ANSWERS: Readonly<Record<Outcome, Answer['outcome']>> = {
  ok: 'allowed',
  failed: 'refused',
  killed: 'refused',
  harnessFailed: 'unknown',
  refused: 'unknown',
  unsupported: 'unknown',
  notRun: 'unknown',
};

export function readAnswer({ outcome, errno, seen, parent, stdout }: Observation, isCalls: boolean): Answer {
  const answer = { outcome: ANSWERS[outcome], errno, object: seen, parent, path: undefined };
  if (stdout.length === 0) return answer;
  return isCalls ? { ...answer, output: stdout } : { ...answer, path: decodePath(stdout) };
}
