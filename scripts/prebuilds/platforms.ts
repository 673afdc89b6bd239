import { join } from 'node:path';

export const GLIBC_FLOOR = '2.28';
export const MACOS_FLOOR = '11.0';

export interface Platform {
  readonly os: 'linux' | 'darwin';
  readonly arch: 'x64' | 'arm64';
}

export const PLATFORMS: readonly Platform[] = [
  { os: 'linux', arch: 'x64' },
  { os: 'linux', arch: 'arm64' },
  { os: 'darwin', arch: 'x64' },
  { os: 'darwin', arch: 'arm64' },
];

export type Part = 'addon' | 'worker' | 'seccomp';

/** `seccomp` is the program that compiles filters. */
export function listParts({ os }: Platform): Part[] {
  return os === 'linux' ? ['addon', 'worker', 'seccomp'] : ['addon', 'worker'];
}

export const nameOf = ({ os, arch }: Platform): string => `${os}-${arch}`;

/** In prebuildify's layout. The `glibc` tag keeps node-gyp-build from choosing the addon on Alpine. */
export function pathOf(platform: Platform, part: Part): string {
  const addon = platform.os === 'linux' ? 'policywitness.glibc.node' : 'policywitness.node';
  return join('prebuilds', nameOf(platform), part === 'addon' ? addon : `policywitness-${part}`);
}
