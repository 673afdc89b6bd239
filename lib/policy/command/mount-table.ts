import { basename } from 'node:path';
import { listAncestors } from '../../support/paths.js';
import { words } from '../../support/words.js';
import { type FileSystemPath, findSource, type MountedPath, MountTree, rebase } from './mount-tree.js';
import { type MountLine, parseMountinfo } from './mountinfo.js';

/** One of a sandbox's mounts. */
export interface Mount {
  /** The mount point, inside the sandbox. */
  path: string;
  /** The kind of file system, such as `tmpfs`. */
  type: string;
  /** Whether it is mounted read-only. */
  readOnly: boolean;
  /** What is mounted there, as a path on the host; null if the host has none. */
  hostPath: string | null;
}

/** What holds a path of the sandbox. */
export interface Backing {
  readonly mount: Mount;
  /** The same entry on the host, whether or not it exists yet. */
  readonly hostPath: string | null;
  /**
   * `host`: a file system that the host has mounted too. `memory`: a tmpfs that only the sandbox has.
   * `overlay`: an overlay that only it has. `kernel`: its own procfs, sysfs, devpts and the like. `other`: the rest.
   */
  readonly storage: 'host' | 'memory' | 'overlay' | 'kernel' | 'other';
}

/** A path of the sandbox at which a mount has, or as an overlay may have, an entry of the host. */
export interface Placement {
  readonly path: string;
  readonly mount: Mount;
  /** The mounts that hide it, from the top down. */
  readonly covers: readonly Mount[];
}

/** A sandbox's mounts, beside the host's. Every path is absolute, with its links resolved. */
export interface MountTable {
  /** The mounts that no other covers, outermost first. */
  readonly mounts: readonly Mount[];
  findBacking(path: string): Backing;
  /** What is at `path` now, and then each time that the mount which holds it is taken away. */
  findStack(path: string): Backing[];
  /** Every path of the host that leads to the entry at `path`. The first is its backing's `hostPath`. */
  findHostPaths(path: string): string[];
  /** Every path of the sandbox that leads, or through an overlay may lead, to this entry of the host. */
  findPaths(hostPath: string): string[];
  /**
   * Those paths, and the ones that would be among them if their covers were unmounted.
   * `toChange` leaves out an overlay's lower layers, which no change reaches.
   */
  findPlacements(hostPath: string, toChange?: boolean): Placement[];
  /** Whether a mount, even a hidden one, is on this entry of the host. Then no path can remove or rename it. */
  isMountPoint(hostPath: string): boolean;
}

const MEMORY = new Set(['tmpfs', 'ramfs']);
const OVERLAYS = new Set(['overlay', 'fuse.fuse-overlayfs']);
const KERNEL = new Set(
  words(`proc sysfs devpts devtmpfs mqueue cgroup cgroup2 nsfs bpf debugfs tracefs securityfs selinuxfs configfs
  binfmt_misc pstore efivarfs fusectl hugetlbfs`),
);

export function isOverlay({ type }: { readonly type: string }): boolean {
  return OVERLAYS.has(type);
}

/**
 * Joins the texts of /proc/PID/mountinfo for a sandboxed process and for this one. Undefined where they do not
 * say what backs every path. After a plain `chroot` the root is not listed, and `hostRoot` must name it.
 */
export function parseMountTable(inside: string, host: string, hostRoot?: string): MountTable | undefined {
  const [insideLines, hostLines] = [parseMountinfo(inside), parseMountinfo(host)];
  const hostTop = hostLines && findRoot(hostLines);
  if (!insideLines || !hostTop) return undefined;
  const hostTree = new MountTree(hostTop, hostLines);
  if (hostRoot !== undefined && !findRoot(insideLines)) {
    const line = hostTree.findHolder(hostRoot);
    insideLines.unshift({ ...line, path: '/', root: findSource({ line, path: hostRoot })?.path });
  }
  const [top, ...overRoot] = insideLines.filter(({ path }) => path === '/');
  // A mount on top of a process's root is reached by `/..` alone, which no resolved path spells.
  if (!top || overRoot.length > 0) return undefined;
  return new JoinedMounts(new MountTree(top, insideLines), hostTree);
}

function findRoot(lines: readonly MountLine[]): MountLine | undefined {
  const roots = lines.filter(({ path }) => path === '/');
  return roots.find((line) => !roots.some((other) => other !== line && other.id === line.parentId));
}

class JoinedMounts implements MountTable {
  readonly mounts: readonly Mount[];
  readonly #inside: MountTree;
  readonly #host: MountTree;
  readonly #described = new Map<MountLine, Mount>();
  readonly #overlays: readonly MountLine[];

  constructor(inside: MountTree, host: MountTree) {
    this.#inside = inside;
    this.#host = host;
    this.#overlays = [...new Map(inside.lines.filter(isOverlay).map((line) => [line.device, line])).values()];
    this.mounts = inside.lines
      .filter((line) => inside.isVisible({ line, path: line.path }))
      .sort((a, b) => (a.path < b.path ? -1 : 1))
      .map((line) => this.#describe(line));
  }

  findBacking(path: string): Backing {
    return this.#back({ line: this.#inside.findHolder(path), path });
  }

  findStack(path: string): Backing[] {
    return this.#inside.findStack(path).map((line) => this.#back({ line, path }));
  }

  findHostPaths(path: string): string[] {
    return this.#findOnHost({ line: this.#inside.findHolder(path), path });
  }

  findPaths(hostPath: string): string[] {
    return listPaths(this.#findInside(hostPath).filter((place) => this.#inside.isVisible(place)));
  }

  findPlacements(hostPath: string, toChange = false): Placement[] {
    return this.#findInside(hostPath, toChange).map(({ line, path }) => {
      const stack = this.#inside.findStack(path, line);
      return {
        path,
        mount: this.#describe(line),
        covers: stack.slice(0, -1).map((cover) => this.#describe(cover)),
      };
    });
  }

  isMountPoint(hostPath: string): boolean {
    const source = this.#findSource(hostPath);
    return source !== undefined && this.#inside.isMountPoint(source);
  }

  #findSource(hostPath: string): FileSystemPath | undefined {
    return findSource({ line: this.#host.findHolder(hostPath), path: hostPath });
  }

  #findInside(hostPath: string, toChange = false): MountedPath[] {
    const source = this.#findSource(hostPath);
    if (!source) return [];
    return [source, ...this.#guessOverlaid(source, toChange)].flatMap((entry) =>
      this.#inside.findMounted(entry),
    );
  }

  /** An overlay's options name its layers as its maker saw them, so any directory above the entry may be one. */
  #guessOverlaid({ device, path }: FileSystemPath, toChange: boolean): FileSystemPath[] {
    return this.#overlays
      .filter((overlay) => overlay.device !== device)
      .flatMap((overlay) =>
        [path, ...listAncestors(path)]
          .filter((layer) => !toChange || mayBeUpper(layer, overlay))
          .map((layer) => ({ device: overlay.device, path: rebase(path, layer, '/') })),
      );
  }

  #findOnHost(place: MountedPath): string[] {
    const source = findSource(place);
    if (!source) return [];
    const paths = listPaths(this.#host.findMounted(source).filter((found) => this.#host.isVisible(found)));
    return paths.includes(place.path) ? [...new Set([place.path, ...paths])] : paths;
  }

  #back(place: MountedPath): Backing {
    const { line } = place;
    const storage = this.#host.hasDevice(line.device) ? 'host' : classifyPrivate(line);
    return { mount: this.#describe(line), hostPath: this.#findOnHost(place)[0] ?? null, storage };
  }

  #describe(line: MountLine): Mount {
    const { path, type, readOnly } = line;
    let mount = this.#described.get(line);
    if (!mount) {
      mount = { path, type, readOnly, hostPath: this.#findOnHost({ line, path })[0] ?? null };
      this.#described.set(line, mount);
    }
    return mount;
  }
}

/** Only the last name is compared. It says nothing if it is a descriptor's number or a dot, or the layer is a root. */
function mayBeUpper(layer: string, { type, upper }: MountLine): boolean {
  if (upper === undefined) return type !== 'overlay';
  const name = basename(upper);
  return (
    layer === '/' ||
    /^(\d*|\.\.?)$/.test(name) ||
    name.replaceAll('\\', '') === basename(layer).replaceAll('\\', '')
  );
}

function listPaths(places: readonly MountedPath[]): string[] {
  return [...new Set(places.map(({ path }) => path))];
}

function classifyPrivate(line: MountLine): Backing['storage'] {
  if (MEMORY.has(line.type)) return 'memory';
  if (isOverlay(line)) return 'overlay';
  return KERNEL.has(line.type) ? 'kernel' : 'other';
}
