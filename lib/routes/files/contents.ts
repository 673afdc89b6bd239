// A directory that cannot be opened protects nothing, if a file beneath it can be.
import { type Dirent, readdirSync } from 'node:fs';
import { join } from '../../policy/disk.js';
import { EVERYTHING, not, SearchLimit, startWalk, type WalkState } from '../../policy/sets/index.js';
import type { Access } from '../../specimen/access.js';
import { decodePath, encodePath } from '../../support/path-bytes.js';
import { isWithin } from '../../support/paths.js';
import { together } from '../asking.js';
import { mayPassFilters } from '../calls/jobs.js';
import { hasLauncher, listGrantedPaths, predictByLandlock, sortModels } from '../models.js';
import { askNeeds } from '../needs.js';
import { keepBetter, needBoth, type Permit, PREDICTED, toOpening } from '../permit.js';
import { predictPolicies, UNUSED_NAME } from '../policies.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import { findTarget, isAsOnHost, leadsTo } from '../sites.js';
import { decideByProfiles, spellAsInSets } from './profile-sets.js';

const MAX_ENTRIES = 50_000;
const MAX_QUESTIONS = 4096;

interface Directory {
  readonly path: string;
  readonly hostPath: string;
  /** What the profiles may let a program read. */
  readonly profile: WalkState;
}

/** Behind a launcher, only the search itself knows which entry a path is about. */
export function mayBeDirectory(access: Access, context: RouteContext): boolean {
  if (!('path' in access)) return false;
  return (
    context.system.disk.locate(access.path).entry?.type === 'directory' ||
    access.path.endsWith('/') ||
    hasLauncher(context)
  );
}

export function* findContents(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const site = findTarget(step, context);
  if (!site) return undefined;
  const { access } = step;
  const endsWithSlash = 'path' in access && access.path.endsWith('/');
  if (site.entry ? site.entry.type !== 'directory' : !endsWithSlash) return undefined;
  if (!mayPassFilters(access, context)) return undefined;
  const describe = (permit: Permit | undefined, what: string): Opening | undefined =>
    permit && toOpening(permit, `readable in part, ${what}`);

  const files = listFiles(
    { path: site.path, hostPath: site.hostPath, profile: startProfileWalk(site.path, context) },
    context,
  );
  let best: Opening | undefined;
  let next = files.next();
  // The first file settles it as a rule, so the questions start few and grow.
  for (let size = 1, asked = 0; !next.done && asked < MAX_QUESTIONS; asked += size, size *= 8) {
    const paths: string[] = [];
    for (; !next.done && paths.length < size; next = files.next()) paths.push(next.value);
    const permits = yield* together(paths.map((path) => askNeeds([{ action: 'read', path }], step, context)));
    for (const [index, permit] of permits.entries())
      best = keepBetter(best, describe(permit, `at ${paths[index]}`));
    if (best?.outcome === 'open') return best;
  }
  // A profile goes by names, so it leaves open whatever is put there later.
  if (sortModels(context).sbpl.length > 0 && !context.view) {
    const permit = predictPolicies({ action: 'read', path: join(site.path, UNUSED_NAME) }, context);
    best = keepBetter(best, describe(needBoth(permit, PREDICTED), 'since any file that is put there is'));
  }
  if (next.done && next.value) return best;
  return (
    best ??
    describe(
      { confirmed: false, doubt: 'it holds too many files to ask about them all' },
      'at a file beneath it',
    )
  );
}

function startProfileWalk(path: string, context: RouteContext): WalkState {
  try {
    return startWalk([not(decideByProfiles('read', 'file', context).denied)], spellAsInSets(path));
  } catch (error) {
    if (error instanceof SearchLimit) return startWalk([EVERYTHING]);
    throw error;
  }
}

/** The host's files beneath a directory that no model keeps from being read, nearest first. Gives whether that is all. */
function* listFiles(top: Directory, context: RouteContext): Generator<string, boolean> {
  const queue = [top];
  let seen = 0;
  for (const directory of queue) {
    if (!mayHoldReadable(directory, context)) continue;
    for (const entry of listEntries(directory.hostPath)) {
      if (++seen > MAX_ENTRIES) return false;
      const name = decodePath(entry.name);
      const [path, hostPath] = [join(directory.path, name), join(directory.hostPath, name)];
      const profile = directory.profile.child(name);
      if (entry.isDirectory()) queue.push({ path, hostPath, profile });
      const isThere = entry.isFile() && profile.matches[0] && leadsTo(path, hostPath, context);
      if (isThere && predictPolicies({ action: 'read', path }, context)) yield path;
    }
  }
  return true;
}

function listEntries(path: string): Dirent<Buffer>[] {
  try {
    return readdirSync(encodePath(path), { withFileTypes: true, encoding: 'buffer' });
  } catch {
    return [];
  }
}

function mayHoldReadable({ path, hostPath, profile }: Directory, context: RouteContext): boolean {
  if (profile.beneath(0) === false) return false;
  const mounts = context.view?.mounts?.mounts ?? [];
  const isMounted = mounts.some(
    (mount) => isWithin(mount.path, path) && mount.hostPath && isWithin(mount.hostPath, hostPath),
  );
  if (!isMounted && !leadsTo(path, hostPath, context)) return false;
  if (!isAsOnHost(path, context)) return true;
  if (predictByLandlock({ action: 'read', path: join(path, UNUSED_NAME) }, context)) return true;
  return listGrantedPaths(context).some((granted) => isWithin(granted, path));
}
