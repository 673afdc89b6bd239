import { words } from '../../support/words.js';

/** An entry to the kernel, with its own numbers for calls. The 64-bit ones are named as by `process.arch`. */
export type Abi = 'x64' | 'x86' | 'x32' | 'arm64' | 'arm';

/** x32 shares the `arch` of x64, and sets this bit in a call's number. */
export const X32_BIT = 0x4000_0000;

/** What a filter finds in the `arch` of `struct seccomp_data`. */
export const AUDIT_ARCH: Readonly<Record<Abi, number>> = {
  x64: 0xc000_003e,
  x32: 0xc000_003e,
  x86: 0x4000_0003,
  arm64: 0xc000_00b7,
  arm: 0x4000_0028,
};

/** As `includes` and `excludes` name architectures, in Go's way. */
export const GO_ARCHES: readonly string[] = words(`
  amd64 arm64 x86 x32 386 arm loong64 loongarch64 mips mipsle mipsel mips64 mips64le mips64n32 mipsel64
  mipsel64n32 mips3l64n32 ppc ppc64 ppc64le riscv64 s390 s390x`);

const COMPAT_ABIS: Readonly<Record<string, readonly string[]>> = {
  x64: ['x86', 'x32'],
  arm64: ['arm'],
  mips64: ['mips', 'mips64n32'],
  mipsel64: ['mipsel', 'mipsel64n32'],
  ppc64: ['ppc'],
  s390x: ['s390'],
};

const NARROW_ABIS: ReadonlySet<string> = new Set(
  words('x86 x32 386 arm mips mipsle mipsel mips64n32 mipsel64n32 mips3l64n32 ppc s390'),
);

/** As a profile's `architectures` names it. */
export function toScmpArch(abi: string): string {
  return `SCMP_ARCH_${{ x64: 'X86_64', arm64: 'AARCH64' }[abi] ?? abi.toUpperCase()}`;
}

/** Whether filters can be enforced on this value of `process.arch`. */
export function isSupportedArch(arch: string): arch is 'x64' | 'arm64' {
  return arch === 'x64' || arch === 'arm64';
}

/** The other entries that a kernel of this architecture may have. */
export function listCompatAbis(arch: string): readonly Abi[] {
  return isSupportedArch(arch) ? (listAbis(arch).slice(1) as Abi[]) : [];
}

/** The native ABI and then the others, of any architecture. */
export function listAbis(arch: string): string[] {
  return [arch, ...(COMPAT_ABIS[arch] ?? [])];
}

/** Whether libseccomp compares only the low half of each argument. */
export function is32Bit(abi: string): boolean {
  return NARROW_ABIS.has(abi);
}
