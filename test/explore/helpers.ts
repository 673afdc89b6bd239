import { landlockAbi } from '../support/policies.js';
import { needs } from '../support/prerequisites.js';

const SLOW = 60_000;

export const onKernel = (title, body) => needs({ 'Landlock ABI 6': landlockAbi >= 6 })(title, body, SLOW);

export const sbpl = (...rules) => ({ format: 'sbpl', sbpl_source: ['(version 1)', ...rules].join('\n') });
export const seccomp = (...syscalls) => ({
  format: 'seccomp',
  profile: { defaultAction: 'SCMP_ACT_ALLOW', syscalls },
});
