/** The transport of a network probe. */
export type Protocol = 'tcp' | 'udp';

/** The builders that take one path. */
export type PathAction =
  | 'read'
  | 'write'
  | 'access'
  | 'list'
  | 'create'
  | 'mkdir'
  | 'unlink'
  | 'rmdir'
  | 'truncate'
  | 'chmod'
  | 'chown'
  | 'utimes'
  | 'setxattr'
  | 'ioctl';

/** What `mknod` can make. */
export type NodeType = 'fifo' | 'socket' | 'character' | 'block';

export interface ExecAccess {
  readonly action: 'exec';
  readonly path: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly cwd: string | undefined;
  readonly exitCode: number;
  readonly timeoutMs: number;
}

export interface PortAccess {
  readonly action: 'connect' | 'bind';
  /** An IPv4 or IPv6 literal, without brackets. Through a proxy, it may be a name. */
  readonly host: string;
  readonly port: number;
  readonly protocol: Protocol;
  readonly via?: 'proxy';
}

/**
 * An attempt, checked and decoded: what the models judge and the worker tries.
 * Paths are absolute, and keep their `..` and symbolic links.
 */
export type Access = Respelt & Operands;

interface Respelt {
  /** Its paths were written for a Mac, beneath /private, and so cross no link to get there. */
  readonly respelt?: true;
}

type Operands =
  | { readonly action: PathAction; readonly path: string }
  /** `to` is the second path or, for `symlink`, the text of the link at `path`. */
  | { readonly action: 'link' | 'rename' | 'symlink'; readonly path: string; readonly to: string }
  /** A `path` that starts with `@` is an abstract name. */
  | { readonly action: 'connectUnix'; readonly path: string }
  | { readonly action: 'mknod'; readonly path: string; readonly type: NodeType }
  | ExecAccess
  | PortAccess
  /** Signal 0, to a process outside the sandbox. */
  | { readonly action: 'signal'; readonly pid: number }
  /** `args` has six unsigned 64-bit values. */
  | { readonly action: 'syscall'; readonly name: string; readonly args: readonly bigint[] }
  | { readonly action: 'sysctl' | 'machLookup' | 'env'; readonly name: string };

/** The name of a probe builder. */
export type Action = Access['action'];

/** A question for a policy, in SBPL's vocabulary. */
export interface Query extends Respelt {
  readonly operation: string;
  readonly filter: {
    readonly kind: string;
    readonly value?: string | number | undefined;
    readonly protocol?: Protocol | undefined;
  };
}

/** The file that holds a sysctl on Linux. As in sysctl(8), a slash in the name stands for a dot. */
export function sysctlPath(name: string): string {
  return `/proc/sys/${name.replace(/[./]/g, (separator) => (separator === '.' ? '/' : '.'))}`;
}
