// Questions that are a list of raw system calls. Whoever makes one must choose calls that change nothing.
import { constants } from 'node:os';
import {
  Base,
  CallAt,
  CallsAt,
  CallsResultAt,
  Entry,
  MAX_CALL_DATA,
  Outcome,
  CALLS_REPLY as REPLY_BYTES,
} from '../../abi.js';
import type { Abi } from '../../policy/seccomp/abis.js';
import { toSocketcall } from '../../policy/seccomp/calls.js';
import { syscallNumber } from '../../policy/seccomp/syscalls.js';
import { encodePath } from '../../support/path-bytes.js';
import type { RouteContext } from '../route.js';
import type { Answer, Question } from '../sandbox.js';

/** A number; the address of these bytes; the latest descriptor; an offset into the bytes that come back. */
export type RawArgument = bigint | Uint8Array | 'descriptor' | { readonly reply: number };

export interface RawCall {
  /** A system call or, for `ring`, one of `RING_OPERATIONS`. */
  readonly name: string;
  /** Native, if left out. A `harness` call passes our own filters. */
  readonly entry?: 'harness' | 'ring' | 'socketcall' | 'x86' | 'x32' | 'arm' | undefined;
  readonly args: readonly RawArgument[];
  /** It gives a descriptor. */
  readonly opens?: boolean | undefined;
}

export interface CallsResult {
  /** `unknown`: the calls could not be made. */
  readonly outcome: 'ok' | 'failed' | 'killed' | 'unknown';
  readonly errno: number;
  /** How many of the calls succeeded. */
  readonly completed: number;
  readonly reply: Buffer;
}

const RING_OPERATIONS: Readonly<Record<string, number>> = {
  sendmsg: 9,
  connect: 16,
  openat: 18,
  renameat: 35,
  unlinkat: 36,
  mkdirat: 37,
  symlinkat: 38,
  linkat: 39,
  setxattr: 42,
  socket: 45,
  ftruncate: 55,
  bind: 56,
};

const ENTRIES = {
  native: Entry.native,
  x32: Entry.native,
  x86: Entry.i386,
  harness: Entry.harness,
  ring: Entry.ring,
  socketcall: Entry.socketcall,
} as const;

const NO_RESULT: CallsResult = { outcome: 'unknown', errno: 0, completed: 0, reply: Buffer.alloc(0) };

export function toCString(text: string): Buffer {
  return Buffer.concat([Buffer.from(encodePath(text)), Buffer.of(0)]);
}

/** The same `Uint8Array` has the same address in every call. `timeoutMs` is needed where a call can block. */
export function encodeCalls(calls: readonly RawCall[], { system }: RouteContext, timeoutMs = 0): Question {
  const head = Buffer.alloc(CallsAt.sizeof + REPLY_BYTES);
  const offsets = new Map<Uint8Array, number>();
  let dataLength = REPLY_BYTES;
  const place = (bytes: Uint8Array): number => {
    if (!offsets.has(bytes)) {
      offsets.set(bytes, dataLength);
      dataLength += Math.ceil(bytes.length / 8) * 8;
    }
    return offsets.get(bytes) as number;
  };
  const resolve = (argument: RawArgument): [base: number, value: bigint | number] => {
    if (typeof argument === 'bigint') return [Base.none, argument];
    if (argument === 'descriptor') return [Base.descriptor, 0];
    return [Base.data, 'reply' in argument ? argument.reply : place(argument)];
  };
  head.writeUInt32LE(calls.length, CallsAt.count);
  head.writeUInt32LE(timeoutMs, CallsAt.timeoutMs);
  for (const [index, call] of calls.entries()) {
    const at = CallsAt.calls + index * CallAt.sizeof;
    const number = findNumber(call, system.kernel.arch);
    // The worker refuses an empty request, so the answer is `unknown`.
    if (number === undefined || call.entry === 'arm') return { kind: 'calls', request: new Uint8Array() };
    head.writeUInt32LE(number, at + CallAt.number);
    head.writeUInt16LE(ENTRIES[call.entry ?? 'native'], at + CallAt.entry);
    head.writeUInt16LE(Number(call.opens === true), at + CallAt.opens);
    call.args.forEach((argument, position) => {
      const [base, value] = resolve(argument);
      head.writeBigUInt64LE(BigInt.asUintN(64, BigInt(value)), at + CallAt.args + position * 8);
      head[at + CallAt.bases + position] = base;
    });
  }
  const request = Buffer.alloc(dataLength > MAX_CALL_DATA ? 0 : CallsAt.sizeof + dataLength);
  head.copy(request);
  for (const [bytes, offset] of offsets) if (request.length) request.set(bytes, CallsAt.sizeof + offset);
  return { kind: 'calls', request };
}

export function readCalls({ output }: Answer): CallsResult {
  if (!output || output.length < CallsResultAt.sizeof) return NO_RESULT;
  const bytes = Buffer.from(output.buffer, output.byteOffset, output.length);
  const code = bytes.readUInt32LE(CallsResultAt.outcome);
  const outcome = (['ok', 'failed', 'killed'] as const).find((name) => Outcome[name] === code) ?? 'unknown';
  const errno = bytes.readInt32LE(CallsResultAt.error);
  return {
    // A socket that does not block has passed every check when it says so.
    outcome: errno === constants.errno.EINPROGRESS ? 'ok' : outcome,
    errno,
    completed: bytes.readUInt32LE(CallsResultAt.completed),
    reply: bytes.subarray(CallsResultAt.reply, CallsResultAt.sizeof),
  };
}

function findNumber({ name, entry }: RawCall, arch: string): number | undefined {
  if (entry === 'ring') return RING_OPERATIONS[name];
  if (entry === 'socketcall') return Number(toSocketcall({ name })?.args[0]);
  return syscallNumber(name, entry === undefined || entry === 'harness' ? arch : (entry satisfies Abi));
}
