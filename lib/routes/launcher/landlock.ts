// Landlock's rules are on the sandbox's files, which the policy's own model cannot see. So the worker is asked
// where each rule landed, and which directories lie above a path.
import { dirname } from 'node:path';
import type { EntryType } from '../../policy/disk.js';
import { MAKE, removal } from '../../policy/landlock/model.js';
import { FILE_RIGHTS, FS } from '../../policy/landlock/rights.js';
import type { Enforcement, LandlockLayer } from '../../policy/policy.js';
import { together } from '../asking.js';
import { type Permit, PREDICTED } from '../permit.js';
import type { Asking, RouteContext } from '../route.js';
import type { Answer, KernelObject, Start } from '../sandbox.js';
import type { FileAccess } from '../sites.js';
import { isPresent } from './host.js';
import { locate } from './identity.js';
import { reachesRoot, traceLineage } from './lineage.js';
import { remember } from './remember.js';

export const UNSETTLED: Permit = { confirmed: false, doubt: 'it cannot be tried there without harm' };

/** What one layer grants, on the entry and in the directories that hold it and its destination. */
interface Granted {
  readonly entry: number;
  readonly directory: number;
  readonly destination: number;
}

export function listLandlockLayers({ model }: RouteContext): LandlockLayer[] {
  const layers = model.parts.flatMap((part) => ('layers' in part ? (part as Enforcement).layers : []));
  return layers.filter((layer): layer is LandlockLayer => layer.kind === 'landlock' && layer.handledFs !== 0);
}

const locateRules = remember<LandlockLayer, ReadonlyMap<string, number>>(function* (_view, { paths }) {
  const answers = yield paths.map(({ path }) => locate(path));
  const rules = new Map<string, number>();
  paths.forEach(({ access }, index) => {
    const { object } = answers[index] as Answer;
    if (isPresent(object)) rules.set(toKey(object), (rules.get(toKey(object)) ?? 0) | access);
  });
  return rules;
});

function toKey({ device, inode }: KernelObject): string {
  return `${device}:${inode}`;
}

/** What the stack's Landlock layers say of an access at a path of the sandbox. With none, the launcher has its own. */
export function* predictLandlock(
  access: FileAccess,
  from: Start | undefined,
  context: RouteContext,
): Asking<Permit | undefined> {
  const { view } = context;
  const layers = listLandlockLayers(context);
  if (!view || layers.length === 0) return UNSETTLED;
  const to = access.action === 'link' || access.action === 'rename' ? access.to : access.path;
  const [{ object }, { object: replaced }] = (yield [
    locate(access.path, from, false),
    locate(to, from, false),
  ]) as [Answer, Answer];
  const [above, aboveDestination] = yield* together(
    [access.path, to].map((path) => traceLineage(dirname(path), from)),
  );
  if (!above || !aboveDestination || !reachesRoot(above) || !reachesRoot(aboveDestination)) return UNSETTLED;

  for (const layer of layers) {
    const rules = yield* locateRules(view, layer);
    // What a layer does not handle it grants, but for refer.
    const grant = (objects: readonly KernelObject[]): number =>
      objects.reduce((rights, each) => rights | (rules.get(toKey(each)) ?? 0), ~(layer.handledFs | FS.refer));
    const granted = {
      entry: grant([object, ...above]),
      directory: grant(above),
      destination: grant(aboveDestination),
    };
    if (!isGranted(access, object, replaced, granted)) return undefined;
  }
  return PREDICTED;
}

function isGranted(
  access: FileAccess,
  object: KernelObject,
  replaced: KernelObject,
  granted: Granted,
): boolean {
  const has = (rights: number, needed: number): boolean => (rights & needed) === needed;
  const { entry, directory, destination } = granted;
  switch (access.action) {
    case 'create':
      return isPresent(object) ? has(entry, FS.write_file) : has(directory, FS.make_reg | FS.write_file);
    case 'write':
      return has(entry, FS.write_file);
    case 'truncate':
      return has(entry, FS.truncate);
    case 'exec':
      return has(entry, FS.execute | FS.read_file);
    case 'mkdir':
      return has(directory, FS.make_dir);
    case 'symlink':
      return has(directory, FS.make_sym);
    case 'mknod':
      return has(directory, MAKE[access.type]);
    case 'unlink':
    case 'rmdir':
      return has(directory, removal(toEntryType(object)));
    case 'link':
    case 'rename': {
      const type = toEntryType(object);
      const removes = access.action === 'rename';
      const replacing = removes && isPresent(replaced) ? removal(toEntryType(replaced)) : 0;
      if (!has(destination, MAKE[type] | replacing) || (removes && !has(directory, removal(type))))
        return false;
      // A move to another directory needs refer on both, and must gain no right.
      const relevant = type === 'directory' ? -1 : FILE_RIGHTS;
      const mayCross = has(directory & destination, FS.refer) && has(entry, destination & relevant);
      return mayCross || dirname(access.path) === dirname(access.to);
    }
    case 'read':
    case 'list':
    case 'ioctl':
      return has(entry, object.type === 'directory' ? FS.read_dir : FS.read_file);
    case 'connectUnix':
      return has(entry, FS.resolve_unix);
    case 'access':
    case 'chmod':
    case 'chown':
    case 'utimes':
    case 'setxattr':
      return true;
  }
}

function toEntryType({ type }: KernelObject): EntryType {
  if (type === 'directory' || type === 'symlink' || type === 'socket') return type;
  return type === 'special' ? 'fifo' : 'file';
}
