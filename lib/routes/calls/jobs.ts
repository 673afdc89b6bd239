// The calls that could do an access's job, and which of them get through the filters of this sandbox.
import { constants } from 'node:os';
import type { Access } from '../../specimen/access.js';
import { askOne, share } from '../asking.js';
import { Memo } from '../memo.js';
import { sortModels } from '../models.js';
import { CONFIRMED, type Permit } from '../permit.js';
import type { Asking, RouteContext } from '../route.js';
import type { Answer, Question } from '../sandbox.js';
import { encodeUnixAddress, listFamilies } from './address.js';
import { type Candidate, listCandidates } from './candidates.js';
import { listFileMethods } from './file-methods.js';
import { type Method, type Placeholder, UNMAPPED } from './method.js';
import { listPeerMethods } from './peer-methods.js';
import { encodeCalls, type RawArgument, type RawCall, readCalls } from './raw.js';

const { EBADF, EFAULT, ENOSYS } = constants.errno;

/** No process has this descriptor, so a call that is let through fails with EBADF. */
const UNOPENED = 0x7fff_fff0n;

/** A method, with the calls for each of its stages that no known filter stops. */
export interface Job extends Omit<Method, 'stages'> {
  readonly stages: readonly (readonly Candidate[])[];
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

/** False if the known filters stop every way to make the calls for an access. */
export function mayPassFilters(access: Access, context: RouteContext): boolean {
  return listJobs(access, context).some(({ stages }) => stages.every((stage) => stage.length > 0));
}

/** The first call that gets through on this kernel. Each is made with operands on which it must fail. */
export function* findPassing(
  candidates: readonly Candidate[],
  context: RouteContext,
): Asking<{ candidate: Candidate; permit: Permit } | undefined> {
  let unsettled: { candidate: Candidate; permit: Permit } | undefined;
  for (const candidate of candidates) {
    const question = trials.obtain(context.model, candidate, () =>
      share(
        encodeCalls(
          [toRawCall(candidate, { descriptor: UNOPENED, address: UNMAPPED, zeros: UNMAPPED })],
          context,
        ),
      ),
    );
    const { outcome, errno } = readCalls(yield* askOne(question));
    const { doubt } = candidate;
    // Where it must fail, success is a filter's "errno 0".
    const mustFail = candidate.args.some((value) => typeof value === 'string' || value === UNMAPPED);
    const passed =
      outcome === 'ok' ? !mustFail : outcome === 'failed' && (errno === EFAULT || errno === EBADF);
    if (passed) return { candidate, permit: CONFIRMED };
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

/** What a launcher's own filter does with the usual calls for an access, where ours let them through. */
export function* askLaunchersFilter(access: Access, context: RouteContext): Asking<Answer['outcome']> {
  for (const stage of context.view ? (listJobs(access, context)[0]?.stages ?? []) : []) {
    const usual = stage.filter(({ means }) => means === 'usual');
    const found = usual.length ? yield* findPassing(usual, context) : undefined;
    if (usual.length && !found?.permit.confirmed) return found ? 'unknown' : 'refused';
  }
  return 'allowed';
}

export function toRawCall(call: Candidate, given: Readonly<Record<Placeholder, RawArgument>>): RawCall {
  return { ...call, args: call.args.map((value) => (typeof value === 'bigint' ? value : given[value])) };
}
