import { onTestFinished } from 'vitest';
import { capabilities, fixture, witness } from '../../lib/index.js';
import { needs } from './prerequisites.js';

export const landlockAbi = capabilities().landlock_abi;

/** `test`, on a kernel with at least this Landlock ABI. */
export const withLandlock = (abi = 1) => needs({ [`Landlock ABI ${abi}`]: landlockAbi >= abi });

/** A fixture that goes when the test ends. */
export function tree(entries?) {
  const made = fixture(entries);
  onTestFinished(() => made.remove());
  return made;
}

/** A Landlock policy that handles every file right, and grants `{ path: rights }`. */
export function landlock(grants = {}, extra = {}) {
  const pathBeneath = Object.entries(grants).map(([path, allowedAccess]) => ({
    allowedAccess,
    parent: [path],
  }));
  const config = { abi: 9, ruleset: [{ handledAccessFs: ['abi.all'] }], ...extra };
  return { format: 'landlock', config: pathBeneath.length ? { ...config, pathBeneath } : config };
}

export const ALL = ['abi.all'];
export const allowAll = landlock({ '/': ALL });
export const denyAll = landlock(
  {},
  { ruleset: [{ handledAccessFs: ALL, handledAccessNet: ALL, scoped: ALL }] },
);

/** The steps of a run that must complete. */
export async function stepsOf(policy, probe_plan, rest = {}) {
  const report = await witness({ policy, probe_plan, ...rest });
  if (report.normalized_outcome !== 'ok') throw new Error(`${report.normalized_outcome}: ${report.error}`);
  return report.steps;
}

/** Each step's verdict or, if it is inconclusive, its reason. */
export async function verdictsOf(policy, probe_plan, rest = {}) {
  return (await stepsOf(policy, probe_plan, rest)).map((step) => step.reason ?? step.verdict);
}
