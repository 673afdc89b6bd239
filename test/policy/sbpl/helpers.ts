import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { Disk } from '../../../lib/policy/disk.js';
import { PolicyError } from '../../../lib/policy/errors.js';
import { loadSbpl } from '../../../lib/policy/sbpl/index.js';
import { corpus } from '../../support/prerequisites.js';

export const world = (kernel = {}) => ({
  kernel: { platform: 'linux', arch: 'x64', release: '7.3.0', landlockAbi: 11, ...kernel },
  disk: new Disk(),
  libseccompKnows: () => true,
});

/** Loads rules beneath a line that declares version 1, so the first of them is on line 2. */
export const load = (rules, options = {}) => loadSbpl({ text: `(version 1)\n${rules}` }, options);

export const ask = (policy, operation, kind = 'none', value?, protocol?) =>
  policy.model(world()).answer({ operation, filter: { kind, value, protocol } });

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

/** A temporary directory for one test. A name that ends with a slash is a directory. */
export function tree(files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'sbpl-')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(`${root}/${name}x`), { recursive: true });
    if (!name.endsWith('/')) writeFileSync(join(root, name), text);
  }
  return root;
}

/** Each profile of the corpus, assembled as its index says. */
export function corpusProfiles() {
  const read = (file) => readFileSync(join(corpus, 'sbpl', file), 'utf8');
  return JSON.parse(read('index.json')).map(({ file, prepend = '', after = [], substitute = {}, params }) => {
    const joined = prepend + [...after, file].map(read).join('\n');
    const text = Object.entries(substitute).reduce((all, [from, to]) => all.replaceAll(from, to), joined);
    return { file, text, params };
  });
}
