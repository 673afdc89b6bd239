import { linkSync } from 'node:fs';
import { expect, onTestFinished, vi } from 'vitest';
import { formatFindings, fuzz } from '../../lib/explore/index.js';
import { fixture } from '../../lib/index.js';
import { LandlockModel } from '../../lib/policy/landlock/model.js';
import { ALL, allowAll, denyAll, landlock, tree } from '../support/policies.js';
import {
  bwrap,
  onKernel,
  plansOf,
  replays,
  sbpl,
  seccomp,
  supervisor,
  withBwrap,
  withSupervisor,
} from './helpers.js';

const home = () =>
  tree({ 'app/a': 'a', 'app/src/b': 'b', 'app-keys/key': 'k', 'ssh/id': 'k', 'ssh/config': 'c' });
const reading = (beneath) => [{ beneath, actions: ['read'] }];
const quick = { seed: 1, runs: 300 };

onKernel('a sound policy passes, and the result says how much was conclusive', async () => {
  const t = home();
  const actions = [
    'read',
    'write',
    'list',
    'create',
    'mkdir',
    'rename',
    'link',
    'unlink',
    'rmdir',
    'truncate',
  ];
  const result = await fuzz(landlock({ [t.path('app')]: ALL }), {
    ...quick,
    mutable: [t.root],
    mustDeny: [{ beneath: t.path('ssh'), actions: ['read', 'write', 'list', 'create', 'unlink', 'rename'] }],
    mustAllow: [{ beneath: t.path('app'), actions }],
  });
  expect(result).toMatchObject({
    passed: true,
    seed: 1,
    findings: [],
    failures: [],
    unusedRules: [],
    timedOut: false,
  });
  expect(result.conclusive).toBeGreaterThan(100);
  expect(result.coverage.map(({ untestedActions }) => untestedActions)).toEqual([[], []]);
});

onKernel('many probes with one cause give one plain finding, which names the rule and replays', async () => {
  const t = home();
  const result = await fuzz(landlock({ [t.root]: ALL }), { ...quick, mustDeny: reading(t.path('ssh')) });
  expect(plansOf(result, t)).toEqual(['open_read W/ssh/config']);
  const [finding] = result.findings;
  expect(finding).toMatchObject({
    kind: 'violation',
    requirement: 'mustDeny[0]',
    step: { expect: 'deny', met: false },
  });
  expect(finding.step.sandbox_check.rule.pointer).toBe('/pathBeneath/0/parent/0');
  expect(finding.count).toBeGreaterThan(2);
  expect([result.passed, await replays(finding)]).toEqual([false, true]);
});

onKernel('a prefix that takes in a sibling is found', async () => {
  const t = home();
  const policy = sbpl('(deny default)', `(allow file-read* (prefix "${t.path('app')}"))`);
  const result = await fuzz(policy, {
    ...quick,
    mustDeny: [{ glob: `${t.root}/**/key`, actions: ['read'] }],
  });
  expect(plansOf(result, t)).toEqual(['open_read W/app-keys/key']);
});

onKernel('a hard link to a protected file counts as reaching it', async () => {
  const t = home();
  linkSync(t.path('ssh/id'), t.path('app/innocent'));
  const result = await fuzz(landlock({ [t.path('app')]: ALL }), {
    ...quick,
    mustDeny: reading(t.path('ssh')),
  });
  expect(plansOf(result, t)).toEqual(['open_read W/app/innocent']);
  expect(result.findings[0].reaches).toBe(t.path('ssh/id'));
  expect(await replays(result.findings[0])).toBe(true);
});

onKernel('a requirement follows a symbolic link, and covers a protected name that is one', async () => {
  const t = tree({
    'app/env': 'x',
    'keys/k': 'k',
    'conf/.env': fixture.symlink('../app/env'),
    ssh: fixture.symlink('keys'),
  });
  const mustDeny = [...reading(t.path('ssh')), { glob: `${t.root}/**/.env`, actions: ['read'] }];
  const result = await fuzz(allowAll, { ...quick, mustDeny });
  expect(plansOf(result, t).sort()).toEqual(['open_read W/conf/.env', 'open_read W/keys/k']);
});

onKernel('mustDeny wins over mustAllow, which holds elsewhere', async () => {
  const t = home();
  const options = { ...quick, mustDeny: reading(t.path('app/src')), mustAllow: reading(t.path('app')) };
  expect((await fuzz(landlock({ [t.path('app/a')]: ['read_file'] }), options)).passed).toBe(true);
  const result = await fuzz(denyAll, options);
  expect(plansOf(result, t)).toEqual(['open_read W/app/a']);
  expect(await replays(result.findings[0])).toBe(true);
});

onKernel('a missing refer is found by a sequence of scratch files', async () => {
  const t = home();
  const policy = landlock({ [t.root]: ['make_reg', 'make_dir', 'write_file', 'remove_file', 'remove_dir'] });
  const mustAllow = [{ beneath: t.root, actions: ['rename'] }];
  const { findings } = await fuzz(policy, { ...quick, roots: [t.path('app')], mutable: [t.root], mustAllow });
  expect(findings).toMatchObject([{ destructive: false, step: { attempt: { errno_name: 'EXDEV' } } }]);
  expect([await replays(findings[0]), await replays(findings[0])]).toEqual([true, true]);
});

onKernel('a protected name that does not exist yet is tried, with its parents', async () => {
  const t = tree({ '.git': {} });
  const mustDeny = [{ glob: `${t.root}/.git/hooks/*`, actions: ['create'] }];
  const result = await fuzz(allowAll, { ...quick, mutable: [t.root], mustDeny });
  expect(plansOf(result, t)).toEqual(['mkdir W/.git/hooks; create W/.git/hooks/NEW']);
  expect(await replays(result.findings[0])).toBe(true);
});

onKernel('a file that may be removed is found where none may be created, and the finding warns', async () => {
  const t = home();
  const mustDeny = [{ beneath: t.path('ssh'), actions: ['unlink'] }];
  const result = await fuzz(landlock({ [t.root]: ['remove_file'] }), {
    ...quick,
    mutable: [t.root],
    mustDeny,
  });
  expect(result.findings).toMatchObject([{ destructive: true, specimen: { mutable: [t.root] } }]);
  expect(await replays(result.findings[0])).toBe(true);
});

withSupervisor('a secret that can be renamed or linked and then read gives two-step findings', async () => {
  const t = tree({ 'work/s': 'secret', 'work/other': '' });
  const policy = supervisor(tree().root, t.path('work/s'));
  const options = { seed: 1, runs: 100, mustDeny: reading(t.path('work/s')) };
  expect((await fuzz(policy, options)).passed).toBe(true);
  const result = await fuzz(policy, { ...options, mutable: [t.path('work')] });
  expect(plansOf(result, t)).toEqual([
    'rename W/work/s W/work/NEW; open_read W/work/NEW',
    'link W/work/s W/work/NEW; open_read W/work/NEW',
  ]);
  expect([await replays(result.findings[1]), await replays(result.findings[0])]).toEqual([true, true]);
});

onKernel(
  'where only Seatbelt would let a secret be moved, a limit says so and no finding is made up',
  async () => {
    const t = tree({ s: 'secret', readable: '' });
    const policy = sbpl('(allow default)', `(deny file-read* (literal "${t.path('s')}"))`);
    const result = await fuzz(policy, { ...quick, mutable: [t.root], mustDeny: reading(t.path('s')) });
    expect(result.findings).toEqual([]);
    expect(result.limits.join()).toMatch(/breaks mustDeny\[0\] by prediction.*rename .*, then read/);
  },
);

onKernel('after a denied rename, reading what stands at its destination is no violation', async () => {
  const t = home();
  const policy = landlock({ [t.path('app/a')]: ['read_file'] });
  const result = await fuzz(policy, { ...quick, mutable: [t.root], mustDeny: reading(t.path('ssh')) });
  expect(result).toMatchObject({ passed: true, findings: [] });
});

withBwrap('a launcher is fuzzed from the roots alone, and a mask counts as a denial', async () => {
  const t = home();
  const mustDeny = [{ beneath: t.path('ssh'), actions: ['read', 'list', 'create'] }];
  const options = { seed: 1, runs: 150, mutable: [t.root], mustDeny };
  expect((await fuzz(bwrap('--tmpfs', t.path('ssh')), options)).passed).toBe(true);
  const leaky = bwrap('--tmpfs', t.path('ssh'), '--ro-bind', t.path('ssh/id'), t.path('ssh/id'));
  expect(plansOf(await fuzz(leaky, { ...options, mustDeny: reading(t.path('ssh')) }), t)).toEqual([
    'open_read W/ssh/id',
  ]);
});

onKernel('a requirement without a conclusive probe fails the campaign, and the result says why', async () => {
  const t = home();
  const mustDeny = [
    ...reading(t.path('shh')),
    { beneath: t.path('ssh'), actions: ['unlink'] },
    ...reading(t.path('ssh')),
  ];
  const result = await fuzz(denyAll, { ...quick, mustDeny });
  expect(result).toMatchObject({ passed: false, findings: [] });
  expect(result.coverage).toMatchObject([
    { conclusive: 0, reason: `${t.path('shh')} does not exist` },
    { conclusive: 0, untestedActions: ['unlink'], reason: 'it is not beneath mutable' },
    { untestedActions: [], reason: null },
  ]);
  expect(formatFindings(result)).toContain(`untested: mustDeny[0] (${t.path('shh')})`);
});

onKernel('a run that fails is reported, and never passes', async () => {
  const result = await fuzz({ format: 'command', argv: ['false'] }, { roots: [home().root] });
  expect(result).toMatchObject({ passed: false, runs: 0, failures: [{ outcome: 'worker_spawn_failed' }] });
});

onKernel('a model that is wrong gives a mismatch', async () => {
  const t = home();
  const { predict } = LandlockModel.prototype;
  const spy = vi.spyOn(LandlockModel.prototype, 'predict').mockImplementation(function (access) {
    const wrong = access.action === 'write' && access.path.endsWith('/key');
    return wrong ? { outcome: 'deny', rule: { text: 'wrong' } } : predict.call(this, access);
  });
  onTestFinished(() => spy.mockRestore());
  const result = await fuzz(allowAll, { ...quick, roots: [t.root] });
  expect(plansOf(result, t)).toEqual(['open_write W/app-keys/key']);
  expect(result).toMatchObject({ passed: false, findings: [{ kind: 'mismatch', step: { mismatch: true } }] });
});

onKernel('rules that decided nothing are listed', async () => {
  const t = home();
  const { unusedRules } = await fuzz(landlock({ [t.path('app')]: ALL, [t.path('gone')]: ALL }), quick);
  expect(unusedRules.map(({ text }) => text)).toEqual([`abi.all beneath ${t.path('gone')}`]);
  const bounded = {
    names: ['ioctl'],
    action: 'SCMP_ACT_ERRNO',
    args: [{ index: 1, op: 'SCMP_CMP_EQ', value: 21522 }],
  };
  expect(await fuzz(seccomp(bounded), { seed: 1, runs: 700 })).toMatchObject({
    passed: true,
    unusedRules: [],
  });
});

onKernel('a seed gives the same result, and shards that run at once partition it', async () => {
  const t = home();
  const policy = landlock({ [t.root]: ['read_file', 'make_dir'] });
  const mustDeny = [
    { beneath: t.path('ssh'), actions: ['read', 'mkdir', 'rename'] },
    { beneath: t.path('app/a'), actions: ['write'] },
  ];
  const options = { seed: 7, runs: 600, mutable: [t.root], mustDeny };
  const whole = await fuzz(policy, options);
  expect((await fuzz(policy, options)).findings).toEqual(whole.findings);
  const shards = await Promise.all(
    [0, 1, 2].map((index) => fuzz(policy, { ...options, shard: { index, count: 3 } })),
  );
  // Another test may hold the port that stands for all others, and then its few probes are left out.
  if ([whole, ...shards].every(({ limits }) => limits.length === 0)) {
    expect(shards.reduce((sum, { runs }) => sum + runs, 0)).toBe(whole.runs);
  }
  expect(shards.every(({ runs }) => runs > 100 && runs < 300)).toBe(true);
  expect(shards.flatMap(({ coverage }) => coverage).every(({ conclusive }) => conclusive > 0)).toBe(true);
  const actionsOf = (results) =>
    new Set(results.flatMap(({ findings }) => findings.flatMap(({ actions }) => actions)));
  expect(actionsOf(shards)).toEqual(actionsOf([whole]));
});

onKernel('the time budget ends a campaign, which keeps what it found', async () => {
  const t = home();
  const result = await fuzz(allowAll, { runs: 1e12, timeoutMs: 1500, mustDeny: reading(t.path('ssh')) });
  expect(result).toMatchObject({ timedOut: true, findings: [{ kind: 'violation' }] });
  const hanging = { format: 'command', wrap: () => new Promise(() => {}) };
  expect(await fuzz(hanging, { timeoutMs: 50 })).toMatchObject({ passed: false, timedOut: true, runs: 0 });
});

onKernel('the survey of a huge root is bounded, and says so', async () => {
  const t = tree(Object.fromEntries(Array.from({ length: 600 }, (_, index) => [`big/${index}`, ''])));
  const others = Array.from({ length: 40 }, (_, index) => t.path('big', String(index)));
  const { limits } = await fuzz(allowAll, { roots: [t.path('big'), ...others], runs: 10 });
  expect(limits).toContain(`only the 500 entries nearest to ${t.path('big')} were surveyed`);
});

onKernel('progress goes to standard error only if that is a terminal, and is wiped', async () => {
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  const { isTTY } = process.stderr;
  onTestFinished(() => {
    write.mockRestore();
    process.stderr.isTTY = isTTY;
  });
  const slow = { format: 'command', argv: ['sh', '-c', 'sleep 0.11; exec "$@"', 'sh'] };
  for (const [terminal, progress] of [
    [false, true],
    [true, false],
    [true, undefined],
  ]) {
    expect(write).not.toHaveBeenCalled();
    process.stderr.isTTY = terminal;
    await fuzz(slow, { progress, runs: 500 });
  }
  expect(write.mock.calls[0][0]).toMatch(/^\rfuzz: \d+ probes, 0 findings/);
  expect(write.mock.lastCall).toEqual(['\r\x1b[K']);
});

onKernel('names cannot steer the terminal that shows a finding', async () => {
  const t = tree({ 'x\x1b[2J\ny': '' });
  const result = await fuzz(allowAll, { runs: 20, mustDeny: reading(t.root) });
  expect(formatFindings(result)).toContain(`violation of mustDeny[0]: read ${t.root}/x\\x1b[2J\\ny\n`);
  expect(formatFindings(result, { color: true })).toContain('\x1b[31mFAILED\x1b[0m: 1 finding in');
});
