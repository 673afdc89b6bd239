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
    model(world) {
      const { filter } = on(world.kernel);
      return { predict: (access) => predictAccess(filter, access, world) };
    },
    enforce(world) {
      const { platform, arch } = world.kernel;
      if (platform !== 'linux' || syscallNumber('seccomp', arch) === undefined) {
        throw new SandboxUnavailable(
          `seccomp needs Linux on x64 or arm64, and this is ${platform} on ${arch}`,
        );
      }
      const host = on(world.kernel);
      if (host.plan?.knows !== world.libseccompKnows) host.plan = planFor(host.filter, world.libseccompKnows);
      return enforcementOf(host.filter, host.plan, world);
    },
    lint: (world) => lintFilter(on(world.kernel).filter),
    edges: (world) => edgesOf(on(world.kernel).filter),
  };
}
