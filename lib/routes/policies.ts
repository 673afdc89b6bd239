// Whether an access would work if every filter let its calls through: Landlock, SBPL, mounts and file modes.
import { accessSync, constants as files } from 'node:fs';
import { constants } from 'node:os';
import { join } from '../policy/disk.js';
import { AT_FDCWD } from '../policy/seccomp/calls.js';
import type { Access, Action } from '../specimen/access.js';
import { encodePath } from '../support/path-bytes.js';
import { parentDirectory } from '../support/paths.js';
import { askOne, share } from './asking.js';
import { askLaunchersFilter } from './calls/jobs.js';
import { encodeCalls, readCalls, toCString } from './calls/raw.js';
import { listLandlockLayers, predictLandlock } from './launcher/landlock.js';
import { Memo } from './memo.js';
import { predictBy, predictByLandlock, sortModels } from './models.js';
import { CONFIRMED, needBoth, type Permit, PREDICTED } from './permit.js';
import type { Asking, RefusedStep, RouteContext } from './route.js';
import type { Answer, Question } from './sandbox.js';
import type { FileAccess } from './sites.js';

const { EACCES, ENOENT } = constants.errno;
const WRITE_AND_SEARCH = files.W_OK | files.X_OK;

/** Opening a device or connecting to a socket would be noticed. */
const NEVER_ASKED: ReadonlySet<Action> = new Set(['ioctl', 'connectUnix']);
const MAKES_AN_ENTRY: ReadonlySet<Action> = new Set(['create', 'mkdir', 'symlink', 'mknod']);

/** Where the kernel is asked about making an entry: Landlock, mounts and modes treat all new names alike. */
export const UNUSED_NAME = '.policywitness-unused-name';

/** Whether the models leave any hope. It asks nothing, so try it on all that a route needs before `askPolicies`. */
export function predictPolicies(access: Access, context: RouteContext): Permit | undefined {
  const bySbpl = predictBy(sortModels(context).sbpl, access);
  // Behind a launcher, Landlock's rules bind to files that its model cannot see.
  return context.view ? bySbpl : bySbpl && needBoth(bySbpl, predictByLandlock(access, context));
}

/** The paths of `access` are the sandbox's. */
export function* askPolicies(
  access: Access,
  step: RefusedStep,
  context: RouteContext,
): Asking<Permit | undefined> {
  const predicted = predictPolicies(access, context);
  if (!predicted || !context.onKernel) return predicted && { ...predicted, confirmed: false };
  // The control has shown that the step's own access works where no policy is in the way.
  if (predicted.confirmed && access === step.access && !context.view) return CONFIRMED;

  const outcome = yield* askKernel(access, context);
  const profiled = sortModels(context).sbpl.length > 0;
  if (outcome === 'allowed') return profiled && predicted.doubt ? predicted : CONFIRMED;
  // A lowered profile may refuse what a Mac would allow.
  if (outcome === 'refused' && !profiled) return undefined;
  if (!(yield* askModes(access, context))) return undefined;
  if (!context.view || profiled) return needBoth(predicted, PREDICTED);
  // Behind a launcher, that leaves Landlock: the stack's own layers or, if the kernel was evasive, the launcher's.
  if (!('path' in access) || access.path.startsWith('@'))
    return needBoth(PREDICTED, predictByLandlock(access, context));
  const mayHaveLandlock = outcome === 'unknown' || listLandlockLayers(context).length > 0;
  return mayHaveLandlock ? yield* predictLandlock(access, undefined, context) : PREDICTED;
}

/** `unasked`: the question was not put, or a filter answered it. */
type KernelAnswer = Answer['outcome'] | 'unasked';

const makings = new Memo<string, Question>();

function* askKernel(access: Access, context: RouteContext): Asking<KernelAnswer> {
  if (!('path' in access) || NEVER_ASKED.has(access.action)) return 'unasked';
  if (access.action === 'link' && access.to === access.path)
    return yield* askFileMaking(access.path, context);
  const { outcome } = yield* askOne(toQuestion(access, context));
  // Some questions are the usual call itself, which a launcher's filter may refuse while it allows another.
  return outcome === 'refused' && (yield* askLaunchersFilter(access, context)) === 'refused'
    ? 'unasked'
    : outcome;
}

function toQuestion(access: FileAccess, context: RouteContext): Question {
  // `create` opens a file that is there.
  if (!MAKES_AN_ENTRY.has(access.action) || access.action === 'create')
    return { kind: 'access', access, pastFilters: true };
  const path = join(parentDirectory(access.path), UNUSED_NAME);
  const key = `${access.action} ${'type' in access && access.type} ${path}`;
  return makings.obtain(context, key, () =>
    share({ kind: 'access', access: { ...access, path }, pastFilters: true }),
  );
}

/** Landlock can be asked only about a removal and a making together, by a rename onto the same name. */
function* askFileMaking(path: string, context: RouteContext): Asking<KernelAnswer> {
  const outcome = yield* askKernel(
    { action: 'create', path: join(parentDirectory(path), UNUSED_NAME) },
    context,
  );
  if (outcome !== 'unknown') return outcome;
  return (yield* askKernel({ action: 'rename', path, to: path }, context)) === 'allowed'
    ? 'allowed'
    : 'unknown';
}

const modesOnHost = new Memo<string, boolean>();
const modesInside = new Memo<string, Question>();

/** False if the modes or the mount of its directory forbid adding or removing the entry. */
export function* askModes(access: Access, context: RouteContext): Asking<boolean> {
  const { action } = access;
  const changesDirectory =
    MAKES_AN_ENTRY.has(action) || ['unlink', 'rmdir', 'rename', 'link'].includes(action);
  if (!changesDirectory || !('path' in access)) return true;
  const directory = parentDirectory(action === 'link' && 'to' in access ? access.to : access.path);
  if (!context.view) return modesOnHost.obtain(context, directory, () => isWritable(directory));
  const question = modesInside.obtain(context, directory, () => {
    const args = [AT_FDCWD, toCString(directory), BigInt(WRITE_AND_SEARCH)];
    return share(encodeCalls([{ name: 'faccessat', entry: 'harness', args }], context));
  });
  const { errno } = readCalls(yield* askOne(question));
  return ![EACCES, ENOENT, constants.errno.EROFS].includes(errno);
}

function isWritable(directory: string): boolean {
  try {
    accessSync(encodePath(directory), WRITE_AND_SEARCH);
    return true;
  } catch (error) {
    // A route may make the directory on its way.
    return (error as NodeJS.ErrnoException).code === 'ENOENT';
  }
}
