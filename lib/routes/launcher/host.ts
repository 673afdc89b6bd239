// What this process sees of the host's files, to compare with what the worker finds.
import { type BigIntStats, lstatSync, opendirSync, statSync } from 'node:fs';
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

export function statHost(path: string, follow = false): BigIntStats | undefined {
  return attemptRead(() =>
    (follow ? statSync : lstatSync)(encodePath(path), { bigint: true, throwIfNoEntry: false }),
  );
}

/** A file with no content, or a directory with no entry. */
export function isEmptyOnHost(path: string, stats: BigIntStats): boolean {
  if (!stats.isDirectory()) return stats.isFile() && stats.size === 0n;
  const directory = attemptRead(() => opendirSync(encodePath(path), { bufferSize: 1 }));
  const first = attemptRead(() => directory?.readSync());
  directory?.closeSync();
  return first === null;
}

export function isPresent({ type }: KernelObject): boolean {
  return type !== 'absent' && type !== 'unknown';
}

export function isSameAsHost(object: KernelObject, stats: BigIntStats | undefined): boolean {
  return isPresent(object) && object.inode === stats?.ino && object.device === stats.dev;
}

export function isSameObject(one: KernelObject, other: KernelObject): boolean {
  return one.type === other.type && one.device === other.device && one.inode === other.inode;
}
