import { statSync } from 'node:fs';
import { MAX_STEPS } from '../abi.js';
import { shorten } from '../support/issues.js';
import { absolute } from '../support/paths.js';
import { checked, RequestError } from '../support/request-error.js';
import type { Access, Query } from './access.js';
import { ATTEMPTS, decodeAttempt } from './attempts.js';
import { decodeQuery, queryOf } from './queries.js';
import { specimenSchema } from './schema.js';
import { checkedStep } from './shortcut.js';
import type { Attempt, Expectation, Routes, Side, Specimen, Step } from './types.js';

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
  readonly expectErrno: string | undefined;
  readonly routes: Routes | undefined;
  readonly side: Side | undefined;
}

/** A specimen that has been accepted. It shares nothing that the caller could change, but for policy objects. */
export interface Request {
  readonly specimen: Omit<Specimen, 'probe_plan'>;
  readonly steps: readonly PlannedStep[];
  readonly mutable: readonly string[];
}

/** @throws RequestError */
export function accept(input: unknown): Request {
  const plan = (input as Partial<Specimen> | null | undefined)?.probe_plan;
  // The schema refuses any other plan, so the steps are an array from here on.
  const apart = Array.isArray(plan) && plan.length <= MAX_STEPS;
  const specimen = checked(specimenSchema, apart ? { ...(input as object), probe_plan: [] } : input);
  if (specimen.runner?.mode === 'byoxpc' && specimen.runner.executable === undefined) {
    throw new RequestError(
      ['runner', 'mode'],
      'there are no XPC runners; name a signed worker in runner.executable',
    );
  }
  return {
    specimen,
    steps: planSteps(plan as readonly unknown[]),
    mutable: specimen.mutable?.map(mutableDirectory) ?? [],
  };
}

/** @throws RequestError */
export function planStep(step: Step, id: string): PlannedStep {
  const { attempt, sandbox_check, expect, expect_errno: expectErrno, routes, side } = step;
  let field = 'attempt';
  try {
    const access = decodeAttempt(attempt);
    const derived = access && queryOf(access);
    if (!sandbox_check)
      return {
        id,
        attempt,
        access,
        query: derived,
        asksAttempt: access !== undefined,
        expect,
        expectErrno,
        routes,
        side,
      };
    field = 'sandbox_check';
    const query = decodeQuery(sandbox_check);
    const asksAttempt =
      !!access && !!derived && !ATTEMPTS[access.action].compound && isSameQuery(query, derived);
    return { id, attempt, access, query, asksAttempt, expect, expectErrno, routes, side };
  } catch (error) {
    throw error instanceof RequestError ? error.beneath(field) : error;
  }
}

function isSameQuery({ operation, filter }: Query, derived: Query): boolean {
  return (
    operation === derived.operation &&
    filter.kind === derived.filter.kind &&
    filter.value === derived.filter.value &&
    (filter.protocol ?? 'tcp') === (derived.filter.protocol ?? 'tcp')
  );
}

/** @throws RequestError */
export function planSteps(plan: readonly unknown[]): PlannedStep[] {
  const steps: PlannedStep[] = [];
  const positions = new Map<string, number>();
  try {
    for (const input of plan) {
      const step = checkedStep(input);
      const id = step.step_id;
      if (id !== undefined && positions.has(id)) {
        const reason = `duplicate step id ${JSON.stringify(shorten(id))}, also at probe_plan[${positions.get(id)}]`;
        throw new RequestError(['step_id'], reason);
      }
      if (id !== undefined) positions.set(id, steps.length);
      steps.push(planStep(step, id ?? `step-${steps.length + 1}`));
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

function mutableDirectory(path: string, index: number): string {
  const directory = absolute(path);
  let problem: string | undefined = 'is not a directory';
  try {
    if (statSync(directory).isDirectory()) problem = undefined;
  } catch (error) {
    problem = `is not a directory that exists (${(error as NodeJS.ErrnoException).code})`;
  }
  if (problem) throw new RequestError(['mutable', index], `${directory} ${problem}`);
  return directory;
}
