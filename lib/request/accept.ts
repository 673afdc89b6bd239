import { existsSync, realpathSync, statSync } from 'node:fs';
import { findFormat, listPolicies, type SinglePolicy } from '../policy/formats.js';
import { type PlannedStep, planSteps } from '../specimen/plan.js';
import type { WitnessOptions } from '../specimen/types.js';
import { absolute, checkedPath, type PathBase } from '../support/paths.js';
import { checked, inField, RequestError } from '../support/request-error.js';
import { type Runner, type Specimen, specimenSchema } from './specimen.js';

/** A specimen that has been accepted. It shares nothing that the caller could change, but for policy objects. */
export interface Request {
  readonly specimen: Omit<Specimen, 'probe_plan'>;
  readonly steps: readonly PlannedStep[];
  readonly mutable: readonly string[];
  /** What `planSteps` needs for more steps in the same sandbox. */
  readonly base: PathBase;
  /** On what was accepted and will not do what it seems to. */
  readonly warnings: readonly string[];
}

/** Keys of the original macOS tool's later formats, in which a plan runs in several processes. */
const NEWER_KEYS = ['phases', 'actors'];

/** Checks a specimen, and decodes its steps. @throws RequestError */
export function accept(input: unknown, evidence?: WitnessOptions['evidence']): Request {
  refuseNewerFormat(input);
  const plan = (input as Partial<Specimen> | null | undefined)?.probe_plan;
  // `planSteps` checks the steps, one at a time.
  const specimen = checked(
    specimenSchema,
    Array.isArray(plan) ? { ...(input as object), probe_plan: [] } : input,
  );
  const policies = listPolicies(specimen.policy);
  const hostPath =
    evidence === 'kernel' ? policies.map(findFormat).find((format) => format.hostPath)?.hostPath : undefined;
  const base = { directory: inField('policy', () => findStart(policies)), hostPath };
  const steps = planSteps(plan, base);
  const mutable = inField('mutable', () =>
    (specimen.mutable ?? []).map((path, index) =>
      checkDirectory(checkedPath(path, index, { hostPath }), index),
    ),
  );
  const warnings = [
    ...policies.flatMap((policy) => findFormat(policy).warnings?.(policy) ?? []),
    ...checkRunner(specimen.runner),
    ...warnOfBareProgram(steps),
  ];
  return { specimen, steps, mutable, base, warnings };
}

function refuseNewerFormat(input: unknown): void {
  const fields = input as Readonly<Record<string, unknown>> | null | undefined;
  const [first, ...others] = NEWER_KEYS.filter((key) => fields?.[key] !== undefined);
  if (first === undefined) return;
  const subject = others.length ? `${[first, ...others].join(' and ')} are` : 'this is';
  throw new RequestError(
    [first],
    `${subject} from a newer format of the original macOS tool, which is not read here; write one policy and one probe_plan for each process`,
  );
}

/** The innermost launcher's directory, as the program in it sees it: `..` leaves where a link leads. */
function findStart(policies: readonly SinglePolicy[]): string | undefined {
  const written = policies.flatMap((policy) => findFormat(policy).workingDirectory?.(policy) ?? []).at(-1);
  if (written === undefined) return undefined;
  const directory = absolute(written);
  return existsSync(directory) ? realpathSync.native(directory) : directory;
}

function checkDirectory(directory: string, index: number): string {
  let problem = 'is not a directory';
  try {
    if (statSync(directory).isDirectory()) return directory;
  } catch (error) {
    problem = `is not a directory that exists (${(error as NodeJS.ErrnoException).code})`;
  }
  throw new RequestError([index], `${directory} ${problem}`);
}

/** Gives the warnings. @throws RequestError */
function checkRunner({ mode, executable, service, required_entitlements }: Runner = {}): string[] {
  if (mode === 'byoxpc' && executable === undefined) {
    throw new RequestError(
      ['runner', 'mode'],
      'there are no XPC runners; name a signed worker in runner.executable',
    );
  }
  const warnings: string[] = [];
  if (service !== undefined) warnings.push('runner.service has no effect: there are no XPC services');
  if (required_entitlements?.length)
    warnings.push("runner.required_entitlements has no effect: the worker's entitlements are not checked");
  return warnings;
}

function warnOfBareProgram(steps: readonly PlannedStep[]): string[] {
  for (const { attempt, access } of steps) {
    if (access?.action === 'exec' && !attempt.target.includes('/') && !existsSync(access.path))
      return [
        `exec does not search PATH, so ${attempt.target} means ${access.path}; give the program's whole path`,
      ];
  }
  return [];
}
