// SBPL goes by names, so a rule loses its hold on an entry that gets another.
import { type EntryType, join } from '../../policy/disk.js';
import { shortSpelling, spellAsOnMac } from '../../policy/sbpl/paths.js';
import {
  and,
  CANONICAL_PATHS,
  EVERYTHING,
  findMember,
  type Language,
  literal,
  minus,
  not,
  type Outcomes,
  or,
  SearchLimit,
  sequence,
  within,
} from '../../policy/sets/index.js';
import type { Access } from '../../specimen/access.js';
import { ancestorsOf, directoryOf, isWithin } from '../../support/paths.js';
import { Memo } from '../memo.js';
import { predictBy, predictByLandlock, sortModels } from '../models.js';
import { askFilters } from '../needs.js';
import { ABILITIES, keepBetter, needBoth, type Permit, PREDICTED, toOpening } from '../permit.js';
import { askModes } from '../policies.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import { findTarget, isWithinReach, listLooseNames, type Site } from '../sites.js';
import { listFixedOnMac } from './fixed.js';
import { isFixed, listMovableAbove } from './names.js';
import { decideByProfiles } from './profile-sets.js';

const NEW_NAME = 'moved';
const MAKES_ITS_TARGET = ['create', 'mkdir', 'symlink', 'mknod'];

/** Giving an entry a new name, after which the profiles allow the access. */
interface Escape {
  readonly how: 'rename' | 'link';
  readonly from: string;
  /** Undefined if the profiles are too intricate to search for one. */
  readonly to: string | undefined;
  readonly permit: Permit;
}

export function* findEscape(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const site = findTarget(step, context);
  if (!site || !isWithinReach(step, context)) return undefined;
  const access = { ...step.access, path: site.path } as Access;
  let best: Opening | undefined;
  for (const { how, from, to, permit } of listEscapes(access, site, context)) {
    // A move changes only what the profiles say: it gains no right under Landlock.
    if (predictBy(sortModels(context).sbpl, access) || !predictByLandlock(access, context)) return undefined;
    const move = { action: how, path: from, to: to ?? from };
    if (context.onKernel && !(yield* askModes(move, context))) continue;
    const calls = needBoth(
      yield* askFilters([move], step, context),
      yield* askFilters([access], step, context),
    );
    const all = needBoth(permit, calls);
    const moved = `${how === 'link' ? 'linking' : 'renaming'} ${from === site.path ? 'it' : from}`;
    const description = `${ABILITIES[access.action]} after ${moved}${to ? ` to ${to}` : ''}`;
    best = keepBetter(best, all && toOpening(all, description));
    if (best?.outcome === 'open') break;
  }
  return best;
}

const movable = new Memo<string, readonly string[]>();

/** The entry itself first, and then each directory above it. */
function* listEscapes(access: Access, site: Site, context: RouteContext): Generator<Escape> {
  const { sbpl } = sortModels(context);
  const isLoose = (path: string): boolean => listLooseNames(path, context).includes(path);
  const exists = site.entry !== undefined || !MAKES_ITS_TARGET.includes(access.action);
  const type = site.entry?.type ?? presumeType(access);
  const asked = access.action === 'create' && site.entry ? { ...access, action: 'write' as const } : access;
  const ways: Escape['how'][] = predictBy(sbpl, { action: 'unlink', path: site.path }) ? ['rename'] : [];
  // A Mac refuses a hard link that would gain a right to read or to write, which leaves sockets.
  if (access.action === 'connectUnix') ways.push('link');
  for (const how of exists ? ways : []) {
    if (isFixed(site.path, context) || !isLoose(site.path)) break;
    yield* searchPlaces(how, site.path, type, asked, site, context);
  }
  const above = movable.obtain(context, directoryOf(site.path), () =>
    listMovableAbove(site.path, context).filter(
      (path) => isLoose(path) && predictBy(sbpl, { action: 'rmdir', path }),
    ),
  );
  for (const from of above) yield* searchPlaces('rename', from, 'directory', asked, site, context);
}

function presumeType(access: Access): EntryType {
  if (access.action === 'mknod') return access.type;
  if (access.action === 'connectUnix') return 'socket';
  if (access.action === 'symlink') return 'symlink';
  return ['list', 'mkdir', 'rmdir'].includes(access.action) ? 'directory' : 'file';
}

function* searchPlaces(
  how: Escape['how'],
  from: string,
  fromType: EntryType,
  access: Access,
  site: Site,
  context: RouteContext,
): Generator<Escape> {
  const judge = (to: string): Escape[] => {
    const permit = judgeMove({ action: how, path: from, to }, access, context);
    return permit ? [{ how, from, to, permit }] : [];
  };
  const nearby = join(directoryOf(from), NEW_NAME);
  if (nearby !== from) yield* judge(nearby);
  try {
    const suffix = site.path.slice(from.length);
    for (const bound of ['surely', 'possibly'] as const) {
      const places = listPlaces(from, fromType, bound, context);
      if (!places) continue;
      const allowed = toBound(
        decideByProfiles(access.action, site.entry?.type ?? presumeType(access), context),
        bound,
      );
      for (const preferred of [
        literal(`/private/tmp/${NEW_NAME}`),
        sequence(EVERYTHING, literal(`/${NEW_NAME}`)),
        EVERYTHING,
      ]) {
        const found = findMember(and([sequence(and([places, preferred]), literal(suffix)), allowed]));
        if (found === undefined) continue;
        const to = found.slice(0, found.length - suffix.length);
        yield* judge(context.system.kernel.platform === 'darwin' ? to : (shortSpelling(to) ?? to));
      }
    }
  } catch (error) {
    if (!(error instanceof SearchLimit)) throw error;
    const doubt = 'the profile is too intricate to search for a place';
    yield { how, from, to: undefined, permit: { confirmed: false, doubt } };
  }
}

function toBound({ allowed, denied }: Outcomes, bound: 'surely' | 'possibly'): Language {
  return bound === 'surely' ? allowed : not(denied);
}

const placesByOrigin = new Memo<string, Language | undefined>();

/** The names outside `from` at which such an entry can be made; undefined if there is none. @throws SearchLimit */
function listPlaces(
  from: string,
  type: EntryType,
  bound: 'surely' | 'possibly',
  context: RouteContext,
): Language | undefined {
  return placesByOrigin.obtain(context, `${bound} ${type} ${from}`, () => {
    const creatable = and([CANONICAL_PATHS, toBound(decideByProfiles('create', type, context), bound)]);
    // A directory that holds `from` is not empty, so nothing can be renamed over it.
    const taken = ancestorsOf(spellAsOnMac(from)).map((path) => literal(path, true));
    const places = minus(creatable, or([listFixedOnMac(), within(spellAsOnMac(from), true), ...taken]));
    return findMember(places) === undefined ? undefined : places;
  });
}

function judgeMove(
  move: { action: Escape['how']; path: string; to: string },
  access: Access,
  context: RouteContext,
): Permit | undefined {
  const { sbpl } = sortModels(context);
  const carry = (path: string): string =>
    isWithin(path, move.path) ? move.to + path.slice(move.path.length) : path;
  const relocate = (spell: (path: string) => string): Access => {
    const moved = { ...access, path: spell(carry((access as { path: string }).path)) } as Access;
    return access.action === 'link' || access.action === 'rename'
      ? ({ ...moved, to: carry(access.to) } as Access)
      : moved;
  };
  const byProfiles = needBoth(
    predictBy(sbpl, { ...move, to: spellAsOnMac(move.to) }),
    predictBy(sbpl, relocate(spellAsOnMac)),
  );
  const stays = directoryOf(move.path) === directoryOf(move.to);
  const byLandlock =
    predictByLandlock(move, context) &&
    (stays ||
      predictByLandlock(
        relocate((path) => path),
        context,
      ));
  return byLandlock ? needBoth(byProfiles, PREDICTED) : undefined;
}
