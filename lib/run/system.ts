import { release } from 'node:os';
import { Disk } from '../policy/disk.js';
import type { Kernel, System } from '../policy/policy.js';
import type { Host } from '../report/types.js';
import { addonIfAny } from './addon.js';
import { compileSeccomp } from './libseccomp.js';

let known: Kernel | undefined;

export function kernel(): Kernel {
  known ??= {
    platform: process.platform,
    arch: process.arch,
    release: release(),
    landlockAbi: addonIfAny()?.landlockAbi() ?? 0,
  };
  return known;
}

export function describeHost({ platform, arch, release, landlockAbi }: Kernel): Host {
  return { platform, arch, release, landlock_abi: landlockAbi };
}

/** This host, with a view of the disk that has seen nothing yet. */
export function currentSystem(on: Kernel = kernel()): System {
  return { kernel: on, disk: new Disk(), compileSeccomp };
}
