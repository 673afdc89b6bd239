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

/** A sandbox's mounts, beside the host's. Every path is absolute, with its links resolved. */
export interface MountTable {
  /** The mounts that no other covers, outermost first. */
  readonly mounts: readonly Mount[];
  findBacking(path: string): Backing;
  /** The host path that is at `path` once the mount that holds it is taken away; null if there is none. */
  findCovered(path: string): string | null;
  /** Every path of the sandbox that leads, or through an overlay may lead, to this entry of the host. */
  findPaths(hostPath: string): string[];
}
