// Searches all paths for one to which SBPL profiles let an entry be moved, and where they allow an access to it.
import { type EntryType, join } from '../../policy/disk.js';
import { spellAsOnMac } from '../../policy/sbpl/paths.js';
import { FOLLOWED_HOST_PATHS } from '../../policy/sbpl/sets/spelling.js';
import {
  and,
  EMPTY,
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
import { isWithin, listAncestors, parentDirectory } from '../../support/paths.js';
import { Memo } from '../memo.js';
import { predictBy, predictByLandlock, sortModels } from '../models.js';
import { needBoth, type Permit, PREDICTED } from '../permit.js';
import type { RouteContext } from '../route.js';
import type { FileAccess } from '../sites.js';
import { decideByProfiles, listFixedInSets, spellAsInSets } from './profile-sets.js';

const NEW_NAME = 'moved';

/** Whether a rule that cannot be decided is taken to refuse, or to allow. */
type Bound = 'surely' | 'possibly';

const latestPlaces = new WeakMap<object, string>();
const hopes = new Memo<string, boolean>();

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
  const nearby = join(parentDirectory(from), NEW_NAME);
  const { model } = context;
  // A search of a long profile takes milliseconds, and one place tends to serve for every step.
  for (const to of [nearby, latestPlaces.get(model)]) {
    if (to && !isWithin(to, spellAsInSets(from)) && !isWithin(spellAsInSets(from), to)) yield* judge(to);
  }
  const suffix = access.path.slice(from.length);
  try {
    for (const bound of ['surely', 'possibly'] as const) {
      const allowed = toBound(decideByProfiles(access.action, type, context), bound);
      const key = `${bound} ${movable.type} ${access.action} ${type}`;
      const creatable = listCreatable(movable.type, bound, context);
      if (!hopes.obtain(model, key, () => leadsToAny(creatable, allowed))) continue;
      const places = excludeOrigin(creatable, from);
      const isAbove = from !== access.path;
      if (isAbove && !hopes.obtain(model, `${key} ${from}`, () => leadsToAny(places, allowed))) continue;
      const search = (among: Language): string | undefined =>
        findMember(and([sequence(and([places, among]), literal(suffix)), allowed]));
      const shortest = search(EVERYTHING);
      if (shortest === undefined) continue;
      // The shortest may be the name of something that is there already.
      const plainer =
        search(literal(`/tmp/${NEW_NAME}`)) ?? search(sequence(EVERYTHING, literal(`/${NEW_NAME}`)));
      for (const found of plainer === undefined ? [shortest] : [plainer, shortest]) {
        const to = found.slice(0, found.length - suffix.length);
        if (found === plainer) latestPlaces.set(model, to);
        yield* judge(to);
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

function toBound({ allowed, denied }: Outcomes, bound: Bound): Language {
  return bound === 'surely' ? allowed : not(denied);
}

/** The names at which a Mac would let such an entry be made. It has nothing writable in /dev. */
function listCreatable(type: EntryType, bound: Bound, context: RouteContext): Language {
  const allowed = toBound(decideByProfiles('create', type, context), bound);
  return minus(and([FOLLOWED_HOST_PATHS, allowed]), or([listFixedInSets(), within('/dev', true)]));
}

/** Nothing moves into itself, nor over a directory that holds it. */
function excludeOrigin(places: Language, from: string): Language {
  const origin = spellAsInSets(from);
  return minus(
    places,
    or([within(origin, true), ...listAncestors(origin).map((path) => literal(path, true))]),
  );
}

/** Whether one of the places, or anything beneath one, is allowed. @throws SearchLimit */
function leadsToAny(places: Language, allowed: Language): boolean {
  const andBeneath = sequence(places, or([EMPTY, sequence(literal('/'), EVERYTHING)]));
  return findMember(and([andBeneath, allowed])) !== undefined;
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
  const stays = parentDirectory(move.path) === parentDirectory(move.to);
  if (!predictByLandlock(move, context) || !(stays || predictByLandlock(moved, context))) return undefined;
  const moving = predictBy(sbpl, { ...move, to: spellAsOnMac(move.to) });
  return needBoth(needBoth(moving, predictBy(sbpl, { ...moved, path: spellAsOnMac(moved.path) })), PREDICTED);
}
