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

export function applies({ includes, excludes }: ProfileEntry, container: Container): boolean {
  const arch = container.arch === 'x64' ? 'amd64' : container.arch;
  const held = (capability: string): boolean => container.capabilities.has(capability);
  if (excludes.arches.includes(arch) || excludes.caps.some(held)) return false;
  if (excludes.minKernel && isAtLeast(container.release, excludes.minKernel)) return false;
  if (includes.arches.length && !includes.arches.includes(arch)) return false;
  return (
    includes.caps.every(held) && (!includes.minKernel || isAtLeast(container.release, includes.minKernel))
  );
}

export function isAtLeast(release: string, version: string): boolean {
  const parts = (text: string): number[] => text.split('.').map((part) => Number.parseInt(part, 10));
  const [major = 0, minor = 0] = parts(release);
  const [leastMajor = 0, leastMinor = 0] = parts(version);
  return major === leastMajor ? minor >= leastMinor : major > leastMajor;
}
