import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { test } from 'node:test';
import { fixture } from 'policywitness';

/** Builds a copy of src/, with rules added to its profile. */
function buildWith(rules) {
  const project = fixture({
    'src/app.js': readFileSync('src/app.js'),
    'src/agent.sb': readFileSync('src/agent.sb', 'utf8') + rules,
  });
  const result = spawnSync(process.execPath, [resolve('build.js')], { cwd: project.root, encoding: 'utf8' });
  return { ...result, bundle: project.path('dist/app.js') };
}

test('a profile that meets its expectations is bundled', () => {
  const { status, stderr, bundle } = buildWith('');
  assert.equal(status, 0, stderr);
  assert.match(readFileSync(bundle, 'utf8'), /\(deny default\)/);
});

test('a rule that exposes the key fails the build, which names the rule', () => {
  const { status, stderr, bundle } = buildWith('(allow file-read*)\n');
  assert.equal(status, 1);
  assert.match(stderr, /read \S+id_ed25519/);
  assert.match(stderr, /agent\.sb:4:1/);
  assert.equal(existsSync(bundle), false);
});
