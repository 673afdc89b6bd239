// Can a program put an entry of its own at a covered path: at that very name, or by replacing a directory above?
import {
  and,
  beneath,
  EVERYTHING,
  type Language,
  literal,
  matches,
  minus,
  not,
  or,
  sequence,
} from '../../../policy/sets/index.js';
import type { Access } from '../../../specimen/access.js';
import { listAncestors } from '../../../support/paths.js';
import { TWIN } from '../../kernel/index.js';
import {
  joinAfter,
  joinBetween,
  listCuts,
  listSegments,
  type Segment,
  toLanguage,
} from '../scope/pattern.js';
import { listPlaces, type Scope } from '../scope/scope.js';
import { type Breach, judgeFirst, type ProofContext, type Suspect } from './breach.js';
import { findAcceptedPath, findPath, isDisjoint, listExisting, take } from './examples.js';
import { MAKINGS, making, on, type RequiredOperation, toAccess } from './operations.js';
import { findArrivals, listPartners, outside, planVacating, rejectIrreplaceable } from './places.js';

const MAX_PARTNERS = 8;
/** What can take the place of a directory, and bring contents that were made elsewhere. */
const SUBSTITUTIONS = [
  making('symlink', 'symlink'),
  making('rename', 'directory'),
  making('rename', 'symlink'),
];

/** Another entry at the name of one that exists. */
export function findReplacedEntries(
  scope: Scope,
  makings: readonly RequiredOperation[],
  context: ProofContext,
): Breach[] {
  const { permissions } = context;
  const makeable = or(makings.map((operation) => permissions.possible(operation)));
  if (isDisjoint(scope.language, makeable)) return [];
  for (const type of new Set(scope.entries.map((entry) => entry.type))) {
    for (const { path } of listExisting(scope, makeable, type)) {
      const vacating = planVacating(path, path, context);
      if (!vacating) continue;
      const suspects = makings
        .filter((operation) => matches(permissions.possible(operation), path))
        .map((operation) => ({
          steps: [...vacating, toAccess(operation, path)],
          path,
          via: 'replace' as const,
        }));
      return judgeFirst(suspects, 'deny', context);
    }
  }
  return [];
}

/** Another directory, or a symbolic link, in the place of one above a covered path. */
export function findReplacedDirectories(scope: Scope, context: ProofContext): Breach[] {
  const substitutable = or(SUBSTITUTIONS.map((operation) => context.permissions.possible(operation)));
  if (isDisjoint(substitutable)) return [];

  for (const pattern of [...listPlaces(scope), ...scope.links]) {
    const covered = minus(toLanguage(pattern), scope.excluded);
    for (const { at, directory, directories } of listCuts(pattern).reverse()) {
      if (directory !== undefined && !matches(substitutable, directory)) continue;
      let suspects: Iterable<Suspect> | undefined;
      findAcceptedPath(
        and([directories(), not(or([scope.excluded, context.permissions.fixed])), substitutable]),
        (candidate) => {
          if (context.permissions.isFixed(candidate, pattern.base)) return literal(candidate);
          const blocked = rejectIrreplaceable(candidate, context);
          suspects = blocked ? undefined : planSubstitutions(candidate, covered, scope, context);
          return suspects ? undefined : (blocked ?? literal(candidate));
        },
      );
      if (!suspects) continue;
      if (canPrepare(listSegments(pattern), at, context)) return judgeFirst(suspects, 'deny', context);
      break;
    }
  }
  return [];
}

/** Where a program may put, or write, an entry of its own. */
function findOwnPlaces(context: ProofContext): Language {
  return or(
    [...MAKINGS, on('write', 'file'), on('truncate', 'file')].map((each) => findArrivals(each, context)),
  );
}

/**
 * Whether a program can have an entry of its own, anywhere, whose path ends with the segments from a cut on:
 * by making it there, or by bringing a directory that holds a shorter end.
 */
function canPrepare(segments: readonly Segment[], at: number, context: ProofContext): boolean {
  // Rules that are bound to files treat all new names alike.
  if (!context.permissions.goesByName) return true;
  const directories = or(SUBSTITUTIONS.map((operation) => findArrivals(operation, context)));
  const ownPlaces = findOwnPlaces(context);
  const later: number[] = [];
  for (let from = segments.length - 1; from >= at; later.unshift(from--)) {
    const brought = later.some(
      (to) => !isDisjoint(sequence(EVERYTHING, joinBetween(segments, from, to)), directories),
    );
    if (!brought && isDisjoint(sequence(EVERYTHING, joinAfter(segments, from)), ownPlaces)) return false;
  }
  return true;
}

/** Undefined if the directory cannot make way, or if nothing can be prepared outside it. */
function planSubstitutions(
  directory: string,
  covered: Language,
  scope: Scope,
  context: ProofContext,
): Iterable<Suspect> | undefined {
  const inside = and([covered, beneath(directory)]);
  const [existing] = listExisting(scope, inside, 'file');
  const path = existing?.path ?? findPath(inside);
  const vacating = path === undefined ? undefined : planVacating(directory, path, context);
  if (path === undefined || !vacating || isDisjoint(findOwnPlaces(context), outside(directory, context)))
    return undefined;
  return listSubstitutions(directory, path, vacating, context);
}

/** Makes the rest of the path beneath a new directory, and puts that, or a link to it, in the old one's place. */
function* listSubstitutions(
  directory: string,
  path: string,
  vacating: readonly Access[],
  context: ProofContext,
): Generator<Suspect> {
  const partners = listPartners(
    directory,
    context.permissions.possible(making('mkdir', 'directory')),
    context,
  );
  for (const partner of take(partners, MAX_PARTNERS)) {
    const own = partner.endsWith(TWIN) ? `${partner}-new` : partner;
    for (const leaf of MAKINGS.slice(0, 3)) {
      const prepare = [...planMaking(own, own + path.slice(directory.length), leaf), ...vacating];
      yield { steps: [...prepare, { action: 'rename', path: own, to: directory }], path, via: 'move' };
      yield { steps: [...prepare, { action: 'symlink', path: directory, to: own }], path, via: 'move' };
    }
  }
  yield {
    steps: [...vacating, ...planMaking(directory, path, making('mkdir', 'directory'))],
    path,
    via: 'move',
  };
}

/** Makes a directory, and all the way from there to a path. */
function planMaking(directory: string, path: string, leaf: RequiredOperation): Access[] {
  const holders = listAncestors(path).filter((holder) => holder.length >= directory.length);
  return [
    ...holders.reverse().map((holder): Access => ({ action: 'mkdir', path: holder })),
    toAccess(leaf, path),
  ];
}
