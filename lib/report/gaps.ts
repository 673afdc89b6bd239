// Withholds a verdict where what this host enforces is not what the policy says.
import { constants } from 'node:os';
import type { Enforcement } from '../policy/policy.js';
import { explainDeadRule } from '../policy/sbpl/dead-rules.js';
import type { Assessment } from '../policy/stack.js';
import type { Access } from '../specimen/access.js';
import type { Observation } from './observation.js';
import type { JudgedStep } from './step.js';
import { inconclusive, type Judgement } from './verdict.js';

const { EACCES } = constants.errno;

export function applyGaps(judged: JudgedStep, parts: readonly Enforcement[]): JudgedStep {
  const { step, prediction, seen, judgement } = judged;
  if (!step.access || !prediction.assessment || !seen || !judgement) return judged;
  // Only a launcher has a say in the environment, so no policy's gap bears on it.
  if (step.access.action === 'env') return judged;
  const revised = revise(step.access, judgement, seen, prediction.assessment, parts);
  return revised === judgement ? judged : { ...judged, judgement: revised };
}

function revise(
  access: Access,
  judgement: Judgement,
  seen: Observation,
  assessment: Assessment,
  parts: readonly Enforcement[],
): Judgement {
  const { verdict, reason } = judgement;
  const { decision } = assessment;
  if (verdict === 'inconclusive' && reason !== 'partial' && reason !== 'unexpected_error') return judgement;
  if (decision.deadRule) return inconclusive('dead_rule', explainDeadRule(decision.deadRule));

  const lowered = parts.some((part) => part.lowered);
  const gap =
    assessment.unenforceable ?? (lowered ? findLoweringFault(verdict, seen, assessment) : undefined);
  if (gap !== undefined) {
    // The profile's model is all that a lowered run can show. A program does more than its one access.
    const isReal = seen.outcome !== 'harnessFailed' && access.action !== 'exec';
    const withheld = inconclusive('not_enforceable', gap);
    return lowered && isReal && decision.outcome !== 'unknown'
      ? { ...withheld, predicted: decision }
      : withheld;
  }
  // A removal cannot be undone, so its control only asks. SELinux and AppArmor judge nothing but the real call.
  const removes = access.action === 'unlink' || access.action === 'rmdir';
  if (removes && verdict === 'denied' && seen.errno === EACCES && decision.outcome === 'allow') {
    return inconclusive(
      'unexpected_error',
      'the policy allows this removal, so something else, such as SELinux, may have refused it',
    );
  }
  const caveat = seen.childPid ? parts.find((part) => part.execCaveat)?.execCaveat : undefined;
  return caveat ? { ...judgement, message: caveat } : judgement;
}

/** The lowering was compared with the profile before the attempt. This catches what that could not foresee. */
function findLoweringFault(
  verdict: Judgement['verdict'],
  { errno }: Observation,
  { decision, loweredAllows }: Assessment,
): string | undefined {
  if (verdict !== 'denied') return undefined;
  if (loweredAllows && errno === EACCES) {
    return "the profile allows this, and it was lowered for the host's files, which the launcher may have changed";
  }
  return decision.outcome === 'allow'
    ? 'the lowered ruleset did not follow the profile here, since the files changed after it was made'
    : undefined;
}
