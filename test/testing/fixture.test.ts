import { once } from 'node:events';
import { chmodSync, copyFileSync, existsSync, readFileSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { basename, dirname } from 'node:path';
import { expect, test } from 'vitest';
import { fixture, listen, probe, workerPath } from '../../lib/index.js';
import { tree, verdictsOf } from '../support/policies.js';
import { root as checkout, hasProgram, needs } from '../support/prerequisites.js';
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

// CI also tests as an ordinary user, who cannot change user.
const asRoot = process.getuid() === 0 ? needs({ setpriv: hasProgram('setpriv') }) : test.skip;

asRoot(
  "a fixture's modes refuse nothing to a launcher that changes the user, whatever the umask",
  async () => {
    const umask = process.umask(0o077);
    const t = tree({ 'a/b/f': 'text', gone: '' });
    process.umask(umask);
    const executable = tree().path('worker');
    copyFileSync(workerPath(), executable);
    const policy = {
      format: 'command',
      argv: ['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups'],
    };
    const plan = [
      probe.list(t.root),
      probe.read(t.path('a/b/f')),
      probe.write(t.path('a/b/f')),
      probe.create(t.path('a/new')),
      probe.unlink(t.path('gone')),
    ];
    const verdicts = await verdictsOf(policy, plan, { runner: { executable }, mutable: [t.root] });
    expect(verdicts).toEqual(plan.map(() => 'allowed'));
  },
);

test('other users can neither list nor change the directory that holds a fixture', () => {
  const { root } = tree();
  expect(statSync(dirname(root)).mode & 0o066).toBe(0);
  expect(basename(root)).toMatch(/^policywitness-\w{6}$/);
});

test('a thread that is terminated leaves no fixture, and takes nothing else with it', async () => {
  const outside = tree({ f: 'precious' });
  const thread = `const { parentPort, workerData } = require('node:worker_threads');
    import(workerData.library).then(({ fixture }) => {
      const t = fixture({ 'locked/f': '', away: fixture.symlink(workerData.outside) });
      require('node:fs').chmodSync(t.path('locked'), 0);
      parentPort.postMessage(t.root);
      setInterval(() => {}, 1000);
    });`;
  const left = await runScript(
    `const { Worker } = await import('node:worker_threads');
    const worker = new Worker(data.thread, { eval: true, execArgv: [], workerData: data });
    worker.on('message', (root) => worker.terminate().then(() => console.log(JSON.stringify(root))));`,
    { thread, outside: outside.root, library: `${checkout}/dist/index.js` },
  );
  expect([existsSync(dirname(left)), existsSync(outside.path('f'))]).toEqual([false, true]);
});
