import type { PlannedStep } from '../specimen/plan.js';
import { onAbort, untilAborted } from '../support/abort.js';
import { hasProperty } from './worker/steps.js';

/** Each run holds two descriptors and three processes. */
const MOST_AT_ONCE = 16;

let running = 0;
const waiting = new Set<() => void>();
/** For each name that a run may add, remove or bind: when the last run that wants it is over. */
const holders = new Map<string, Promise<unknown>>();

/**
 * Runs `work` when there is room. Runs that change the same path or bind the same port take turns,
 * since each would otherwise spoil the other's attempts and controls.
 */
export function inTurn<Result>(
  steps: readonly PlannedStep[],
  signal: AbortSignal | undefined,
  work: () => Promise<Result>,
): Promise<Result> {
  const claims = listClaims(steps);
  if (claims.length === 0) return whenThereIsRoom(signal, work);
  const earlier = [...new Set(claims.flatMap((claim) => holders.get(claim) ?? []))];
  const result = earlier.length
    ? untilAborted(Promise.all(earlier), signal).then(() => whenThereIsRoom(signal, work))
    : whenThereIsRoom(signal, work);
  const over: Promise<unknown> = Promise.allSettled([...earlier, result]).then(() => {
    for (const claim of claims) if (holders.get(claim) === over) holders.delete(claim);
  });
  for (const claim of claims) holders.set(claim, over);
  return result;
}

async function whenThereIsRoom<Result>(
  signal: AbortSignal | undefined,
  work: () => Promise<Result>,
): Promise<Result> {
  if (running < MOST_AT_ONCE) running++;
  else await admission(signal);
  try {
    return await work();
  } finally {
    // The place passes straight to the next in line.
    const [next] = waiting;
    if (next) next();
    else running--;
  }
}

function admission(signal: AbortSignal | undefined): Promise<void> {
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    const leave = (): void => {
      waiting.delete(admit);
      stopListening();
    };
    const admit = (): void => resolve(leave());
    const stopListening = onAbort(signal, () => {
      leave();
      reject(signal?.reason);
    });
    waiting.add(admit);
  });
}

function listClaims(steps: readonly PlannedStep[]): string[] {
  const claims: string[] = [];
  for (const { access } of steps) {
    if (access?.action === 'bind' && access.port) claims.push(`${access.protocol}:${access.port}`);
    if (!access || access.action === 'exec' || !('path' in access) || !hasProperty(access, 'changes'))
      continue;
    claims.push(access.path);
    if (access.action === 'link' || access.action === 'rename') claims.push(access.to);
  }
  return claims;
}
