import { once } from 'node:events';
import { watch } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { ALL, landlock, tree, withLandlock } from '../support/policies.js';
import { snapshot } from '../support/snapshot.js';
import { cli, finish, readableToml, start } from './cli.js';

const kernelTest = withLandlock();

test('lint exits 1 for an error, and for a warning only with --strict', async () => {
  const { root: cwd } = tree({
    'clean.sb': '(version 1)(deny default)',
    'shadowed.sb': '(version 1)\n(deny file-write* (subpath "/w/p"))\n(allow file-write* (subpath "/w"))',
    'dead.toml': readableToml('absent'),
  });
  expect(await cli(['lint', 'clean.sb', '--strict'], { cwd })).toMatchObject({ status: 0, stdout: '[]\n' });
  const shadowed = await cli(['lint', 'shadowed.sb', '--table'], { cwd });
  expect(shadowed.status).toBe(1);
  expect(shadowed.stdout).toMatch(
    /^error shadowed-rule: .*\n {2}rule .*shadowed\.sb:2:1\]\n {2}fix .*\n\n1 error, 0 warnings/,
  );
  const dead = await cli(['lint', '-'], { cwd, input: readableToml('absent') });
  expect([dead.status, dead.json()]).toEqual([
    0,
    expect.arrayContaining([expect.objectContaining({ code: 'dead-path' })]),
  ]);
  expect((await cli(['lint', 'dead.toml', '--strict'], { cwd })).status).toBe(1);
});

const project = () =>
  tree({
    'my (1)/work/a': 'a',
    'my (1)/work/.env': 'secret',
    'my (1)/keys/k': 'k',
    'my (1)/narrow.toml': readableToml('work'),
  }).path('my (1)');

kernelTest('fuzz exits 1 for a violation, whose specimen fails when it is run', async () => {
  const cwd = project();
  const args = ['--must-allow', 'work/a:read', '--seed', '7', '--runs', '200'];
  const held = await cli(['fuzz', 'narrow.toml', '--must-deny', 'keys:read', ...args], { cwd });
  expect([held.status, held.json()]).toMatchObject([0, { passed: true, seed: 7, runs: 200 }]);

  const broken = await cli(['fuzz', 'narrow.toml', '--must-deny', '**/.env:read', ...args], { cwd });
  const [{ kind, specimen }] = broken.json().findings;
  expect([broken.status, kind]).toEqual([1, 'violation']);
  const replay = await cli(['run', '-'], { cwd, input: JSON.stringify(specimen) });
  expect([replay.status, replay.json().steps.at(-1).verdict]).toEqual([1, 'allowed']);
});

kernelTest('--exclude gives up paths and globs, and the table says what is proved', async () => {
  const cwd = project();
  const args = ['fuzz', 'narrow.toml', '--must-deny', '.:read', '--runs', '1', '--table'];
  const broken = await cli([...args, '--exclude', 'work/a'], { cwd });
  expect([broken.status, broken.stdout]).toEqual([1, expect.stringContaining('not proved: mustDeny[0]')]);
  for (const excluded of ['work', 'w*']) {
    const held = await cli([...args, '--exclude', excluded], { cwd });
    expect([held.status, held.stdout]).toEqual([0, expect.stringContaining('1 of 1 requirement proved')]);
  }
});

kernelTest('~ is the home directory, in a path and in a glob', async () => {
  const HOME = project();
  const args = [
    'fuzz',
    `${HOME}/narrow.toml`,
    '--must-deny',
    '~/keys:read',
    '--must-deny',
    '~/k*/*:read',
    '--runs',
    '1',
  ];
  const { json } = await cli(args, { env: { ...process.env, HOME } });
  expect(json().coverage).toMatchObject([{ target: `${HOME}/keys`, conclusive: 1 }, { conclusive: 1 }]);
});

kernelTest('without actions, --must-deny covers writing too', async () => {
  const { json } = await cli(['fuzz', 'narrow.toml', '--must-deny', 'keys', '--shard', '1/1'], {
    cwd: project(),
  });
  expect(json().findings.flatMap((finding) => finding.actions)).toContain('write');
});

kernelTest('an interrupted campaign leaves nothing behind', async () => {
  const files = tree({ 'w/a': 'a', 'w/d/b': 'b' });
  const before = snapshot(files.root);
  const watcher = watch(files.path('w'));
  onTestFinished(() => watcher.close());
  const child = start(['fuzz', '-', '--mutable', files.path('w'), '--runs', '100000000']);
  child.stdin.end(JSON.stringify(landlock({ [files.path('w')]: ALL })));
  await once(watcher, 'change');
  child.kill('SIGINT');
  expect(await finish(child)).toMatchObject({ signal: 'SIGINT', stderr: '' });
  expect(snapshot(files.root)).toEqual(before);
});
