import { realpathSync, statSync } from 'node:fs';
import * as v from 'valibot';
import { MAX_MUTABLE } from '../abi.js';
import { optionsSchema } from '../specimen/schema.js';
import { closedObject } from '../support/issues.js';
import { absolute, LEADING_TILDE } from '../support/paths.js';
import { checked, RequestError } from '../support/request-error.js';
import { list } from '../support/schema.js';
import type { DiffOptions } from './types.js';

export const MAX_ENTRIES = 1024;

export const pathSchema = v.pipe(
  v.string(),
  v.nonEmpty('is empty'),
  v.maxLength(4095, 'is past the limit of 4095 characters'),
  v.excludes('\0', 'holds a NUL byte'),
  v.regex(/^[^~]/, LEADING_TILDE),
);

export const SHARED_OPTIONS = {
  roots: v.optional(list(pathSchema, MAX_ENTRIES, 'entries')),
  mutable: v.optional(list(pathSchema, MAX_MUTABLE, 'entries')),
  // These two are checked as those of `witness` are.
  timeoutMs: v.optional(v.number()),
  signal: v.optional(v.custom<AbortSignal>(() => true)),
  progress: v.optional(v.boolean()),
};

const diffSchema: v.GenericSchema<DiffOptions> = closedObject(SHARED_OPTIONS);

/** Options whose `roots` and `mutable` exist, and have no symbolic link in their paths. */
export type Accepted<Options> = Options & { readonly roots: string[]; readonly mutable: string[] };

/** @throws RequestError */
export const acceptDiffOptions = (input: unknown): Accepted<DiffOptions> => acceptOptions(diffSchema, input);

/** @throws RequestError */
export function acceptOptions<Options extends DiffOptions>(
  schema: v.GenericSchema<Options>,
  input: unknown,
): Accepted<Options> {
  if (Array.isArray(input)) throw new RequestError(['options'], 'expected an object, received an array');
  const options = checked(schema, input, 'options');
  checked(optionsSchema, { timeoutMs: options.timeoutMs, signal: options.signal }, 'options');
  return {
    ...options,
    roots: resolveExisting('roots', options.roots),
    mutable: resolveExisting('mutable', options.mutable),
  };
}

/** @throws RequestError */
export function resolveExisting(field: 'roots' | 'mutable', paths: readonly string[] = []): string[] {
  const resolved = paths.map((written, index) => {
    const path = absolute(written);
    let problem = 'is not a directory';
    try {
      if (statSync(path).isDirectory() || field === 'roots') return realpathSync.native(path);
    } catch (error) {
      problem = `cannot be reached (${(error as NodeJS.ErrnoException).code})`;
    }
    throw new RequestError(['options', field, index], `${path} ${problem}`);
  });
  return [...new Set(resolved)];
}
