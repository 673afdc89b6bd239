import type { Access } from '../../../specimen/access.js';
import type { Disk } from '../../disk.js';
import { LandlockModel, landlockDeniesWith } from '../../landlock/model.js';
import { isEmpty, type Ruleset } from '../../landlock/ruleset.js';
import type { Decision, Enforcement, LintFinding } from '../../policy.js';
import { explainDeadRule } from '../dead-rules.js';
import type { SbplModel } from '../decision/model.js';
import { bannedWith } from './calls.js';
import { grantFiles } from './files.js';
import { describeFileGaps } from './gaps.js';
import type { Pace } from './pace.js';
import type { Lowering } from './plan.js';

const UNRESTRICTED: Decision = { outcome: 'allow', rule: { text: 'nothing is restricted' } };
const BANNED: Decision = { outcome: 'deny', rule: { text: 'seccomp refuses the socket' } };

/** Lays a plan over the disk as it is now. Later questions are about that ruleset, and the files as they then are. */
export async function lower(
  plan: Lowering,
  model: SbplModel,
  disk: Disk,
  pace: Pace,
  warnings: readonly LintFinding[],
): Promise<Enforcement> {
  const { handledFs, handledNet, scoped, ports, filter, bans } = plan;
  const { paths, gaps: onDisk } = await grantFiles(plan.files, handledFs, disk, pace);
  const gaps = [...onDisk, ...plan.gaps];
  const ruleset: Ruleset = { kind: 'landlock', handledFs, handledNet, scoped, paths, ports };
  let landlock: LandlockModel | undefined;

  function byKernel(access: Access): Decision {
    if (bannedWith(bans, access) !== undefined) return BANNED;
    if (isEmpty(ruleset) && access.action !== 'machLookup') return UNRESTRICTED;
    landlock ??= new LandlockModel(ruleset, disk);
    return landlock.predict(access);
  }

  return {
    backend: filter ? 'landlock+seccomp' : 'landlock',
    lowered: true,
    layers: [...(isEmpty(ruleset) ? [] : [ruleset]), ...(filter ? [filter] : [])],
    gaps,
    execCaveat: describeFileGaps(gaps),
    warnings,
    kills: false,
    predict: (access) => model.predict(access),
    answer: (query) => model.answer(query),
    deniesWith: (access, errno) => bannedWith(bans, access) === errno || landlockDeniesWith(access, errno),
    explainGap(access, predicted) {
      if (predicted.deadRule) return explainDeadRule(predicted.deadRule);
      if (predicted.outcome === 'unknown') return `the profile's answer is not known: ${predicted.cause}`;
      const lowered = byKernel(access);
      if (lowered.outcome === 'unknown') return `the profile cannot be enforced here: ${lowered.cause}`;
      if (lowered.outcome === predicted.outcome) return undefined;
      return lowered.outcome === 'deny'
        ? `the profile allows this, but Linux cannot grant it without granting more: ${lowered.rule.text}`
        : 'the profile denies this, but Landlock does not govern it or cannot tell it from something allowed';
    },
  };
}
