// Asks about a change without making it. An answer has no control behind it, so it is read with care.
import { constants } from 'node:os';
import { findRoutes } from '../../routes/index.js';
import type { RouteFinding } from '../../routes/route.js';
import type { Answer, Question } from '../../routes/sandbox.js';
import type { Deadline } from '../../run/deadline.js';
import { listPaths } from '../../run/launcher/aim.js';
import { findTarget, type Target } from '../../run/launcher/target.js';
import type { Session } from '../../run/session.js';
import { describeAttempt } from '../../run/worker/steps.js';
import type { Access } from '../../specimen/access.js';
import type { Expectation, Side } from '../../specimen/types.js';

const { EACCES, EBUSY, ENOENT, EPERM, EROFS, EXDEV } = constants.errno;
const POLICY_ERRNOS = [EACCES, EPERM, EXDEV];
const MOUNT_ERRNOS = [EROFS, EBUSY];

/** What the kernel says of each direct call; undefined where its answer shows nothing. */
export async function askAbout(
  session: Session,
  accesses: readonly Access[],
  side: Side | undefined,
  deadline: Deadline,
): Promise<(Expectation | undefined)[]> {
  const answers = await session.ask(
    accesses.map((access): Question => ({ kind: 'access', access })),
    deadline,
  );
  const targets = session.backend.viewReader && (await locateTargets(session, accesses, side, deadline));
  return answers.map((answer, index) =>
    targets
      ? readBehindLauncher(answer, targets[index] ?? [], side, session)
      : readWithModel(answer, accesses[index] as Access, session),
  );
}

/** Behind a launcher: the route to the host's entry that is open for each access, or may be. */
export async function askAboutRoutes(
  session: Session,
  accesses: readonly Access[],
  deadline: Deadline,
): Promise<(RouteFinding | undefined)[]> {
  const targets = await locateTargets(session, accesses, 'host', deadline);
  const steps = accesses.map((access, index) => ({
    access,
    target: targets[index]?.[0],
    destination: targets[index]?.[1],
  }));
  return findRoutes(steps, session.makeRouteContext(), (questions) => session.ask(questions, deadline));
}

/** A question passes the worker's own seccomp filters, and a file's mode refuses it too. So it can only agree. */
function readWithModel(
  { outcome, errno }: Answer,
  access: Access,
  { settings }: Session,
): Expectation | undefined {
  const { decision, unenforceable } = settings.model.assess(access);
  if (unenforceable || decision.deadRule) return undefined;
  if (outcome === 'allowed') return decision.outcome === 'allow' ? 'allow' : undefined;
  return outcome === 'refused' && decision.outcome === 'deny' && POLICY_ERRNOS.includes(errno)
    ? 'deny'
    : undefined;
}

function readBehindLauncher(
  { outcome, errno }: Answer,
  [target]: readonly Target[],
  side: Side | undefined,
  { settings }: Session,
): Expectation | undefined {
  if (!target || outcome === 'unknown') return undefined;
  const { identity, isOnHost } = target;
  if (outcome === 'refused') {
    return [...POLICY_ERRNOS, ...MOUNT_ERRNOS].includes(errno) || (errno === ENOENT && isOnHost)
      ? 'deny'
      : undefined;
  }
  if (identity === 'standIn' || (identity === 'other' && side === 'host')) return 'deny';
  const isFiltered = settings.model.parts.some(({ layers }) => layers.some(({ kind }) => kind === 'bpf'));
  return (identity === 'host' || identity === 'other') && !isFiltered ? 'allow' : undefined;
}

async function locateTargets(
  session: Session,
  accesses: readonly Access[],
  side: Side | undefined,
  deadline: Deadline,
): Promise<Target[][]> {
  const { kernel, disk } = session.settings.system;
  const written = accesses.map((access) => listPaths(describeAttempt(access, kernel), side));
  const questions = written.flat().map(({ path, follow }): Question => ({ kind: 'locate', path, follow }));
  const answers = (await session.ask(questions, deadline)).reverse();
  const surroundings = { mounts: session.backend.viewReader?.latest?.mounts, placeholders: [], disk };
  return written.map((paths) => paths.map((path) => findTarget(path, answers.pop() as Answer, surroundings)));
}
