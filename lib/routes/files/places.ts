// Searches all paths for one to which SBPL profiles let an entry be moved, and where they allow an access to it.
import { type EntryType, join } from '../../policy/disk.js';
import { spellAsOnMac } from '../../policy/sbpl/paths.js';
import { FOLLOWED_HOST_PATHS } from '../../policy/sbpl/sets/spelling.js';
import {
  and,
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
import { ancestorsOf, directoryOf, isWithin } from '../../support/paths.js';
import { Memo } from '../memo.js';
import { predictBy, predictByLandlock, sortModels } from '../models.js';
import { needBoth, type Permit, PREDICTED } from '../permit.js';
import type { RouteContext } from '../route.js';
import type { FileAccess } from '../sites.js';
import { decideByProfiles, listFixedInSets, spellAsInSets } from './profile-sets.js';

const NEW_NAME = 'moved';

/** An entry that may get a new name: the target of an access, or a directory above it. */
export interface Movable {
  readonly how: 'rename' | 'link';
  readonly from: string;
  readonly type: EntryType;
}

export interface NewPlace {
  /** Undefined if the profiles are too intricate to search for one. */
  readonly to: string | undefined;
  readonly permit: Permit;
}

/** `type` is that of the access's own target. The plainest places come first. */
export function* searchPlaces(
  movable: Movable,
  access: FileAccess,
  type: EntryType,
  context: RouteContext,
): Generator<NewPlace> {
  const { how, from } = movable;
  const judge = (to: string): NewPlace[] => {
    const permit = judgeMove({ action: how, path: from, to }, access, context);
    return permit ? [{ to, permit }] : [];
  };
  const nearby = join(directoryOf(from), NEW_NAME);
  if (nearby !== from) yield* judge(nearby);
  const suffix = access.path.slice(from.length);
  try {
    for (const bound of ['surely', 'possibly'] as const) {
      const places = listPlaces(movable, bound, context);
      if (!places) continue;
      const allowed = toBound(decideByProfiles(access.action, type, context), bound);
      const search = (among: Language): string | undefined =>
        findMember(and([sequence(and([places, among]), literal(suffix)), allowed]));
      const shortest = search(EVERYTHING);
      if (shortest === undefined) continue;
      // The shortest may be the name of something that is there already.
      const plainer =
        search(literal(`/tmp/${NEW_NAME}`)) ?? search(sequence(EVERYTHING, literal(`/${NEW_NAME}`)));
      for (const found of plainer === undefined ? [shortest] : [plainer, shortest]) {
        yield* judge(found.slice(0, found.length - suffix.length));
      }
    }
  } catch (error) {
    if (!(error instanceof SearchLimit)) throw error;
    yield {
      to: undefined,
      permit: { confirmed: false, doubt: 'the profile is too intricate to search for a place' },
    };
  }
}

function toBound({ allowed, denied }: Outcomes, bound: 'surely' | 'possibly'): Language {
  return bound === 'surely' ? allowed : not(denied);
}

const placesByOrigin = new Memo<string, Language | undefined>();

/** The names outside `from` at which such an entry can be made; undefined if there is none. @throws SearchLimit */
function listPlaces(
  { from, type }: Movable,
  bound: 'surely' | 'possibly',
  context: RouteContext,
): Language | undefined {
  return placesByOrigin.obtain(context, `${bound} ${type} ${from}`, () => {
    const creatable = and([FOLLOWED_HOST_PATHS, toBound(decideByProfiles('create', type, context), bound)]);
    // A directory that holds `from` is not empty, so nothing can be renamed over it.
    const origin = spellAsInSets(from);
    const taken = ancestorsOf(origin).map((path) => literal(path, true));
    const places = minus(creatable, or([listFixedInSets(), within(origin, true), ...taken]));
    return findMember(places) === undefined ? undefined : places;
  });
}

function judgeMove(
  move: { readonly action: Movable['how']; readonly path: string; readonly to: string },
  access: FileAccess,
  context: RouteContext,
): Permit | undefined {
  const { sbpl } = sortModels(context);
  const carry = (path: string): string =>
    isWithin(path, move.path) ? move.to + path.slice(move.path.length) : path;
  const hasTwoPaths = access.action === 'link' || access.action === 'rename';
  const moved = { ...access, path: carry(access.path), ...(hasTwoPaths && { to: carry(access.to) }) };
  // Within one directory, an entry keeps just the rights that Landlock gave it.
  const stays = directoryOf(move.path) === directoryOf(move.to);
  if (!predictByLandlock(move, context) || !(stays || predictByLandlock(moved, context))) return undefined;
  const moving = predictBy(sbpl, { ...move, to: spellAsOnMac(move.to) });
  return needBoth(needBoth(moving, predictBy(sbpl, { ...moved, path: spellAsOnMac(moved.path) })), PREDICTED);
}
