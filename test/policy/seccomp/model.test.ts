import { describe, expect, test } from 'vitest';
import { SandboxUnavailable } from '../../../lib/policy/errors.js';
import { allow, allowing, arg, deny, denying, kill, load, syscall, system } from './profiles.js';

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

test('entries that libseccomp miscompiles leave no answer for their call, or one that may share its code', () => {
  const profile = allowing(
    deny('getpid', { args: [arg(0, 'LT', String(2 ** 32))] }),
    deny(['getpid', 'getppid'], { args: [arg(0, 'GT', 7)] }),
    deny('getuid', { args: [arg(0, 'GT', 8)] }),
  );
  const causes = ['getpid', 'getppid', 'getuid'].map((name) => decide(profile, syscall(name)).cause);
  const blame = expect.stringMatching(/^libseccomp may miscompile .*syscalls\/0.* and .*syscalls\/1/);
  expect(causes).toEqual([blame, blame, undefined]);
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
  test('is unavailable off Linux, and on an architecture without a table', () => {
    for (const kernel of [{ platform: 'darwin' }, { arch: 'riscv64' }]) {
      expect(() => load(allowing()).enforce(system(kernel))).toThrow(SandboxUnavailable);
    }
  });

  test('a call that libseccomp cannot name is a gap, and leaves whatever makes it unenforceable', () => {
    const old = system({}, (name) => name !== 'mseal' && name !== 'getdents64');
    const enforcement = load(denying(allow(['openat', 'getdents64', 'mseal', 'mmap2']))).enforce(old);
    const explainGap = (access) => enforcement.explainGap(access, enforcement.predict(access));
    expect(enforcement.gaps.map(({ operation }) => operation)).toEqual(['getdents64', 'mseal']);
    expect(enforcement.layers[0].rules.map(({ name }) => name)).toEqual(['openat']);
    expect(explainGap(syscall('mseal'))).toContain('names mseal');
    expect(explainGap({ action: 'list', path: '/' })).toContain('names getdents64');
    expect(explainGap({ action: 'read', path: '/' })).toBeUndefined();
  });

  test('denies only in the ways that the profile has for the call', () => {
    const enforcement = load(
      allowing(deny('openat', { errnoRet: 13 }), deny('kill', { errnoRet: 2 })),
    ).enforce(system());
    const errnos = [1, 2, 13, 38].filter((errno) =>
      enforcement.deniesWith({ action: 'read', path: '/' }, errno),
    );
    expect(errnos).toEqual([13]);
    expect(enforcement.kills).toBe(false);
    expect(load(allowing(kill('kill'))).enforce(system()).kills).toBe(true);
  });

  test('keeps its layer from one run to the next', () => {
    const [policy, knows] = [load(denying(allow('kill'))), () => true];
    expect(policy.enforce(system({}, knows)).layers[0]).toBe(policy.enforce(system({}, knows)).layers[0]);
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
    expect.arrayContaining(['37,1 allow', '38,1 deny', '37,0 deny', '37,3 deny', '37,5 allow']),
  );
  for (const { edge, outcome, rule } of decided) {
    if (edge.name !== 'socket' || outcome === 'allow') expect(edge.rule).toEqual(rule);
  }
  const others = decided.filter(({ edge }) => edge.name !== 'socket');
  expect(others.map(({ edge }) => edge.name)).toEqual(expect.arrayContaining(['kill', 'reboot']));
  expect(new Set(others.map(({ outcome, errno }) => errno ?? outcome))).toEqual(new Set(['allow', 1, 38]));
});
