import { existsSync } from 'node:fs';
import { FORMAT_NAMES, FORMATS, type Format, type SinglePolicy } from '../policy/formats.js';
import { FS, getAbiRights, listRightNames, NET, SCOPE } from '../policy/landlock/rights.js';
import type { Host } from '../report/types.js';
import { addonIfAny, workerPath } from './addon.js';
import { libseccompVersion, requireLibseccomp } from './libseccomp.js';
import { loadStack } from './predict.js';
import { currentSystem, describeHost, kernel } from './system.js';

/** Whether this host can enforce a format. */
export interface FormatSupport {
  /** `witness` can run it on the kernel. Predictions work either way. */
  enforceable: boolean;
  /** What would enforce it. */
  backend: string | null;
  /** The kernel would get a translation. */
  lowered: boolean;
  /** Why it cannot be enforced. */
  reason: string | null;
}

/** What this host can enforce. */
export interface Capabilities extends Host {
  /** The names of the Landlock rights and scopes that this kernel has. */
  landlock_rights: string[];
  /** The version of the system's libseccomp. */
  libseccomp: string | null;
  /** The worker executable. */
  worker: string | null;
  /** For each policy format. */
  formats: Record<Format, FormatSupport>;
}

/** What this host can enforce, and why not the rest. */
export function capabilities(): Capabilities {
  const { fs, net, scope } = getAbiRights(kernel().landlockAbi);
  const native = addonIfAny() !== undefined;
  return {
    ...describeHost(kernel()),
    landlock_rights: [
      ...listRightNames(FS, fs),
      ...listRightNames(NET, net),
      ...listRightNames(SCOPE, scope),
    ],
    libseccomp: native ? libseccompVersion() : null,
    worker: native ? workerPath() : null,
    formats: Object.fromEntries(
      FORMAT_NAMES.map((name) => [name, support(FORMATS[name].sample)]),
    ) as Capabilities['formats'],
  };
}

/** Takes the path that `witness` would, up to the start of a worker. */
function support(policy: SinglePolicy): FormatSupport {
  try {
    if (!existsSync(workerPath())) throw new Error(`the worker ${workerPath()} is missing`);
    const part = loadStack(policy).policies[0]?.chooseBackend(currentSystem());
    if (policy.format === 'seccomp') requireLibseccomp();
    return {
      enforceable: true,
      backend: part?.backend ?? null,
      lowered: part?.lowered ?? false,
      reason: null,
    };
  } catch (error) {
    return { enforceable: false, backend: null, lowered: false, reason: (error as Error).message };
  }
}
