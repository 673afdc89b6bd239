import { closeSync, constants, fstatSync, openSync, readFileSync } from 'node:fs';
import { crypto } from '../support/libraries.js';
import { absolute } from '../support/paths.js';
import { RequestError } from '../support/request-error.js';
import { PolicyError } from './errors.js';

export const MAX_POLICY_BYTES = 4 * 1024 * 1024;

/** A policy's text, without a byte-order mark, and the file that it came from. */
export interface Source {
  readonly text: string;
  readonly file?: string | undefined;
}

export function sha256(text: string): string {
  return crypto().createHash('sha256').update(text).digest('hex');
}

export function checkSize(bytes: number, file?: string): void {
  if (bytes > MAX_POLICY_BYTES) {
    throw new PolicyError(`the policy has ${bytes} bytes, past the limit of 4 MiB`, { file });
  }
}

/** @throws PolicyError, whose `cause` is the system's error if the file could not be read. */
export function readSource(file: string): Source {
  let descriptor: number | undefined;
  try {
    // Without O_NONBLOCK, a FIFO would stop the whole process.
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new PolicyError('not a regular file', { file });
    checkSize(stats.size, file);
    return { text: new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(descriptor)), file };
  } catch (cause) {
    if (cause instanceof PolicyError) throw cause;
    const { code, message } = cause as NodeJS.ErrnoException;
    const reason =
      code === 'ERR_ENCODING_INVALID_ENCODED_DATA' ? 'not UTF-8 text; save it as UTF-8' : message;
    throw Object.assign(new PolicyError(reason, { file }), { cause });
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** The text that a policy gives inline, or names by `file`. @throws RequestError or PolicyError */
export function takeSource(
  field: string,
  inline: string | object | undefined,
  file: string | undefined,
): Source {
  if (inline === undefined) {
    if (file === undefined) throw new PolicyError(`the policy has neither ${field} nor file`);
    return readSource(absolute(file));
  }
  if (file !== undefined) throw new RequestError(['file'], `cannot be given together with ${field}`);
  const text = typeof inline === 'string' ? inline.replace(/^\uFEFF/, '') : toJson(inline, field);
  if (text.length * 3 > MAX_POLICY_BYTES && Buffer.byteLength(text) > MAX_POLICY_BYTES) {
    throw new RequestError([field], 'is past the limit of 4 MiB of policy text');
  }
  if (typeof inline === 'string' ? text.includes('\0') : /(?<!\\)(\\\\)*\\u0000/.test(text)) {
    throw new RequestError([field], 'holds a NUL byte');
  }
  return { text };
}

function toJson(value: object, field: string): string {
  try {
    return JSON.stringify(value) ?? 'null';
  } catch (error) {
    const [reason] = (error as Error).message.split('\n');
    if (!reason?.includes('BigInt')) throw new RequestError([field], `is not JSON data: ${reason}`);
  }
  // A seccomp profile needs all 64 bits of a number, which only a bigint can hold.
  const marked = JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? `\0bigint ${item}` : item));
  return marked.replace(/"\\u0000bigint (-?\d+)"/g, '$1');
}

/** Turns offsets in a text into lines and columns, counted from 1. */
export function positionsIn(text: string): (offset: number) => { line: number; column: number } {
  let starts: number[] | undefined;
  return (offset) => {
    starts ??= [0, ...Array.from(text.matchAll(/\r\n?|\n/g), (match) => match.index + match[0].length)];
    let low = 0;
    for (let high = starts.length; high - low > 1; ) {
      const middle = (low + high) >> 1;
      if ((starts[middle] as number) <= offset) low = middle;
      else high = middle;
    }
    return { line: low + 1, column: offset - (starts[low] as number) + 1 };
  };
}
