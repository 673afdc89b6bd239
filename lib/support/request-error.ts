import * as v from 'valibot';
import { fieldName, type Key, locateProblem } from './issues.js';

/** Input that is not what it must be. `witness` reports it as `bad_request`. */
export class RequestError extends TypeError {
  readonly path: readonly Key[];
  readonly reason: string;

  constructor(path: readonly Key[], reason: string) {
    super(`${fieldName(path) || 'specimen'}: ${reason}`);
    this.path = path;
    this.reason = reason;
  }

  /** The same fault, as seen from further out. */
  beneath(...prefix: Key[]): RequestError {
    return new RequestError([...prefix, ...this.path], this.reason);
  }
}

const FIRST_ISSUE = { abortEarly: true };

/** A checked copy of the input. @throws RequestError, at a path that starts with `prefix`. */
export function checked<Value>(schema: v.GenericSchema<Value>, input: unknown, ...prefix: Key[]): Value {
  const result = v.safeParse(schema, input, FIRST_ISSUE);
  if (result.success) return result.output;
  const { path, message } = locateProblem(result.issues[0]);
  throw new RequestError([...prefix, ...path], message);
}

/** Does some work on a field's value, and places its faults in that field. */
export function inField<Result>(field: Key, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof RequestError ? error.beneath(field) : error;
  }
}
