import type { PolicyInput } from '../../policy/formats.js';
import type { StepReport } from '../../report/types.js';
import { witness } from '../../run/witness.js';
import type { Access, Action } from '../../specimen/access.js';
import type { ProbeOptions } from '../../specimen/probe.js';
import type { Step } from '../../specimen/types.js';
import { type Confirmation, FailedRun, ruleKey, type Trial, toStep } from '../kernel/index.js';
import { listAccesses, listPaths } from '../kernel/trial.js';
import type { Breach } from './proof/breach.js';
import type { ParsedRequirement } from './scope/requirements.js';
import type { Finding } from './types.js';

/** A breach that the models or the kernel are sure of. */
export interface Violation {
  readonly requirement: ParsedRequirement;
  readonly action: Action;
  readonly breach: Breach;
}

/** Equal for violations with one cause. A rule that opens a tree is one cause for reading it, and one for changing it. */
export function violationKey({ requirement, action, breach }: Violation): string {
  const family = ['read', 'list', 'access'].includes(action) ? 'reading' : 'changing';
  const isDirect = !breach.via || (breach.via === 'replace' && breach.steps.length === 1);
  return JSON.stringify([requirement.name, family, ruleKey(breach.rule), isDirect || breach.via]);
}

export const mismatchKey = ({ attempt, sandbox_check, verdict }: StepReport): string =>
  JSON.stringify([attempt.requested_action, ruleKey(sandbox_check.rule), verdict, attempt.errno]);

/** Collects what went wrong, keeping the first example of each cause. */
export class Findings {
  readonly #policy: PolicyInput;
  readonly #causes = new Map<string, Finding>();

  constructor(policy: PolicyInput) {
    this.#policy = policy;
  }

  get size(): number {
    return this.#causes.size;
  }

  /** Violations come first. */
  list(): Finding[] {
    const findings = [...this.#causes.values()];
    return ['violation', 'mismatch'].flatMap((kind) => findings.filter((finding) => finding.kind === kind));
  }

  /** Counts one more example of a cause, if that is known. */
  count(key: string, action: Action): boolean {
    const finding = this.#causes.get(key);
    if (!finding) return false;
    finding.count++;
    if (!finding.actions.includes(action)) finding.actions.push(action);
    return true;
  }

  /** `confirmation` has the kernel's word on the breach, if it agrees. Its trial, if it has one, is the specimen. */
  async addViolation(
    violation: Violation,
    confirmation: Confirmation | undefined,
    options: ProbeOptions,
  ): Promise<void> {
    const { requirement, action, breach } = violation;
    const key = violationKey(violation);
    if (this.count(key, action)) return;
    const trial = confirmation?.trial;
    const accesses = trial ? listAccesses(trial) : breach.steps.map(disarm);
    const { expect } = requirement;
    const plan = accesses.map((access, index) =>
      toStep(access, index === accesses.length - 1 ? { ...options, expect } : {}),
    );
    const observed = trial && confirmation?.steps?.at(-1);
    this.#causes.set(key, {
      kind: 'violation',
      specimen: { policy: this.#policy, probe_plan: plan },
      step: observed
        ? { ...observed, step_id: `step-${plan.length}`, expect, met: false }
        : await this.#predict(plan),
      confirmed: confirmation !== undefined && confirmation.steps?.at(-1)?.route?.confirmed !== false,
      requirement: requirement.name,
      reaches: listPaths(accesses.at(-1) as Access).includes(breach.path) ? null : breach.path,
      via: breach.via ?? null,
      actions: [action],
      count: 1,
    });
  }

  addMismatch(trial: Trial, step: StepReport): void {
    const key = mismatchKey(step);
    if (this.count(key, trial.access.action)) return;
    const made = (trial.given ?? []).map(
      ({ path, type }): Access => ({ action: type === 'file' ? 'create' : 'mkdir', path }),
    );
    const plan = [...made, ...listAccesses(trial)].map((access) => toStep(access));
    this.#causes.set(key, {
      kind: 'mismatch',
      specimen: { policy: this.#policy, probe_plan: plan },
      step: { ...step, step_id: `step-${plan.length}` },
      confirmed: true,
      requirement: null,
      reaches: null,
      via: null,
      actions: [trial.access.action],
      count: 1,
    });
  }

  async #predict(plan: readonly Step[]): Promise<StepReport> {
    const report = await witness({ policy: this.#policy, probe_plan: plan }, { evidence: 'prediction' });
    if (report.normalized_outcome !== 'ok') throw new FailedRun(report);
    return report.steps.at(-1) as StepReport;
  }
}

/**
 * Without `mutable`, `witness` refuses every change to an existing entry but a new hard link. The kernel makes
 * no link whose name ends in a slash, and a model takes no notice of one.
 */
function disarm(access: Access): Access {
  return access.action === 'link' ? { ...access, to: `${access.to}/` } : access;
}
