import { SandboxUnavailable } from '../errors.js';
import type { Kernel, Policy } from '../policy.js';
import type { Source } from '../source.js';
import { capabilitySet } from './capabilities.js';
import { edgesOf } from './edges.js';
import { enforcementOf, type Plan, planFor } from './enforcement.js';
import { Filter } from './filter.js';
import { lintFilter } from './lint.js';
import { predictAccess } from './model.js';
import { readProfile } from './profile.js';
import { syscallNumber } from './syscalls.js';

export interface SeccompOptions {
  /** False for text that was made from an object. */
  readonly written: boolean;
  /** The container's bounding set, which `includes` and `excludes` test. The default is Docker's. */
  readonly capabilities?: readonly string[] | undefined;
}

/**
 * Loads a Docker, Podman or OCI seccomp profile.
 * @throws PolicyError
 */
export function loadSeccomp(source: Source, options: SeccompOptions): Policy {
  const profile = readProfile(source, options.written);
  const capabilities = capabilitySet(options.capabilities);
  // A compiled filter is remembered by its layer, so the plan that holds the layer must last.
  const hosts = new Map<string, { readonly filter: Filter; plan?: Plan }>();
  const on = (kernel: Kernel): { readonly filter: Filter; plan?: Plan } => {
    const key = `${kernel.platform} ${kernel.arch} ${kernel.release}`;
    const host = hosts.get(key) ?? { filter: new Filter(profile, kernel, capabilities) };
    hosts.set(key, host);
    return host;
  };
  return {
    format: 'seccomp',
    text: source.text,
    model(system) {
      const { filter } = on(system.kernel);
      return { predict: (access) => predictAccess(filter, access, system) };
    },
    chooseBackend(system) {
      const { platform, arch } = system.kernel;
      if (platform !== 'linux' || syscallNumber('seccomp', arch) === undefined) {
        throw new SandboxUnavailable(
          `seccomp needs Linux on x64 or arm64, and this is ${platform} on ${arch}`,
        );
      }
      return { backend: 'seccomp', lowered: false };
    },
    enforce(system) {
      this.chooseBackend(system);
      const host = on(system.kernel);
      if (host.plan?.knows !== system.libseccompKnows)
        host.plan = planFor(host.filter, system.libseccompKnows);
      return enforcementOf(host.filter, host.plan, system);
    },
    lint: (system) => lintFilter(on(system.kernel).filter),
    edges: (system) => edgesOf(on(system.kernel).filter),
  };
}
