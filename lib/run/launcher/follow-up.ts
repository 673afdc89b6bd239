// Harmless questions that settle what an attempt alone could not.
import { constants } from 'node:os';
import { KINDS, StepFlag } from '../../abi.js';
import type { Observation } from '../../report/observation.js';
import { isEmptyOnHost, statHost } from '../../routes/launcher/host.js';
import { QUESTION_FLAGS, type WorkerStep } from '../worker/steps.js';
import type { Target } from './target.js';

const { EACCES, EBUSY, EPERM, EROFS } = constants.errno;

export interface MadeAttempt {
  readonly step: WorkerStep;
  readonly targets: readonly Target[];
  readonly seen: Observation;
}

export interface FollowedUp {
  readonly seen: Observation;
  /** A removal was refused, yet nothing in the sandbox refuses it when asked. */
  readonly unexplained?: boolean;
}

type Run = (steps: readonly WorkerStep[]) => Promise<Observation[]>;

export function followUp(attempt: MadeAttempt, run: Run): FollowedUp | Promise<FollowedUp> {
  const { step, seen } = attempt;
  const { guard } = KINDS[step.kind];
  if (seen.outcome === 'refused' && (guard === 'remove' || guard === 'rename' || guard === 'modify')) {
    return askInstead(attempt, run);
  }
  const wasMade = !((step.flags ?? 0) & StepFlag.ask);
  const isRefusal = seen.outcome === 'failed' && (seen.errno === EACCES || seen.errno === EPERM);
  return guard === 'remove' && wasMade && isRefusal ? askWhoRefused(attempt, run) : { seen };
}

/** A change that the harm rules forbid is denied all the same if a mount is what stands in its way. */
async function askInstead({ step, targets, seen }: MadeAttempt, run: Run): Promise<FollowedUp> {
  const isCovered = targets.some(({ identity }) => identity === 'standIn' || identity === 'missing');
  const isHeld = targets.some(({ mount, path }) => mount?.readOnly || mount?.path === path);
  if (!(isCovered || isHeld) || !mayBeRemovable(step)) return { seen };
  const question = { ...step, flags: QUESTION_FLAGS };
  const [inside, control] = await run([question, { ...question, flags: QUESTION_FLAGS | StepFlag.byServer }]);
  if (inside?.outcome !== 'failed' || control?.outcome !== 'ok') return { seen };
  const byMount = isCovered || inside.errno === EROFS || inside.errno === EBUSY;
  return { seen: byMount ? { ...inside, control: 'ok' } : seen };
}

/** The question about a directory's removal leaves out whether it is empty. */
function mayBeRemovable({ kind, hostTarget = '' }: WorkerStep): boolean {
  if (kind !== 'rmdir') return true;
  const stats = statHost(hostTarget);
  return !!stats && isEmptyOnHost(hostTarget, stats);
}

/** A removal's control only asks, and SELinux and AppArmor judge nothing but the real call. */
async function askWhoRefused({ step, seen }: MadeAttempt, run: Run): Promise<FollowedUp> {
  const [answer] = await run([{ ...step, flags: QUESTION_FLAGS }]);
  // The worker has no answer only where Landlock refuses to rename the entry in place.
  return { seen, unexplained: answer?.outcome !== 'failed' && answer?.outcome !== 'unsupported' };
}
