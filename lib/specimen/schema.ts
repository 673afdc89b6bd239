import * as v from 'valibot';
import { MAX_ARGS, MAX_ENV } from '../abi.js';
import { closedObject, oneOf } from '../support/issues.js';
import { integer, list, MAX_TIMEOUT_MS, name, optional, path, table, text } from '../support/schema.js';
import type { Routes, SandboxQuery, Step, TestOverrides, WitnessOptions } from './types.js';
import { VIAS } from './via.js';

const string = v.string();
const protocol = optional(oneOf(['tcp', 'udp']));

/** Validates a `{ operation, filter }` query. */
export const querySchema: v.GenericSchema<SandboxQuery> = closedObject({
  operation: v.pipe(name, v.regex(/\S/, 'is blank')),
  filter: optional(closedObject({ kind: name, value: v.nullish(v.union([name, v.number()])), protocol })),
});

/** Validates the `routes` of a step or of a run. */
export const routesSchema: v.GenericSchema<Routes> = v.union(
  [v.boolean(), closedObject({ except: list(oneOf(VIAS), 64, 'routes') })],
  'must be false, or { except: [...] }',
);

/** Validates one step of a plan. */
export const stepSchema: v.GenericSchema<Step> = closedObject({
  step_id: optional(v.pipe(name, v.nonEmpty('is empty'))),
  attempt: closedObject({
    kind: string,
    action: string,
    target: string,
    to: optional(string),
    args: optional(list(v.union([text, v.number()]), MAX_ARGS, 'arguments')),
    protocol,
    env: optional(table(text, MAX_ENV, 'variables')),
    cwd: optional(path),
    exit_code: optional(integer(0, 255)),
    timeout_ms: optional(integer(1, MAX_TIMEOUT_MS)),
    type: optional(oneOf(['fifo', 'socket', 'character', 'block', 'char', 'sock'])),
    via: optional(oneOf(['proxy'])),
  }),
  sandbox_check: optional(querySchema),
  expect: optional(oneOf(['allow', 'deny'])),
  expect_errno: optional(name),
  routes: optional(routesSchema),
  side: optional(oneOf(['host', 'sandbox'])),
});

export const testOverridesSchema: v.GenericSchema<TestOverrides> = closedObject({
  libsandbox_path: optional(path),
  worker_executable_path: optional(path),
  validator_executable_path: optional(path),
  log_executable_path: optional(path),
  worker_timeout_ms: optional(integer(0, MAX_TIMEOUT_MS)),
  validator_io_timeout_ms: optional(integer(0, MAX_TIMEOUT_MS)),
  worker_pre_ready_hang_ms: optional(integer(0, 60_000)),
  worker_post_apply_hang_ms: optional(integer(0, 60_000)),
  worker_post_apply_kill_signal: optional(integer(0, 31)),
});

export const optionsSchema: v.GenericSchema<WitnessOptions> = closedObject({
  timeoutMs: v.optional(v.pipe(v.number(), v.gtValue(0, 'must be above 0'))),
  signal: v.optional(
    v.custom<AbortSignal>(
      (input) => typeof (input as AbortSignal | null)?.aborted === 'boolean',
      'must be an AbortSignal',
    ),
  ),
  evidence: v.optional(oneOf(['kernel', 'prediction'])),
  denialLog: v.optional(v.boolean()),
  routes: v.optional(routesSchema),
});
