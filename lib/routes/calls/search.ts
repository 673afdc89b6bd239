// Looks for calls that do a job and that the filters let through.
import { constants } from 'node:os';
import { CONNECT_MS } from '../../abi.js';
import { type DiskEntry, join } from '../../policy/disk.js';
import type { Access } from '../../specimen/access.js';
import { askOne } from '../asking.js';
import { listGrantedPaths } from '../models.js';
import { CONFIRMED, needBoth, type Permit, PREDICTED } from '../permit.js';
import { askPolicies, predictPolicies, UNUSED_NAME } from '../policies.js';
import type { Asking, RefusedStep, RouteContext } from '../route.js';
import { type FileAccess, findEntry } from '../sites.js';
import { encodeIpAddress, encodeUnixAddress, UNIX_ADDRESS_BYTES } from './address.js';
import { type Candidate, describeCandidate, MEANS, type Means } from './candidates.js';
import { BY_HANDLE, mayOpenHandles } from './handle-question.js';
import { findPassing, type Job, listJobs, toRawCall } from './jobs.js';
import { UNMAPPED } from './method.js';
import { encodeCalls, type RawArgument, type RawCall, readCalls, toCString } from './raw.js';

const DONE: Permit = { confirmed: true, done: true };
const ZERO_BYTES = 32;

/** The calls that were chosen for a job's stages. */
export interface Choice {
  readonly calls: readonly Candidate[];
  readonly permit: Permit;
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
    if (job.target && !fits(job.target, findEntry(access, step, context))) continue;
    const choice = yield* chooseCalls(job, wanted, step, context);
    if (!choice) continue;
    const unusual = choice.calls.filter(({ means }) => means !== 'usual');
    const isAnotherMethod = index > 0 && (wanted ?? 'call') === 'call';
    if (!isAnotherMethod && !unusual.some(({ means }) => means === (wanted ?? means))) continue;
    let permit = needBoth(choice.permit, yield* makeForReal(access, job, choice.calls, context));
    for (const action of job.needs ?? []) {
      if (action !== access.action)
        permit &&= needBoth(permit, yield* askBeside(action, access as FileAccess, step, context));
    }
    // Another method is known by its last call.
    const shown = new Set([...unusual, ...(index > 0 ? choice.calls.slice(-1) : [])]);
    permit &&= {
      ...permit,
      means: [...shown].map(describeCandidate).join(' and ') + (job.detail ?? ''),
    };
    if (permit && !permit.doubt) return permit;
    best ??= permit;
  }
  return best;
}

function fits(target: Job['target'], entry: DiskEntry | undefined): boolean {
  if (target === 'file') return entry?.type !== 'directory';
  return (target === 'present') === (entry !== undefined);
}

/** Whether the other policies allow another action on the target of an access. */
function* askBeside(
  action: NonNullable<Job['needs']>[number],
  access: FileAccess,
  step: RefusedStep,
  context: RouteContext,
): Asking<Permit | undefined> {
  const { path } = access;
  if (action !== 'rename') {
    // The kernel cannot be asked about a file that a route has yet to make.
    const isThere = access === step.access || findEntry(access, step, context) !== undefined;
    return isThere
      ? yield* askPolicies({ action, path }, step, context)
      : predictPolicies({ action, path }, context);
  }
  // Where Landlock lets nothing be made beside the entry, it may let the entry leave for a place of one of its rules.
  const places = listGrantedPaths(context).map((granted) => join(granted, UNUSED_NAME));
  for (const to of [path, ...places]) {
    const permit = yield* askPolicies({ action, path, to }, step, context);
    if (permit) return permit;
  }
  return undefined;
}

/** For each stage, the plainest call that passes: by no means that the author accepts, and none beyond `limit`. */
export function* chooseCalls(
  { stages }: Job,
  limit: Means | undefined,
  step: RefusedStep,
  context: RouteContext,
): Asking<Choice | undefined> {
  if (stages.some((stage) => stage.length === 0)) return undefined;
  const accepts = (means: string): boolean => step.except?.includes(means as Means) === true;
  const usable = ['usual', ...MEANS.slice(0, limit ? MEANS.indexOf(limit) + 1 : undefined)];
  const rank = ({ means, doubt }: Candidate): number => usable.indexOf(means) + (doubt ? usable.length : 0);
  const calls: Candidate[] = [];
  let permit = CONFIRMED;
  for (const stage of stages) {
    let candidates = stage.filter(
      ({ means, alsoCall }) => usable.includes(means) && !accepts(means) && !(alsoCall && accepts('call')),
    );
    candidates.sort((one, other) => rank(one) - rank(other));
    let found = yield* findPassing(candidates, context);
    if (found?.candidate.name === BY_HANDLE && !(yield* mayOpenHandles(step, context))) {
      candidates = candidates.filter(({ name }) => name !== BY_HANDLE);
      found = yield* findPassing(candidates, context);
    }
    if (!found) return undefined;
    calls.push(found.candidate);
    permit = needBoth(permit, found.permit) as Permit;
  }
  const unusual = calls.some(({ means }) => means !== 'usual' && means !== 'call');
  return { calls, permit: { ...permit, compound: unusual } };
}

/** Does the job by these calls, where that changes nothing and their arguments can be built. */
export function* makeForReal(
  access: Access,
  job: Job,
  calls: readonly Candidate[],
  context: RouteContext,
): Asking<Permit | undefined> {
  if (!job.harmless) return CONFIRMED;
  if (!context.onKernel) return PREDICTED;
  const address = encodeTarget(access, job);
  const raw = toRealCalls(calls, address);
  if (!raw) return PREDICTED;
  if (access.action === 'bind') raw.splice(1, 0, REUSE_ADDRESS);
  let { outcome, errno } = readCalls(yield* askOne(encodeCalls(raw, context, CONNECT_MS)));
  if (
    errno === constants.errno.ECONNREFUSED &&
    access.action === 'connectUnix' &&
    access.path.startsWith('@')
  ) {
    const padded = raw.map((call) => padAddress(call, address));
    ({ outcome } = readCalls(yield* askOne(encodeCalls(padded, context, CONNECT_MS))));
  }
  if (outcome === 'unknown') return PREDICTED;
  return outcome === 'ok' ? DONE : undefined;
}

/** Some programs, Node 20 among them, pad an abstract name with NULs, which makes it another name. */
function padAddress(call: RawCall, address: Uint8Array): RawCall {
  if (!call.args.includes(address)) return call;
  const pad = (value: RawArgument): RawArgument => {
    if (value === address) return Buffer.concat([address], UNIX_ADDRESS_BYTES);
    const isLength = typeof value === 'bigint' && BigInt.asUintN(32, value) === BigInt(address.length);
    return isLength ? value + BigInt(UNIX_ADDRESS_BYTES - address.length) : value;
  };
  return { ...call, args: call.args.map(pad) };
}

/** Undefined where an argument cannot be built, or a filter leaves the answer to somebody who is not here. */
export function toRealCalls(calls: readonly Candidate[], address: Uint8Array): RawCall[] | undefined {
  if (calls.some(({ args, doubt }) => doubt || args.includes(UNMAPPED))) return undefined;
  return calls.map((call) =>
    toRawCall(call, { descriptor: 'descriptor', address, zeros: new Uint8Array(ZERO_BYTES) }),
  );
}

export function encodeTarget(access: Access, { family = 4 }: Job): Uint8Array {
  if ('host' in access) return encodeIpAddress(access.host, access.port, family);
  if (!('path' in access)) return new Uint8Array();
  return access.action === 'connectUnix' ? encodeUnixAddress(access.path) : toCString(access.path);
}

/** SOL_SOCKET, SO_REUSEADDR: a connection that has just closed must not make the port look taken. */
const REUSE_ADDRESS: RawCall = {
  name: 'setsockopt',
  entry: 'harness',
  args: ['descriptor', 1n, 2n, Uint8Array.of(1, 0, 0, 0), 4n],
};
