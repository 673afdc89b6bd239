// SBPL goes by names, so a rule loses its hold on an entry that gets another.
import { type EntryType, join } from '../../policy/disk.js';
import type { Action } from '../../specimen/access.js';
import { parentDirectory } from '../../support/paths.js';
import { isFixed, listMovableAbove } from '../entries/names.js';
import { Memo } from '../memo.js';
import { predictBy, predictByLandlock, sortModels } from '../models.js';
import { askFilters } from '../needs.js';
import { ABILITIES, keepBetter, needBoth, toOpening } from '../permit.js';
import { askModes, UNUSED_NAME } from '../policies.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import { type FileAccess, findTarget, isWithinReach, listLooseNames } from '../sites.js';
import { type Movable, searchPlaces } from './places.js';

const MAKES_ITS_TARGET: readonly Action[] = ['create', 'mkdir', 'symlink', 'mknod'];

export function* findEscape(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const site = findTarget(step, context);
  if (!site || !isWithinReach(step, context)) return undefined;
  const { path, entry } = site;
  const opensExisting = step.access.action === 'create' && entry !== undefined;
  const access = { ...step.access, path, ...(opensExisting && { action: 'write' }) } as FileAccess;
  const exists = entry !== undefined || !MAKES_ITS_TARGET.includes(access.action);
  const type = entry?.type ?? presumeType(access);
  const movables = [
    ...(exists ? listMovesOfItself(access, type, context) : []),
    ...listMovesAbove(path, context),
  ];
  const best = yield* tryMoves(movables, access, type, step, context);
  if (best?.outcome === 'open' || access.action !== 'read' || entry?.type !== 'directory') return best;
  if (step.except?.includes('contents')) return best;

  // The directory stays where it is, but the files in it may not have to.
  const inner = { action: 'read', path: join(path, UNUSED_NAME) } as const;
  const beneath = yield* tryMoves(
    listMovesOfItself(inner, 'file', context),
    inner,
    'file',
    step,
    context,
    'a file in it',
  );
  return keepBetter(best, beneath);
}

/** `subject` is what the description calls the access's own target. */
function* tryMoves(
  movables: readonly Movable[],
  access: FileAccess,
  type: EntryType,
  step: RefusedStep,
  context: RouteContext,
  subject = 'it',
): Asking<Opening | undefined> {
  if (movables.length === 0) return undefined;
  // A move changes only what the profiles say: it gains no right under Landlock.
  if (predictBy(sortModels(context).sbpl, access) || !predictByLandlock(access, context)) return undefined;
  let best: Opening | undefined;
  for (const movable of movables) {
    const { how, from } = movable;
    for (const { to, permit } of searchPlaces(movable, access, type, context)) {
      const move = { action: how, path: from, to: to ?? from };
      if (context.onKernel && !(yield* askModes(move, context))) break;
      const calls = needBoth(
        yield* askFilters([move], step, context),
        yield* askFilters([access], step, context),
      );
      const all = needBoth(permit, calls);
      const moved = `${how === 'link' ? 'linking' : 'renaming'} ${from === access.path ? subject : from}`;
      const description = `${ABILITIES[access.action]} after ${moved}${to ? ` to ${to}` : ''}`;
      best = keepBetter(best, all && toOpening(all, description));
      if (best?.outcome === 'open') return best;
    }
  }
  return best;
}

function listMovesOfItself({ action, path }: FileAccess, type: EntryType, context: RouteContext): Movable[] {
  const ways: Movable['how'][] = predictBy(sortModels(context).sbpl, { action: 'unlink', path })
    ? ['rename']
    : [];
  // A Mac refuses a hard link that would gain a right to read or to write, which leaves sockets.
  if (action === 'connectUnix') ways.push('link');
  if (ways.length === 0 || isFixed(path, context) || !isLoose(path, context)) return [];
  return ways.map((how) => ({ how, from: path, type }));
}

const movesAbove = new Memo<string, readonly Movable[]>();

function listMovesAbove(path: string, context: RouteContext): readonly Movable[] {
  return movesAbove.obtain(context, parentDirectory(path), () =>
    listMovableAbove(path, context)
      .filter(
        (from) =>
          isLoose(from, context) && predictBy(sortModels(context).sbpl, { action: 'rmdir', path: from }),
      )
      .map((from) => ({ how: 'rename', from, type: 'directory' })),
  );
}

function isLoose(path: string, context: RouteContext): boolean {
  return listLooseNames(path, context).includes(path);
}

/** What a probe's target would be, where this disk does not have it. */
function presumeType(access: FileAccess): EntryType {
  if (access.action === 'mknod') return access.type;
  if (access.action === 'connectUnix') return 'socket';
  if (access.action === 'symlink') return 'symlink';
  return ['list', 'mkdir', 'rmdir'].includes(access.action) ? 'directory' : 'file';
}
