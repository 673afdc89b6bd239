// The host's side of a comparison with what a worker sees.
import { type BigIntStats, lstatSync, opendirSync, statSync } from 'node:fs';
import type { KernelObject } from '../../routes/sandbox.js';
import { encodePath } from '../../support/path-bytes.js';

/** Undefined if nothing is there, or if it is out of reach. */
export function statHost(path: string, follow: boolean): BigIntStats | undefined {
  try {
    return (follow ? statSync : lstatSync)(encodePath(path), { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function isPresent({ type }: KernelObject): boolean {
  return type !== 'absent' && type !== 'unknown';
}

export function isSameAsHost(object: KernelObject, stats: BigIntStats | undefined): boolean {
  return isPresent(object) && object.inode === stats?.ino && object.device === stats.dev;
}

/** A file with no content, or a directory with no entry. */
export function isEmptyOnHost(path: string, stats: BigIntStats): boolean {
  if (!stats.isDirectory()) return stats.isFile() && stats.size === 0n;
  try {
    const directory = opendirSync(encodePath(path), { bufferSize: 1 });
    const first = directory.readSync();
    directory.closeSync();
    return first === null;
  } catch {
    return false;
  }
}
