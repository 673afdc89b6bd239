import type { Disk } from '../policy/disk.js';
import { describeProbe, describeVerdict } from '../report/format.js';
import type { StepReport } from '../report/types.js';
import { isWithin } from '../support/paths.js';
import { happened, outcomeOf } from './causes.js';
import type { Demand, Obligation } from './requirements.js';
import { changes, type Trial } from './trial.js';
import type { Coverage, FileAction } from './types.js';

/** Counts the conclusive probes of each requirement. */
export class Tally {
  /** For a requirement that the policy breaks by prediction, where this host cannot put that to the kernel. */
  readonly doubts = new Map<Demand, string>();
  readonly #counts = new Map<Demand, number>();
  readonly #tested = new Set<string>();
  readonly #excuses = new Map<string, string>();

  note({ access, setup }: Trial, obligation: Obligation | undefined, steps: readonly StepReport[]): void {
    const conclusive = outcomeOf(steps) !== undefined;
    for (const demand of obligation?.demands ?? []) {
      const key = `${demand.name} ${access.action}`;
      if (conclusive) {
        this.#counts.set(demand, (this.#counts.get(demand) ?? 0) + 1);
        this.#tested.add(key);
      } else if (!this.#excuses.has(key)) this.#excuses.set(key, excuseOf(steps));
      // A prediction is made before any step, so it cannot see through a link that the setup makes.
      if (conclusive || this.doubts.has(demand) || setup.some(({ action }) => action === 'symlink')) continue;
      if (!breaksByPrediction(steps, demand)) continue;
      const probes = steps.map(({ attempt }) => describeProbe(attempt)).join(', then ');
      this.doubts.set(
        demand,
        `the profile breaks ${demand.name} by prediction, which this host cannot confirm: ${probes}`,
      );
    }
  }

  /** Whether a trial could be the first conclusive probe of one of a requirement's actions. */
  wants({ access }: Trial, obligation: Obligation | undefined): boolean {
    return obligation?.demands.some(({ name }) => !this.#tested.has(`${name} ${access.action}`)) ?? false;
  }

  coverageOf(demand: Demand, disk: Disk, mutable: readonly string[]): Coverage {
    const { name, target, base, actions } = demand;
    const untestedActions = actions.filter((action) => !this.#tested.has(`${name} ${action}`));
    const excuseFor = (action: FileAction): string => {
      const reachable = mutable.some((tree) => isWithin(base, tree) || isWithin(tree, base));
      if (changes({ action, path: base, to: base }) && !reachable) return 'it is not beneath mutable';
      if (!disk.locate(base).entry) return `${base} does not exist`;
      return this.#excuses.get(`${name} ${action}`) ?? 'nothing that it covers was probed in that way';
    };
    return {
      requirement: name,
      target,
      conclusive: this.#counts.get(demand) ?? 0,
      untestedActions,
      reason: [...new Set(untestedActions.map(excuseFor))].join('; ') || null,
    };
  }
}

function excuseOf(steps: readonly StepReport[]): string {
  const stop = steps.slice(0, -1).find((step) => !happened(step));
  if (stop) return `it needs ${describeProbe(stop.attempt)} first, which was ${describeVerdict(stop)}`;
  const { reason, message } = steps.at(-1) as StepReport;
  return `${reason}: ${message}`;
}

function breaksByPrediction(steps: readonly StepReport[], { expect }: Demand): boolean {
  const predictions = steps.map(({ sandbox_check }) => sandbox_check.outcome);
  return (
    steps.some(({ reason }) => reason === 'not_enforceable') &&
    predictions.pop() === (expect === 'deny' ? 'allow' : 'deny') &&
    predictions.every((outcome) => outcome === 'allow')
  );
}
