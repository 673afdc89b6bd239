import { expect, test } from 'vitest';
import { diff, formatChanges } from '../../../lib/explore/diff/index.js';
import { allow, arg, deny } from '../../policy/seccomp/profiles.js';
import { onKernel, seccomp, summarise } from './helpers.js';

onKernel("an argument's bound is found to the unit, in all 64 bits", async () => {
  const upTo = (value) => seccomp('ALLOW', deny('personality', { args: [arg(0, 'GT', value)] }));
  expect(summarise(await diff(upTo(8), upTo(9)))).toEqual(['+ call personality 9 !']);
  const high = await diff(upTo(2 ** 40), upTo(2 ** 40 + 1));
  expect(summarise(high)[0]).toBe(`+ call personality ${2 ** 40 + 1} !`);
});

test('every call that one entry opens is named', async () => {
  const names =
    `mount umount2 pivot_root setns unshare bpf keyctl add_key request_key ptrace reboot swapon swapoff
    init_module delete_module acct`.split(/\s+/);
  const result = await diff(
    seccomp('ALLOW', deny([...names, 'quotactl'])),
    seccomp('ALLOW', deny('quotactl')),
  );
  expect(result.changes.map((change) => change.names.toSorted())).toEqual([names.toSorted()]);
  for (const name of names) expect(formatChanges(result)).toContain(name);
});

test('leaving the answer to a tracer or a listener is a doubt', async () => {
  const traced = await diff(seccomp('ERRNO'), seccomp('TRACE'));
  expect(traced.changes[0]).toMatchObject({ after: 'allow', doubt: expect.stringContaining('tracer') });
  const notifying = seccomp('ALLOW', { names: ['mount'], action: 'SCMP_ACT_NOTIFY' });
  const notified = await diff(seccomp('ALLOW', deny('mount')), notifying);
  expect([notified.passed, summarise(notified)]).toEqual([false, ['?+ call mount']]);
  expect((await diff(notifying, structuredClone(notifying))).changes).toEqual([]);
});

test.each([
  [
    { arches: [process.arch === 'arm64' ? 'amd64' : 'arm64'] },
    /architecture is (arm64|x64)/,
    { arch: process.arch },
  ],
  [{ caps: ['CAP_NET_ADMIN'] }, /has CAP_NET_ADMIN/, { capabilities: [] }],
])('an entry for %j is newly allowed, and says when', async (includes, when, fixed) => {
  const [before, after] = [
    seccomp('ERRNO', allow('read')),
    seccomp('ERRNO', allow('read'), allow('bpf', { includes })),
  ];
  const allowed = async (more) =>
    (await diff({ ...before, ...more }, { ...after, ...more })).changes.filter(
      (change) => change.after === 'allow',
    );
  expect(await allowed({})).toMatchObject([
    { names: ['bpf'], doubt: null, when: expect.stringMatching(when) },
  ]);
  expect(await allowed(fixed)).toEqual([]);
});

test('a changed part of an OCI config that is not read is a doubt that names it', async () => {
  const config = (bounding, mounts) => ({
    format: 'seccomp',
    profile: {
      ociVersion: '1.0.2',
      process: { capabilities: { bounding } },
      mounts,
      linux: { seccomp: seccomp('ALLOW', deny('mount')).profile },
    },
  });
  const root = { destination: '/host', source: '/', type: 'bind' };
  const result = await diff(config([], []), config(['CAP_SYS_ADMIN'], [root]));
  expect(result.changes).toMatchObject([{ after: 'allow', doubt: expect.stringMatching(/capabilities/) }]);
  expect(result.changes[0].doubt).toContain('mounts');
  expect((await diff(config([], [root]), config([], [{ ...root }]))).passed).toBe(true);
});

test('another errno is reported, and passes; logging is no change', async () => {
  const result = await diff(
    seccomp('ALLOW', deny('mount')),
    seccomp('ALLOW', deny('mount', { errnoRet: 38 })),
  );
  expect([result.passed, result.changes]).toMatchObject([true, [{ before: 'deny', after: 'deny' }]]);
  expect((await diff(seccomp('ALLOW'), seccomp('LOG'))).changes).toEqual([]);
});

test('a changed call that libseccomp may miscompile is a doubt, on either side', async () => {
  const denying = (args, ...more) =>
    seccomp('ALLOW', deny('kill', { args: [arg(1, 'EQ', 5)] }), deny('kill', { args }), ...more);
  const tangled = [arg(0, 'EQ', 2), arg(1, 'NE', 5)];
  const [plain, risky] = [denying([arg(0, 'EQ', 2)]), denying(tangled)];
  const doubts = [{ after: 'allow', names: ['kill'], doubt: expect.stringContaining('libseccomp') }];
  expect(await diff(plain, risky)).toMatchObject({ passed: false, changes: doubts });
  expect(await diff(risky, plain)).toMatchObject({ passed: false, changes: doubts });

  expect((await diff(risky, denying(tangled, deny('mount')))).passed).toBe(true);
  expect((await diff(plain, [plain, risky])).passed).toBe(true);
  expect(
    (await diff(plain, denying([arg(0, 'EQ', 2)], deny('kill', { args: [arg(0, 'EQ', 3)] })))).passed,
  ).toBe(true);
});

test('a name that no known call has is a doubt where it becomes allowed', async () => {
  const allowing = (...names) => seccomp('ERRNO', allow(['read', ...names]));
  const denying = (...names) => seccomp('ALLOW', deny(['mount', ...names]));
  const doubts = [{ after: 'allow', names: ['future_call'], doubt: expect.stringContaining('newer kernel') }];
  expect((await diff(allowing(), allowing('future_call'))).changes).toMatchObject(doubts);
  expect((await diff(denying('future_call'), denying())).changes).toMatchObject(doubts);

  expect((await diff(allowing('future_call'), allowing())).passed).toBe(true);
  expect((await diff(denying(), denying('future_call'))).passed).toBe(true);
  expect((await diff(allowing('future_call'), allowing('future_call'))).changes).toEqual([]);
});

test('an OCI config that loses its profile is refused', async () => {
  const config = (linux) => ({ format: 'seccomp', profile: { ociVersion: '1.0.2', linux } });
  await expect(diff(config({ seccomp: seccomp('ERRNO').profile }), config({}))).rejects.toThrow(
    /^after: .*has no linux\.seccomp/,
  );
});
