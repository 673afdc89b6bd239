// Makes a whole report, however far a call got.
import { PolicyError, SandboxUnavailable } from '../policy/errors.js';
import type { Enforcement, Kernel, Model } from '../policy/policy.js';
import type { Stack, StackModel } from '../policy/stack.js';
import { describeRulePlace } from '../report/format.js';
import { predictNothing } from '../report/prediction.js';
import { type JudgedStep, reportSteps } from '../report/step.js';
import type { EnforcementReport, Report, ReportBase } from '../report/types.js';
import type { Request } from '../request/accept.js';
import { fieldName } from '../support/issues.js';
import { RequestError } from '../support/request-error.js';
import type { Summary } from './backend.js';
import { RunError } from './failure.js';
import { describeHost } from './system.js';

/** What a report says before any step. Each field is there once the call has got that far. */
export interface Heading {
  readonly kernel: Kernel;
  readonly evidence: ReportBase['evidence'];
  readonly request?: Request;
  readonly stack?: Stack;
  readonly model?: StackModel<Model>;
  /** The same model, if it is what this host enforces. */
  readonly enforced?: StackModel<Enforcement>;
}

export const NOTHING_STARTED: Summary = { processes: {}, warnings: [], failure: undefined };

/** For a call that failed before any worker was started. */
export function reportFailure(
  heading: Heading,
  error: unknown,
  steps = heading.request?.steps ?? [],
): Report {
  const unrun =
    error instanceof RequestError ? [] : steps.map((step) => ({ step, prediction: predictNothing(step) }));
  return describeFailure(error, describeBase(heading, unrun, NOTHING_STARTED));
}

export function assembleReport(heading: Heading, steps: readonly JudgedStep[], summary: Summary): Report {
  const base = describeBase(heading, steps, summary);
  if (summary.failure) return describeFailure(summary.failure, base);
  return { normalized_outcome: 'ok', passed: base.steps.every((step) => step.met !== false), rc: 0, ...base };
}

function describeFailure(error: unknown, base: ReportBase): Report {
  const failure = {
    passed: false,
    rc: 1,
    error: error instanceof Error ? error.message : String(error),
  } as const;
  if (error instanceof RequestError) {
    // The format counts a policy in a language that it does not know as a bad policy.
    if (error.path[0] === 'policy' && error.path.at(-1) === 'format')
      return { normalized_outcome: 'bad_policy', ...failure, ...base };
    return { normalized_outcome: 'bad_request', ...failure, field: fieldName(error.path), ...base };
  }
  if (error instanceof PolicyError) {
    const { file, line, column, pointer } = error;
    const place = Object.entries({ file, line, column, pointer }).filter(([, value]) => value !== undefined);
    return { normalized_outcome: 'bad_policy', ...failure, ...Object.fromEntries(place), ...base };
  }
  const unavailable = error instanceof SandboxUnavailable ? 'sandbox_unavailable' : 'runner_failed';
  return {
    normalized_outcome: error instanceof RunError ? error.outcome : unavailable,
    ...failure,
    ...base,
  };
}

function describeBase(
  heading: Heading,
  steps: readonly JudgedStep[],
  { processes, warnings }: Summary,
): ReportBase {
  const { kernel, evidence, request, stack, model, enforced } = heading;
  const specimen = request?.specimen;
  const base: ReportBase = {
    schema_version: 2,
    specimen_id: specimen?.specimen_id ?? null,
    evidence,
    host: describeHost(kernel),
    pid: processes.runner_subprocess?.pid ?? process.pid,
    enforcement: enforced ? describeEnforcement(enforced) : { backend: 'none', lowered: false, gaps: [] },
    warnings: [...(request?.warnings ?? []), ...(model ? listWarnings(model) : []), ...warnings],
    steps: reportSteps(steps, evidence),
  };
  if (specimen?.run_kind !== undefined) base.run_kind = specimen.run_kind;
  if (stack) {
    base.policy_format = stack.format;
    base.policy_sha256 = stack.sha256();
    const imports = stack.policies.flatMap((policy) => policy.imports ?? []);
    if (imports.length) base.policy_imports = imports.map(({ path, sha256 }) => ({ path, sha256 }));
  }
  if (specimen?._test_overrides) base.test_overrides = JSON.parse(JSON.stringify(specimen._test_overrides));
  return Object.assign(base, processes);
}

function describeEnforcement(model: StackModel<Enforcement>): EnforcementReport {
  const { parts } = model;
  const backends = new Set(parts.flatMap((part) => part.backend.split('+')));
  const gaps = parts.flatMap((part, layer) => model.placed(part.gaps, layer));
  return {
    backend: [...backends].join('+'),
    lowered: parts.some((part) => part.lowered),
    // Copies, since a loaded policy serves later calls too.
    gaps: gaps.map((gap) => (gap.rule ? { ...gap, rule: { ...gap.rule } } : { ...gap })),
  };
}

function listWarnings(model: StackModel<Model>): string[] {
  return model.parts
    .flatMap((part, layer) => model.placed(part.warnings ?? [], layer))
    .map(({ message, rule }) => [describeRulePlace(rule), message].filter(Boolean).join(': '));
}
