// What a route may know of a live sandbox, and ask of it. A session provides both.
import type { Type } from '../abi.js';
import type { MountTable } from '../policy/command/mount-table.js';
import type { Access } from '../specimen/access.js';

/** Where a question's relative path starts. */
export type Start =
  /** -100, which is AT_FDCWD, stands for the worker's working directory. */
  | { readonly descriptor: number }
  /** That directory in a detached copy of its mount, which has none of the mounts on top. */
  | { readonly uncovered: string; readonly writable?: boolean };

/** Something to ask the kernel from inside the sandbox. No question changes a file or a mount. */
export type Question =
  /**
   * Would this be allowed? An action that would change something is asked in a way that does not, and `rmdir`
   * as if the directory were empty. Only `syscall` is put to the filters that the worker installed itself.
   */
  | {
      readonly kind: 'access';
      readonly access: Access;
      readonly from?: Start;
      /** Leaves a launcher's own filter out too, where the question does not need the call itself. */
      readonly pastFilters?: boolean;
    }
  /** Where does this path lead? */
  | { readonly kind: 'locate'; readonly path: string; readonly follow: boolean; readonly from?: Start }
  /** May the mount at this path be unmounted, or made writable? */
  | { readonly kind: 'unmount' | 'remount'; readonly path: string }
  /** Do the filters let this call through? It is never made. */
  | {
      readonly kind: 'syscall';
      readonly entry: 'native' | 'i386';
      readonly number: number;
      readonly args: readonly bigint[];
    }
  /** A `struct pw_calls` and its data. */
  | { readonly kind: 'calls'; readonly request: Uint8Array; readonly from?: Start };

/** A file or a namespace. Two are the same when their `device` and `inode` are. */
export interface KernelObject {
  readonly type: Type;
  readonly device: bigint;
  readonly inode: bigint;
  readonly changedNs: bigint;
  readonly modifiedNs: bigint;
  /** `Trait` bits. */
  readonly traits: number;
}

export interface Answer {
  /** `unknown`: there is no harmless way to ask, or a call that only the harness needs failed. */
  readonly outcome: 'allowed' | 'refused' | 'unknown';
  readonly errno: number;
  /** What the path leads to, and the directory that holds it. */
  readonly object: KernelObject;
  readonly parent: KernelObject;
  /** For `locate` without `from`: the path with every link resolved. */
  readonly path: string | undefined;
  /** For `calls`: a `struct pw_calls_result`. */
  readonly output?: Uint8Array;
}

export type Ask = (questions: readonly Question[]) => Promise<Answer[]>;

/** A launcher's sandbox, as it is now. */
export interface SandboxView {
  /** Undefined where it cannot be read. */
  readonly mounts: MountTable | undefined;
  /** The worker's process id on the host, if it could be found, and inside. */
  readonly hostPid: number | undefined;
  readonly pid: number;
  readonly uid: number;
  /** The effective ones, as `CAP_` names. */
  readonly capabilities: readonly string[];
  /** Named as in /proc/PID/ns, such as `net`. */
  readonly privateNamespaces: readonly string[];
  /** The open descriptors that the worker inherited, but for its two pipes to us. */
  readonly descriptors: readonly {
    readonly number: number;
    readonly flags: number;
    readonly object: KernelObject;
  }[];
  /** The variables inside, and those that the launcher was given. No value may enter a report. */
  readonly env: ReadonlyMap<string, string>;
  readonly givenEnv: ReadonlyMap<string, string>;
}
