import * as v from 'valibot';
import { closedObject, oneOf } from '../../support/issues.js';
import { document, list, name, optional, path } from '../../support/schema.js';
import { anchorFile, type FormatDefinition, loadText } from '../format.js';
import { loadSeccomp } from './index.js';

/** A Docker, Podman or OCI seccomp profile. */
export interface SeccompPolicy {
  /** The format's name. */
  format: 'seccomp';
  /** An object, or JSON text. Give this or `file`. */
  profile?: object | string | undefined;
  /** A file that holds the profile. */
  file?: string | undefined;
  /** The capabilities that `includes` and `excludes` are judged by. The default is Docker's set. */
  capabilities?: readonly string[] | undefined;
  /** The architecture to read the profile for. Only this host's can be enforced. Without it, `diff` covers all. */
  arch?: 'x64' | 'arm64' | undefined;
}

export const seccomp: FormatDefinition<SeccompPolicy> = {
  schema: closedObject({
    format: v.literal('seccomp'),
    profile: optional(document),
    file: optional(path),
    capabilities: optional(list(name, 256, 'capabilities')),
    arch: optional(oneOf(['x64', 'arm64'])),
  }),
  text: { field: 'profile', extensions: [], jsonKeys: ['defaultAction', 'syscalls', 'ociVersion', 'linux'] },
  sample: { format: 'seccomp', profile: { defaultAction: 'SCMP_ACT_ALLOW' } },
  load(input) {
    const { profile, capabilities, arch } = input;
    const options = { written: typeof profile !== 'object', capabilities, arch };
    return loadText(input, 'profile', options, loadSeccomp);
  },
  anchor: anchorFile,
};
