import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { root } from './support/prerequisites.js';

/** What is in lib/, from the bottom up. Each may import only from those before it. */
const LAYERS = [
  'abi.ts',
  'support',
  'specimen',
  'policy',
  'request',
  'routes',
  'report',
  'run',
  'testing',
  'explore',
  'cli',
  'index.ts',
];

const lib = join(root, 'lib');
const files = readdirSync(lib, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.ts'));

/** Imports of types count too. */
const imports = new Map(
  files.map((file) => [
    file,
    ts
      .preProcessFile(readFileSync(join(lib, file), 'utf8'))
      .importedFiles.filter(({ fileName }) => /^\..*\.js$/.test(fileName))
      .map(({ fileName }) => join(dirname(file), fileName).replace(/\.js$/, '.ts')),
  ]),
);
const edges = [...imports].flatMap(([file, targets]) => targets.map((target) => [file, target]));

function findCycles(pairs) {
  const next = new Map();
  for (const [from, to] of pairs) next.set(from, (next.get(from) ?? new Set()).add(to));
  const cycles = [];
  const done = new Set();
  const visit = (node, trail) => {
    if (trail.includes(node)) cycles.push([...trail.slice(trail.indexOf(node)), node].join(' -> '));
    else if (!done.has(node)) for (const target of next.get(node) ?? []) visit(target, [...trail, node]);
    if (!trail.includes(node)) done.add(node);
  };
  for (const node of next.keys()) visit(node, []);
  return cycles;
}

test('the search finds a cycle, and takes no diamond for one', () => {
  expect(findCycles(['ab', 'ac', 'bd', 'cd'])).toEqual([]);
  expect(findCycles(['ab', 'bc', 'cb'])).toEqual(['b -> c -> b']);
});

test('no file imports itself, by any chain', () => {
  expect(edges.length).toBeGreaterThan(files.length);
  expect(findCycles(edges)).toEqual([]);
});

test('the folders of lib import one way', () => {
  const layer = (file) => LAYERS.indexOf(file.split('/')[0]);
  expect(files.filter((file) => layer(file) < 0)).toEqual([]);
  expect(edges.filter(([file, target]) => layer(target) > layer(file))).toEqual([]);
});

test('no two folders side by side import each other, at any depth', () => {
  const between = edges.flatMap((edge) => {
    const [from, to] = edge.map((file) => file.split('/').slice(0, -1));
    const depth = from.findIndex((name, index) => name !== to[index]);
    if (depth < 0 || depth >= to.length) return [];
    return [[from, to].map((names) => names.slice(0, depth + 1).join('/'))];
  });
  expect(findCycles(between)).toEqual([]);
});
