import { expect, onTestFinished, vi } from 'vitest';
import { diff, formatChanges } from '../../lib/explore/index.js';
import { listen, witness } from '../../lib/index.js';
import { LandlockModel } from '../../lib/policy/landlock/model.js';
import { ALL, allowAll, landlock, tree } from '../support/policies.js';
import { brief, bwrap, onKernel, sbpl, seccomp, withBwrap } from './helpers.js';

const home = () => tree({ 'app/a': 'a', 'app/src/b': 'b', 'cache/c': 'c', 'ssh/id': 'k', 'ssh/more/x': 'x' });
const READ = ['read_file', 'read_dir'];
const summary = ({ changes }, t?) =>
  changes.map(({ probe, after, confirmed }) => `${after} ${brief(probe, t)}${confirmed ? '' : '?'}`);

onKernel('one change for each cause, newly allowed first, and each probe shows it', async () => {
  const t = home();
  const before = landlock({ [t.path('app')]: READ, [t.path('cache')]: READ });
  const after = landlock({ [t.path('ssh')]: READ, [t.path('app')]: READ });
  const result = await diff(before, after, { roots: [t.root] });
  expect(summary(result, t)).toEqual(['allow open_read W/ssh/id', 'deny open_read W/cache/c']);
  expect(result.changes[0]).toMatchObject({
    actions: ['read', 'list'],
    afterRule: { pointer: '/pathBeneath/0/parent/0' },
  });
  for (const change of result.changes) {
    for (const [policy, expected] of [
      [before, change.before],
      [after, change.after],
    ]) {
      expect((await witness({ policy, probe_plan: [{ ...change.probe, expect: expected }] })).passed).toBe(
        true,
      );
    }
  }
  expect(formatChanges(result)).toMatch(
    /^\+ allowed +read .*ssh\/id +confirmed\n.*1 newly allowed, 1 newly denied/s,
  );
});

onKernel('a policy that is only written differently has no change', async () => {
  const t = home();
  const after = landlock({ [t.path('app/src')]: ['read_file'], [t.path('app')]: READ });
  const result = await diff(landlock({ [t.path('app')]: READ }), after, { mutable: [t.root] });
  expect(result.changes).toEqual([]);
  expect(result.compared).toBeGreaterThan(100);
});

onKernel('two paths that are added to one rule are two changes', async () => {
  const t = home();
  const reading = (...names) =>
    sbpl(
      '(deny default)',
      `(allow file-read* ${names.map((name) => `(subpath "${t.path(name)}")`).join(' ')})`,
    );
  expect(summary(await diff(reading('app'), reading('app', 'ssh', 'cache')), t)).toEqual([
    'allow open_read W/ssh/id',
    'allow open_read W/cache/c',
  ]);
});

onKernel('what changes files is predicted, and is confirmed only beneath mutable', async () => {
  const t = tree({ empty: {} });
  const [before, after] = [landlock(), landlock({ [t.path('empty')]: ['remove_file'] })];
  expect(summary(await diff(before, after), t)).toEqual(['allow unlink W/empty/NEW?']);
  expect(summary(await diff(before, after, { mutable: [t.root] }), t)).toEqual(['allow unlink W/empty/NEW']);
});

onKernel('a right to execute is reported, by prediction', async () => {
  const t = tree({ 'bin/tool': '#!/bin/sh\n' });
  const rights = (...more) =>
    landlock({
      '/': ['read_file'],
      '/usr': ['execute'],
      '/bin': ['execute'],
      '/lib': ['execute'],
      [t.root]: ['read_file', ...more],
    });
  expect(summary(await diff(rights(), rights('execute')), t)).toEqual(['allow spawn W/bin/tool?']);
});

onKernel('an older ABI opens the network', async () => {
  const free = await listen();
  await free.close();
  const policy = {
    format: 'landlock',
    config: { netPort: [{ allowedAccess: ['connect_tcp'], port: [free.port] }] },
  };
  const { changes } = await diff(
    { ...policy, config: { ...policy.config, ruleset: [{ handledAccessFs: ['make_fifo'] }] } },
    { ...policy, abi: 3 },
  );
  const network = changes.filter(({ probe }) => probe.attempt.kind === 'network');
  expect(network).toMatchObject([
    { probe: { attempt: { action: 'connect' } }, after: 'allow', confirmed: true },
  ]);
});

onKernel('a profile for a Mac and its Landlock twin differ only where they really do', async () => {
  const t = home();
  const onMac = (name) => t.path(name).replace(/^\/(tmp|var)\//, '/private$&');
  const profile = sbpl(
    '(allow default)',
    '(deny file-read-data)',
    `(allow file-read-data (subpath "${onMac('app')}"))`,
  );
  const twin = (...names) => ({
    format: 'landlock',
    config: {
      pathBeneath: [{ allowedAccess: READ, parent: [...names.map((name) => t.path(name)), '/proc/sys'] }],
    },
  });
  const reads = async (after) =>
    summary(await diff(profile, after, { roots: [t.root] }), t).filter((line) => /(read|list) W/.test(line));
  expect(await reads(twin('app'))).toEqual([]);
  expect(await reads(twin('app', 'ssh'))).toEqual(['allow open_read W/ssh/id']);
});

onKernel("a seccomp argument's bound is found to the unit", async () => {
  const upTo = (value) =>
    seccomp({
      names: ['personality'],
      action: 'SCMP_ACT_ERRNO',
      args: [{ index: 0, op: 'SCMP_CMP_GT', value }],
    });
  expect(summary(await diff(upTo(8), upTo(9)))).toEqual(['allow call personality 9']);
});

withBwrap('launchers are compared from the roots, by the highest directory that changed', async () => {
  const t = home();
  const result = await diff(
    bwrap('--tmpfs', t.path('ssh')),
    bwrap('--ro-bind', t.path('app'), t.path('app')),
    { roots: [t.root] },
  );
  expect(summary(result, t)).toEqual([
    'allow open_read W/ssh/id',
    'allow open_write W/ssh/id',
    'deny open_write W/app/a',
  ]);
  expect(result.limits.join()).toContain('not compared without mutable');
});

onKernel('a difference of prediction that the kernel contradicts is no change', async () => {
  const t = home();
  const { predict } = LandlockModel.prototype;
  const spy = vi.spyOn(LandlockModel.prototype, 'predict').mockImplementation(function (access) {
    const decision = predict.call(this, access);
    const wrong =
      access.action === 'read' && access.path === t.path('app/a') && decision.rule.text.endsWith('/app');
    return wrong ? { ...decision, outcome: 'deny' } : decision;
  });
  onTestFinished(() => spy.mockRestore());
  const after = landlock({ '/': ALL, [t.path('app')]: ALL });
  expect((await diff(allowAll, after, { roots: [t.root] })).changes).toEqual([]);
  expect(spy.mock.results.some(({ value }) => value.outcome === 'deny')).toBe(true);
});

onKernel('a side that this host cannot enforce is predicted, and nothing is confirmed', async () => {
  const t = home();
  const result = await diff(landlock({ [t.root]: READ }), { ...landlock({ [t.root]: READ }), abi: 0 });
  expect(result.limits.join()).toContain('after is only predicted');
  expect(result.changes.length).toBeGreaterThan(0);
  expect(result.changes.filter(({ confirmed }) => confirmed)).toEqual([]);
});

onKernel('an abort rejects, and a spent budget is reported', async () => {
  await expect(diff(allowAll, allowAll, { signal: AbortSignal.abort(new Error('no')) })).rejects.toThrow(
    'no',
  );
  const hanging = { format: 'command', wrap: () => new Promise(() => {}) };
  const result = await diff(allowAll, hanging, { timeoutMs: 50 });
  expect(result).toMatchObject({ timedOut: true, changes: [] });
  expect(formatChanges(result)).toContain('incomplete: no change');
});
