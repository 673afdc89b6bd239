import { Disk } from '../../../lib/policy/disk.js';
import { PolicyError } from '../../../lib/policy/errors.js';
import { loadSbpl } from '../../../lib/policy/sbpl/index.js';
import { sbplProfiles } from '../../../scripts/corpus.js';

export const system = (kernel = {}) => ({
  kernel: { platform: 'linux', arch: 'x64', release: '7.3.0', landlockAbi: 11, ...kernel },
  disk: new Disk(),
  libseccompKnows: () => true,
});

/** Loads rules beneath a line that declares version 1, so the first of them is on line 2. */
export const load = (rules, options = {}) => loadSbpl({ text: `(version 1)\n${rules}` }, options);

export const ask = (policy, operation, kind = 'none', value?, protocol?) =>
  policy.model(system()).answer({ operation, filter: { kind, value, protocol } });

export const reads = (policy, path) => ask(policy, 'file-read-data', 'path', path).outcome;

export function errorOf(run) {
  try {
    run();
  } catch (error) {
    if (error instanceof PolicyError) return error;
    throw error;
  }
  throw new Error('the profile loaded');
}

export const corpusProfiles = () => sbplProfiles();
