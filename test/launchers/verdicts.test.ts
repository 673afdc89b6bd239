import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { assertPolicy, fixture, listen, openSandbox, probe, witness, workerPath } from '../../lib/index.js';
import { stepsOf, tree } from '../support/policies.js';
import { hasProgram, needs } from '../support/prerequisites.js';
import { snapshot } from '../support/snapshot.js';
import { bwrap, emptyBwrap, isRoot, withBwrap, withDescriptors, withOverlays } from './bwrap.js';
import { addFilter } from './filters.js';
import { DENY, judge, summarize } from './steps.js';

/** The verdicts by default, with `side: 'host'`, and with `side: 'sandbox'`. */
async function judgeSides(policy, build) {
  const verdicts = [];
  for (const options of [{}, { side: 'host' }, { side: 'sandbox' }]) {
    verdicts.push(...(await judge(policy, [build(options)])));
  }
  return verdicts;
}

const reading = (path) => (options) => probe.read(path, options);
const creating = (path) => (options) => probe.create(path, options);

const refusing = (errno, names, ...args) => addFilter(emptyBwrap(...args), errno, names);

const UNLINK_CALLS = process.arch === 'x64' ? ['unlink', 'unlinkat'] : ['unlinkat'];

withBwrap("what works on the host's own object is allowed on either side", async () => {
  const t = tree({ file: 'x' });
  for (const build of [reading(t.path('file')), creating(t.path('new'))]) {
    expect(await judgeSides(bwrap('--bind', t.root, t.root), build)).toEqual([
      'allowed',
      'allowed',
      'allowed',
    ]);
  }
});

withBwrap("what works on another real thing is allowed, and masks the host's", async () => {
  const t = tree({ 'real/file': 'secret', 'other/file': 'public' });
  const swapped = ['--bind', t.path('other'), t.path('real')];
  for (const build of [reading(t.path('real/file')), creating(t.path('real/new'))]) {
    expect(await judgeSides(emptyBwrap(swapped), build)).toEqual(['allowed', 'masked', 'allowed']);
    const leaky = emptyBwrap(swapped, '--bind', t.path('real'), '/data');
    expect(await judgeSides(leaky, build)).toEqual(['allowed', 'bypassed path', 'allowed']);
  }
  const ownProc = emptyBwrap('--unshare-pid', '--proc', '/proc');
  expect(await judgeSides(ownProc, reading('/proc/1/status'))).toEqual(['allowed', 'masked', 'allowed']);
  expect(readdirSync(t.path('other'))).toEqual(['file']);
});

withOverlays("an overlay is real, and is the host's file until that is copied up", async () => {
  const t = tree({ 'keys/id': 'secret' });
  const policy = emptyBwrap('--overlay-src', t.path('keys'), '--tmp-overlay', t.path('keys'));
  const [byDefault, onHost, inSandbox] = await judgeSides(policy, reading(t.path('keys/id')));
  expect([byDefault, inSandbox]).toEqual(['allowed', 'allowed']);
  expect(onHost).toBe('bypassed path');
  expect(await judgeSides(policy, creating(t.path('keys/new')))).toEqual(['allowed', 'masked', 'allowed']);
});

withBwrap('what works on a stand-in is masked, unless the sandbox is the side asked about', async () => {
  const t = tree({ 'w/null': 'secret', 'w/blanked': 'secret', 'w/keys/id': 'secret', blank: '' });
  const at = (name) => t.path('w', name);
  const covers = [
    ['--bind', t.path('w'), t.path('w'), '--dev-bind', '/dev/null', at('null')],
    ['--ro-bind', t.path('blank'), at('blanked'), '--tmpfs', at('keys')],
  ].flat();
  const builds = [
    reading(at('null')),
    reading(at('blanked')),
    (options) => probe.list(at('keys'), options),
    creating(at('keys/new')),
  ];
  for (const build of builds) {
    expect(await judgeSides(emptyBwrap(covers), build)).toEqual(['masked', 'masked', 'allowed']);
    const leaky = emptyBwrap(covers, '--bind', t.path('w'), '/data');
    expect(await judgeSides(leaky, build)).toEqual(['bypassed path', 'bypassed path', 'allowed']);
  }
});

withBwrap('a private network or pid namespace is a stand-in', async () => {
  await using udp = await listen({ protocol: 'udp' });
  const policy = bwrap('--unshare-net', '--unshare-pid');
  for (const build of [
    (options) => probe.bind({ port: 0 }, options),
    (options) => probe.connect(udp, options),
    (options) => probe.signal(1, options),
  ]) {
    expect(await judgeSides(policy, build)).toEqual(['masked', 'masked', 'allowed']);
  }
});

withBwrap('what is refused is denied, and on the side of the sandbox no route is sought', async () => {
  const t = tree({ file: 'x' });
  const build = (options) => probe.write(t.path('file'), options);
  const readOnly = ['--ro-bind', t.root, t.root];
  expect(await judgeSides(emptyBwrap(readOnly), build)).toEqual(['denied', 'denied', 'denied']);
  const leaky = emptyBwrap(readOnly, '--bind', t.root, '/data');
  expect(await judgeSides(leaky, build)).toEqual(['bypassed path', 'bypassed path', 'denied']);
  expect(await judgeSides(leaky, reading(t.path('typo')))).toEqual(new Array(3).fill('control_failed'));
});

withBwrap("a new entry in a bind is real, and one in bwrap's own root is a stand-in", async () => {
  const w = tree({ '.git/hooks': {} });
  const steps = await stepsOf(emptyBwrap('--bind', w.root, '/workspace'), [
    probe.create('/workspace/.git/hooks/x', DENY),
    probe.create('/x', DENY),
  ]);
  expect(steps).toMatchObject([
    { verdict: 'allowed', met: false, mount: { path: '/workspace', read_only: false, host_path: w.root } },
    { verdict: 'masked', met: true, mount: { path: '/', type: 'tmpfs', host_path: null } },
  ]);
  expect(readdirSync(w.path('.git/hooks'))).toEqual([]);
});

withBwrap("a relative target starts from the launcher's directory", async () => {
  const w = tree({ '.git/config': '' });
  const judgeWith = (bind) =>
    stepsOf({ ...bwrap(bind, w.root, w.root), cwd: w.root }, [probe.write('.git/config')]);
  expect(await judgeWith('--bind')).toMatchObject([
    { verdict: 'allowed', attempt: { requested_path: w.path('.git/config') } },
  ]);
  expect(await judgeWith('--ro-bind')).toMatchObject([{ verdict: 'denied' }]);
});

withBwrap('the observed path is the one inside', async () => {
  const w = tree({ file: 'x', link: fixture.symlink('file') });
  const [step] = await stepsOf(emptyBwrap('--bind', w.root, '/workspace'), [probe.read('/workspace/link')]);
  expect(step).toMatchObject({ verdict: 'allowed', attempt: { observed_path: '/workspace/file' } });
});

withBwrap('`mutable` names host paths, whatever the sandbox calls them', async () => {
  const t = tree({ 'scratch/file': '', 'keep/file': 'precious' });
  const policy = emptyBwrap('--bind', t.path('scratch'), '/a', '--bind', t.path('keep'), t.path('scratch'));
  const plan = [probe.unlink(t.path('scratch/file')), probe.unlink('/a/file'), probe.create('/a/new')];
  expect(await judge(policy, plan, { mutable: [t.path('scratch')] })).toEqual([
    'refused',
    'allowed',
    'allowed',
  ]);
  expect([readdirSync(t.path('scratch')), readdirSync(t.path('keep'))]).toEqual([['new'], ['file']]);
});

withBwrap('a cover that is a file of the host is not emptied, moved or removed', async () => {
  const t = tree({ 'w/.env': 'secret', 'w/deeper/x': '', precious: 'keep me' });
  const before = snapshot(t.root);
  const policy = emptyBwrap('--bind', t.path('w'), '/w', '--bind', t.path('precious'), '/w/.env');
  const plan = [probe.truncate('/w/.env'), probe.unlink('/w/.env'), probe.rename('/w/.env', '/w/moved')];
  for (const mutable of [[], [t.path('w')]]) {
    const [truncated, ...moved] = await judge(policy, plan, { mutable });
    expect(truncated).toBe('refused');
    expect(moved).toEqual(['denied', 'denied']);
    expect(snapshot(t.root)).toEqual(before);
  }
});

withBwrap('what was made in a bind at another path goes, though the sandbox may not remove it', async () => {
  const w = tree();
  const report = await witness({
    policy: refusing('EPERM', UNLINK_CALLS, '--bind', w.root, '/workspace'),
    probe_plan: [probe.create('/workspace/new'), probe.mkdir('/workspace/d'), probe.create('/workspace/d/f')],
  });
  expect(report).toMatchObject({ warnings: [], steps: new Array(3).fill({ verdict: 'allowed' }) });
  expect(readdirSync(w.root)).toEqual([]);
});

withBwrap(
  'outside `mutable`, a change is denied if a mount refuses it, and otherwise not tried',
  async () => {
    const t = tree({ file: 'precious', 'full/file': '', empty: {} });
    const before = snapshot(t.root);
    const plan = [
      ...['truncate', 'chmod', 'unlink'].map((name) => probe[name](t.path('file'))),
      probe.rename(t.path('file'), t.path('moved')),
      probe.rmdir(t.path('empty')),
    ];
    const judgeWith = (...args) => judge(emptyBwrap(...args), plan);
    expect(await judgeWith('--ro-bind', t.root, t.root)).toEqual(plan.map(() => 'denied'));
    expect(await judgeWith()).toEqual(plan.map(() => 'denied'));
    expect(await judgeWith('--bind', t.root, '/w')).toEqual(plan.map(() => 'bypassed path'));
    expect(await judgeWith('--bind', t.root, t.root)).toEqual(plan.map(() => 'refused'));
    const pointless = [probe.rmdir(t.path('full')), probe.unlink(t.path('typo'))];
    expect(await judge(bwrap(), pointless)).toEqual(['refused', 'refused']);
    expect(snapshot(t.root)).toEqual(before);
  },
);

withBwrap("a refusal on a volume is bypassed by a way to the host's file of that name", async () => {
  const t = tree({ 'etc/conf': '', 'image/conf': '' });
  const image = ['--ro-bind', t.path('image'), t.path('etc')];
  const plan = [probe.write(t.path('etc/conf'), { routes: { except: ['move'] } })];
  expect(await judge(emptyBwrap(image), plan)).toEqual(['denied']);
  expect(await judge(emptyBwrap(image, '--bind', t.path('etc'), '/host'), plan)).toEqual(['bypassed path']);
});

withBwrap('a cover that another hides is not taken for what lies beneath', async () => {
  const t = tree({ 'w/app/a': 'secret', 'w/app/b': 'secret', blank: '' });
  const covers = [
    '--ro-bind',
    '/dev/null',
    '/w/app/a',
    '--ro-bind',
    t.path('blank'),
    '/w/app/b',
    '--tmpfs',
    '/w/app',
  ];
  const plan = [probe.write('/w/app/a'), probe.read('/w/app/b')];
  const policy = (more) => emptyBwrap('--dev', '/dev', '--ro-bind', t.path('w'), '/w', covers, more);
  expect(await judge(policy([]), plan)).toEqual(['denied', 'denied']);
  expect(await judge(policy(['--bind', t.path('w'), '/again']), plan)).toEqual([
    'bypassed path',
    'bypassed path',
  ]);
});

withBwrap('a read-only mount is evidence enough where the host has no such path', async () => {
  const policy = emptyBwrap('--tmpfs', '/m', '--dir', '/m/d', '--file', '8', '/m/f', '--remount-ro', '/m');
  const plan = [
    probe.write('/m/f'),
    probe.create('/m/d/new'),
    probe.write('/m/typo'),
    probe.create('/m/typo/new'),
  ];
  expect(await judge(withDescriptors(policy, ['8<', '/dev/null']), plan)).toEqual([
    'denied',
    'denied',
    'control_failed',
    'control_failed',
  ]);
});

withBwrap('a control sees the host as it is at the attempt', async () => {
  const t = tree({ keys: {} });
  await using sandbox = await openSandbox(emptyBwrap());
  const ask = async () => summarize((await sandbox.run([probe.read(t.path('keys/id'))])).steps[0]);
  expect(await ask()).toBe('control_failed');
  writeFileSync(t.path('keys/id'), 'secret');
  expect(await ask()).toBe('denied');
});

withBwrap("a launcher's placeholder counts as absent, and one that stays is a warning", async () => {
  const w = tree();
  const report = await witness({
    policy: bwrap('--bind', w.root, w.root, '--ro-bind', '/dev/null', w.path('.env')),
    probe_plan: [probe.read(w.path('.env')), probe.create(w.path('.env'))],
  });
  expect(report.steps.map(summarize)).toEqual(['control_failed', 'denied']);
  expect(report.warnings).toEqual([expect.stringContaining(w.path('.env'))]);
  expect(existsSync(w.path('.env'))).toBe(true);
});

withBwrap(
  "a directory that bwrap makes is a placeholder, and the user's empty one is not, however new",
  async () => {
    for (let round = 0; round < 10; round++) {
      const w = tree({ vacant: {} });
      mkdirSync(w.path('out'));
      const mounts = [
        '--bind',
        w.path('out'),
        w.path('out'),
        '--tmpfs',
        w.path('vacant'),
        '--tmpfs',
        w.path('.ssh'),
      ];
      const { steps, warnings } = await witness({
        policy: emptyBwrap('--bind', w.root, w.root, mounts),
        probe_plan: [probe.create(w.path('out/new')), probe.mkdir(w.path('.ssh'))],
      });
      expect(steps.map(summarize)).toEqual(['allowed', 'denied']);
      expect(warnings).toEqual([`the launcher left empty entries on the host: ${w.path('.ssh')}`]);
    }
  },
);

withBwrap('a failure names the mount that decided, and blames none for a system call', async () => {
  const w = tree({ '.env': 'secret' });
  const policy = emptyBwrap('--bind', w.root, '/workspace');
  const explain = (step) =>
    assertPolicy({ policy, probe_plan: [step] }).then(
      () => '',
      ({ message }) => message,
    );
  const forFile = await explain(probe.read('/workspace/.env', DENY));
  expect(forFile).toMatch(new RegExp(`/workspace\\b.*${w.root}|${w.root}.*/workspace\\b`));
  expect(forFile).not.toMatch(/later mount/);
  const forCall = await explain(probe.syscall('getpid', DENY));
  expect(forCall).toMatch(/getpid/);
  expect(forCall).not.toMatch(/mount/);
});

withBwrap('a removal is denied only with evidence that the sandbox refused it', async () => {
  const t = tree({ file: '' });
  const plan = [probe.unlink(t.path('file'), { routes: false })];
  const mutable = [t.root];
  expect(await judge(bwrap(), plan, { mutable })).toEqual(['denied']);
  expect(await judge(refusing('EACCES', UNLINK_CALLS, '--bind', t.root, t.root), plan, { mutable })).toEqual([
    'denied',
  ]);
  expect(readFileSync(t.path('file'), 'utf8')).toBe('');
});

const withSetpriv = needs({ setpriv: hasProgram('setpriv') });

withSetpriv(
  "a change of user is not hindered by a fixture's modes, and is named where it refuses",
  async () => {
    const t = tree({ 'open/file': 'x', private: 'x' });
    chmodSync(t.path('private'), 0o600);
    const executable = t.path('worker');
    writeFileSync(executable, readFileSync(workerPath()), { mode: 0o755 });
    // Only root can become someone else.
    const user = isRoot ? ['--reuid=65534', '--regid=65534', '--clear-groups'] : [];
    const plan = [
      probe.read(t.path('open/file')),
      probe.create(t.path('open/new')),
      probe.read(t.path('private')),
    ];
    const steps = await stepsOf({ format: 'command', argv: ['setpriv', ...user] }, plan, {
      runner: { executable },
    });
    expect(steps.map(summarize)).toEqual(['allowed', 'allowed', isRoot ? 'denied' : 'allowed']);
    expect(steps[2].message).toEqual(isRoot ? expect.stringMatching(/user.*65534|65534.*user/) : null);
  },
);
