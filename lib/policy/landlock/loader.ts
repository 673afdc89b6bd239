import { closeSync, constants, openSync, readSync, statSync } from 'node:fs';
import { encodePath } from '../../support/path-bytes.js';
import { currentDirectory } from '../../support/paths.js';
import type { Disk, Location } from '../disk.js';

const MAX_INTERPRETERS = 6;
const SCRIPT_HEADER_BYTES = 256;
const MAX_TABLE_BYTES = 65_536;
const PT_INTERP = 3;

/**
 * The files that the kernel opens to start a program: itself, each `#!` interpreter, the ELF loader.
 * `complete` is false when one of them could not be read, so that there may be more.
 */
export function executedFiles(
  disk: Disk,
  path: string,
  cwd: string | undefined,
): { files: Location[]; complete: boolean } {
  const files = [disk.locate(path)];
  for (let file = files[0]; file?.entry?.type === 'file' && files.length <= MAX_INTERPRETERS; ) {
    let next: { path: string; last: boolean } | undefined;
    try {
      // What cannot be run is not read: reading some files, such as /proc/kmsg, consumes them.
      if (!(statSync(encodePath(file.path)).mode & 0o111)) break;
      next = readInterpreter(file.path);
    } catch {
      return { files, complete: false };
    }
    if (!next) break;
    file = disk.locate(
      next.path.startsWith('/') ? next.path : `${cwd ?? currentDirectory() ?? ''}/${next.path}`,
    );
    files.push(file);
    if (next.last) break;
  }
  return { files, complete: true };
}

function readInterpreter(path: string): { path: string; last: boolean } | undefined {
  const descriptor = openSync(encodePath(path), constants.O_RDONLY | constants.O_NONBLOCK);
  const read = (position: number, length: number): Buffer => {
    const bytes = Buffer.alloc(Math.min(length, MAX_TABLE_BYTES));
    readSync(descriptor, bytes, 0, bytes.length, position);
    return bytes;
  };
  try {
    const head = read(0, SCRIPT_HEADER_BYTES);
    const script = /^#![ \t]*([^ \t\n\0]+)/.exec(head.toString())?.[1];
    if (script !== undefined) return { path: script, last: false };
    const loader = head.toString('latin1', 0, 4) === '\x7fELF' ? elfLoader(head, read) : undefined;
    return loader ? { path: loader, last: true } : undefined;
  } finally {
    closeSync(descriptor);
  }
}

/** Reads little-endian files of either class, which is all that x64 and arm64 kernels run. */
function elfLoader(head: Buffer, read: (position: number, length: number) => Buffer): string | undefined {
  const wide = head[4] === 2;
  const word = (bytes: Buffer, at64: number, at32: number): number =>
    wide ? Number(bytes.readBigUInt64LE(at64)) : bytes.readUInt32LE(at32);
  const entrySize = wide ? 56 : 32;
  const table = read(word(head, 32, 28), head.readUInt16LE(wide ? 56 : 44) * entrySize);
  for (let at = 0; at + entrySize <= table.length; at += entrySize) {
    if (table.readUInt32LE(at) !== PT_INTERP) continue;
    return read(word(table, at + 8, at + 4), word(table, at + 32, at + 16))
      .toString()
      .split('\0')[0];
  }
  return undefined;
}
