import { untilAborted } from '../../support/abort.js';
import { SandboxUnavailable } from '../errors.js';
import type { Kernel, LintFinding, Policy } from '../policy.js';
import type { Source } from '../source.js';
import { isSupportedArch } from './abis.js';
import { capabilitySet } from './capabilities.js';
import { type CompiledFilter, compileFilter } from './compile.js';
import type { FilterCompiler } from './compiler.js';
import { findRelease } from './container.js';
import { listEdges } from './edges.js';
import { SeccompEnforcement } from './enforcement.js';
import { SeccompFilter } from './filter.js';
import { lintDroppedRules, lintFilter } from './lint/index.js';
import { SeccompModel } from './model.js';
import { readProfile } from './profile.js';
import { makeSets } from './sets/index.js';

export interface SeccompOptions {
  /** False for text that was made from an object. */
  readonly written: boolean;
  /** The container's bounding set, which `includes` and `excludes` test. The default is Docker's. */
  readonly capabilities?: readonly string[] | undefined;
  /** The architecture to read it for. The default is this host's. */
  readonly arch?: 'x64' | 'arm64' | undefined;
}

interface Compilation {
  readonly compiler: FilterCompiler;
  readonly compiled: Promise<CompiledFilter>;
  readonly warnings: readonly LintFinding[];
}

const compilations = new WeakMap<SeccompFilter, Compilation>();

/**
 * Loads a Docker, Podman or OCI seccomp profile.
 * @throws PolicyError
 */
export function loadSeccomp(source: Source, options: SeccompOptions): Policy {
  const profile = readProfile(source, options.written);
  const capabilities = capabilitySet(options.capabilities);
  const filters = new Map<string, SeccompFilter>();
  const resolve = (kernel: Kernel): SeccompFilter => {
    const container = { arch: options.arch ?? kernel.arch, release: findRelease(kernel), capabilities };
    const key = `${container.arch} ${container.release}`;
    const filter = filters.get(key) ?? new SeccompFilter(profile, container);
    filters.set(key, filter);
    return filter;
  };
  return {
    format: 'seccomp',
    text: source.text,
    model: (system) => new SeccompModel(resolve(system.kernel), system),
    sets: (system, { anyHost = false }) =>
      makeSets(profile, system, {
        anyHost,
        arch: options.arch,
        capabilities: options.capabilities && capabilities,
      }),
    chooseBackend({ kernel: { platform, arch } }) {
      if (platform !== 'linux' || !isSupportedArch(arch)) {
        throw new SandboxUnavailable(
          `seccomp needs Linux on x64 or arm64, and this is ${platform} on ${arch}`,
        );
      }
      if (options.arch && options.arch !== arch) {
        throw new SandboxUnavailable(`the policy's arch is ${options.arch}, and this host is ${arch}`);
      }
      return { backend: 'seccomp', lowered: false };
    },
    async enforce(system) {
      this.chooseBackend(system);
      const filter = resolve(system.kernel);
      const { compiled, warnings } = compileOnce(filter, system.compileSeccomp);
      return new SeccompEnforcement(filter, await untilAborted(compiled, system.signal), warnings, system);
    },
    lint: (system) => lintFilter(resolve(system.kernel)),
    edges: (system) => listEdges(resolve(system.kernel)),
  };
}

function compileOnce(filter: SeccompFilter, compiler: FilterCompiler): Compilation {
  const known = compilations.get(filter);
  if (known?.compiler === compiler) return known;
  const compilation = {
    compiler,
    compiled: compileFilter(filter, compiler),
    warnings: lintDroppedRules(filter),
  };
  compilations.set(filter, compilation);
  // A failure may pass, as when the process was out of descriptors.
  compilation.compiled.catch(() => compilations.delete(filter));
  return compilation;
}
