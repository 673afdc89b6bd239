// Whether a path of the sandbox leads to an entry of the host.
import { type BigIntStats, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isWithinAny } from '../../support/paths.js';
import { askOne } from '../asking.js';
import type { Asking } from '../route.js';
import type { Answer, KernelObject, Question, Start } from '../sandbox.js';
import { attemptRead, isSameAsHost, statHost } from './host.js';

export interface InnerPath {
  readonly path: string;
  readonly from?: Start | undefined;
  /** If an overlay holds the path: the path of its mount point. */
  readonly overlay?: string | undefined;
  /** The mounts beneath the path, whose files are not the overlay's. */
  readonly mountPoints?: readonly string[] | undefined;
}

export type Sameness = 'same' | 'other' | 'unknown';

/** With `xino`, an overlay puts the layer's number in the top bits of an inode number. */
const INODE_BITS = 54;
/** An overlay whose layers lie on several file systems numbers its directories itself, from its root on. */
const FIRST_MADE_UP_INODE = 2n;
const SAMPLE_SIZE = 16;

export function locate(path: string, from?: Start, follow = true): Question {
  return { kind: 'locate', path, follow, ...(from && { from }) };
}

/** An entry that the host lacks is told by its directory. A change through an overlay reaches only its upper layer. */
export function* compareWithHost(inner: InnerPath, hostPath: string, changing: boolean): Asking<Sameness> {
  const host = statHost(hostPath);
  if (!host) {
    if (hostPath === '/' || inner.path === inner.overlay) return 'other';
    return yield* compareWithHost({ ...inner, path: dirname(inner.path) }, dirname(hostPath), changing);
  }
  const answer = yield* askOne(locate(inner.path, inner.from, !host.isSymbolicLink()));
  if (answer.outcome === 'refused') return 'other';
  if (answer.outcome === 'unknown') return 'unknown';
  if (isSameAsHost(answer.object, host)) return 'same';
  if (inner.overlay === undefined || host.isDirectory() !== (answer.object.type === 'directory'))
    return 'other';
  if (changing) return yield* compareUpperLayer(inner, answer.object, hostPath, host);
  if (host.isDirectory()) return yield* compareMergedDirectory(inner, answer.object, hostPath, host);
  return compareOverlaidFile(answer.object, host);
}

/** A file that has not been copied up keeps its inode number. A copy keeps its time of modification. */
function compareOverlaidFile(object: KernelObject, host: BigIntStats): Sameness {
  if (hasSameInode(object, host)) return 'same';
  return object.modifiedNs === host.mtimeNs && object.changedNs > host.ctimeNs ? 'unknown' : 'other';
}

/** A directory of an overlay has an inode number of its own, so it is told by the files in it. */
function* compareMergedDirectory(
  { path, from, mountPoints = [] }: InnerPath,
  object: KernelObject,
  hostPath: string,
  host: BigIntStats,
): Asking<Sameness> {
  const names = sampleFiles(hostPath).filter((name) => !isWithinAny(join(path, name), mountPoints));
  if (names.length === 0) return hasSameTimes(object, host) ? 'same' : 'other';
  const answers = yield names.map((name) => locate(`${path}/${name}`, from, false));
  const found = names.map((name, index): Sameness => {
    const { outcome, object: file } = answers[index] as Answer;
    const stats = statHost(join(hostPath, name));
    if (outcome === 'unknown') return 'unknown';
    return outcome === 'allowed' && stats ? compareOverlaidFile(file, stats) : 'other';
  });
  return (['same', 'unknown'] as const).find((identity) => found.includes(identity)) ?? 'other';
}

/** The root of a writable overlay shows the times of its upper directory and, mostly, its inode number. */
function* compareUpperLayer(
  { path, from, overlay = '' }: InnerPath,
  object: KernelObject,
  hostPath: string,
  host: BigIntStats,
): Asking<Sameness> {
  const beneath = path.slice(overlay === '/' && path !== '/' ? 0 : overlay.length);
  if (!hostPath.endsWith(beneath) || !hasSameTimes(object, host)) return 'other';
  const layer = statHost(hostPath.slice(0, hostPath.length - beneath.length) || '/');
  const root = yield* askOne(locate(overlay, from));
  if (root.outcome !== 'allowed') return 'unknown';
  if (!layer || !hasSameTimes(root.object, layer)) return 'other';
  return root.object.inode <= FIRST_MADE_UP_INODE || hasSameInode(root.object, layer) ? 'same' : 'other';
}

function hasSameInode(object: KernelObject, host: BigIntStats): boolean {
  return BigInt.asUintN(INODE_BITS, object.inode) === BigInt.asUintN(INODE_BITS, host.ino);
}

function hasSameTimes(object: KernelObject, host: BigIntStats): boolean {
  return object.changedNs === host.ctimeNs && object.modifiedNs === host.mtimeNs;
}

/** The relative paths of a few files beneath a directory, the nearest first. */
function sampleFiles(directory: string): string[] {
  const files: string[] = [];
  const pending = ['.'];
  for (const parent of pending) {
    const entries = attemptRead(() => readdirSync(join(directory, parent), { withFileTypes: true })) ?? [];
    for (const entry of entries) (entry.isDirectory() ? pending : files).push(join(parent, entry.name));
    if (files.length >= SAMPLE_SIZE) break;
  }
  return files.slice(0, SAMPLE_SIZE);
}
