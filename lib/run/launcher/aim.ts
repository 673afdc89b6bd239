// Tells the server and the worker how to make an attempt safely, given where its paths lead.
import { KINDS, StepFlag } from '../../abi.js';
import { isPresent } from '../../routes/launcher/host.js';
import type { Side } from '../../specimen/types.js';
import type { WorkerStep } from '../worker/steps.js';
import { mayKeepCopies } from './overlays.js';
import type { Target, WrittenPath } from './target.js';

/** The paths whose place a step needs to be known: its target, and the destination of a link or a rename. */
export function listPaths({ kind, target, second }: WorkerStep, side: Side | undefined): WrittenPath[] {
  const { guard, properties } = KINDS[kind];
  if (!properties.includes('path') || !target?.startsWith('/')) return [];
  const adds = guard === 'create' || guard === 'add';
  const first = { path: target, follow: properties.includes('follows'), adds, side };
  if (guard !== 'link' && guard !== 'rename') return [first];
  return [first, { path: second as string, follow: false, adds: true, side }];
}

/** `toHost` gives the path that the server is to use for a control path. */
export function aimStep(
  step: WorkerStep,
  targets: readonly Target[],
  side: Side | undefined,
  toHost: (path: string) => string,
  hostPid: number | undefined,
): WorkerStep {
  const last = targets.at(-1);
  if (!last) return step;
  const [hostTarget, hostSecond] = targets.map(({ controlPath }) =>
    controlPath === null ? undefined : toHost(controlPath),
  );
  const hasHostPaths = targets.every(({ controlPath }) => controlPath !== null);
  const aimed = hasHostPaths ? { ...step, hostTarget, hostSecond } : { ...step, flags: StepFlag.noHostPath };
  const withFlag = (flag: number): WorkerStep => ({ ...aimed, flags: (aimed.flags ?? 0) | flag });

  const { guard } = KINDS[step.kind];
  if (guard === 'none' || guard === 'open') return aimed;
  if (targets.some((target) => mayKeepCopies(target, hostPid))) return withFlag(StepFlag.ask);

  switch (guard) {
    case 'write':
      return aimed;
    case 'create':
    case 'add':
    case 'link': {
      const cannotAdd = isPresent(last.object) || !isPresent(last.parent);
      if (hasHostPaths && (cannotAdd || targets.every(landsOnHost))) return aimed;
      if (cannotAdd) return withFlag(StepFlag.ask);
      // What is made in the launcher's own tmpfs goes with it.
      return { ...withFlag(last.storage === 'memory' ? 0 : StepFlag.undo), device: last.parent.device };
    }
    case 'remove':
    case 'rename':
    case 'modify':
      if (targets.every((each) => landsOnHost(each) && (side !== 'host' || each.identity === 'host')))
        return aimed;
      if (targets.every(isSandboxesAlone))
        return { ...step, flags: StepFlag.noHostPath, device: last.parent.device };
      // A cover may be another file of the user's, and vanishes if the host replaces what it covers.
      return withFlag(StepFlag.ask);
  }
}

function landsOnHost({ identity, backingPath }: Target): boolean {
  return (identity === 'host' || identity === 'other') && backingPath !== null;
}

function isSandboxesAlone({ storage, isOnHost, mount, path, parent }: Target): boolean {
  return storage === 'memory' && !isOnHost && mount?.path !== path && isPresent(parent);
}
