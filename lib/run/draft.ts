import { PolicyError, SandboxUnavailable } from '../policy/errors.js';
import type { Enforcement, Kernel, Model } from '../policy/policy.js';
import type { Stack, StackModel } from '../policy/stack.js';
import { checkOf } from '../report/check.js';
import { describeRulePlace } from '../report/format.js';
import type { Observation } from '../report/observation.js';
import { type Forecast, type StepContext, stepReport } from '../report/step.js';
import type { EnforcementReport, Report, ReportBase, StepReport } from '../report/types.js';
import type { Backend } from '../report/verdict.js';
import type { Request } from '../specimen/accept.js';
import { BOOTSTRAP_NOT_PRIVILEGED } from '../support/errno.js';
import { fieldName } from '../support/issues.js';
import { RequestError } from '../support/request-error.js';
import { RunFailure } from './failure.js';
import { hostOf } from './system.js';

const NOTHING: ReadonlySet<string> = new Set();

/** What is known so far. Wherever a call stops, this makes a whole report of it. */
export class Draft {
  readonly kernel: Kernel;
  evidence: ReportBase['evidence'] = 'kernel';
  request: Request | undefined;
  stack: Stack | undefined;
  enforcement: EnforcementReport = { backend: 'none', lowered: false, gaps: [] };
  readonly warnings: string[] = [];
  forecasts: readonly Forecast[] | undefined;
  backend: Backend | undefined;
  observations: readonly Observation[] | undefined;
  processes: Pick<ReportBase, 'sandboxed_after_apply' | 'runner_subprocess' | 'validator_subprocess'> = {};
  log: ReportBase['sandbox_log_capture'];

  constructor(kernel: Kernel) {
    this.kernel = kernel;
  }

  warn(model: StackModel<Model>): void {
    model.parts.forEach((part, layer) => {
      for (const { message, rule } of model.placed(part.warnings ?? [], layer)) {
        const place = describeRulePlace(rule);
        this.warnings.push(place ? `${place}: ${message}` : message);
      }
    });
  }

  enforce(model: StackModel<Enforcement>): void {
    const { parts } = model;
    const lowered = parts.some((part) => part.lowered);
    const backends =
      parts.length === 1 ? [parts[0]?.backend] : new Set(parts.flatMap((part) => part.backend.split('+')));
    this.enforcement = { backend: [...backends].join('+'), lowered, gaps: [] };
    parts.forEach((part, layer) => {
      for (const gap of model.placed(part.gaps, layer)) {
        this.enforcement.gaps.push(gap.rule ? { ...gap, rule: { ...gap.rule } } : { ...gap });
      }
    });
    this.warn(model);
    this.backend = {
      lowered,
      kills: parts.some((part) => part.kills),
      // A Mach lookup gives no errno, and has one way of being denied, whoever applied the profile.
      deniesWith: (access, errno) =>
        access.action === 'machLookup'
          ? errno === BOOTSTRAP_NOT_PRIVILEGED
          : parts.some((part) => part.deniesWith(access, errno)),
    };
  }

  completed(): Report {
    const base = this.#base();
    return {
      normalized_outcome: 'ok',
      passed: base.steps.every((step) => step.met !== false),
      rc: 0,
      ...base,
    };
  }

  failed(error: unknown): Report {
    const message = error instanceof Error ? error.message : String(error);
    const failure = { passed: false, rc: 1, error: message } as const;
    if (error instanceof RequestError) {
      const field = fieldName(error.path);
      // The format counts a policy in a language that it does not know as a bad policy.
      if (/^policy(\[\d+\])?\.format$/.test(field))
        return { normalized_outcome: 'bad_policy', ...failure, ...this.#base() };
      return { normalized_outcome: 'bad_request', ...failure, field, ...this.#base(false) };
    }
    if (error instanceof PolicyError) {
      const { file, line, column, pointer } = error;
      const place = Object.entries({ file, line, column, pointer }).filter(
        ([, value]) => value !== undefined,
      );
      return { normalized_outcome: 'bad_policy', ...failure, ...Object.fromEntries(place), ...this.#base() };
    }
    const unavailable = error instanceof SandboxUnavailable ? 'sandbox_unavailable' : 'runner_failed';
    return {
      normalized_outcome: error instanceof RunFailure ? error.outcome : unavailable,
      ...failure,
      ...this.#base(),
    };
  }

  #base(accepted = true): ReportBase {
    const { stack, processes } = this;
    const specimen = this.request?.specimen;
    const base: ReportBase = {
      schema_version: 2,
      specimen_id: specimen?.specimen_id ?? null,
      evidence: this.evidence,
      host: hostOf(this.kernel),
      pid: processes.runner_subprocess?.pid ?? process.pid,
      enforcement: this.enforcement,
      warnings: this.warnings,
      steps: accepted ? this.#steps() : [],
    };
    if (specimen?.run_kind !== undefined) base.run_kind = specimen.run_kind;
    if (stack) {
      base.policy_format = stack.format;
      base.policy_sha256 = stack.sha256();
      const imports = stack.policies.flatMap((policy) => policy.imports ?? []);
      if (imports.length) base.policy_imports = imports.map(({ path, sha256 }) => ({ path, sha256 }));
    }
    if (specimen?._test_overrides) base.test_overrides = JSON.parse(JSON.stringify(specimen._test_overrides));
    if (this.log) base.sandbox_log_capture = this.log;
    return Object.assign(base, processes);
  }

  #steps(): StepReport[] {
    const { forecasts, observations } = this;
    const steps = this.request?.steps ?? [];
    const context: StepContext = {
      backend: this.backend,
      predictionOnly: this.evidence === 'prediction',
      released: this.processes.runner_subprocess?.ordering.proceed_observed ?? false,
      unlinked: this.#unlinked(),
    };
    return steps.map((step, index) =>
      stepReport(
        step,
        forecasts?.[index] ?? { check: checkOf(step.query, undefined) },
        observations?.[index],
        context,
      ),
    );
  }

  #unlinked(): ReadonlySet<string> {
    let paths: Set<string> | undefined;
    this.request?.steps.forEach(({ access }, index) => {
      if (access?.action !== 'unlink' || this.observations?.[index]?.outcome !== 'ok') return;
      paths = (paths ?? new Set()).add(access.path);
    });
    return paths ?? NOTHING;
  }
}
