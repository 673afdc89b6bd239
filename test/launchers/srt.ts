import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tree } from '../support/policies.js';
import { hasProgram, needs } from '../support/prerequisites.js';

const { POLICYWITNESS_NODE22: node, POLICYWITNESS_SRT: directory } = process.env;

export const withSrt = needs({
  POLICYWITNESS_NODE22: node,
  POLICYWITNESS_SRT: directory,
  ...Object.fromEntries(['bwrap', 'socat', 'rg'].map((name) => [name, hasProgram(name)])),
});

export function makeSrtSettings({ allowedDomains = [], ...filesystem } = {}) {
  return {
    network: { allowedDomains, deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [], denyWrite: [], ...filesystem },
  };
}

/** Anthropic's sandbox runtime. Its settings and its temporary files go in `scratch`. */
export function srt({ cwd, env = {}, ...settings }, scratch = tree()) {
  writeFileSync(scratch.path('settings.json'), JSON.stringify(makeSrtSettings(settings)));
  mkdirSync(scratch.path('tmp'));
  const argv = [node, join(directory, 'dist/cli.js'), '--settings', scratch.path('settings.json'), '--'];
  return { format: 'command', argv, cwd, env: { TMPDIR: scratch.path('tmp'), ...env } };
}
