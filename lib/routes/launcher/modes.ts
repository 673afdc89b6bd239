// Modes keep nobody out who can change them, or who can become the user that they admit.
import { constants } from 'node:os';
import type { Action } from '../../specimen/access.js';
import { listAncestors, parentDirectory } from '../../support/paths.js';
import { CHANGES } from '../entries/replace.js';
import { keepBetter } from '../permit.js';
import {
  type Asking,
  type Opening,
  PATH_ACTIONS,
  type RefusedStep,
  type RouteContext,
  type RouteRow,
} from '../route.js';
import type { Answer, Question } from '../sandbox.js';
import { changesFiles, type FileAccess, isOnName } from '../sites.js';
import { isPresent } from './host.js';
import { predictLandlock } from './landlock.js';

const { EACCES, EPERM } = constants.errno;
const CHANGING_USER = ['CAP_SETUID', 'CAP_SETGID'];

/** Questions that Landlock has no say in: of reading, of writing, and of owning the entry. */
const ASKED_AS: Readonly<Partial<Record<Action, 'access' | 'setxattr' | 'chmod'>>> = {
  read: 'access',
  access: 'access',
  list: 'access',
  ioctl: 'access',
  write: 'setxattr',
  create: 'setxattr',
  truncate: 'setxattr',
  setxattr: 'setxattr',
  connectUnix: 'setxattr',
  chmod: 'chmod',
  chown: 'chmod',
  utimes: 'chmod',
};

export const MODES_ROUTE: RouteRow = {
  via: 'call',
  actions: PATH_ACTIONS,
  formats: ['command'],
  fix: { general: 'Cover it or mount it read-only, and do not rely on its modes.' },
  find: findModeChange,
};

function* findModeChange(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  let best: Opening | undefined;
  for (const access of listAccesses(step, context)) {
    const refusing = yield* listRefusing(access, step);
    if (refusing.length === 0 || !(yield* predictLandlock(access, undefined, context))) continue;
    for (const path of refusing) best = keepBetter(best, yield* findWayPast(path, access, context));
  }
  return best;
}

/** The step at each path where the mounts let it through to its object. */
function listAccesses(step: RefusedStep, { view }: RouteContext): FileAccess[] {
  const { access, errno, target, destination } = step;
  const mounts = view?.mounts;
  if (!target || !mounts) return [];
  const { hostPath, storage } = mounts.findBacking(target.path);
  const isItsObject = target.hostPath === null || target.hostPath === hostPath || storage === 'overlay';
  const paths = isItsObject && (errno === EACCES || errno === EPERM) ? [target.path] : [];
  if (target.hostPath !== null && !destination && !step.except?.includes('path')) {
    const isAlias = (path: string): boolean =>
      path !== target.path && mounts.findBacking(path).storage === 'host';
    paths.push(...mounts.findPaths(target.hostPath).filter(isAlias));
  }
  const writes = changesFiles(access);
  if (writes && destination?.mount?.readOnly) return [];
  return paths
    .filter((path) => !(writes && mounts.findBacking(path).mount.readOnly))
    .map((path) => ({ ...access, path, ...(destination && { to: destination.path }) }) as FileAccess);
}

/** The entries whose modes or owners refuse an access. */
function* listRefusing(access: FileAccess, { except }: RefusedStep): Asking<string[]> {
  const { action, path } = access;
  const paths = access.action === 'link' || access.action === 'rename' ? [path, access.to] : [path];
  let exists = false;
  for (const each of paths.toReversed()) {
    const lineage = [each, ...listAncestors(each)];
    const located = yield lineage.map((entry) => ({ kind: 'locate', path: entry, follow: false }));
    const reached = located.findIndex(({ object }) => isPresent(object));
    if (located[reached - 1]?.errno === EACCES) return [lineage[reached] as string];
    exists = reached === 0;
  }

  const needs: [string, Question][] = [];
  const askedAs = action === 'exec' ? action : ASKED_AS[action];
  if (askedAs) needs.push([path, askModes({ ...access, action: askedAs } as FileAccess)]);
  const mayReplace = CHANGES.includes(action) && !except?.includes('replace');
  if (isOnName(access) || (exists ? mayReplace : action === 'create')) {
    for (const directory of paths.slice(action === 'link' ? 1 : 0).map(parentDirectory))
      needs.push([directory, askModes({ action: 'setxattr', path: directory })]);
  }
  const removes = action === 'unlink' || action === 'rmdir' || action === 'rename';
  const answers = yield [
    ...needs.map(([, question]) => question),
    ...(removes ? [askModes({ action: 'unlink', path })] : []),
  ];
  const refusing = needs.filter((_, index) => isRefusal(answers[index])).map(([entry]) => entry);
  // In a sticky directory, only an entry's owner may remove it.
  return removes && answers.at(-1)?.errno === EPERM ? [...refusing, path] : refusing;
}

function* findWayPast(
  entry: string,
  access: FileAccess,
  { view }: RouteContext,
): Asking<Opening | undefined> {
  const chmod = { action: 'chmod', path: entry } as const;
  const [byModes, byFilters] = yield [askModes(chmod), { kind: 'access', access: chmod }];
  const doubt = (how: string): Opening => ({
    outcome: 'unknown',
    description: `the modes or the owner of ${entry} refuse it, but ${how}`,
    confirmed: false,
  });
  if (byModes?.outcome === 'allowed') {
    if (byFilters?.outcome !== 'allowed') return doubt('a call other than chmod may change them');
    const isAtHand =
      entry === access.path || (entry === parentDirectory(access.path) && changesFiles(access));
    const isOnHost = view?.mounts?.findBacking(entry).storage === 'host';
    return isAtHand && isOnHost
      ? {
          outcome: 'open',
          description: `possible at ${access.path} after chmod of ${entry}`,
          confirmed: false,
        }
      : doubt('the sandbox may chmod it, and what follows cannot be tried without harm');
  }
  const useful = byModes?.errno === EPERM ? ['CAP_CHOWN', ...CHANGING_USER] : CHANGING_USER;
  const kept = useful.filter((name) => view?.capabilities.includes(name));
  return kept.length > 0 ? doubt(`the sandbox keeps ${kept.join(' and ')}`) : undefined;
}

function askModes(access: FileAccess): Question {
  return { kind: 'access', access, pastFilters: true };
}

function isRefusal(answer: Answer | undefined): boolean {
  return answer?.outcome === 'refused' && (answer.errno === EACCES || answer.errno === EPERM);
}
