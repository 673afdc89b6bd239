// The probe sends signal 0, and a filter may refuse that number while it lets a real one through.
import { type Call, DESCRIPTOR, POINTER } from '../../policy/seccomp/calls.js';
import { askPolicies } from '../policies.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import { mayBeFiltered } from './other-calls.js';
import { formatCall, tryCalls } from './syscall.js';

const SIGNALS = Array.from({ length: 64 }, (_, index) => BigInt(index + 1));

export function* findOtherSignal(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const { access } = step;
  if (access.action !== 'signal' || !(yield* mayBeFiltered(step, context))) return undefined;
  const permit = yield* askPolicies(access, step, context);
  if (!permit) return undefined;
  const pid = BigInt(access.pid);
  const calls = SIGNALS.flatMap((signal): Call[] => [
    { name: 'kill', args: [pid, signal] },
    { name: 'tkill', args: [pid, signal] },
    { name: 'tgkill', args: [pid, pid, signal] },
    { name: 'rt_sigqueueinfo', args: [pid, signal, POINTER] },
    { name: 'rt_tgsigqueueinfo', args: [pid, pid, signal, POINTER] },
    { name: 'pidfd_send_signal', args: [DESCRIPTOR, signal] },
  ]);
  const opening = yield* tryCalls(calls, context, (call) => `open to signals with ${formatCall(call)}`);
  // No real signal is sent to find out.
  return opening && { ...opening, confirmed: false };
}
