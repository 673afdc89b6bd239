import { describe, expect, test, vi } from 'vitest';
import { SandboxUnavailable } from '../../../lib/policy/errors.js';
import {
  allow,
  allowing,
  arg,
  deny,
  denying,
  fakeCompiler,
  kill,
  load,
  syscall,
  system,
} from './profiles.js';

const decide = (profile, access, kernel?) => load(profile).model(system(kernel)).predict(access);
const outcome = (...parts) => decide(...parts).outcome;

test('a decision carries its entry, its place and its errno', () => {
  const entry = deny(['tkill', 'kill'], {
    errnoRet: 13,
    args: [arg(1, 'MASKED_EQ', 15, 9), arg(0, 'GT', 1)],
  });
  expect(decide(JSON.stringify(allowing(entry), null, 2), syscall('kill', 2, 9))).toEqual({
    outcome: 'deny',
    errno: 13,
    rule: {
      text: 'SCMP_ACT_ERRNO(EACCES) kill if arg1 & 0xf == 0x9 and arg0 > 1',
      line: 4,
      column: 5,
      pointer: '/syscalls/0',
    },
  });
  expect(decide(allowing(kill('kill')), syscall('kill'))).toEqual({
    outcome: 'deny',
    rule: { text: 'SCMP_ACT_KILL_PROCESS kill', pointer: '/syscalls/0' },
  });
});

describe('the order of entries', () => {
  test('the first without conditions wins over every other', () => {
    const profile = allowing(deny('kill', { args: [arg(0, 'EQ', 0)] }), kill('kill'), deny('kill'));
    expect(decide(profile, syscall('kill')).rule.pointer).toBe('/syscalls/1');
  });

  test('an entry with the default action is skipped, but is named where it agrees', () => {
    expect(outcome(denying(deny('kill'), allow('kill')), syscall('kill'))).toBe('allow');
    expect(decide(denying(deny('kill')), syscall('kill')).rule.pointer).toBe('/syscalls/0');
  });

  test('an earlier entry wins over one that only adds conditions to it', () => {
    const first = arg(0, 'EQ', 1);
    const profile = allowing(
      deny('kill', { args: [first] }),
      kill('kill', { args: [first, arg(1, 'EQ', 9)] }),
    );
    expect(decide(profile, syscall('kill', 1, 9)).errno).toBe(1);
  });

  test('other overlaps have no answer where both match', () => {
    const profile = allowing(
      deny('kill', { args: [arg(0, 'EQ', 1)] }),
      kill('kill', { args: [arg(1, 'EQ', 9)] }),
    );
    expect(decide(profile, syscall('kill', 1, 9)).cause).toMatch(/^both .*syscalls\/0.* and .*syscalls\/1/);
    expect(outcome(profile, syscall('kill', 1, 0))).toBe('deny');
  });
});

test('a test beside its opposite has the answer that is written', () => {
  const profile = denying(
    allow('prctl', { args: [arg(0, 'NE', 4)] }),
    allow('prctl', { args: [arg(0, 'EQ', 4), arg(1, 'EQ', 0)] }),
  );
  const calls = [syscall('prctl', 3), syscall('prctl', 4, 0), syscall('prctl', 4, 1)];
  expect(calls.map((call) => outcome(profile, call))).toEqual(['allow', 'allow', 'deny']);
});

test('a profile can be read for another architecture, and not enforced there', async () => {
  const policy = load(allowing(deny('mkdirat', { includes: { arches: ['arm64'] } })), undefined, 'arm64');
  expect(policy.model(system()).predict({ action: 'mkdir', path: '/a' }).outcome).toBe('deny');
  await expect(policy.enforce(system())).rejects.toThrow("the policy's arch is arm64, and this host is x64");
});

test.each([
  ['access', 'access', 'faccessat'],
  ['mkdir', 'mkdir', 'mkdirat'],
  ['symlink', 'symlink', 'symlinkat'],
  ['link', 'link', 'linkat'],
  ['rename', 'rename', 'renameat'],
  ['unlink', 'unlink', 'unlinkat'],
  ['rmdir', 'rmdir', 'unlinkat'],
  ['chmod', 'chmod', 'fchmodat'],
  ['chown', 'chown', 'fchownat'],
])('%s is %s on x64 and %s on arm64, as in glibc', (action, x64, arm64) => {
  const access = { action, path: '/a', to: '/b' };
  expect(outcome(denying(allow(x64)), access)).toBe('allow');
  expect(outcome(denying(allow(arm64)), access)).toBe('deny');
  expect(outcome(denying(allow(arm64)), access, { arch: 'arm64' })).toBe('allow');
});

test.each([
  [{ action: 'SCMP_ACT_TRACE' }, 'leaves the answer to a tracer'],
  [{ action: 'SCMP_ACT_NOTIFY' }, "leaves the answer to the runtime's listener"],
  [{ errnoRet: 0 }, 'skips the call and reports success'],
])('%j has no answer', (rest, cause) => {
  expect(decide(allowing(deny('kill', rest)), syscall('kill')).cause).toContain(cause);
});

test('a call that the architecture lacks, or that passes seccomp by, has no answer', () => {
  expect(decide(denying(), syscall('open'), { arch: 'arm64' }).cause).toContain(
    'not a known system call on arm64',
  );
  expect(decide(denying(), syscall('uretprobe')).cause).toContain('without asking seccomp');
  expect(outcome(denying(), { action: 'machLookup', name: 'x' })).toBe('unknown');
});

test('a call newer than all that the profile names gets ENOSYS, unless the default allows', () => {
  const profile = denying(allow('openat2'), allow('mseal', { includes: { caps: ['CAP_SYS_ADMIN'] } }));
  expect(decide(profile, syscall('close_range')).errno).toBe(1);
  expect(decide(profile, syscall('pidfd_getfd'))).toMatchObject({
    errno: 38,
    rule: { text: expect.stringContaining('newer than openat2'), pointer: '/defaultAction' },
  });
  expect(outcome(allowing(deny('read')), syscall('mseal'))).toBe('allow');
});

test.each([
  [{ includes: { caps: ['CAP_CHOWN', 'CAP_KILL'] } }, undefined, {}, true],
  [{ includes: { caps: ['CAP_CHOWN', 'CAP_BPF'] } }, undefined, {}, false],
  [{ includes: { caps: ['CAP_CHOWN', 'CAP_BPF'] } }, ['chown', 'CAP_BPF'], {}, true],
  [{ includes: { caps: ['CAP_BPF'] } }, ['ALL'], {}, true],
  [{ includes: { caps: ['CAP_CHOWN'] } }, [], {}, false],
  [{ excludes: { caps: ['CAP_CHOWN', 'CAP_BPF'] } }, undefined, {}, false],
  [{ includes: { arches: ['amd64'] } }, undefined, {}, true],
  [{ includes: { arches: ['amd64'] } }, undefined, { arch: 'arm64' }, false],
  [{ excludes: { arches: ['arm64'] } }, undefined, { arch: 'arm64' }, false],
  [{ includes: { minKernel: '6.8' } }, undefined, {}, true],
  [{ includes: { minKernel: '6.10' } }, undefined, {}, false],
  [{ excludes: { minKernel: '5.15' } }, undefined, {}, false],
  [{ includes: { minKernel: '30.0' } }, undefined, { platform: 'darwin', release: '24.1.0' }, true],
])('%j with capabilities %j on %j applies: %s', (rest, capabilities, kernel, applies) => {
  const model = load(allowing(deny('kill', rest)), capabilities).model(system(kernel));
  expect(model.predict(syscall('kill')).outcome).toBe(applies ? 'deny' : 'allow');
});

describe('a file probe', () => {
  const read = { action: 'read', path: '/etc/hosts' };

  test.each([
    [[arg(1, 'GT', 0x7000_0000)], 'unknown'],
    [[arg(1, 'MASKED_EQ', 1, 1)], 'unknown'],
    [[arg(1, 'EQ', 0)], 'allow'],
    [[arg(1, 'NE', 0)], 'deny'],
    [[arg(1, 'MASKED_EQ', String(1n << 63n), 0)], 'deny'],
    [[arg(1, 'GT', 0x7000_0000), arg(2, 'MASKED_EQ', 3, 1)], 'allow'],
  ])('under a test of its pointer, %j, is %s', (args, expected) => {
    expect(outcome(allowing(deny('openat', { args })), read)).toBe(expected);
  });

  test("is predicted with its architecture's O_DIRECTORY", () => {
    const profile = allowing(deny('openat', { args: [arg(2, 'MASKED_EQ', 0o40000, 0o40000)] }));
    const list = { action: 'list', path: '/' };
    expect([outcome(profile, list), outcome(profile, list, { arch: 'arm64' })]).toEqual(['allow', 'deny']);
  });
});

describe('enforcement', () => {
  test('is unavailable off Linux, and on an architecture without a table', async () => {
    for (const kernel of [{ platform: 'darwin' }, { arch: 'riscv64' }, { arch: 'arm' }]) {
      await expect(load(allowing()).enforce(system(kernel))).rejects.toThrow(SandboxUnavailable);
    }
  });

  test('a call that libseccomp cannot name is a gap, where that changes what it gets', async () => {
    const profile = allowing(deny('mseal', { args: [arg(0, 'EQ', 1)] }), deny(['getdents64', 'mmap2']));
    const enforcement = await load(profile).enforce(system({}, fakeCompiler('mseal', 'getdents64')));
    const explainGap = (access) => enforcement.explainGap(access, enforcement.predict(access));
    expect(enforcement.gaps.map(({ operation }) => operation)).toEqual(['mseal', 'getdents64']);
    expect(explainGap(syscall('mseal', 1))).toContain('names mseal');
    expect(explainGap(syscall('mseal', 2))).toBeUndefined();
    expect(explainGap({ action: 'list', path: '/' })).toContain('names getdents64');
    expect(explainGap({ action: 'read', path: '/' })).toBeUndefined();
  });

  test('says what a miscompiled call gets, and what it should', async () => {
    const enforcement = await load(allowing(deny('kill'))).enforce(system());
    expect(enforcement.explainGap(syscall('kill'), enforcement.predict(syscall('kill')))).toBe(
      'libseccomp 0.0.0 miscompiles the profile: this kill gets SCMP_ACT_ALLOW, and not SCMP_ACT_ERRNO(EPERM) kill (/syscalls/0)',
    );
  });

  test('denies only in the ways that the profile has for the call', async () => {
    const profile = allowing(deny('openat', { errnoRet: 13 }), deny('kill', { errnoRet: 2 }));
    const enforcement = await load(profile).enforce(system());
    const errnos = [1, 2, 13, 38].filter((errno) =>
      enforcement.deniesWith({ action: 'read', path: '/' }, errno),
    );
    expect(errnos).toEqual([13]);
    expect(enforcement.kills).toBe(false);
    expect((await load(allowing(kill('kill'))).enforce(system())).kills).toBe(true);
  });

  test('compiles once, and again only after a failure', async () => {
    const compiler = vi.fn(fakeCompiler()).mockRejectedValueOnce(new Error('EMFILE'));
    const policy = load(denying(allow('kill')));
    const enforce = () => policy.enforce(system({}, compiler));
    await expect(enforce()).rejects.toThrow('EMFILE');
    const [first, second] = await Promise.all([enforce(), enforce()]);
    expect(first.layers[0]).toBe(second.layers[0]);
    expect(compiler).toHaveBeenCalledTimes(2);
  });

  test('stops waiting for the compiler when the call is aborted', async () => {
    const controller = new AbortController();
    const stuck = system({}, () => new Promise(() => {}));
    const enforcing = load(allowing()).enforce({ ...stuck, signal: controller.signal });
    controller.abort(new Error('enough'));
    await expect(enforcing).rejects.toThrow('enough');
  });
});

test('edges lie on both sides of each bound, and carry the rule that decides there', () => {
  const policy = load(
    denying(
      allow('socket', { args: [arg(0, 'LT', 38), arg(1, 'MASKED_EQ', 3, 1)] }),
      allow(['kill', 'mmap2', 'uretprobe']),
      allow('reboot', { includes: { caps: ['CAP_SYS_BOOT'] } }),
    ),
  );
  const edges = policy.edges(system());
  const decided = edges.map((edge) => ({
    edge,
    ...policy.model(system()).predict(syscall(edge.name, ...edge.args)),
  }));
  const sockets = decided.filter(({ edge }) => edge.name === 'socket');
  expect(sockets.map(({ edge, outcome }) => `${edge.args.slice(0, 2)} ${outcome}`)).toEqual(
    expect.arrayContaining(['37,1 allow', '38,1 deny', '0,0 deny', '0,3 deny', '0,5 allow']),
  );
  for (const { edge, outcome, rule } of decided) {
    if (edge.name !== 'socket' || outcome === 'allow') expect(edge.rule).toEqual(rule);
  }
  const others = decided.filter(({ edge }) => edge.name !== 'socket');
  expect(others.map(({ edge }) => edge.name)).toEqual(expect.arrayContaining(['kill', 'reboot']));
  expect(new Set(others.map(({ outcome, errno }) => errno ?? outcome))).toEqual(new Set(['allow', 1, 38]));
});
