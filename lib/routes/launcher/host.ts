// What this process sees of the host's files, to compare with what the worker finds.
import { type BigIntStats, lstatSync } from 'node:fs';
import { encodePath } from '../../support/path-bytes.js';
import type { KernelObject } from '../sandbox.js';

/** Undefined where a file is missing or closed to us, as those of a process are once it has gone. */
export function attemptRead<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

export function inspectHost(path: string): BigIntStats | undefined {
  return attemptRead(() => lstatSync(encodePath(path), { bigint: true, throwIfNoEntry: false }));
}

export function isHostObject(object: KernelObject, host: BigIntStats | undefined): boolean {
  return object.device === host?.dev && object.inode === host.ino;
}

export function isSameObject(a: KernelObject, b: KernelObject): boolean {
  return a.device === b.device && a.inode === b.inode;
}
