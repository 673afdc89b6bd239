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

/** As a profile's `architectures` names them. */
export const SCMP_ARCH: Readonly<Record<Abi, string>> = {
  x64: 'SCMP_ARCH_X86_64',
  x32: 'SCMP_ARCH_X32',
  x86: 'SCMP_ARCH_X86',
  arm64: 'SCMP_ARCH_AARCH64',
  arm: 'SCMP_ARCH_ARM',
};

/** Whether filters can be enforced on this value of `process.arch`. */
export function isSupportedArch(arch: string): arch is 'x64' | 'arm64' {
  return arch === 'x64' || arch === 'arm64';
}

/** The other entries that a kernel of this architecture may have. */
export function listCompatAbis(arch: string): readonly Abi[] {
  if (arch === 'x64') return ['x86', 'x32'];
  return arch === 'arm64' ? ['arm'] : [];
}

/** Whether libseccomp compares only the low half of each argument. */
export function is32Bit(abi: string): boolean {
  return abi === 'x86' || abi === 'x32' || abi === 'arm';
}
