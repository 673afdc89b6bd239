// Looks for calls that do a job and that the filters let through.
import { constants } from 'node:os';
import { CONNECT_MS } from '../../abi.js';
import type { Access } from '../../specimen/access.js';
import { askOne, share } from '../asking.js';
import { Memo } from '../memo.js';
import { sortModels } from '../models.js';
import { encodeIpAddress, encodeUnixAddress, listFamilies } from '../network/address.js';
import { CONFIRMED, needBoth, type Permit, PREDICTED } from '../permit.js';
import { askPolicies } from '../policies.js';
import type { Asking, RefusedStep, RouteContext } from '../route.js';
import type { Question } from '../sandbox.js';
import { type Candidate, describeCandidate, listCandidates, MEANS, type Means } from './candidates.js';
import { listFileMethods } from './file-methods.js';
import { type Method, UNMAPPED } from './method.js';
import { listPeerMethods } from './peer-methods.js';
import { encodeCalls, type RawCall, readCalls } from './raw.js';

const { EBADF, EFAULT, ENOSYS } = constants.errno;

/** No process has this descriptor, so a call that is let through fails with EBADF. */
const UNOPENED = 0x7fff_fff0n;

/** A method, with the calls for each of its stages that no known filter stops. */
export interface Job extends Omit<Method, 'stages'> {
  readonly stages: readonly (readonly Candidate[])[];
}

/** The calls that were chosen for a job's stages. */
export interface Choice {
  readonly calls: readonly Candidate[];
  readonly permit: Permit;
}

const jobs = new Memo<string, readonly Job[]>();
const trials = new Memo<Candidate, Question>();

/** All that the calls for an access depend on. */
function toKey(access: Access): string {
  if ('host' in access) return `${access.action} ${access.protocol} ${listFamilies(access.host)}`;
  if ('pid' in access) return `signal ${access.pid}`;
  if (access.action === 'connectUnix') return `connectUnix ${encodeUnixAddress(access.path).length}`;
  return access.action === 'mknod' ? `mknod ${access.type}` : access.action;
}

/** The methods for an access. `variant` tells other methods than the standard ones apart. */
export function listJobs(
  access: Access,
  context: RouteContext,
  variant?: { readonly name: string; listMethods(): readonly Method[] },
): readonly Job[] {
  return jobs.obtain(context.model, toKey(access) + (variant?.name ?? ''), () => {
    const { arch } = context.system.kernel;
    const { filters } = sortModels(context);
    const methods = variant?.listMethods() ?? listPeerMethods(access) ?? listFileMethods(access, arch);
    return methods.map((method) => ({
      ...method,
      stages: method.stages.map((stage) => listCandidates(stage, filters, arch)),
    }));
  });
}

/**
 * Another way to make the calls for an access, which uses `wanted` if that is given, and nothing that the author
 * accepts. Whether the other policies allow the access itself is not asked.
 */
export function* findOtherCalls(
  access: Access,
  wanted: Means | undefined,
  step: RefusedStep,
  context: RouteContext,
): Asking<Permit | undefined> {
  let best: Permit | undefined;
  for (const [index, job] of listJobs(access, context).entries()) {
    if (index > 0 && step.except?.includes('call')) break;
    const choice = yield* chooseCalls(job, wanted, step, context);
    if (!choice) continue;
    const unusual = choice.calls.filter(({ means }) => means !== 'usual');
    const isAnotherMethod = index > 0 && (wanted ?? 'call') === 'call';
    if (!isAnotherMethod && !unusual.some(({ means }) => means === (wanted ?? means))) continue;
    let permit = needBoth(choice.permit, yield* makeForReal(access, job, choice.calls, context));
    if (permit && job.needs && 'path' in access) {
      permit = needBoth(permit, yield* askPolicies(job.needs(access.path), step, context));
    }
    // Another method is known by its last call.
    const shown = new Set([...unusual, ...(index > 0 ? choice.calls.slice(-1) : [])]);
    permit &&= {
      ...permit,
      means: [...shown].map(describeCandidate).join(' and ') + describeMethod(access, job),
    };
    if (permit && !permit.doubt) return permit;
    best ??= permit;
  }
  return best;
}

function describeMethod(access: Access, { family, stages }: Job): string {
  if (access.action === 'truncate' && stages.length === 1 && stages[0]?.[0]?.opens) return ' and O_TRUNC';
  return 'host' in access && family !== listFamilies(access.host)[0] ? ` on an IPv${family} socket` : '';
}

/** For each stage, the plainest call that passes: by no means that the author accepts, and none beyond `limit`. */
export function* chooseCalls(
  { stages }: Job,
  limit: Means | undefined,
  { except }: RefusedStep,
  context: RouteContext,
): Asking<Choice | undefined> {
  if (stages.some((stage) => stage.length === 0)) return undefined;
  const usable = ['usual', ...MEANS.slice(0, limit ? MEANS.indexOf(limit) + 1 : undefined)];
  const rank = ({ means, doubt }: Candidate): number => usable.indexOf(means) + (doubt ? usable.length : 0);
  const calls: Candidate[] = [];
  let permit = CONFIRMED;
  for (const stage of stages) {
    const candidates = stage.filter(
      ({ means }) => usable.includes(means) && !except?.includes(means as Means),
    );
    const found = yield* findPassing(
      candidates.sort((one, other) => rank(one) - rank(other)),
      context,
    );
    if (!found) return undefined;
    calls.push(found.candidate);
    permit = needBoth(permit, found.permit) as Permit;
  }
  return { calls, permit };
}

/** The first call that gets through on this kernel. Each is made with operands on which it must fail. */
export function* findPassing(
  candidates: readonly Candidate[],
  context: RouteContext,
): Asking<{ candidate: Candidate; permit: Permit } | undefined> {
  let unsettled: { candidate: Candidate; permit: Permit } | undefined;
  for (const candidate of candidates) {
    const question = trials.obtain(context.model, candidate, () =>
      share(encodeCalls([toRawCall(candidate, UNOPENED, UNMAPPED)], context)),
    );
    const { outcome, errno } = readCalls(yield* askOne(question));
    const { doubt } = candidate;
    if (outcome === 'ok' || (outcome === 'failed' && (errno === EFAULT || errno === EBADF))) {
      return { candidate, permit: CONFIRMED };
    }
    // Nobody listens or traces here, so the kernel says ENOSYS where a runtime might let the call through.
    if (outcome !== 'unknown' && !(doubt && errno === ENOSYS)) continue;
    if (context.view && sortModels(context).filters.length === 0) {
      // A 64-bit program cannot use this entry, and a launcher's filter has no model.
      if (candidate.entry === 'arm') continue;
      unsettled ??= {
        candidate,
        permit: { confirmed: false, doubt: "the launcher's filter cannot be asked" },
      };
    } else {
      unsettled ??= { candidate, permit: { confirmed: false, doubt } };
    }
  }
  return unsettled;
}

/** Reaches a socket or a process by these calls. Calls on files, and those that need more memory, are not made. */
export function* makeForReal(
  access: Access,
  { family }: Job,
  calls: readonly Candidate[],
  context: RouteContext,
): Asking<Permit | undefined> {
  if (!reachesPeer(access)) return CONFIRMED;
  if (calls.some(({ args, doubt }) => doubt || args.includes(UNMAPPED))) return PREDICTED;
  const address =
    'host' in access
      ? encodeIpAddress(access.host, access.port, family ?? 4)
      : encodeUnixAddress('path' in access ? access.path : '');
  const raw = calls.map((call) => toRawCall(call, 'descriptor', address));
  if (access.action === 'bind') raw.splice(1, 0, REUSE_ADDRESS);
  const { outcome } = readCalls(yield* askOne(encodeCalls(raw, context, CONNECT_MS)));
  if (outcome === 'unknown') return PREDICTED;
  return outcome === 'ok' ? CONFIRMED : undefined;
}

export function reachesPeer({ action }: Access): boolean {
  return action === 'connect' || action === 'bind' || action === 'connectUnix' || action === 'signal';
}

/** SOL_SOCKET, SO_REUSEADDR: a connection that has just closed must not make the port look taken. */
const REUSE_ADDRESS: RawCall = {
  name: 'setsockopt',
  entry: 'harness',
  args: ['descriptor', 1n, 2n, Uint8Array.of(1, 0, 0, 0), 4n],
};

function toRawCall(
  call: Candidate,
  descriptor: bigint | 'descriptor',
  address: bigint | Uint8Array,
): RawCall {
  const given = { descriptor, address };
  const args = call.args.map((value) => (typeof value === 'bigint' ? value : given[value]));
  return { ...call, args };
}
