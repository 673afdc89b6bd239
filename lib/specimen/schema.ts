import * as v from 'valibot';
import { MAX_ARGS, MAX_ENV, MAX_MUTABLE, MAX_STEPS } from '../abi.js';
import { closedObject, oneOf } from '../support/issues.js';
import type { PolicyInput, SandboxQuery, Specimen, Step, TestOverrides, WitnessOptions } from './types.js';
import { VIAS } from './via.js';

const MAX_PARAMS = 1024;
const MAX_STACK = 16;
const MAX_NAME = 4096;
/** Node's timers fire at once for any longer delay. */
export const MAX_TIMEOUT_MS = 2 ** 31 - 1;

const string = v.string();
// biome-ignore lint/suspicious/noControlCharactersInRegex: the system would cut the string short there.
const withoutNul = v.regex<string, string>(/^[^\u0000]*$/, 'holds a NUL byte');
const text = v.pipe(string, withoutNul);
const name = v.pipe(string, v.maxLength(MAX_NAME, `is past the limit of ${MAX_NAME} characters`), withoutNul);
const path = v.pipe(name, v.nonEmpty('is empty'));
const protocol = v.optional(oneOf(['tcp', 'udp']));

export function integer(least: number, most: number): v.GenericSchema<number> {
  const message = `must be an integer from ${least} to ${most}`;
  return v.pipe(v.number(message), v.integer(message), v.minValue(least, message), v.maxValue(most, message));
}

/** The length is checked before the items are, so that a huge list is refused at once. */
export function list<Item>(
  item: v.GenericSchema<Item>,
  most: number,
  unit: string,
): v.GenericSchema<readonly Item[]> {
  const message = `is past the limit of ${most} ${unit}`;
  const items = v.pipe(v.array(item), v.maxLength(most, message));
  const tooLong = v.never(message);
  return v.lazy((input) => (Array.isArray(input) && input.length > most ? tooLong : items));
}

/** Unlike valibot's record, this keeps names such as `constructor`. */
function table<Value>(
  value: v.GenericSchema<Value>,
  most: number,
  unit: string,
): v.GenericSchema<Readonly<Record<string, Value>>> {
  const tooMany = v.never(`is past the limit of ${most} ${unit}`);
  const badName = v.never('has a name that is empty, or holds = or a NUL byte');
  const plain = v.record(string, value);
  return v.lazy((input) => {
    if (Array.isArray(input)) return v.never('expected an object, received an array');
    const names = typeof input === 'object' && input !== null ? Object.keys(input) : [];
    if (names.length > most) return tooMany;
    if (names.some((key) => key === '' || key.includes('=') || key.includes('\0'))) return badName;
    if (!names.includes('constructor') && !names.includes('prototype')) return plain;
    return v.object(Object.fromEntries(names.map((key) => [key, value]))) as unknown as typeof plain;
  });
}

/** Validates a `{ operation, filter }` query. */
export const querySchema: v.GenericSchema<SandboxQuery> = closedObject({
  operation: v.pipe(name, v.regex(/\S/, 'is blank')),
  filter: v.optional(closedObject({ kind: name, value: v.nullish(v.union([name, v.number()])), protocol })),
});

const routes = v.optional(
  v.union(
    [v.boolean(), closedObject({ except: list(oneOf(VIAS), 64, 'routes') })],
    'must be false, or { except: [...] }',
  ),
);

/** Validates one step of a plan. */
export const stepSchema: v.GenericSchema<Step> = closedObject({
  step_id: v.optional(path),
  attempt: closedObject({
    kind: string,
    action: string,
    target: string,
    to: v.optional(string),
    args: v.optional(list(v.union([text, v.number()]), MAX_ARGS, 'arguments')),
    protocol,
    env: v.optional(table(text, MAX_ENV, 'variables')),
    cwd: v.optional(path),
    exit_code: v.optional(integer(0, 255)),
    timeout_ms: v.optional(integer(1, MAX_TIMEOUT_MS)),
    type: v.optional(oneOf(['fifo', 'socket', 'character', 'block', 'char', 'sock'])),
    via: v.optional(oneOf(['proxy'])),
  }),
  sandbox_check: v.optional(querySchema),
  expect: v.optional(oneOf(['allow', 'deny'])),
  expect_errno: v.optional(name),
  routes,
  side: v.optional(oneOf(['host', 'sandbox'])),
});

const document = v.optional(
  v.union(
    [string, v.custom<object>((input) => typeof input === 'object' && input !== null)],
    'must be an object or text',
  ),
);

const POLICY_SCHEMAS = {
  sbpl: closedObject({
    format: v.literal('sbpl'),
    sbpl_source: v.optional(string),
    file: v.optional(path),
    params: v.optional(table(text, MAX_PARAMS, 'params')),
    augments: v.optional(list(name, 64, 'augments')),
    import_paths: v.optional(list(path, 256, 'directories')),
    capture_applied_profile: v.optional(v.boolean()),
    capture_nonce: v.optional(v.pipe(string, v.regex(/^[0-9a-f]{32}$/, 'must be 32 lowercase hex digits'))),
  }),
  landlock: closedObject({
    format: v.literal('landlock'),
    config: document,
    file: v.optional(path),
    abi: v.optional(integer(0, 2 ** 31 - 1)),
  }),
  seccomp: closedObject({
    format: v.literal('seccomp'),
    profile: document,
    file: v.optional(path),
    capabilities: v.optional(list(name, 256, 'capabilities')),
  }),
  command: closedObject({
    format: v.literal('command'),
    argv: v.optional(list(text, 65_536, 'arguments')),
    wrap: v.optional(
      v.custom<(command: string) => string | Promise<string>>(
        (input) => typeof input === 'function',
        'must be a function',
      ),
    ),
    cwd: v.optional(path),
    env: v.optional(table(v.nullish(text), 65_536, 'variables')),
  }),
};

const singlePolicy = v.variant('format', Object.values(POLICY_SCHEMAS), (issue) =>
  issue.path
    ? `unknown format ${issue.received} (expected ${Object.keys(POLICY_SCHEMAS).join(', ')})`
    : 'must be a policy object',
);
const stack = v.pipe(list(singlePolicy, MAX_STACK, 'policies'), v.minLength(1, 'is an empty stack'));
const eitherPolicy = v.union([singlePolicy, stack]);

/** Validates a policy, or a stack of them. */
export const policySchema: v.GenericSchema<PolicyInput> = v.lazy((input) => {
  // The JSON Schema is made by asking with no input, and must describe both forms.
  if (input === undefined) return eitherPolicy;
  return Array.isArray(input) ? stack : singlePolicy;
});

export const testOverridesSchema: v.GenericSchema<TestOverrides> = closedObject({
  libsandbox_path: v.optional(path),
  worker_executable_path: v.optional(path),
  validator_executable_path: v.optional(path),
  log_executable_path: v.optional(path),
  worker_timeout_ms: v.optional(integer(0, MAX_TIMEOUT_MS)),
  validator_io_timeout_ms: v.optional(integer(0, MAX_TIMEOUT_MS)),
  worker_pre_ready_hang_ms: v.optional(integer(0, 60_000)),
  worker_post_apply_hang_ms: v.optional(integer(0, 60_000)),
  worker_post_apply_kill_signal: v.optional(integer(0, 31)),
});

/** Validates the shape of a specimen. `witness` also checks what each attempt means. */
export const specimenSchema: v.GenericSchema<Specimen> = closedObject({
  $schema: v.optional(string),
  schema_version: v.optional(integer(0, 2 ** 31 - 1)),
  specimen_id: v.optional(name),
  run_kind: v.optional(name),
  policy: policySchema,
  probe_plan: list(stepSchema, MAX_STEPS, 'steps'),
  mutable: v.optional(list(path, MAX_MUTABLE, 'directories')),
  runner: v.optional(
    closedObject({
      executable: v.optional(path),
      mode: v.optional(oneOf(['standard', 'byoxpc'])),
      id: v.optional(name),
      service: v.optional(name),
      required_entitlements: v.optional(list(name, 1024, 'entitlements')),
    }),
  ),
  _test_overrides: v.optional(testOverridesSchema),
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
  routes,
});
