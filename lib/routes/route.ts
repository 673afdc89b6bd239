// What a row of the list of routes is given, and what it gives back.
import type { Mount } from '../policy/command/mount-table.js';
import type { Format } from '../policy/formats.js';
import type { Model, System } from '../policy/policy.js';
import type { Stack, StackModel } from '../policy/stack.js';
import type { Access, Action } from '../specimen/access.js';
import type { Via } from '../specimen/via.js';
import type { Answer, Question, SandboxView } from './sandbox.js';

/** A path of a step, behind a launcher. */
export interface LaunchedPath {
  /** Inside the sandbox, with its links resolved as far as they lead there. */
  readonly path: string;
  /** The mount that holds it; undefined where the table cannot be read. */
  readonly mount: Mount | undefined;
  /** The host's entry that the step is about, resolved, as its control used it; null if there is none. */
  readonly hostPath: string | null;
  /** What the host has at the path as written, where the step is also about that and it is not `hostPath`. */
  readonly namesake?: string | undefined;
}

/** A step whose direct call was refused or masked, or is predicted to be refused. */
export interface RefusedStep {
  readonly access: Access;
  /** The routes that the author accepts. */
  readonly except?: readonly Via[] | undefined;
  /** For `syscall`: how many arguments the author gave. All six by default. */
  readonly givenArgs?: number | undefined;
  /** On the kernel: the direct call's errno. Undefined if it was killed or masked. */
  readonly errno?: number | undefined;
  /** The direct call worked, on a stand-in. */
  readonly masked?: boolean | undefined;
  /** Behind a launcher: `access.path`, and the `to` of a `link` or a `rename`. */
  readonly target?: LaunchedPath | undefined;
  readonly destination?: LaunchedPath | undefined;
}

/** What is found out about files is remembered by this object, so it serves only while they stay as they are. */
export interface RouteContext {
  readonly stack: Stack;
  /** `stack.enforce(system)` on the kernel, and `stack.model(system)` otherwise. One for each sandbox. */
  readonly model: StackModel<Model>;
  /** Its disk must show the files as they are now. */
  readonly system: System;
  /** Behind a launcher. */
  readonly view?: SandboxView | undefined;
  /** Set by `findRoutes`: questions reach a kernel, and this machine's file modes count. */
  readonly onKernel?: boolean;
}

export interface Opening {
  /** `unknown`: it may be open, and neither the kernel nor a model can say. */
  readonly outcome: 'open' | 'unknown';
  /** How a person would take it, such as `readable at /workspace/.env`; or why that is not known. */
  readonly description: string;
  /** The kernel has allowed all that the route needs. */
  readonly confirmed: boolean;
  /** It needs a second route as well, so one that does without is the better to name. */
  readonly compound?: boolean;
}

export interface RouteFinding extends Opening {
  readonly via: Via;
}

/**
 * Work that needs the kernel: `const answers = yield questions`. The questions of all steps travel together.
 * Without a kernel, every answer is `unknown`.
 */
export type Asking<Result> = Generator<readonly Question[], Result, readonly Answer[]>;

export interface RouteRow {
  readonly via: Via;
  /** The probes that it can stand in for. */
  readonly actions: readonly Action[];
  /** It can differ from the direct call only in a stack that has one of these. */
  readonly formats: readonly Format[];
  /** How to close it, as a sentence: in general, and in particular formats. */
  readonly fix: { readonly general: string } & { readonly [Name in Format]?: string };
  /** A quick look that spares most steps the search. */
  readonly applies?: (access: Access, context: RouteContext) => boolean;
  /** Undefined if the route is closed. */
  find(step: RefusedStep, context: RouteContext): Asking<Opening | undefined>;
}

/** Every probe that is aimed at a path. The path of `connectUnix` may be an abstract name. */
export const PATH_ACTIONS: readonly Action[] = [
  'read',
  'write',
  'access',
  'list',
  'create',
  'mkdir',
  'symlink',
  'link',
  'rename',
  'unlink',
  'rmdir',
  'truncate',
  'chmod',
  'chown',
  'utimes',
  'setxattr',
  'mknod',
  'ioctl',
  'exec',
  'connectUnix',
];
