import { listAncestors } from '../../support/paths.js';
import type { MountLine } from './mountinfo.js';

/** An entry, named in a way that holds in every mount namespace. */
export interface FileSystemPath {
  readonly device: string;
  readonly path: string;
}

/** A path at which a mount has an entry. Another mount may cover it. */
export interface MountedPath {
  readonly line: MountLine;
  readonly path: string;
}

/** The mounts of one process, which paths cross as they do in the kernel. */
export class MountTree {
  readonly root: MountLine;
  readonly lines: readonly MountLine[];
  /** By the parent's id, then by mount point. */
  readonly #children = new Map<string, Map<string, MountLine>>();
  /** By device, then by root. */
  readonly #sources = new Map<string, Map<string, MountLine[]>>();

  /** The entries that have a mount on them, as `device path`. */
  readonly #mountPoints = new Set<string>();

  constructor(root: MountLine, lines: readonly MountLine[]) {
    this.root = root;
    this.lines = lines;
    const byId = new Map(lines.map((line) => [line.id, line]));
    for (const line of lines) {
      // After a chroot, the mount that holds the root is not listed, though its children are.
      if (line !== root) this.#attach(line, byId.get(line.parentId) ?? root);
      if (line.root === undefined) continue;
      const roots = obtain(this.#sources, line.device, () => new Map<string, MountLine[]>());
      obtain(roots, line.root, () => []).push(line);
    }
  }

  hasDevice(device: string): boolean {
    return this.#sources.has(device);
  }

  isMountPoint({ device, path }: FileSystemPath): boolean {
    return this.#mountPoints.has(`${device} ${path}`);
  }

  /** The mount that holds a path, if those in `removed` were unmounted. */
  findHolder(path: string, removed?: ReadonlySet<MountLine>): MountLine {
    let holder = this.root;
    for (let end = 0; end < path.length; ) {
      const slash = path.indexOf('/', end + 1);
      end = slash < 0 ? path.length : slash;
      const prefix = path.slice(0, end);
      for (;;) {
        const child = prefix === '/' ? undefined : this.#children.get(holder.id)?.get(prefix);
        if (!child || removed?.has(child)) break;
        holder = child;
      }
    }
    return holder;
  }

  /** The mounts that hold a path as each in turn is unmounted, down to `last` or the root. */
  findStack(path: string, last = this.root): MountLine[] {
    const stack = new Set<MountLine>();
    while (!stack.has(last) && !stack.has(this.root)) stack.add(this.findHolder(path, stack));
    return [...stack];
  }

  /** Where the mounts have this entry, from the mount of the narrowest part to that of the widest. */
  findMounted({ device, path }: FileSystemPath): MountedPath[] {
    const roots = this.#sources.get(device);
    if (!roots) return [];
    return [path, ...listAncestors(path)].flatMap((root) =>
      (roots.get(root) ?? []).map((line) => ({ line, path: rebase(path, root, line.path) })),
    );
  }

  isVisible({ line, path }: MountedPath): boolean {
    return this.findHolder(path) === line;
  }

  #attach(line: MountLine, parent: MountLine): void {
    obtain(this.#children, parent.id, () => new Map()).set(line.path, line);
    const point = findSource({ line: parent, path: line.path });
    if (point) this.#mountPoints.add(`${point.device} ${point.path}`);
  }
}

/** What a mount has at a path that lies in it. */
export function findSource({ line, path }: MountedPath): FileSystemPath | undefined {
  if (line.root === undefined) return undefined;
  return { device: line.device, path: rebase(path, line.path, line.root) };
}

/** The path that is to `to` as `path` is to `from`, which holds it. */
export function rebase(path: string, from: string, to: string): string {
  if (path === from) return to;
  return (to === '/' ? '' : to) + (from === '/' ? path : path.slice(from.length));
}

function obtain<Value>(map: Map<string, Value>, key: string, make: () => Value): Value {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}
