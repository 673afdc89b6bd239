// Validation is the largest cost of a step or a query. These take the commonest shapes at a glance, and
// leave all others, and so every error message, to the schemas.
import { checked } from '../support/request-error.js';
import { querySchema, stepSchema } from './schema.js';
import type { SandboxQuery, Step } from './types.js';

type Fields = Readonly<Record<string, unknown>>;

const LONGEST_NAME = 1000;

function keyCount(input: unknown): number {
  if (typeof input !== 'object' || input === null || Array.isArray(input)) return -1;
  let count = 0;
  for (const _ in input) count++;
  return count;
}

function isName(input: unknown): input is string {
  return typeof input === 'string' && input !== '' && input.length <= LONGEST_NAME && !input.includes('\0');
}

/** Whether an object has no enumerable key but those named, which were all found to be set. */
function hasOnly(input: unknown, count: number): boolean {
  return keyCount(input) === count && Object.getPrototypeOf(Object.getPrototypeOf(input) ?? {}) === null;
}

/** A checked copy. @throws RequestError */
export function checkedStep(input: unknown): Step {
  const { attempt, expect, step_id } = (input ?? {}) as Fields;
  const { kind, action, target } = (attempt ?? {}) as Fields;
  const plain =
    typeof kind === 'string' &&
    typeof action === 'string' &&
    typeof target === 'string' &&
    (expect === undefined || expect === 'allow' || expect === 'deny') &&
    (step_id === undefined || isName(step_id)) &&
    hasOnly(attempt, 3) &&
    hasOnly(input, 1 + Number(expect !== undefined) + Number(step_id !== undefined));
  return plain ? { attempt: { kind, action, target }, expect, step_id } : checked(stepSchema, input);
}

/** A checked copy. @throws RequestError */
export function checkedQuery(input: unknown): SandboxQuery {
  const { operation, filter } = (input ?? {}) as Fields;
  const { kind, value } = (filter ?? {}) as Fields;
  const plain =
    isName(operation) &&
    operation.charCodeAt(0) > 0x20 &&
    operation.charCodeAt(0) < 0x7f &&
    isName(kind) &&
    isName(value) &&
    hasOnly(filter, 2) &&
    hasOnly(input, 2);
  return plain ? { operation, filter: { kind, value } } : checked(querySchema, input);
}
