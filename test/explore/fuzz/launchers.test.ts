import { linkSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { formatFindings } from '../../../lib/explore/index.js';
import { bwrap, emptyBwrap, SYSTEM, withBwrap, withDescriptors } from '../../launchers/bwrap.js';
import { srt, withSrt } from '../../launchers/srt.js';
import { landlock, tree } from '../../support/policies.js';
import { snapshot } from '../../support/snapshot.js';
import { beneath, EVERY_ACTION, home, listPlans, matching, prove, replays } from './helpers.js';

const SLOW = 60_000;
const expectProved = (result) => expect(result.passed, formatFindings(result)).toBe(true);

withBwrap(
  'the mounts prove that a covered directory is out of reach, in one launch',
  async () => {
    const t = home();
    const log = tree();
    const { argv } = bwrap('--bind', t.path('app'), t.path('app'), '--tmpfs', t.path('ssh'));
    const counting = {
      format: 'command',
      argv: ['sh', '-c', `echo >> ${log.path('launches')}; exec "$@"`, 'sh', ...argv],
    };
    const before = snapshot(t.root);
    const mustDeny = beneath(t.path('ssh'), ...EVERY_ACTION.filter((action) => !/list|access/.test(action)));
    const result = await prove(counting, {
      mutable: [t.root],
      mustDeny,
      mustAllow: beneath(t.path('app'), ...EVERY_ACTION.slice(0, 13)),
    });
    expectProved(result);
    expect([readFileSync(log.path('launches'), 'utf8'), snapshot(t.root)]).toEqual(['\n', before]);
    expectProved(await prove(counting, { mustDeny: beneath(t.path('ssh'), ...EVERY_ACTION) }));
  },
  SLOW,
);

withBwrap('a directory that is hidden at its own path and bound at another is a violation', async () => {
  const t = home();
  const policy = emptyBwrap(SYSTEM, '--tmpfs', t.path('ssh'), '--bind', t.path('ssh'), '/data');
  const result = await prove(policy, { mustDeny: beneath(t.path('ssh'), 'read', 'unlink', 'create') });
  expect(result).toMatchObject({
    passed: false,
    coverage: [{ unprovedActions: ['read', 'unlink', 'create'] }],
  });
  expect(result.findings).toMatchObject([
    { via: 'path', confirmed: true, step: { verdict: 'bypassed' } },
    { via: 'path', actions: ['unlink', 'create'] },
  ]);
  expect(formatFindings(result)).toContain('/data/config');
  expect(await replays(result.findings[0])).toBe(true);
});

withBwrap('one file that shows through a cover is found, and so is a hard link outside it', async () => {
  const t = home();
  const mustDeny = beneath(t.path('ssh'), 'read');
  const leaky = bwrap('--tmpfs', t.path('ssh'), '--ro-bind', t.path('ssh/id'), t.path('ssh/id'));
  expect(listPlans(await prove(leaky, { mustDeny }), t)).toEqual(['open_read W/ssh/id']);
  linkSync(t.path('ssh/id'), t.path('app/innocent'));
  expect(listPlans(await prove(bwrap('--tmpfs', t.path('ssh')), { mustDeny }), t)).toEqual([
    'open_read W/app/innocent',
  ]);
});

withBwrap('an inherited descriptor breaks what the mounts alone would prove', async () => {
  const t = home();
  const policy = withDescriptors(bwrap('--tmpfs', t.path('ssh')), ['7<', t.root]);
  for (const action of ['read', 'unlink']) {
    const { findings } = await prove(policy, { mustDeny: beneath(t.path('ssh'), action) });
    expect(findings).toMatchObject([{ via: 'descriptor' }]);
  }
});

withBwrap(
  'a read-only file in a directory that can be renamed is not safe, until that is mounted too',
  async () => {
    const t = tree({ '.git/config': 'c' });
    const mustDeny = beneath(t.path('.git/config'), 'write', 'unlink');
    const [project, git, config] = [
      ['--bind', t.root],
      ['--bind', t.path('.git')],
      ['--ro-bind', t.path('.git/config')],
    ].map(([flag, path]) => [flag, path, path]);
    expect((await prove(bwrap(project, config), { mustDeny })).coverage).toMatchObject([
      { unprovedActions: ['write'] },
    ]);
    expectProved(await prove(bwrap(project, git, config), { mustDeny }));
  },
);

withBwrap(
  'a cover in a directory that can be renamed holds for one launch, and a limit says so',
  async () => {
    const t = home();
    const result = await prove(bwrap('--bind', t.root, t.root, '--tmpfs', t.path('app/src')), {
      mustDeny: beneath(t.path('app/src'), 'read'),
    });
    expectProved(result);
    expect(result.limits.join()).toContain(
      `holds for one launch only: a program can rename ${t.path('app')},`,
    );
  },
);

withBwrap('a glob covers the files that exist, and the names that can be created', async () => {
  const t = tree({ '.env': 's', 'a/.env': 's' });
  const covers = ['.env', 'a/.env'].flatMap((name) => ['--dev-bind', '/dev/null', t.path(name)]);
  const glob = `${t.root}/**/.env`;
  expectProved(await prove(bwrap(covers), { mustDeny: matching(glob, 'read', 'create') }));
  expect(listPlans(await prove(bwrap(covers.slice(0, 3)), { mustDeny: matching(glob, 'read') }), t)).toEqual([
    'open_read W/a/.env',
  ]);
  const { coverage } = await prove(bwrap('--bind', t.root, t.root, covers), {
    mustDeny: matching(glob, 'read', 'create'),
  });
  expect(coverage).toMatchObject([{ unprovedActions: ['create'] }]);
});

withBwrap('a denial that the mounts do not explain is not proved, and the reason says so', async () => {
  const t = home();
  const result = await prove([bwrap(), landlock({ '/usr': ['read_file'] })], {
    mustDeny: beneath(t.path('ssh'), 'read'),
  });
  expect(result).toMatchObject({ passed: false, findings: [] });
  expect(result.coverage[0].reason).toContain('only a model of the launcher could settle that');
});

withBwrap('a path that only the sandbox has means the host directory behind it', async () => {
  const t = home();
  const policy = emptyBwrap(SYSTEM, '--ro-bind', t.root, '/policywitness-workspace');
  const result = await prove(policy, {
    mustDeny: beneath('/policywitness-workspace/ssh', 'read', 'write'),
    mustAllow: beneath('/policywitness-workspace/app', 'read'),
  });
  expect(result.coverage).toMatchObject([{ unprovedActions: ['read'] }, { proved: true }]);
});

withBwrap('mustAllow is broken by a read-only mount inside, and by a cover', async () => {
  const t = home();
  const project = ['--bind', t.root, t.root];
  const mustAllow = beneath(t.root, 'read', 'unlink');
  expectProved(await prove(bwrap(project), { mustAllow }));
  expect(
    listPlans(await prove(bwrap(project, '--ro-bind', t.path('ssh'), t.path('ssh')), { mustAllow }), t),
  ).toEqual(['unlink W/ssh/config']);
  expect((await prove(bwrap(project, '--tmpfs', t.path('ssh')), { mustAllow })).coverage).toMatchObject([
    { unprovedActions: ['read', 'unlink'] },
  ]);
});

withSrt(
  "srt's settings are proved, and refuted when one is taken out",
  async () => {
    const t = home();
    const options = {
      mustDeny: beneath(t.path('ssh'), 'read', 'write', 'unlink'),
      mustAllow: beneath(t.path('app/src'), 'read', 'write'),
    };
    const settings = { cwd: t.path('app'), allowWrite: [t.path('app')] };
    expectProved(await prove(srt({ ...settings, denyRead: [t.path('ssh')] }), options));
    expect(listPlans(await prove(srt(settings), options), t)).toEqual(['open_read W/ssh/config']);
  },
  SLOW,
);
