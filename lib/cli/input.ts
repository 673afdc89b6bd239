import { readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { parseJson } from '../policy/document.js';
import { quoteLongNumbers } from '../policy/long-numbers.js';
import { UsageError } from './exit.js';
import { expandHome } from './paths.js';

/** What a command line names as a file. */
export interface Input {
  /** For messages. */
  readonly name: string;
  readonly text: string;
  /** The directory that holds it. Undefined for standard input and pipes, which cannot be read again. */
  readonly directory: string | undefined;
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Reads a file, a pipe, or standard input for `-`. @throws UsageError */
export async function readInput(operand: string): Promise<Input> {
  const path = expandHome(operand);
  const name = path === '-' ? 'standard input' : path;
  try {
    if (path === '-') return { name, text: decode(await buffer(process.stdin)), directory: undefined };
    const stats = statSync(path);
    const descriptor = /^\/(dev\/stdin$|dev\/fd\/|proc\/self\/fd\/)/.test(path);
    // A device such as /dev/zero never ends.
    if (!stats.isFile() && !stats.isFIFO() && !descriptor) throw new Error('not a file');
    const directory = stats.isFile() && !descriptor ? realpathSync.native(dirname(path)) : undefined;
    return { name, text: decode(readFileSync(path)), directory };
  } catch (error) {
    throw new UsageError(`cannot read ${name}: ${(error as Error).message}`);
  }
}

/** UTF-8, without a byte-order mark. Anything else is refused, since a misread path names another file. */
export function decode(bytes: Uint8Array): string {
  try {
    // No input may hold a NUL, and UTF-16 without a byte-order mark is otherwise valid UTF-8.
    if (!bytes.includes(0)) return utf8.decode(bytes);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
  }
  throw new UsageError('not UTF-8 text; if it is UTF-16 or Latin-1, save it as UTF-8');
}

/** Unlike JSON.parse, this names the line of a fault and refuses a repeated key. @throws PolicyError */
export function readJson({ name, text }: Pick<Input, 'name' | 'text'>): unknown {
  if (text.trim() === '') throw new UsageError(`${name} is empty`);
  return parseJson({ text, file: name }, true, (json) => quoteLongNumbers(json, true)).data;
}
