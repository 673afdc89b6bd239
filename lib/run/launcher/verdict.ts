// Behind a launcher, a success may be on a stand-in, and a refusal may be a mount's.
import { constants } from 'node:os';
import { Note } from '../../abi.js';
import type { Observation } from '../../report/observation.js';
import { ALLOWED, DENIED, inconclusive, type Judgement, judgeFailure } from '../../report/verdict.js';
import { isPresent, isSameObject } from '../../routes/launcher/host.js';
import type { Access } from '../../specimen/access.js';
import type { Side } from '../../specimen/types.js';
import type { Target } from './target.js';
import { blameUser } from './user.js';

const { EEXIST, EINVAL, EROFS } = constants.errno;
const LOCAL_ADDRESS = /^(127\.|::ffff:127\.|0\.0\.0\.0$|::1?$)/;

export interface LaunchedAttempt {
  readonly access: Access;
  readonly side: Side | undefined;
  readonly seen: Observation;
  /** Its target, and then the destination of a link or a rename. */
  readonly targets: readonly Target[];
  /** The kernel was asked, and nothing was changed. */
  readonly wasAsked: boolean;
  /** A removal was refused, yet nothing in the sandbox refuses it when asked. */
  readonly unexplained: boolean;
  readonly hostPid: number | undefined;
}

const UNEXPLAINED = inconclusive(
  'unexpected_error',
  'nothing in the sandbox refuses this removal when asked, so something else, such as SELinux, may have refused it',
);

const NOT_ON_HOST = inconclusive(
  'control_failed',
  'the host has nothing at this path, so this proves nothing about the launcher',
);

/** `onHost` is the verdict if the worker's files were the host's. */
export function judgeBehindLauncher(attempt: LaunchedAttempt, onHost: Judgement): Judgement {
  const judgement = judgeCall(attempt, onHost);
  if (judgement.verdict !== 'denied') return judgement;
  const { access, seen, targets, unexplained, hostPid } = attempt;
  return unexplained ? UNEXPLAINED : { ...judgement, message: blameUser(access, seen, targets, hostPid) };
}

function judgeCall(attempt: LaunchedAttempt, onHost: Judgement): Judgement {
  const { access, side, seen, targets } = attempt;
  const { outcome } = seen;
  if (targets.length && (outcome === 'failed' || outcome === 'killed')) return judgeRefusal(attempt, onHost);
  if (onHost.verdict !== 'allowed' || side === 'sandbox') return onHost;
  const last = targets.at(-1);
  if (last) return judgeSuccess(attempt, access.action === 'rename' ? (targets[0] as Target) : last);
  const usesNamespace = ['connect', 'bind', 'connectUnix', 'signal'].includes(access.action);
  return usesNamespace ? judgeNamespace(attempt) : onHost;
}

/** The mount that decided: a read-only one at either end, or else the target's. */
export function chooseMount(targets: readonly Target[], { errno }: Observation): Target['mount'] {
  const readOnly = errno === EROFS ? targets.findLast(({ mount }) => mount?.readOnly) : undefined;
  return (readOnly ?? targets[0])?.mount;
}

function mask(message: string): Judgement {
  return { verdict: 'masked', reason: null, message };
}

function judgeSuccess({ access, side, seen, wasAsked }: LaunchedAttempt, target: Target): Judgement {
  const { identity, object, mount, isOnHost } = target;
  if (identity === 'host') return ALLOWED;
  // Each mount of procfs has inodes of its own, and shows the one kernel.
  if (identity === 'other' && (side !== 'host' || access.action === 'sysctl')) return ALLOWED;
  const isNew = !isPresent(object);
  const asLocated = isNew
    ? wasAsked || seen.notes & Note.appeared
    : !isPresent(seen.seen) || isSameObject(seen.seen, object);
  if (identity === 'unknown' || identity === 'missing' || !asLocated) {
    return inconclusive(
      'identity_unknown',
      "it succeeded, but on an object that cannot be shown to be the host's, nor to be a stand-in",
    );
  }
  if (identity === 'other' && !target.hasHostDirectory) return NOT_ON_HOST;
  if (isNew)
    return mask(`the new entry is in the ${mount?.type} at ${mount?.path}, and not at that path on the host`);
  if (!isOnHost && access.action !== 'create') return NOT_ON_HOST;
  if (identity === 'other') return mask(`the mount at ${mount?.path} shows something else in its place`);
  return mask(
    `the launcher shows ${object.type === 'nullDevice' ? '/dev/null' : `an empty ${object.type}`} in its place`,
  );
}

function judgeRefusal({ access, side, seen, targets }: LaunchedAttempt, onHost: Judgement): Judgement {
  const { errno, notes } = seen;
  if (notes & Note.appeared) return onHost;
  const isSandboxesOwn = side !== 'host' && targets.some(({ backingPath }) => backingPath === null);
  const isReadOnly = errno === EROFS && targets.some(({ mount }) => mount?.readOnly);
  if (isSandboxesOwn && isReadOnly && targets.every(exists)) return DENIED;
  if (targets.some(({ controlPath }) => controlPath === null)) {
    return inconclusive(
      'control_failed',
      'no path of the host is known for it, so there is no control to compare with',
    );
  }
  // These come from what the launcher has mounted at the name, if the same call works on the host.
  const { mount, path, identity } = targets.at(-1) as Target;
  const byCover =
    (errno === EEXIST && mount?.path === path) ||
    (errno === EINVAL && identity === 'standIn' && access.action === 'truncate');
  return byCover ? judgeFailure(seen, true) : onHost;
}

/** The entry or, for a new one, its directory. */
function exists({ object, parent, identity }: Target): boolean {
  return isPresent(object) || (identity !== 'missing' && isPresent(parent));
}

function judgeNamespace({ access, seen }: LaunchedAttempt): Judgement {
  const { seen: inside, hostNamespace } = seen;
  // A private network may well be routed to the world outside.
  if (access.action === 'connect' && !LOCAL_ADDRESS.test(access.host)) return ALLOWED;
  if (inside.type !== 'namespace' || hostNamespace.type !== 'namespace') {
    return inconclusive(
      'identity_unknown',
      "it succeeded, but in a namespace that cannot be told from the host's",
    );
  }
  if (isSameObject(inside, hostNamespace)) return ALLOWED;
  if (access.action === 'signal') return mask("that is a process of the sandbox's own pid namespace");
  const reachesListener =
    access.action === 'connectUnix' || (access.action === 'connect' && access.protocol === 'tcp');
  if (reachesListener && seen.control === 'ok') {
    return inconclusive(
      'identity_unknown',
      "something answers in the sandbox's private network, and may pass the connection on to the host's listener",
    );
  }
  return mask("it succeeded in the sandbox's private network");
}
