import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { fixture, listen } from '../../lib/index.js';
import { tree } from '../support/policies.js';
import { runScript } from '../support/processes.js';

test('a fixture holds its tree, and takes nothing else with it', () => {
  const outside = tree({ f: 'precious' });
  const t = fixture({
    'a/b/c': {},
    'a/b': { 'd/é': 'text', bytes: Uint8Array.of(65) },
    'x/y': { f: 'deep' },
    away: fixture.symlink(outside.root),
  });
  expect(
    ['a/b/d/é', 'a/b/bytes', 'x/y/f', 'away/f'].map((name) => readFileSync(t.path(name), 'utf8')),
  ).toEqual(['text', 'A', 'deep', 'precious']);
  chmodSync(t.path('a'), 0);
  t.remove();
  expect([existsSync(t.root), existsSync(outside.path('f'))]).toEqual([false, true]);
});

test('a fixture writes nothing outside itself', () => {
  const outside = tree();
  expect(() => fixture({ '../escape': '' })).toThrow(/inside the tree/);
  expect(() => fixture({ [outside.path('f')]: '' })).toThrow(/inside the tree/);
  expect(() => fixture({ away: fixture.symlink(outside.root), 'away/f': '' })).toThrow(/EEXIST/);
  expect(existsSync(outside.path('f'))).toBe(false);
});

test('what a program forgets goes when it exits, and does not keep it alive', async () => {
  const left = await runScript('await pw.listen(); console.log(JSON.stringify(pw.fixture({ f: "" }).root));');
  expect(existsSync(left)).toBe(false);
});

test('a listener accepts until it is closed, and only on loopback', async () => {
  const server = await listen();
  await once(connect(server.port, server.host), 'close');
  await expect(listen({ port: server.port })).rejects.toThrow(/EADDRINUSE/);
  await server.close();
  await expect(once(connect(server.port, server.host), 'connect')).rejects.toThrow(/ECONNREFUSED/);
  await expect(listen({ host: '0.0.0.0' })).rejects.toThrow(/loopback/);
});
