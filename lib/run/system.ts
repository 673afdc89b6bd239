import { release } from 'node:os';
import { Disk, type Inode } from '../policy/disk.js';
import type { Kernel, System } from '../policy/policy.js';
import type { Host } from '../report/types.js';
import { type Addon, addonIfAny } from './addon.js';
import { libseccompKnows } from './libseccomp.js';

const fields = new Float64Array(4);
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

export function hostOf({ platform, arch, release, landlockAbi }: Kernel): Host {
  return { platform, arch, release, landlock_abi: landlockAbi };
}

/** This host, with a view of the disk that has seen nothing yet. */
export function currentSystem(on: Kernel = kernel()): System {
  const addon = addonIfAny();
  return { kernel: on, disk: new Disk(addon && ((path) => inspect(addon, path))), libseccompKnows };
}

function inspect(addon: Addon, path: string): Inode | undefined {
  if (!addon.lstat(path, fields)) return undefined;
  const low = fields[2] as number;
  const high = fields[3] as number;
  return {
    mode: fields[0] as number,
    device: fields[1] as number,
    inode: high === 0 ? low : `${high}:${low}`,
  };
}
