import type { Kernel } from '../policy.js';
import type { ProfileEntry } from './profile.js';

/** What an entry's `includes` and `excludes` test. */
export interface Container {
  /** As `process.arch` names it or, for one that we cannot run on, as a profile does. */
  readonly arch: string;
  /** The kernel's release. */
  readonly release: string;
  readonly capabilities: ReadonlySet<string>;
}

/** On another system, a profile is read as for the newest Linux. */
export function findRelease({ platform, release }: Kernel): string {
  return platform === 'linux' ? release : '9999.0';
}

export function applies(entry: ProfileEntry, container: Container): boolean {
  const { includes, excludes } = entry;
  const held = (capability: string): boolean => container.capabilities.has(capability);
  const isAtLeast = (version: string): boolean => readVersion(container.release) >= readVersion(version);
  if (!appliesOn(entry, container.arch) || excludes.caps.some(held)) return false;
  if (excludes.minKernel && isAtLeast(excludes.minKernel)) return false;
  return includes.caps.every(held) && (!includes.minKernel || isAtLeast(includes.minKernel));
}

export function appliesOn({ includes, excludes }: ProfileEntry, arch: string): boolean {
  const name = arch === 'x64' ? 'amd64' : arch;
  return !excludes.arches.includes(name) && (includes.arches.length === 0 || includes.arches.includes(name));
}

/** A kernel's major and minor version, as one number that sorts as they do. */
export function readVersion(release: string): number {
  const [major = 0, minor = 0] = release
    .split('.')
    .map((part) => Math.min(Number.parseInt(part, 10) || 0, 0xffff));
  return major * 0x1_0000 + minor;
}

export function describeVersion(version: number): string {
  return `${Math.floor(version / 0x1_0000)}.${version % 0x1_0000}`;
}
