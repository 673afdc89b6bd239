import { realpathSync, statSync } from 'node:fs';
import * as v from 'valibot';
import { MAX_MUTABLE } from '../abi.js';
import { integer, list, optionsSchema } from '../specimen/schema.js';
import { closedObject, oneOf } from '../support/issues.js';
import { absolute } from '../support/paths.js';
import { checked, RequestError } from '../support/request-error.js';
import { FILE_ACTIONS } from './trial.js';
import type { DiffOptions, FuzzOptions, Requirement } from './types.js';

const MAX_ENTRIES = 1024;

const pathSchema = v.pipe(
  v.string(),
  v.nonEmpty('is empty'),
  v.maxLength(4095, 'is past the limit of 4095 characters'),
  v.excludes('\0', 'holds a NUL byte'),
);

export const rootsSchema = v.optional(list(pathSchema, MAX_ENTRIES, 'entries'));

const requirement = v.pipe(
  closedObject({
    beneath: v.optional(pathSchema),
    glob: v.optional(v.pipe(pathSchema, v.regex(/^[^!]/, 'cannot be negated'))),
    actions: v.pipe(v.array(oneOf(FILE_ACTIONS)), v.nonEmpty('is empty')),
  }),
  v.check(
    ({ beneath, glob }) => (beneath === undefined) !== (glob === undefined),
    'needs either beneath or glob',
  ),
) as v.GenericSchema<Requirement>;

const requirements = v.optional(list(requirement, MAX_ENTRIES, 'entries'));

const shared = {
  roots: rootsSchema,
  mutable: v.optional(list(pathSchema, MAX_MUTABLE, 'entries')),
  // These two are checked as those of `witness` are.
  timeoutMs: v.optional(v.number()),
  signal: v.optional(v.custom<AbortSignal>(() => true)),
  progress: v.optional(v.boolean()),
};

const diffSchema: v.GenericSchema<DiffOptions> = closedObject(shared);

const fuzzSchema: v.GenericSchema<FuzzOptions> = closedObject({
  ...shared,
  mustDeny: requirements,
  mustAllow: requirements,
  seed: v.optional(integer(-(2 ** 31), 2 ** 32 - 1)),
  runs: v.optional(integer(1, Number.MAX_SAFE_INTEGER)),
  shard: v.optional(
    v.pipe(
      closedObject({ index: integer(0, 2 ** 16), count: integer(1, 2 ** 16) }),
      v.check(({ index, count }) => index <= count, 'index cannot be above count'),
    ),
  ),
});

/** Options whose `roots` and `mutable` exist, and have no symbolic link in their paths. */
export type Accepted<Options> = Options & { readonly roots: string[]; readonly mutable: string[] };

/** @throws RequestError */
export const acceptDiffOptions = (input: unknown): Accepted<DiffOptions> => accept(diffSchema, input);

/** @throws RequestError */
export const acceptFuzzOptions = (input: unknown): Accepted<FuzzOptions> => accept(fuzzSchema, input);

function accept<Options extends DiffOptions>(
  schema: v.GenericSchema<Options>,
  input: unknown,
): Accepted<Options> {
  if (Array.isArray(input)) throw new RequestError(['options'], 'expected an object, received an array');
  const options = checked(schema, input, 'options');
  checked(optionsSchema, { timeoutMs: options.timeoutMs, signal: options.signal }, 'options');
  return {
    ...options,
    roots: existing('roots', options.roots),
    mutable: existing('mutable', options.mutable),
  };
}

/** @throws RequestError */
export function existing(field: 'roots' | 'mutable', paths: readonly string[] = []): string[] {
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
