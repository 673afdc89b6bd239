// Can renames and links, in any number, take a covered entry to a name at which an operation is permitted?
//
// An entry is moved by itself, or with a directory above it. In the second case it keeps the end of its path, so
// all the places that it can get to are: somewhere beneath an arrival of a directory, with the shortest such end.

import type { EntryType } from '../../../policy/disk.js';
import {
  and,
  type Language,
  literal,
  matches,
  minus,
  NOTHING,
  not,
  or,
  sequence,
  within,
} from '../../../policy/sets/index.js';
import type { Access } from '../../../specimen/access.js';
import { listAncestors } from '../../../support/paths.js';
import { joinAfter, joinBetween, listCuts, listSegments, type PathPattern } from '../scope/pattern.js';
import { type Scope, splitScope } from '../scope/scope.js';
import { type Breach, judgeFirst, type ProofContext, type Suspect } from './breach.js';
import { findAcceptedPath, findPath, isDisjoint, listExamples, take } from './examples.js';
import { making, on, type RequiredOperation, toAccess } from './operations.js';
import { findArrivals, findLinkArrivals, findRenaming, LINK_RIGHTS, listPartners } from './places.js';
import { widenToTrees } from './trees.js';

const MAX_EXAMPLES = 8;
const MAX_PARTNERS = 8;

/** A first move, after which the operation cannot be excluded at `goal`. */
interface Escape {
  readonly move: Access & { readonly path: string };
  readonly goal: string;
}

export function findEscapes(scope: Scope, operation: RequiredOperation, context: ProofContext): Breach[] {
  const { permissions, disk } = context;
  if (!permissions.goesByName || isDisjoint(scope.language, permissions.possibleForFile(operation)))
    return [];
  for (const part of splitScope(scope)) {
    const listCovered = (language: Language): string[] =>
      Array.from(take(listExamples(part, language, operation, disk), MAX_EXAMPLES), ({ path }) => path);
    const nearest = listCovered(part.language);
    const found = nearest.length > 0 && traceMoves(part, operation, context);
    if (!found) continue;
    const examples = [...listCovered(and([part.language, within(found.move.path)])), ...nearest];
    const [breach] = judgeFirst(listSingleMoves(examples, operation, context), 'deny', context);
    if (breach && !breach.doubt) return [breach];
    const steps = [found.move, toAccess(operation, found.goal)];
    return [{ steps, path: examples[0] as string, via: 'move', doubt: 'more moves may lie between these' }];
  }
  return [];
}

/** The scope has one pattern. */
function traceMoves(scope: Scope, operation: RequiredOperation, context: ProofContext): Escape | undefined {
  const { permissions } = context;
  const [pattern] = scope.patterns as [PathPattern];
  const segments = listSegments(pattern);
  const landings = (): Language =>
    widenToTrees(findArrivals(making('rename', 'directory'), context), context.disk);
  const renamable = permissions.possibleAfterMove(on('rename', 'directory'));

  let move: Escape['move'] | undefined;
  let cut = 0;
  for (const { at, directory, directories } of listCuts(pattern)) {
    if (directory !== undefined && permissions.isFixed(directory, pattern.base)) continue;
    const first =
      directory === undefined
        ? findRenamable(minus(directories(), scope.excluded), 'directory', context)
        : planRenaming(directory, 'directory', context);
    const again = !first && move && findPath(sequence(landings(), joinBetween(segments, cut, at)), renamable);
    if (first || again) [move, cut] = [first ?? move, at];
  }

  const carried = move ? [sequence(landings(), joinAfter(segments, cut))] : [];
  const goals = findGoals(operation, context);
  const goal = findPath(or(carried), goals);
  if (move && goal !== undefined) return { move, goal };
  return traceOwnMoves({ carried, move }, scope, operation, context);
}

/** Once the entry itself can be given another name, nothing of its path is kept. */
function traceOwnMoves(
  { carried, move }: { carried: Language[]; move: Escape['move'] | undefined },
  scope: Scope,
  operation: RequiredOperation,
  context: ProofContext,
): Escape | undefined {
  const { permissions, disk } = context;
  const { type } = operation;
  const covered = scope.language;
  const goals = findGoals(operation, context);
  const renamable = permissions.possibleAfterMove(on('rename', type));
  const beneathAny = (directories: Language): Language => widenToTrees(directories, disk, { strictly: true });
  const directories = findArrivals(making('rename', 'directory'), context);
  const spread = (arrivals: Language): Language =>
    isDisjoint(arrivals, beneathAny(permissions.possibleAfterMove(on('rename', 'directory'))))
      ? arrivals
      : or([arrivals, beneathAny(directories)]);

  for (const action of type === 'directory' ? (['rename'] as const) : (['rename', 'link'] as const)) {
    const [source] = listExamples(
      scope,
      and([covered, permissions.possible(on(action, type))]),
      on(action, type),
      disk,
    );
    const later = findPath(or(carried), permissions.possibleAfterMove(on(action, type)));
    if (!source && later === undefined) continue;
    const renamed = findArrivals(making('rename', type), context);
    const arrivals =
      action === 'rename' ? renamed : findLinkArrivals(or([covered, ...carried]), type, context);
    const to = findPath(arrivals);
    if (to === undefined) continue;
    const places = spread(arrivals);
    const goal = findPath(isDisjoint(places, renamable) ? places : or([places, spread(renamed)]), goals);
    if (goal !== undefined)
      return { move: source ? { action, path: source.path, to } : (move as Escape['move']), goal };
  }
  return undefined;
}

/** Where a moved entry is open to the operation. A file can be linked only to where it gains nothing. */
function findGoals(operation: RequiredOperation, context: ProofContext): Language {
  const { permissions } = context;
  const goals = permissions.possibleAfterMove(operation);
  if (operation.action !== 'link' || !isDisjoint(findLinkArrivals(NOTHING, operation.type, context)))
    return goals;
  const rights = LINK_RIGHTS.map((action) => permissions.possibleByName(on(action, operation.type)));
  return and([goals, or(rights)]);
}

function planRenaming(path: string, type: EntryType, context: ProofContext): Escape['move'] | undefined {
  const to = findRenaming(path, type, context);
  return to === undefined ? undefined : { action: 'rename', path, to };
}

function findRenamable(paths: Language, type: EntryType, context: ProofContext): Escape['move'] | undefined {
  if (isDisjoint(findArrivals(making('rename', type), context))) return undefined;
  const path = findAcceptedPath(
    and([paths, context.permissions.possible(on('rename', type)), not(context.permissions.fixed)]),
    (each) =>
      !context.permissions.isFixed(each, each) && planRenaming(each, type, context)
        ? undefined
        : literal(each),
  );
  return path === undefined ? undefined : planRenaming(path, type, context);
}

/** One rename of an example, or of a directory above it, and then the operation at its new name. */
function* listSingleMoves(
  examples: readonly string[],
  operation: RequiredOperation,
  context: ProofContext,
): Generator<Suspect> {
  const { permissions } = context;
  const goals = findGoals(operation, context);
  for (const path of new Set(examples)) {
    for (const from of [path, ...listAncestors(path)]) {
      const type = from === path ? operation.type : 'directory';
      if (from !== path && permissions.isFixed(from, path)) continue;
      if (findRenaming(from, type, context) === undefined) continue;
      const end = path.slice(from.length);
      const arrivals = findArrivals(making('rename', type), context);
      for (const to of listDestinations(from, end, { arrivals, goals }, context)) {
        if (!matches(goals, to + end)) continue;
        yield {
          steps: [{ action: 'rename', path: from, to }, toAccess(operation, to + end)],
          path,
          via: 'move',
        };
      }
    }
  }
}

/** Plain names first. Then those that a search finds, after which `end` makes a goal. */
function* listDestinations(
  from: string,
  end: string,
  { arrivals, goals }: { readonly arrivals: Language; readonly goals: Language },
  context: ProofContext,
): Generator<string> {
  yield* take(listPartners(from, arrivals, context), MAX_PARTNERS);
  const places = end === '' ? arrivals : sequence(widenToTrees(arrivals, context.disk), literal(end));
  const tried: Language[] = [within(from, true)];
  while (tried.length <= MAX_PARTNERS) {
    const goal = findPath(places, goals, not(or(tried)));
    if (goal === undefined) return;
    const to = goal.slice(0, goal.length - end.length);
    if (matches(arrivals, to) && !context.disk.locate(to, false).entry) yield to;
    tried.push(literal(goal, true));
  }
}
