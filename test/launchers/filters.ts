import { writeFileSync } from 'node:fs';
import { constants } from 'node:os';
import { refuseCalls } from '../../lib/policy/seccomp/bpf.js';
import { tree } from '../support/policies.js';
import { withDescriptors } from './bwrap.js';

/** The same bwrap, which now installs a filter that refuses these calls. */
export function addFilter({ argv: [program, ...args], ...rest }, errno, names) {
  const file = tree().path('filter');
  const refusals = names.map((name) => ({ name, errno: constants.errno[errno] }));
  writeFileSync(file, refuseCalls(refusals, process.arch).program);
  return withDescriptors({ ...rest, argv: [program, '--seccomp', '9', ...args] }, ['9<', file]);
}

export const refuseInPolicy = (names) => ({
  format: 'seccomp',
  profile: {
    defaultAction: 'SCMP_ACT_ALLOW',
    syscalls: names.length ? [{ names, action: 'SCMP_ACT_ERRNO' }] : [],
  },
});
