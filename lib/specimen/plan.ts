import { MAX_ARGS, MAX_ENV, MAX_PLAN, MAX_STEPS } from '../abi.js';
import { ERRNO_NAMES, usualErrnoName } from '../support/errno.js';
import { shorten } from '../support/issues.js';
import type { PathBase } from '../support/paths.js';
import { checked, inField, RequestError } from '../support/request-error.js';
import { suggest } from '../support/suggest.js';
import type { Access, Query } from './access.js';
import { ATTEMPTS, decodeAttempt } from './attempts.js';
import { decodeQuery, deriveQuery } from './queries.js';
import { stepSchema } from './schema.js';
import type { Attempt, Expectation, Routes, Side, Step } from './types.js';

/** A step, with everything that was left out filled in. */
export interface PlannedStep {
  readonly id: string;
  readonly attempt: Attempt;
  /** Undefined for an unknown kind of attempt. */
  readonly access: Access | undefined;
  /** Undefined if there is nothing to derive it from. */
  readonly query: Query | undefined;
  /** Whether the query asks exactly what the attempt tries. */
  readonly asksAttempt: boolean;
  readonly expect: Expectation | undefined;
  /** Spelt as `errnoName` spells it. */
  readonly expectErrno: string | undefined;
  readonly routes: Routes | undefined;
  readonly side: Side | undefined;
}

/** Checks and decodes a `probe_plan`. @throws RequestError */
export function planSteps(plan: unknown, base?: PathBase): PlannedStep[] {
  checkSize(plan);
  const steps: PlannedStep[] = [];
  const positions = new Map<string, number>();
  try {
    for (const input of plan) {
      const step = checked(stepSchema, input);
      const id = step.step_id;
      if (id !== undefined && positions.has(id)) {
        const reason = `duplicate step id ${JSON.stringify(shorten(id))}, also at probe_plan[${positions.get(id)}]`;
        throw new RequestError(['step_id'], reason);
      }
      if (id !== undefined) positions.set(id, steps.length);
      steps.push(planStep(step, id ?? `step-${steps.length + 1}`, base));
    }
  } catch (error) {
    throw error instanceof RequestError ? error.beneath('probe_plan', steps.length) : error;
  }
  if (positions.size === 0) return steps;
  return steps.map((step, index) => {
    let { id } = step;
    while ((positions.get(id) ?? index) !== index) id += '+';
    return id === step.id ? step : { ...step, id };
  });
}

/** Decodes a step whose shape has been checked. @throws RequestError */
export function planStep(step: Step, id: string, base?: PathBase): PlannedStep {
  const { attempt, sandbox_check, expect, expect_errno, routes, side } = step;
  const expectErrno = expect_errno === undefined ? undefined : checkErrno(expect_errno);
  const access = inField('attempt', () => markRespelt(decodeAttempt(attempt, base), attempt.target, base));
  const derived = access && deriveQuery(access);
  const query = sandbox_check
    ? inField('sandbox_check', () =>
        markRespelt(decodeQuery(sandbox_check, base), sandbox_check.filter?.value, base),
      )
    : derived;
  const asksAttempt =
    access !== undefined &&
    (query === derived ||
      (!ATTEMPTS[access.action].compound &&
        query?.respelt === access.respelt &&
        isSameQuery(query as Query, derived as Query)));
  return { id, attempt, access, query, asksAttempt, expect, expectErrno, routes, side };
}

/** Notes that this host has the path under another name than the one that was written. */
function markRespelt<Item extends Access | Query | undefined>(
  item: Item,
  written: unknown,
  base?: PathBase,
): Item {
  if (!item || !base?.hostPath || typeof written !== 'string') return item;
  return base.hostPath(written) === written ? item : { ...item, respelt: true };
}

function checkErrno(name: string): string {
  if (ERRNO_NAMES.has(name)) return usualErrnoName(name);
  const hint = suggest(name, ERRNO_NAMES) || ' (expected a name such as EACCES or EROFS)';
  throw new RequestError(['expect_errno'], `unknown errno ${JSON.stringify(shorten(name))}${hint}`);
}

function isSameQuery({ operation, filter }: Query, derived: Query): boolean {
  return (
    operation === derived.operation &&
    filter.kind === derived.filter.kind &&
    filter.value === derived.filter.value &&
    (filter.protocol ?? 'tcp') === (derived.filter.protocol ?? 'tcp')
  );
}

/** A plan that is too large is refused before any of it is copied. */
function checkSize(plan: unknown): asserts plan is readonly unknown[] {
  if (!Array.isArray(plan)) throw new RequestError(['probe_plan'], 'must be an array of steps');
  if (plan.length > MAX_STEPS)
    throw new RequestError(['probe_plan'], `is past the limit of ${MAX_STEPS} steps`);
  // Counting characters is instant, and each takes one to three bytes.
  const characters = measure(plan, (text) => text.length);
  if (characters > MAX_PLAN || (3 * characters > MAX_PLAN && measure(plan, Buffer.byteLength) > MAX_PLAN))
    throw new RequestError(['probe_plan'], 'is past the limit of 1 GiB of paths and arguments');
}

/** The size of the texts in steps that have not been checked yet. It stops counting past the limit. */
function measure(plan: readonly (Partial<Step> | null)[], sizeOfText: (text: string) => number): number {
  const size = (value: unknown): number => (typeof value === 'string' ? sizeOfText(value) + 1 : 0);
  let total = 0;
  for (const step of plan) {
    const { target, to, cwd, args, env }: Partial<Attempt> = step?.attempt ?? {};
    total += size(target) + size(to) + size(cwd);
    if (Array.isArray(args) && args.length <= MAX_ARGS) for (const argument of args) total += size(argument);
    const names = typeof env === 'object' && env !== null ? Object.keys(env) : [];
    for (const name of names) total += size(name) + size(env?.[name]);
    if (total > MAX_PLAN || names.length > MAX_ENV) break;
  }
  return total;
}
