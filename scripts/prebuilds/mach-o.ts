import { createHash } from 'node:crypto';

const MH_MAGIC_64 = 0xfeedfacf;
const CPUS: Readonly<Record<number, string>> = { 16777223: 'x64', 16777228: 'arm64' };
const TYPES: Readonly<Record<number, string>> = { 2: 'executable', 6: 'library', 8: 'library' };
const LC_LOAD_DYLIB = 0xc;
const LC_CODE_SIGNATURE = 0x1d;
const LC_BUILD_VERSION = 0x32;
const CSMAGIC_EMBEDDED_SIGNATURE = 0xfade0cc0;
const CSMAGIC_CODEDIRECTORY = 0xfade0c02;
const CS_ADHOC = 0x2;
const CS_HASHTYPE_SHA256 = 2;

export interface MachO {
  readonly arch: string | undefined;
  readonly type: string | undefined;
  readonly libraries: readonly string[];
  /** The oldest macOS that it runs on. */
  readonly minimumOs: string | undefined;
  /** Why an arm64 Mac would refuse its signature. */
  readonly signatureFault: string | undefined;
}

/** Reads a thin 64-bit Mach-O file, or gives undefined. */
export function readMachO(bytes: Buffer): MachO | undefined {
  const u32 = (at: number): number => bytes.readUInt32LE(at);
  if (u32(0) !== MH_MAGIC_64) return undefined;
  const commands: number[] = [];
  for (let at = 32; commands.length < u32(16); at += u32(at + 4)) commands.push(at);
  const all = (command: number): number[] => commands.filter((at) => u32(at) === command);
  const text = (at: number): string => bytes.toString('utf8', at, bytes.indexOf(0, at));
  const [version] = all(LC_BUILD_VERSION).map((at) => u32(at + 12));
  const [signature] = all(LC_CODE_SIGNATURE);
  return {
    arch: CPUS[u32(4)],
    type: TYPES[u32(12)],
    libraries: all(LC_LOAD_DYLIB).map((at) => text(at + u32(at + 8))),
    minimumOs: version === undefined ? undefined : `${version >> 16}.${(version >> 8) & 0xff}`,
    signatureFault: signature === undefined ? 'there is none' : faultOfSignature(bytes, u32(signature + 8)),
  };
}

/** A signature is big-endian, and holds the hash of every page before it. */
function faultOfSignature(bytes: Buffer, start: number): string | undefined {
  const u32 = (at: number): number => bytes.readUInt32BE(at);
  if (u32(start) !== CSMAGIC_EMBEDDED_SIGNATURE) return 'it has the wrong magic number';
  const blobs = Array.from({ length: u32(start + 8) }, (_, index) => start + u32(start + 16 + index * 8));
  const directory = blobs.find((at) => u32(at) === CSMAGIC_CODEDIRECTORY);
  if (directory === undefined) return 'it has no code directory';
  if (!(u32(directory + 12) & CS_ADHOC)) return 'it is not ad hoc';
  if (bytes.readUInt8(directory + 37) !== CS_HASHTYPE_SHA256) return 'it does not use SHA-256';
  const pageSize = 2 ** bytes.readUInt8(directory + 39);
  const pages = u32(directory + 28);
  if (u32(directory + 32) !== start || pages !== Math.ceil(start / pageSize))
    return 'it does not cover the file';
  for (let page = 0, at = directory + u32(directory + 16); page < pages; page++, at += 32) {
    const content = bytes.subarray(page * pageSize, Math.min((page + 1) * pageSize, start));
    const hash = createHash('sha256').update(content).digest();
    if (!hash.equals(bytes.subarray(at, at + 32))) return `the hash of page ${page} does not match`;
  }
  return undefined;
}
