import { constants } from 'node:os';
import type { Prediction } from '../../report/prediction.js';
import type { PlannedStep } from '../../specimen/plan.js';

const { SIGKILL } = constants.signals;

/** The signals that SBPL text names in `(with send-signal ...)`. */
export function signalsIn(text: string): number[] {
  const names = Array.from(text.matchAll(/\(\s*with\s+send-signal\s+(SIG[A-Z0-9]+)/g), (match) => match[1]);
  return [...new Set(names)].flatMap((name) => constants.signals[name as NodeJS.Signals] ?? []);
}

/**
 * Those of a profile's signals that may be put down to it in this step. The worker holds the others back and
 * gets the call's own result, but SIGKILL leaves no result and names no sender. So it counts only where the
 * deciding rule denies with it, and the validator does not say otherwise.
 */
export function signalsFor(named: readonly number[], step: PlannedStep, prediction: Prediction): number[] {
  const decision = prediction.assessment?.decision;
  const kills =
    decision?.outcome === 'deny' &&
    signalsIn(decision.rule.text).includes(SIGKILL) &&
    !(step.asksAttempt && prediction.check.outcome === 'allow');
  return named.filter((signal) => kills || signal !== SIGKILL);
}
