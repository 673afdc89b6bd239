import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../support/prerequisites.js';

const read = (name) => JSON.parse(readFileSync(join(root, name), 'utf8'));

test('the lock file names no registry', () => {
  const { packages } = read('package-lock.json');
  expect(Object.keys(packages).filter((name) => packages[name].resolved)).toEqual([]);
});

test('no script is named so that npm would run it before or after another', () => {
  const names = Object.keys(read('package.json').scripts);
  expect(
    names.filter((name) => names.some((other) => [`pre${other}`, `post${other}`].includes(name))),
  ).toEqual([]);
});

test('the package holds every source that a build needs', () => {
  const { files } = read('package.json');
  const sources = Object.values(read('sources.gypi').variables).flat();
  expect(sources.filter((source) => !files.includes(source.split('/')[0]))).toEqual([]);
});
