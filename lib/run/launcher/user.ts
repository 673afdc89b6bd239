// Tells when it is the launcher's change of user that refuses an access.
import { type BigIntStats, constants as fs, readFileSync } from 'node:fs';
import { constants as os } from 'node:os';
import { findNeededMode } from '../../report/advice/control.js';
import type { Observation } from '../../report/observation.js';
import { attemptRead, statHost } from '../../routes/launcher/host.js';
import type { Access, Action } from '../../specimen/access.js';
import { isWithin, listAncestors } from '../../support/paths.js';
import type { Target } from './target.js';

const { EACCES, EPERM } = os.errno;
const OWNERS_ALONE: readonly Action[] = ['chmod', 'chown', 'utimes'];

/** As the host numbers them. */
interface User {
  readonly uid: number;
  readonly groups: readonly number[];
}

/** For a step that was denied. Null if the user is ours, or is not the cause. */
export function blameUser(
  access: Access,
  { errno }: Observation,
  targets: readonly Target[],
  hostPid: number | undefined,
): string | null {
  if (errno !== EACCES && errno !== EPERM) return null;
  const user = readUser(hostPid);
  if (!user || user.uid === process.geteuid?.()) return null;
  const cause = errno === EACCES ? blameModes(access, targets, user) : blameOwner(access, targets, user);
  return cause === undefined ? null : `the launcher changes the user to ${user.uid}, ${cause}`;
}

function blameModes({ action }: Access, targets: readonly Target[], user: User): string | undefined {
  for (const { backingPath, mount } of targets) {
    if (backingPath === null) continue;
    const passed = listAncestors(backingPath).filter((path) => isWithin(path, mount?.hostPath ?? '/'));
    const needs = [
      ...passed.reverse().map((path) => ({ path, mode: fs.X_OK })),
      findNeededMode(action, backingPath),
    ];
    const refusing = needs.find(({ path, mode = 0 }) => !grants(statHost(path, true), user, mode));
    if (refusing) return `whom the modes of ${refusing.path} refuse`;
  }
  return undefined;
}

function blameOwner(access: Access, [target]: readonly Target[], { uid }: User): string | undefined {
  if (access.action === 'signal') {
    return readUser(access.pid)?.uid === uid ? undefined : "and that process is another user's";
  }
  const owner = target?.backingPath ? statHost(target.backingPath, true)?.uid : undefined;
  const isOthers = owner !== undefined && Number(owner) !== uid;
  return isOthers && OWNERS_ALONE.includes(access.action) ? 'who does not own it' : undefined;
}

function grants(stats: BigIntStats | undefined, { uid, groups }: User, mode: number): boolean {
  if (!stats) return true;
  const has = (shift: number): boolean => ((Number(stats.mode) >> shift) & mode) === mode;
  if (Number(stats.uid) === uid) return has(6);
  return has(groups.includes(Number(stats.gid)) ? 3 : 0);
}

function readUser(pid: number | undefined): User | undefined {
  const status = attemptRead(() => readFileSync(`/proc/${pid}/status`, 'utf8'));
  if (status === undefined) return undefined;
  const list = (name: string): number[] =>
    new RegExp(`^${name}:.*`, 'm').exec(status)?.[0].match(/\d+/g)?.map(Number) ?? [];
  // The last of a line's four numbers is the one that files are checked against.
  const uid = list('Uid').at(-1);
  return uid === undefined ? undefined : { uid, groups: [...list('Gid').slice(-1), ...list('Groups')] };
}
