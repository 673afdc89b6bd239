import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { test } from 'vitest';
import { corpus } from '../../scripts/corpus.js';

export const root = resolve(import.meta.dirname, '../..');

export { corpus };

export const hasCorpus = existsSync(corpus);

export const hasProgram = (name) => spawnSync('sh', ['-c', 'command -v "$0"', name]).status === 0;

/**
 * `needs({ bwrap: hasProgram('bwrap') })` is `test` where every prerequisite is met. Elsewhere its tests skip,
 * naming what is missing, or fail under POLICYWITNESS_REQUIRE_ALL=1.
 */
export function needs(prerequisites) {
  const missing = Object.keys(prerequisites).filter((name) => !prerequisites[name]);
  if (missing.length === 0) return (title, body, timeout?) => test(title, body, timeout);
  return (title, _body, _timeout?) =>
    test(`${title} (needs ${missing.join(', ')})`, (context) => {
      if (process.env.POLICYWITNESS_REQUIRE_ALL === '1') throw new Error(`missing: ${missing.join(', ')}`);
      context.skip();
    });
}
