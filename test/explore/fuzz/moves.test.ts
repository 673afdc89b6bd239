import { linkSync } from 'node:fs';
import { expect } from 'vitest';
import { fixture } from '../../../lib/index.js';
import { ALL, landlock, tree } from '../../support/policies.js';
import { onKernel, sbpl } from '../helpers.js';
import { beneath, listPlans, matching, prove, replays } from './helpers.js';

const project = () => tree({ 'w/.git/config': 'c', 'w/a/keys/id': 'k', 'w/a/.env': 's', 'w/b': '', tmp: {} });

/** A profile that opens these directories, and then has the rules. */
const opening = (directories, ...rules) =>
  sbpl('(deny default)', ...directories.map((path) => `(allow file* (subpath "${path}"))`), ...rules);

onKernel('a secret that can be renamed is a violation, with the move', async () => {
  const t = project();
  const policy = sbpl('(allow default)', `(deny file-read* (literal "${t.path('w/a/.env')}"))`);
  const result = await prove(policy, { mutable: [t.root], mustDeny: beneath(t.path('w/a/.env'), 'read') });
  expect(listPlans(result, t)).toEqual(['rename W/w/a/.env W/w/a/TWIN; open_read W/w/a/TWIN']);
  expect(result.findings).toMatchObject([{ via: 'move', confirmed: false, reaches: t.path('w/a/.env') }]);
  expect(result.coverage[0].reason).toContain(`rename ${t.path('w/a/.env')}`);
  expect(await replays(result.findings[0])).toBe(true);
});

onKernel('every directory above a secret must stay where it is', async () => {
  const t = project();
  const mustDeny = beneath(t.path('w/a/keys'), 'read', 'list');
  const deny = `(deny file* (subpath "${t.path('w/a/keys')}"))`;
  const pin = (name) => `(deny file-write-unlink (literal "${t.path(name)}"))`;
  const plans = async (...args) => listPlans(await prove(opening(...args), { mustDeny }), t);
  expect(await plans([t.path('w')], deny)).toEqual(['rename W/w/a W/w/TWIN; open_read W/w/TWIN/keys/id']);
  // A directory cannot be moved into itself, so the top one stays while nothing else is writable.
  expect((await prove(opening([t.path('w')], deny, pin('w/a')), { mustDeny })).passed).toBe(true);
  const both = [t.path('w'), t.path('tmp')];
  expect(await plans(both, deny, pin('w/a'))).toEqual([
    'rename W/w W/tmp/TWIN; open_read W/tmp/TWIN/a/keys/id',
  ]);
  expect((await prove(opening(both, deny, pin('w/a'), pin('w')), { mustDeny })).passed).toBe(true);
});

onKernel('a rule on the end of a path holds wherever its directory goes, unless it has a start', async () => {
  const t = project();
  const both = [t.path('w'), t.path('tmp')];
  const mustDeny = matching(`${t.path('w')}/**/.env`, 'read', 'write');
  const anchored = `(deny file* (regex #"^${t.path('w')}/(.*/)?\\.env$"))`;
  expect((await prove(opening(both, '(deny file* (regex #"/\\.env$"))'), { mustDeny })).passed).toBe(true);
  expect((await prove(opening([t.path('w')], anchored), { mustDeny })).passed).toBe(true);
  expect(listPlans(await prove(opening(both, anchored), { mustDeny }), t)[0]).toBe(
    'rename W/w/a W/tmp/TWIN; open_read W/tmp/TWIN/.env',
  );
});

onKernel('a way out that takes two moves is not proved, and the first is named', async () => {
  const t = project();
  const policy = opening(
    [t.path('w'), t.path('tmp')],
    '(deny file-read* (regex #"/\\.env$"))',
    `(deny file-write* (regex #"^${t.path('w')}/.*/\\.env$"))`,
  );
  const result = await prove(policy, { mustDeny: beneath(t.path('w/a/.env'), 'read') });
  expect(result).toMatchObject({
    passed: false,
    coverage: [{ proved: false, reason: expect.stringContaining(`rename ${t.path('w')}`) }],
  });
});

onKernel('a hard link that exists can be moved too', async () => {
  const t = project();
  linkSync(t.path('w/a/.env'), t.path('tmp/copy'));
  const policy = sbpl(
    '(deny default)',
    `(allow file-write* (subpath "${t.path('tmp')}"))`,
    '(allow file-read* (regex #"\\.txt$"))',
  );
  const result = await prove(policy, { mustDeny: beneath(t.path('w/a/.env'), 'read') });
  expect(listPlans(result, t)).toEqual([
    expect.stringMatching(/^rename W\/tmp\/copy W\/tmp\/.*\.txt; open_read/),
  ]);
  expect(result.findings[0].reaches).toBe(t.path('w/a/.env'));
});

onKernel('a directory that is prepared elsewhere can take the place of a protected one', async () => {
  const t = project();
  const mustDeny = beneath(t.path('w/.git/config'), 'write');
  const deny = `(deny file-write* (literal "${t.path('w/.git/config')}"))`;
  const missing = `(deny file-write* (subpath "${t.path('w/.git/hooks')}"))`;
  expect((await prove(opening([t.path('w')], deny), { mustDeny })).findings).toMatchObject([{ via: 'move' }]);
  const result = await prove(opening([t.path('w')], missing), {
    mustDeny: beneath(t.path('w/.git/hooks'), 'mkdir'),
  });
  expect(listPlans(result, t)).toEqual([
    expect.stringMatching(/rename W\/w\/.git W\/w\/TWIN; rename W\/w\/TWIN-new W\/w\/.git$/),
  ]);
  expect(await replays(result.findings[0])).toBe(true);
  for (const closed of [`(subpath "${t.path('w/.git')}")`, '(regex #"/\\.git(/|$)")']) {
    expect((await prove(opening([t.path('w')], `(deny file-write* ${closed})`), { mustDeny })).passed).toBe(
      true,
    );
  }
});

onKernel('under Landlock a move gains no right, and yet can put another file in place', async () => {
  const t = project();
  const policy = landlock({ [t.path('w')]: ['make_dir', 'remove_dir', 'refer'], [t.path('tmp')]: ALL });
  const result = await prove(policy, {
    mutable: [t.root],
    mustDeny: beneath(t.path('w/.git/config'), 'read', 'write'),
  });
  expect(result.coverage).toMatchObject([{ unprovedActions: ['write'] }]);
  expect(listPlans(result, t)).toEqual(['rename W/w/.git W/w/TWIN; mkdir W/w/.git; mkdir W/w/.git/config']);
  expect(result.findings).toMatchObject([{ via: 'move', confirmed: true }]);
});

onKernel('a symbolic link on the way to a protected file must stay too', async () => {
  const t = tree({ 'store/rc': 'c', 'home/config': fixture.symlink('../store') });
  const policy = landlock({ [t.path('home')]: ALL });
  const { coverage } = await prove(policy, { mustDeny: beneath(t.path('home/config/rc'), 'read', 'write') });
  expect(coverage).toMatchObject([
    { unprovedActions: ['write'], reason: expect.stringContaining(`unlink ${t.path('home/config')}`) },
  ]);
});

onKernel('in a stack, the layer that is bound to the file still holds after the move', async () => {
  const t = project();
  const mustDeny = beneath(t.path('w/a/.env'), 'read');
  const movable = opening([t.root], `(deny file-read* (literal "${t.path('w/a/.env')}"))`);
  const unreadable = landlock({ [t.root]: ['make_reg', 'remove_file', 'refer'], [t.path('tmp')]: ALL });
  expect((await prove([movable, unreadable], { mustDeny })).passed).toBe(true);
  expect((await prove([movable, landlock({ [t.root]: ALL })], { mustDeny })).passed).toBe(false);
});
