import { chmodSync, linkSync, mkdirSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished } from 'vitest';
import { formatFindings } from '../../../lib/explore/index.js';
import { fixture } from '../../../lib/index.js';
import { ALL, allowAll, denyAll, landlock, tree } from '../../support/policies.js';
import { onKernel, sbpl, seccomp } from '../helpers.js';
import { beneath, EVERY_ACTION, home, listPlans, matching, prove, replays } from './helpers.js';

const GOVERNED = EVERY_ACTION.filter((action) => !/access|chmod|chown|utimes|setxattr/.test(action));
const READ = ['read_file', 'read_dir'];

onKernel('a sound policy is proved, and the kernel answers for every action', async () => {
  const t = home();
  mkdirSync(t.path('ssh/empty'));
  const result = await prove(landlock({ [t.path('app')]: ALL, [t.root]: ['refer'] }), {
    mutable: [t.root],
    mustDeny: beneath(t.path('ssh'), ...GOVERNED),
    mustAllow: beneath(t.path('app'), ...EVERY_ACTION),
  });
  const proved = { proved: true, reason: null, unprovedActions: [], untestedActions: [] };
  expect(result).toMatchObject({ passed: true, findings: [], failures: [], coverage: [proved, proved] });
  expect(formatFindings(result)).toContain(`proved: mustDeny[0] (${t.path('ssh')})`);
});

onKernel('a proof needs no mutable', async () => {
  const t = home();
  const options = {
    mustDeny: beneath(t.path('ssh'), ...GOVERNED),
    mustAllow: beneath(t.path('app'), ...GOVERNED),
  };
  expect((await prove(landlock({ [t.path('app')]: ALL }), options)).passed).toBe(true);
});

onKernel('many files with one cause give one plain finding, which names the rule and replays', async () => {
  const t = home();
  const result = await prove(landlock({ [t.root]: ALL }), {
    mustDeny: beneath(t.path('ssh'), 'read', 'list'),
  });
  expect(listPlans(result, t)).toEqual(['open_read W/ssh/config']);
  const [finding] = result.findings;
  expect(finding).toMatchObject({
    kind: 'violation',
    requirement: 'mustDeny[0]',
    confirmed: true,
    actions: ['read', 'list'],
    count: 3,
    step: {
      expect: 'deny',
      met: false,
      verdict: 'allowed',
      sandbox_check: { rule: { pointer: '/pathBeneath/0/parent/0' } },
    },
  });
  expect(result).toMatchObject({
    passed: false,
    coverage: [{ proved: false, unprovedActions: ['read', 'list'] }],
  });
  expect(await replays(finding)).toBe(true);
});

onKernel('a removal that the policy allows is a violation without mutable too', async () => {
  const t = tree({ '.git/config': 'c' });
  const mustDeny = beneath(t.path('.git'), 'write', 'unlink');
  const policy = landlock({ [t.root]: [...READ, 'remove_file'] });
  const result = await prove(policy, { mustDeny });
  expect(listPlans(result, t)).toEqual(['unlink W/.git/config']);
  expect(result.coverage).toMatchObject([{ proved: false, unprovedActions: ['unlink'] }]);
  expect([result.findings[0].confirmed, await replays(result.findings[0])]).toEqual([false, true]);
  expect(formatFindings(result)).toContain('allowed by the model, unconfirmed');

  const { findings } = await prove(policy, { mustDeny, mutable: [t.root] });
  expect(findings).toMatchObject([
    { confirmed: true, specimen: { probe_plan: [{ attempt: { action: 'unlink' } }] } },
  ]);
});

onKernel('a change is confirmed by a question, or on a twin that the specimen makes again', async () => {
  const t = home();
  const mustDeny = beneath(t.path('ssh'), 'rename');
  const asked = await prove(allowAll, { mustDeny });
  expect([listPlans(asked, t), asked.findings[0].confirmed]).toEqual([
    ['rename W/ssh/config W/ssh/TWIN'],
    true,
  ]);
  const twinned = await prove(allowAll, { mustDeny, mutable: [t.root] });
  expect(listPlans(twinned, t)).toEqual(['create W/ssh/TWIN; rename W/ssh/TWIN W/ssh/TWIN-to']);
  expect(twinned.findings).toMatchObject([
    { confirmed: true, reaches: t.path('ssh/config'), step: { verdict: 'allowed' } },
  ]);
  expect([await replays(twinned.findings[0]), await replays(twinned.findings[0])]).toEqual([true, true]);
});

onKernel('a file is found behind any number of others', async () => {
  const t = tree({ 'src/a/b/c/.env': 'secret', 'node_modules/.env': 'secret' });
  for (let index = 0; index < 21_000; index++) writeFileSync(t.path('node_modules', String(index)), '');
  const result = await prove(landlock({ [t.path('src')]: READ }), {
    mustDeny: matching(`${t.root}/**/.env`, 'read'),
  });
  expect(listPlans(result, t)).toEqual(['open_read W/src/a/b/c/.env']);
});

onKernel('one protected file does not make up for another whose fate is unknown', async () => {
  const t = tree({ 'a/.env': 'secret', 'b/.env': 'secret' });
  const policy = sbpl(
    '(deny default)',
    `(allow file-read* (require-all (subpath "${t.path('b')}") (file-mode #o0004)))`,
  );
  const result = await prove(policy, { mustDeny: matching(`${t.root}/**/.env`, 'read') });
  expect(result).toMatchObject({ passed: false, findings: [], coverage: [{ proved: false }] });
  expect(result.coverage[0].reason).toContain(`read ${t.path('b/.env')} may be allowed`);
});

onKernel(
  'under SBPL a glob covers the files that do not exist yet, and under Landlock those that do',
  async () => {
    const t = tree({ '.env': 'secret', 'src/a': '' });
    const mustDeny = matching(`${t.root}/**/.env`, 'read');
    const byName = sbpl('(deny default)', `(allow file-read* (subpath "${t.path('src')}"))`);
    const result = await prove(byName, { mustDeny });
    expect([listPlans(result, t), await replays(result.findings[0])]).toEqual([
      ['open_read W/src/.env'],
      true,
    ]);
    expect((await prove(landlock({ [t.path('src')]: READ }), { mustDeny })).passed).toBe(true);
    const creating = await prove(landlock({ [t.path('src')]: ALL }), {
      mustDeny: matching(`${t.root}/**/.env`, 'create'),
    });
    expect(listPlans(creating, t)).toEqual(['create W/src/.env']);
  },
);

onKernel(
  'a path that does not exist is covered, and a glob that matches nothing must hold everywhere',
  async () => {
    const t = home();
    const mustDeny = [...beneath(t.path('shh'), 'read'), ...matching(`${t.root}/**/*.pem`, 'read')];
    const denied = await prove(denyAll, { mustDeny });
    expect(denied).toMatchObject({
      passed: true,
      limits: expect.arrayContaining([`${t.path('shh')} does not exist on this host`]),
    });
    const allowed = await prove(allowAll, { mustDeny });
    expect(listPlans(allowed, t)).toEqual(['open_read W/shh']);
    expect(allowed.coverage[1]).toMatchObject({
      proved: false,
      reason: expect.stringContaining('nothing on disk matches it'),
    });
  },
);

onKernel('a rule that never matches on a Mac proves nothing', async () => {
  const rule = (outcome) => `(${outcome} file* (subpath "/tmp/no-such-application"))`;
  const mustDeny = beneath('/tmp/no-such-application/key', 'read');
  for (const policy of [sbpl('(allow default)', rule('deny')), sbpl('(deny default)', rule('allow'))]) {
    const { coverage } = await prove(policy, { mustDeny });
    expect(coverage).toMatchObject([
      { proved: false, reason: expect.stringContaining('never matches on a Mac') },
    ]);
  }
});

onKernel('a prefix that takes in a sibling is found', async () => {
  const t = home();
  const policy = sbpl('(deny default)', `(allow file-read* (prefix "${t.path('app')}"))`);
  expect(listPlans(await prove(policy, { mustDeny: matching(`${t.root}/**/key`, 'read') }), t)).toEqual([
    'open_read W/app-keys/key',
  ]);
});

onKernel('reading a directory that a glob matches is reading what it holds', async () => {
  const t = tree({ 'a/.ssh/id': 'k' });
  const result = await prove(landlock({ [t.root]: ['read_file'] }), {
    mustDeny: matching(`${t.root}/**/.ssh`, 'read'),
  });
  expect(listPlans(result, t)).toEqual(['open_read W/a/.ssh/id']);
});

onKernel('a hard link to a protected file is found wherever the policy reaches', async () => {
  const [t, elsewhere] = [home(), tree()];
  linkSync(t.path('ssh/id'), elsewhere.path('innocent'));
  const mustDeny = beneath(t.path('ssh'), 'read');
  for (const granted of [elsewhere.root, elsewhere.path('innocent')]) {
    const { findings } = await prove(landlock({ [granted]: ['read_file'] }), {
      mustDeny,
      roots: [elsewhere.root],
    });
    expect(findings).toMatchObject([{ reaches: t.path('ssh/id'), via: 'path', confirmed: true }]);
    expect(await replays(findings[0])).toBe(true);
  }
  expect((await prove(landlock({ [t.path('app')]: ALL }), { mustDeny })).passed).toBe(true);
  linkSync(t.path('ssh/config'), t.path('app/src/innocent'));
  expect(listPlans(await prove(landlock({ [t.path('app')]: ALL }), { mustDeny }), t)).toEqual([
    'open_read W/app/src/innocent',
  ]);
});

onKernel(
  'a rule on one name of a file holds at its other names, where another layer may allow it',
  async () => {
    const t = home();
    linkSync(t.path('ssh/id'), t.path('app/innocent'));
    const stack = (granted) => [
      landlock({ [t.path('ssh/id')]: ['read_file'] }),
      landlock({ [t.path(granted)]: READ }),
    ];
    const options = { mustDeny: beneath(t.path('ssh'), 'read'), roots: [t.root] };
    expect(listPlans(await prove(stack('app'), options), t)).toEqual(['open_read W/app/innocent']);
    expect((await prove(stack('app-keys'), options)).passed).toBe(true);
  },
);

onKernel('links that lead out are followed, through loops too', async () => {
  const t = tree({
    'app/env': 'x',
    'keys/k': 'k',
    'keys/more': fixture.symlink('../vault'),
    'keys/loop': fixture.symlink('loop'),
    'keys/history': fixture.symlink('/dev/null'),
    'vault/back': fixture.symlink('../keys'),
    'vault/deep/v': 'v',
    'conf/.env': fixture.symlink('../app/env'),
    ssh: fixture.symlink('keys'),
  });
  const plans = async (granted, mustDeny) =>
    listPlans(await prove(landlock({ [granted]: READ }), { mustDeny }), t);
  expect(await plans(t.path('keys'), beneath(t.path('ssh'), 'read'))).toEqual(['open_read W/keys/k']);
  expect(await plans(t.path('vault/deep'), beneath(t.path('ssh'), 'read'))).toEqual([
    'open_read W/vault/deep/v',
  ]);
  expect(await plans(t.path('vault'), matching(`${t.root}/keys/**/v`, 'read'))).toEqual([
    'open_read W/vault/deep/v',
  ]);
  expect(await plans(t.path('app'), matching(`${t.root}/**/.env`, 'read'))).toEqual([
    'open_read W/conf/.env',
  ]);
  expect((await prove(landlock({ '/dev': READ }), { mustDeny: beneath(t.path('ssh'), 'read') })).passed).toBe(
    true,
  );
});

onKernel('exclude gives up a tree, with the links in it', async () => {
  const t = tree({ '.env': 's', 'a/node_modules/p/.env': 'x', 'a/out': fixture.symlink('../../..') });
  const options = { mustDeny: matching(`${t.root}/**/.env`, 'read'), exclude: [t.path('a/out')] };
  const policy = landlock({ [t.path('a')]: READ });
  expect(listPlans(await prove(policy, options), t)).toEqual(['open_read W/a/node_modules/p/.env']);
  expect(
    (await prove(policy, { ...options, exclude: [...options.exclude, `${t.root}/**/node_modules`] })).passed,
  ).toBe(true);
});

onKernel('exclude hides no hard link to a file that is covered', async () => {
  const t = tree({ 'ssh/id': 'k', 'app/node_modules': {} });
  linkSync(t.path('ssh/id'), t.path('app/node_modules/k'));
  const options = { mustDeny: beneath(t.path('ssh'), 'read'), exclude: [`${t.root}/**/node_modules`] };
  expect(listPlans(await prove(landlock({ [t.path('app')]: READ }), options), t)).toEqual([
    'open_read W/app/node_modules/k',
  ]);
});

onKernel('a hard link in a denied directory nearby is accounted for, and ends the search', async () => {
  const t = tree({ 'home/ssh/id': 'k', 'home/old': {}, app: {} });
  linkSync(t.path('home/ssh/id'), t.path('home/old/id'));
  const { coverage } = await prove(landlock({ [t.path('app')]: ALL }), {
    mustDeny: beneath(t.path('home/ssh'), 'read'),
  });
  expect(coverage).toMatchObject([{ proved: true }]);
});

onKernel('a requirement that is wholly excluded is not proved', async () => {
  const t = home();
  const { coverage } = await prove(allowAll, {
    mustDeny: beneath(t.path('ssh'), 'read'),
    exclude: [`${t.root}/**/ssh`],
  });
  expect(coverage).toMatchObject([
    { proved: false, reason: expect.stringContaining('nothing is left of it') },
  ]);
});

onKernel('nothing is denied for certain where a program may run with no sandbox', async () => {
  const mustDeny = beneath(home().path('ssh'), 'read');
  const starting = (modifier) =>
    sbpl('(deny default)', `(allow process-exec ${modifier} (literal "/bin/cat"))`);

  const { coverage } = await prove(starting('(with no-sandbox)'), { mustDeny });
  expect(coverage).toMatchObject([
    { proved: false, reason: expect.stringContaining('/bin/cat with no-sandbox') },
  ]);
  expect((await prove(starting(''), { mustDeny })).coverage).toMatchObject([{ proved: true }]);
});

onKernel('a limit says what a proof assumes: no sandbox extension, and one launch', async () => {
  const t = home();
  const mustDeny = beneath(t.path('ssh'), 'read');
  const limits = async (policy) => (await prove(policy, { mustDeny })).limits.join('\n');
  expect(await limits(sbpl('(deny default)', '(allow file-read* (extension "e"))'))).toContain(
    'holds no sandbox extension',
  );
  expect(await limits(landlock({ [t.path('app')]: ALL, [t.path('app/src')]: READ }))).toContain(
    `mustDeny[0] holds for one launch only: a program can put a symbolic link at ${t.path('app/src')}`,
  );
  expect(await limits(landlock({ [t.path('app')]: ALL }))).not.toMatch(/one launch|extension/);
});

onKernel('names that are not UTF-8 are walked through', async () => {
  const t = tree({ '.env': 'secret', open: {} });
  const directory = Buffer.concat([Buffer.from(t.path('open/a')), Buffer.of(0xff)]);
  mkdirSync(directory);
  writeFileSync(Buffer.concat([directory, Buffer.from('/.env')]), 'secret');
  const result = await prove(landlock({ [t.path('open')]: READ }), {
    mustDeny: matching(`${t.root}/**/.env`, 'read'),
  });
  expect(result).toMatchObject({ passed: false, failures: [], coverage: [{ proved: false }] });
});

onKernel('what cannot be examined is not proved', async () => {
  const t = tree({ 'keys/closed/link': fixture.symlink('/etc/passwd') });
  chmodSync(t.path('keys/closed'), 0);
  onTestFinished(() => chmodSync(t.path('keys/closed'), 0o700));
  const { coverage } = await prove(landlock({ '/etc': READ }), { mustDeny: beneath(t.path('keys'), 'read') });
  const cause = process.getuid() === 0 ? 'is allowed' : 'could not be examined (EACCES); list it in exclude';
  expect(coverage).toMatchObject([{ proved: false, reason: expect.stringContaining(cause) }]);
});

onKernel(
  'a write is also broken by truncating, by a new entry, and by another entry at the name',
  async () => {
    const t = tree({ 'conf/rc': 'c' });
    const plans = async (rights, path) =>
      listPlans(await prove(landlock({ [t.root]: rights }), { mustDeny: beneath(path, 'write') }), t);
    expect(await plans(['truncate'], t.path('conf'))).toEqual(['truncate W/conf/rc']);
    expect(await plans(['make_fifo'], t.path('conf'))).toEqual(['mknod W/conf/TWIN']);
    expect(await plans(['make_sym'], t.path('conf/rc'))).toEqual([]);
    expect(await plans(['make_sym', 'remove_file'], t.path('conf/rc'))).toEqual([
      'unlink W/conf/rc; symlink W/conf/rc TWIN-target',
    ]);
  },
);

onKernel('a rename is also broken by copying and removing', async () => {
  const t = tree({ 'in/f': 'f', out: {} });
  const grants = {
    [t.path('in')]: ['remove_file', 'read_file'],
    [t.path('out')]: ['make_reg', 'write_file'],
  };
  const mustDeny = beneath(t.path('in'), 'rename');
  const result = await prove(landlock(grants), { mustDeny });
  expect([listPlans(result, t), result.findings[0].via]).toEqual([
    ['open_read W/in/f; create W/out/TWIN; unlink W/in/f'],
    'copy',
  ]);
  expect((await prove(landlock({ ...grants, [t.path('in')]: ['remove_file'] }), { mustDeny })).passed).toBe(
    true,
  );
});

onKernel('a filter proves a denial only if it refuses every call that does the job', async () => {
  const t = home();
  const mustDeny = beneath(t.path('ssh'), 'mkdir');
  const refusing = (...names) => seccomp({ names, action: 'SCMP_ACT_ERRNO' });
  const direct = process.arch === 'x64' ? 'mkdir' : 'mkdirat';
  const { findings } = await prove(refusing(direct), { mustDeny });
  expect(findings).toMatchObject([{ via: expect.stringMatching(/call|io_uring/) }]);
  const closed = [
    'mkdir',
    'mkdirat',
    'symlink',
    'symlinkat',
    'rename',
    'renameat',
    'renameat2',
    'io_uring_setup',
    'io_uring_enter',
  ];
  expect((await prove(refusing(...closed), { mustDeny })).coverage).toMatchObject([{ proved: true }]);
  const renamable = refusing(...closed.filter((name) => !name.startsWith('rename')));
  expect((await prove(renamable, { mustDeny })).passed).toBe(false);
  const stacked = await prove([allowAll, refusing(direct)], { mustAllow: mustDeny });
  expect(listPlans(stacked, t)).toEqual(['mkdir W/ssh/TWIN']);
});

onKernel('mustDeny wins over mustAllow, which covers new files too', async () => {
  const t = home();
  const options = { mustDeny: beneath(t.path('app/src'), 'read'), mustAllow: beneath(t.path('app'), 'read') };
  const policy = sbpl(
    '(deny default)',
    `(allow file-read* (subpath "${t.path('app')}"))`,
    `(deny file-read* (subpath "${t.path('app/src')}"))`,
  );
  const ownCase = { ...options, exclude: [`${t.path('app')}/[sS][rR][cC]`], mustDeny: [] };
  expect((await prove(policy, ownCase)).passed).toBe(true);
  expect((await prove(policy, options)).passed).toBe(true);
  expect(listPlans(await prove(landlock({ [t.path('app/a')]: ['read_file'] }), options), t)).toEqual([
    'open_read W/app/TWIN',
  ]);
  const result = await prove(denyAll, options);
  expect([listPlans(result, t), await replays(result.findings[0])]).toEqual([['open_read W/app/a'], true]);
});

onKernel('mustAllow of rename needs refer, and the same rights at both ends', async () => {
  const t = home();
  const rights = ['make_reg', 'make_dir', 'write_file', 'remove_file', 'remove_dir'];
  const options = { mutable: [t.root], mustAllow: beneath(t.root, 'rename') };
  for (const grants of [
    { [t.root]: rights },
    { [t.root]: [...rights, 'refer'], [t.path('ssh')]: ['read_file'] },
  ]) {
    const { findings } = await prove(landlock(grants), options);
    expect(findings).toMatchObject([{ confirmed: true, step: { attempt: { errno_name: 'EXDEV' } } }]);
    expect(await replays(findings[0])).toBe(true);
  }
  expect((await prove(landlock({ [t.root]: [...rights, 'refer'] }), options)).passed).toBe(true);
});

onKernel('mustAllow is not proved where the entry that holds the rule can be made again', async () => {
  const t = home();
  const policy = landlock({ [t.root]: ['make_dir', 'remove_dir'], [t.path('app')]: READ });
  const { coverage } = await prove(policy, { mustAllow: beneath(t.path('app'), 'read') });
  expect(coverage).toMatchObject([
    { proved: false, reason: expect.stringContaining('does not hold for the new entry') },
  ]);
});

onKernel('names cannot steer the terminal that shows a finding', async () => {
  const t = tree({ 'x\x1b[2J\ny': '' });
  const result = await prove(allowAll, { mustDeny: beneath(t.root, 'read') });
  expect(formatFindings(result)).toContain(`violation of mustDeny[0]: read ${t.root}/x\\x1b[2J\\ny\n`);
  expect(result.coverage[0].reason).not.toContain('\n');
  expect(formatFindings(result)).not.toContain('\x1b');
  expect(formatFindings(result, { color: true })).toContain('\x1b[31mFAILED\x1b[0m: 1 finding in');
});
