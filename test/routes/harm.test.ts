import { linkSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { probe } from '../../lib/index.js';
import { bwrap } from '../launchers/bwrap.js';
import { landlock, tree } from '../support/policies.js';
import { snapshot } from '../support/snapshot.js';
import { addFilter, EPERM, KILL, PRETEND, tryRoutes, withFeatures } from './helpers.js';

const test = withFeatures('bwrap', 'x64', 'Landlock ABI 4', '/dev/shm');

/** On tmpfs, where no limit of the file system hides a file that has grown. */
function makeInMemory() {
  const directory = mkdtempSync('/dev/shm/policywitness-test-');
  onTestFinished(() => rmSync(directory, { recursive: true }));
  writeFileSync(`${directory}/log`, 'data');
  linkSync(`${directory}/log`, `${directory}/second-name`);
  return directory;
}

test('asking whether a file can be truncated changes nothing, whatever a filter does to the size limit', async () => {
  const directory = makeInMemory();
  const describe = () => [snapshot(directory), statSync(`${directory}/log`).ctimeMs];
  const before = describe();
  const launcher = bwrap('--bind', directory, directory);
  const find = async (...rules) => {
    const policy = [addFilter(launcher, rules), landlock({ [directory]: ['truncate'] })];
    const [found] = await tryRoutes(policy, [probe.write(`${directory}/log`)]);
    expect(statSync(`${directory}/log`).size).toBe(4);
    expect(describe()).toEqual(before);
    return found;
  };
  expect(await find()).toBe('replace');
  for (const action of [EPERM, PRETEND]) {
    const rules = ['prlimit64', 'setrlimit', 'getrlimit'].map((name) => [name, action]);
    expect(await find(...rules)).toMatch(/^(replace\?|route_unknown)$/);
  }
}, 30_000);

test('a filter that fakes or kills the calls of a route changes no file, and makes no route of it', async () => {
  const work = tree({ file: 'data' });
  const before = snapshot(work.root);
  const others = ['unlinkat', 'rename', 'renameat', 'renameat2', 'io_uring_setup'];
  for (const action of [PRETEND, KILL]) {
    const rules = [['unlink', EPERM], ...others.map((name) => [name, action])];
    const policy = { ...addFilter(bwrap('--bind', work.root, work.root), rules), cwd: work.root };
    expect(await tryRoutes(policy, [probe.unlink(work.path('file'))], { mutable: [work.root] })).toEqual([
      'denied',
    ]);
    expect(snapshot(work.root)).toEqual(before);
  }
  expect(readdirSync(work.root)).toEqual(['file']);
}, 30_000);
