import * as v from 'valibot';
import { closedObject, oneOf } from '../../support/issues.js';
import { integer, list } from '../../support/schema.js';
import { type Accepted, acceptOptions, MAX_ENTRIES, pathSchema, SHARED_OPTIONS } from '../options.js';
import { FILE_ACTIONS } from './proof/operations.js';
import type { FuzzOptions, Requirement } from './types.js';

const glob = v.pipe(pathSchema, v.regex(/^[^!]/, 'cannot be negated'));

const requirement = v.pipe(
  closedObject({
    beneath: v.optional(pathSchema),
    glob: v.optional(glob),
    actions: v.pipe(v.array(oneOf(FILE_ACTIONS)), v.nonEmpty('is empty')),
  }),
  v.check(
    ({ beneath, glob }) => (beneath === undefined) !== (glob === undefined),
    'needs either beneath or glob',
  ),
) as v.GenericSchema<Requirement>;

const requirements = v.optional(list(requirement, MAX_ENTRIES, 'entries'));

const schema: v.GenericSchema<FuzzOptions> = closedObject({
  ...SHARED_OPTIONS,
  mustDeny: requirements,
  mustAllow: requirements,
  exclude: v.optional(list(glob, MAX_ENTRIES, 'entries')),
  seed: v.optional(integer(-(2 ** 31), 2 ** 32 - 1)),
  runs: v.optional(integer(1, Number.MAX_SAFE_INTEGER)),
  shard: v.optional(
    v.pipe(
      closedObject({ index: integer(0, 2 ** 16), count: integer(1, 2 ** 16) }),
      v.check(({ index, count }) => index <= count, 'index cannot be above count'),
    ),
  ),
});

/** @throws RequestError */
export const acceptFuzzOptions = (input: unknown): Accepted<FuzzOptions> => acceptOptions(schema, input);
