// A directory that cannot be opened protects nothing, if a file beneath it can be.
import { join } from '../../policy/disk.js';
import { EVERYTHING, not, SearchLimit, startWalk, type WalkState } from '../../policy/sets/index.js';
import type { Access } from '../../specimen/access.js';
import { decodePath } from '../../support/path-bytes.js';
import { isWithin } from '../../support/paths.js';
import { mayPassFilters } from '../calls/jobs.js';
import { isFixed } from '../entries/names.js';
import { findBest } from '../launcher/detour.js';
import { hasLauncher, listGrantedPaths, predictByLandlock, sortModels } from '../models.js';
import { tryWays } from '../needs.js';
import { keepBetter, needBoth, PREDICTED, toOpening } from '../permit.js';
import { predictPolicies, UNUSED_NAME } from '../policies.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import { findTarget, isAsOnHost, isOnStockMac, leadsTo, type Site } from '../sites.js';
import { listEntries, listExposedParts, MAX_ENTRIES, tryPart } from './beneath.js';
import { decideByProfiles, spellAsInSets } from './profile-sets.js';

const MAX_QUESTIONS = 4096;
const TOO_MANY: Opening = toOpening(
  { confirmed: false, doubt: 'it holds too many files to ask about them all' },
  'readable in part, at a file beneath it',
);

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
  const within = mayPassFilters(access, context) ? yield* findWithin(site, step, context) : undefined;
  // This machine's system directories say nothing of the links in a Mac's.
  if (within?.outcome === 'open' || (isOnStockMac(context) && isFixed(site.path, context))) return within;
  const parts = listExposedParts(site.hostPath, context);
  return keepBetter(within, yield* tryEach(parts, (part) => tryPart(part, step, context)));
}

/** Tries the files at their own paths beneath the directory. */
function* findWithin(
  { path, hostPath }: Site,
  step: RefusedStep,
  context: RouteContext,
): Asking<Opening | undefined> {
  const files = listFiles({ path, hostPath, profile: startProfileWalk(path, context) }, context);
  const best = yield* tryEach(files, (file) =>
    tryWays(
      [{ needs: [{ action: 'read', path: file }], description: `readable in part, at ${file}` }],
      step,
      context,
    ),
  );
  if (sortModels(context).sbpl.length === 0 || context.view) return best;
  // A profile goes by names, so it leaves open whatever is put there later.
  const permit = needBoth(
    predictPolicies({ action: 'read', path: join(path, UNUSED_NAME) }, context),
    PREDICTED,
  );
  return keepBetter(
    best,
    permit && toOpening(permit, 'readable in part, since any file that is put there is'),
  );
}

/** `files` gives whether it has listed them all. */
function* tryEach<File>(
  files: Generator<File, boolean>,
  tryFile: (file: File) => Asking<Opening | undefined>,
): Asking<Opening | undefined> {
  let best: Opening | undefined;
  let next = files.next();
  // The first file settles it as a rule, so the questions start few and grow.
  for (let size = 1, asked = 0; !next.done && asked < MAX_QUESTIONS; asked += size, size *= 8) {
    const batch: File[] = [];
    for (; !next.done && batch.length < size; next = files.next()) batch.push(next.value);
    best = keepBetter(best, yield* findBest(batch.map(tryFile)));
    if (best?.outcome === 'open') return best;
  }
  return next.done && next.value ? best : (best ?? TOO_MANY);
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
