import { type Trial, toStep } from '../../kernel/index.js';
import { listAccesses } from '../../kernel/trial.js';

/** Equal for equal trials, in any process. */
export function trialKey(trial: Trial): string {
  const steps = listAccesses(trial).map((access) =>
    // These aim at this very process.
    access.action === 'signal' || access.action === 'connectUnix' ? access.action : toStep(access).attempt,
  );
  return JSON.stringify(steps);
}

/** FNV-1a, with the high bits folded in so that any remainder of it is even-handed. */
export function hashText(text: string): number {
  let value = 0x811c9dc5;
  for (let index = 0; index < text.length; index++)
    value = Math.imul(value ^ text.charCodeAt(index), 0x01000193);
  return (value ^ (value >>> 15)) >>> 0;
}
