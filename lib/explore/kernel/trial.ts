import { KINDS } from '../../abi.js';
import type { StepReport } from '../../report/types.js';
import type { Access, Action } from '../../specimen/access.js';
import { formatTarget } from '../../specimen/attempts.js';
import { type ProbeOptions, probe } from '../../specimen/probe.js';
import type { Expectation, Step } from '../../specimen/types.js';

/** A probe, with the steps that lead up to it. No trial sees what another has made. */
export interface Trial {
  /** Twins that are made outside the sandbox, so that the probe does not depend on what the policy lets it create. */
  readonly given?: readonly { readonly path: string; readonly type: 'file' | 'directory' }[];
  readonly setup: readonly Access[];
  readonly access: Access;
}

/** The actions that leave a file as it is. */
const LOOKS: ReadonlySet<Action> = new Set([
  'read',
  'list',
  'write',
  'access',
  'ioctl',
  'exec',
  'connectUnix',
]);
/** Whether it concerns what a symbolic link leads to, and not the link's own name. */
export const followsLinks = (action: Action): boolean =>
  action !== 'env' && KINDS[action].properties.includes('follows');

export const single = (access: Access): Trial => ({ setup: [], access });

export const listAccesses = ({ setup, access }: Trial): Access[] => [...setup, access];

/** The paths that an access names. The text of a new symbolic link is not one. */
export function listPaths(access: Access): string[] {
  if (access.action === 'link' || access.action === 'rename') return [access.path, access.to];
  return 'path' in access && access.path.startsWith('/') ? [access.path] : [];
}

/** The paths at which an access may add, remove or change something. */
export const listChangedPaths = (access: Access): string[] =>
  LOOKS.has(access.action) ? [] : listPaths(access);

export function toStep(access: Access, options: ProbeOptions = {}): Step {
  switch (access.action) {
    case 'link':
    case 'rename':
    case 'symlink':
      return probe[access.action](access.path, access.to, options);
    case 'connect':
    case 'bind': {
      const { action, ...endpoint } = access;
      return probe[action](endpoint, options);
    }
    case 'signal':
      return probe.signal(access.pid, options);
    case 'syscall': {
      const used = access.args.slice(0, access.args.findLastIndex(Boolean) + 1);
      const args = used.map((value) => (value < 2n ** 53n ? Number(value) : `0x${value.toString(16)}`));
      return probe.syscall(access.name, args, options);
    }
    case 'mknod':
      return probe.mknod(access.path, access.type, options);
    case 'exec':
      return probe.exec(access.path, options);
    default:
      return probe[access.action](formatTarget(access), options);
  }
}

/** What a program in the sandbox can do, if the step's verdict is conclusive. */
export function readVerdict({ verdict }: StepReport): Expectation | undefined {
  if (verdict === 'inconclusive') return undefined;
  return verdict === 'allowed' || verdict === 'bypassed' ? 'allow' : 'deny';
}

/** The same for a trial. After a setup that did not happen on the host, its probe was about something else. */
export function readOutcome(steps: readonly StepReport[]): Expectation | undefined {
  const last = steps.at(-1);
  return last && steps.slice(0, -1).every(hasHappened) ? readVerdict(last) : undefined;
}

export function hasHappened({ verdict, reason, attempt }: StepReport): boolean {
  return verdict === 'allowed' || (reason === 'not_enforceable' && attempt.outcome === 'ok');
}
