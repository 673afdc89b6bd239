import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Disk } from '../../../lib/policy/disk.js';
import { assemble } from '../../../lib/policy/seccomp/bpf.js';
import { loadSeccomp } from '../../../lib/policy/seccomp/index.js';
import { corpus, hasCorpus } from '../../support/prerequisites.js';

export const ALLOW = 'SCMP_ACT_ALLOW';
export const ERRNO = 'SCMP_ACT_ERRNO';

export const EVERY_ABI = ['X86_64', 'X86', 'X32', 'AARCH64', 'ARM'].map((name) => `SCMP_ARCH_${name}`);

export const onLinux = process.platform === 'linux';

export const corpusProfile = (name) => join(corpus, 'linux/seccomp', name);
export const corpusProfiles = () => (hasCorpus ? readdirSync(corpusProfile('')).sort() : []);

/** `arg(0, 'GE', 5)` */
export const arg = (index, op, value, valueTwo = 0) => ({ index, op: `SCMP_CMP_${op}`, value, valueTwo });

const entry =
  (action) =>
  (names, rest = {}) => ({ names: [names].flat(), action, ...rest });
export const allow = entry(ALLOW);
export const deny = entry(ERRNO);
export const kill = entry('SCMP_ACT_KILL_PROCESS');

export const allowing = (...syscalls) => ({ defaultAction: ALLOW, syscalls });
export const denying = (...syscalls) => ({ defaultAction: ERRNO, syscalls });

/** Takes an object, or the text of a file. */
export function load(profile, capabilities?, arch?) {
  const written = typeof profile === 'string';
  return loadSeccomp({ text: written ? profile : JSON.stringify(profile) }, { written, capabilities, arch });
}

/** Stands in for libseccomp where a test has none: its filter gives every call the default action. */
export const fakeCompiler =
  (...unknownNames) =>
  async ({ defaultAction }) => ({
    version: '0.0.0',
    program: assemble([[0x06, defaultAction]]),
    unknownNames: new Set(unknownNames),
  });

export const system = (kernel = {}, compileSeccomp = fakeCompiler()) => ({
  kernel: { platform: 'linux', arch: 'x64', release: '6.8.0-45-generic', landlockAbi: 0, ...kernel },
  disk: new Disk(),
  compileSeccomp,
});

export const syscall = (name, ...args) => ({
  action: 'syscall',
  name,
  args: [...args, 0, 0, 0, 0, 0, 0].slice(0, 6).map(BigInt),
});
