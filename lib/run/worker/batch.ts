import { BATCH_BYTES, BATCH_STEPS, BatchAt, BatchFlag, Kind, StepAt, StepFlag } from '../../abi.js';
import { BlockWriter } from './block-writer.js';
import { measureStep, type WorkerStep } from './steps.js';

/** How many of the steps, from `start` on, fit in one batch. */
export function countFitting(steps: readonly WorkerStep[], start: number): number {
  const most = Math.min(steps.length - start, BATCH_STEPS);
  let bytes: number = BatchAt.sizeof;
  for (let count = 0; count < most; count++) {
    bytes += measureStep(steps[start + count] as WorkerStep);
    if (bytes > BATCH_BYTES) return count;
  }
  return most;
}

/** Lays a batch out as abi/policywitness.h says. */
export function encodeBatch(steps: readonly WorkerStep[], last: boolean, umask?: number): Uint8Array {
  const writer = new BlockWriter(BatchAt.sizeof + steps.length * StepAt.sizeof, 256 + steps.length * 96);
  writer.u32(BatchAt.stepCount, steps.length);
  writer.u32(BatchAt.flags, (last ? BatchFlag.last : 0) | (umask === undefined ? 0 : BatchFlag.setUmask));
  writer.u32(BatchAt.umask, umask ?? 0);
  steps.forEach((step, index) => void writeStep(writer, BatchAt.sizeof + index * StepAt.sizeof, step));
  writer.u32(BatchAt.size, writer.size);
  return writer.finish();
}

function writeStep(writer: BlockWriter, at: number, step: WorkerStep): void {
  const { flags = 0, second, from } = step;
  const writable = from && 'writable' in from && from.writable ? StepFlag.writable : 0;
  writer.u16(at + StepAt.kind, Kind[step.kind]);
  writer.u16(at + StepAt.flags, flags | writable);
  writer.u32(at + StepAt.number, step.number ?? 0);
  writer.text(at + StepAt.target, step.target);
  if (typeof second === 'object') writer.bytes(at + StepAt.second, second);
  else writer.text(at + StepAt.second, second);
  writer.text(at + StepAt.env, step.env);
  writer.text(at + StepAt.cwd, step.cwd);
  writer.text(at + StepAt.hostTarget, step.hostTarget);
  writer.text(at + StepAt.hostSecond, step.hostSecond);
  if (step.device) writer.u64(at + StepAt.device, step.device);
  if (from && 'uncovered' in from) writer.text(at + StepAt.startUncovered, from.uncovered);
  // AT_FDCWD is negative, and a relative path starts there anyway.
  else if (from && from.descriptor >= 0) writer.u32(at + StepAt.startDescriptor, from.descriptor + 1);
}
