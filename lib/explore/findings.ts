import { describeProbe } from '../report/format.js';
import type { StepReport } from '../report/types.js';
import type { Action } from '../specimen/access.js';
import type { PolicyInput, Specimen } from '../specimen/types.js';
import { familyOf, outcomeOf, ruleKey } from './causes.js';
import type { Lab } from './lab.js';
import type { Demand, Obligation } from './requirements.js';
import { shrink } from './shrink.js';
import type { Survey } from './survey.js';
import { accessesOf, alters, follows, pathsOf, stepOf, type Trial } from './trial.js';
import type { Finding } from './types.js';

/** A trial whose last step went wrong. */
interface Symptom {
  readonly kind: Finding['kind'];
  readonly trial: Trial;
  readonly step: StepReport;
  readonly obligation?: Obligation;
}

interface Cause {
  symptom: Symptom;
  readonly actions: Set<Action>;
  count: number;
}

/** What the findings of one campaign are judged by. */
export interface Campaign {
  readonly policy: PolicyInput;
  readonly survey: Survey;
  readonly lab: Lab;
  readonly demands: readonly Demand[];
  obligationOf(trial: Trial): Obligation | undefined;
}

/** Collects what went wrong, keeping the simplest trial of each cause. */
export class Findings {
  /** The probes that went wrong once, and not when they were tried alone. */
  readonly unstable: { readonly kind: Finding['kind']; readonly probe: string }[] = [];
  readonly #campaign: Campaign;
  /** A cause is also filed under how it looked before it was shrunk, so that it is shrunk only once. */
  readonly #causes = new Map<string, Cause>();

  constructor(campaign: Campaign) {
    this.#campaign = campaign;
  }

  get size(): number {
    return new Set(this.#causes.values()).size;
  }

  /** Files what a trial shows. Gives the work of shrinking it, so that an abort in that loses no finding. */
  note(trial: Trial, steps: readonly StepReport[]): (() => Promise<void>)[] {
    return this.#symptomsOf(trial, steps).flatMap((symptom) => {
      const key = this.#keyOf(symptom);
      const known = this.#causes.get(key);
      const cause = known ?? { symptom, actions: new Set(), count: 0 };
      cause.actions.add(symptom.trial.access.action);
      cause.count++;
      this.#causes.set(key, cause);
      return known ? [] : () => this.#simplify(key, cause);
    });
  }

  list(): Finding[] {
    const { demands } = this.#campaign;
    const rank = ({ symptom: { obligation } }: Cause): number =>
      obligation ? demands.indexOf(obligation.demands[0] as Demand) : demands.length;
    return [...new Set(this.#causes.values())]
      .sort((one, other) => rank(one) - rank(other))
      .map((cause) => this.#findingOf(cause));
  }

  async #simplify(key: string, cause: Cause): Promise<void> {
    const { policy, lab, survey } = this.#campaign;
    const { kind, trial, step, obligation } = cause.symptom;
    const simplest = await shrink(trial, survey.disk, async (candidate) => {
      const steps = (await lab.run(policy, [candidate])).get(candidate) ?? [];
      return this.#symptomsOf(candidate, steps).find(
        (found) => found.kind === kind && found.obligation?.demands[0] === obligation?.demands[0],
      );
    });
    if (!simplest) {
      this.#causes.delete(key);
      this.unstable.push({ kind, probe: describeProbe(step.attempt) });
      return;
    }
    cause.symptom = simplest;
    const same = this.#causes.get(this.#keyOf(simplest)) ?? cause;
    this.#causes.set(this.#keyOf(simplest), same);
    if (same === cause) return;
    same.count += cause.count;
    for (const action of cause.actions) same.actions.add(action);
    for (const [other, filed] of this.#causes) if (filed === cause) this.#causes.set(other, same);
  }

  #symptomsOf(trial: Trial, steps: readonly StepReport[]): Symptom[] {
    const symptoms: Symptom[] = [];
    const last = steps.at(-1);
    const observed = outcomeOf(steps);
    const obligation = observed && this.#campaign.obligationOf(trial);
    if (last && obligation && obligation.expect !== observed) {
      symptoms.push({ kind: 'violation', trial, step: last, obligation });
    }
    steps.forEach((step, index) => {
      if (!step.mismatch) return;
      const access = trial.setup[index];
      symptoms.push({
        kind: 'mismatch',
        trial: access ? { setup: trial.setup.slice(0, index), access } : trial,
        step,
      });
    });
    return symptoms;
  }

  #keyOf(symptom: Symptom): string {
    const { kind, trial, step, obligation } = symptom;
    return JSON.stringify([
      kind,
      obligation?.demands[0]?.name,
      kind === 'mismatch' ? trial.access.action : familyOf(trial.access),
      ruleKey(step.sandbox_check.rule),
      step.verdict,
      step.attempt.errno,
      this.#routeOf(symptom),
    ]);
  }

  /** A rule that is right for the name it has in view is a different fault from one that is wrong about the file. */
  #routeOf({ trial: { access, origin, setup }, obligation }: Symptom): string {
    if (origin !== undefined) return `after ${setup[0]?.action}`;
    if (!obligation || !follows(access)) return '';
    return this.#campaign.survey.disk.locate(pathsOf(access)[0] as string).path === obligation.path
      ? ''
      : 'link';
  }

  #findingOf({ symptom: { kind, trial, step, obligation }, actions, count }: Cause): Finding {
    const { policy, lab, survey } = this.#campaign;
    const accesses = accessesOf(trial);
    const plan = accesses.map(stepOf);
    const expect = obligation?.expect;
    if (expect) Object.assign(plan.at(-1) as object, { expect });
    // Without `mutable`, a replay removes what it adds, and so can be repeated.
    const altered = accesses
      .filter(alters)
      .filter((access) => pathsOf(access).some((path) => survey.disk.locate(path, false).entry));
    const specimen: Specimen = {
      policy,
      probe_plan: plan,
      ...(altered.length && { mutable: [...lab.mutable] }),
    };
    const renamed = obligation && !pathsOf(trial.access).includes(obligation.path);
    return {
      kind,
      specimen,
      step: { ...step, step_id: `step-${plan.length}`, expect: expect ?? null, met: expect ? false : null },
      requirement: obligation?.demands[0]?.name ?? null,
      reaches: renamed ? obligation.path : null,
      destructive: altered.some(({ action }) => action !== 'chmod'),
      actions: [...actions],
      count,
    };
  }
}
