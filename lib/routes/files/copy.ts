// What `mv` does when a rename is refused: it copies, and then removes the original.
import { type DiskEntry, type EntryType, join } from '../../policy/disk.js';
import type { Access } from '../../specimen/access.js';
import { parentDirectory } from '../../support/paths.js';
import { isFixed, toFileMaking, walkBeneath } from '../entries/names.js';
import { doubt } from '../launcher/detour.js';
import { findAroundMounts } from '../launcher/index.js';
import { type Need, tryWays, type Way } from '../needs.js';
import { predictPolicies, UNUSED_NAME } from '../policies.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import { findSite, findTarget, listLooseNames, listWritablePaths, type Site } from '../sites.js';

export function* findCopy(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const { access } = step;
  const source = findTarget(step, context);
  const destination = 'to' in access ? findSite(access.to, false, step.destination, context) : undefined;
  if (!source || !destination) return undefined;
  const ways = listLooseNames(source.hostPath, context)
    .filter((from) => !isFixed(from, context))
    .flatMap((from) =>
      listWritablePaths(destination.hostPath, context).flatMap((to) =>
        listWays(source, from, destination, to, context),
      ),
    );
  const opening = yield* tryWays(ways, step, context);
  if (opening || !context.view) return opening;
  // Where the source's own paths do not let it go, a way around the mounts may.
  if (listLooseNames(source.hostPath, context).length > 0) return undefined;
  const action = source.entry?.type === 'directory' ? 'rmdir' : 'unlink';
  const removal: RefusedStep = { ...step, access: { action, path: source.path }, destination: undefined };
  const around = yield* findAroundMounts(removal, context);
  return around && doubt(`it may be movable by copying, since it is ${around.description}`);
}

function listWays(
  { entry }: Site,
  from: string,
  destination: Site,
  to: string,
  context: RouteContext,
): Way[] {
  const type = entry?.type ?? 'file';
  const taking = listTakingNeeds(type, from);
  const present = destination.entry?.type;
  const relinking = type === 'directory' ? [] : [toRelinking(from, to, present !== undefined)];
  if (!taking.every((need) => predictPolicies(need, context))) return relinking;
  const beneath = entry?.type === 'directory' ? listNeedsBeneath(entry, from, to, context) : [];
  if (!beneath) return [];
  const description = `movable by copying it to ${to}, and then removing it`;
  const copying = listPuttingNeeds(type, to, present);
  return [
    ...copying.map((putting) => ({ needs: [...taking, ...putting, ...beneath], description })),
    ...relinking,
  ];
}

function toRelinking(from: string, to: string, isTaken: boolean): Way {
  const link = {
    action: 'link',
    path: from,
    to: isTaken ? join(parentDirectory(to), UNUSED_NAME) : to,
  } as const;
  return {
    needs: [
      { action: 'unlink', path: from },
      link,
      ...(isTaken ? [{ action: 'unlink', path: to } as const] : []),
    ],
    description: `movable by linking it to ${to}, and then removing it`,
  };
}

function listTakingNeeds(type: EntryType, path: string): Access[] {
  if (type === 'directory') {
    return [
      { action: 'rmdir', path },
      { action: 'list', path },
    ];
  }
  return [{ action: 'unlink', path }, ...(type === 'file' ? [{ action: 'read', path } as const] : [])];
}

function toMaking(type: EntryType, path: string): Access {
  if (type === 'file') return { action: 'create', path };
  if (type === 'directory') return { action: 'mkdir', path };
  return type === 'symlink' ? { action: 'symlink', path, to: '.' } : { action: 'mknod', path, type };
}

function listPuttingNeeds(type: EntryType, path: string, present: EntryType | undefined): Need[][] {
  // A file can be created by an open for reading, which would leave it empty.
  const filling =
    type === 'file' ? [{ effect: toMaking(type, path), by: [{ action: 'write', path } as const] }] : [];
  if (!present) return [[toMaking(type, path), ...filling]];
  if (present === 'directory') return [[]];
  const removal = { action: 'unlink', path } as const;
  if (type !== 'file') return [[removal, toMaking(type, path)]];
  const anew: Need[] = [
    removal,
    { effect: toFileMaking(path), by: [toMaking(type, path)] },
    toMaking(type, path),
  ];
  return present === 'file' ? [[{ action: 'write', path }], anew] : [anew];
}

/** Undefined if a model refuses some of it. The kernel is asked about each type of new entry once, beside `to`. */
function listNeedsBeneath(
  top: DiskEntry,
  from: string,
  to: string,
  context: RouteContext,
): Need[] | undefined {
  const needs: Need[] = [];
  const types = new Set<EntryType>();
  for (const entry of walkBeneath(top, context)) {
    const rest = entry.path.slice(top.path.length + 1);
    if (!predictPolicies(toMaking(entry.type, join(to, rest)), context)) return undefined;
    needs.push(...listTakingNeeds(entry.type, join(from, rest)));
    types.add(entry.type);
  }
  return [...needs, ...Array.from(types, (type) => toMaking(type, to))];
}
