import { describe, expect, test } from 'vitest';
import { PolicyError } from '../../../lib/policy/errors.js';
import { ALLOW, allow, allowing, arg, deny, denying, ERRNO, load, syscall, system } from './profiles.js';

const decide = (profile, access) => load(profile).model(system()).predict(access);

function failure(profile, capabilities?) {
  try {
    load(profile, capabilities);
  } catch (error) {
    expect(error).toBeInstanceOf(PolicyError);
    return error;
  }
  throw new Error('the profile was accepted');
}

describe('a bad profile', () => {
  const one = (rest) => allowing(deny('kill', rest));

  test.each([
    [{}, '/defaultAction', 'is required'],
    [[], '', 'expected an object'],
    [null, '', 'expected an object'],
    [{ defaultAction: 'SCMP_ACT_ALOW' }, '/defaultAction', 'did you mean SCMP_ACT_ALLOW?'],
    [{ defaultAction: 'SCMP_ACT_NOTIFY' }, '/defaultAction', 'runc refuses SCMP_ACT_NOTIFY as the default'],
    [{ defaultAction: ALLOW, syscall: [] }, '/syscall', 'did you mean syscalls?'],
    [{ defaultAction: ALLOW, syscalls: {} }, '/syscalls', 'expected an array'],
    [{ ...allowing(), flags: ['SECCOMP_FILTER_FLAG_LOGS'] }, '/flags/0', 'mean SECCOMP_FILTER_FLAG_LOG?'],
    [
      { ...allowing(), architectures: ['SCMP_ARCH_X86'], archMap: [{ architecture: 'SCMP_ARCH_X86' }] },
      '/archMap',
      'either archMap or architectures',
    ],
    [one({ arg: [] }), '/syscalls/0/arg', 'did you mean args?'],
    [one({ name: 'tkill' }), '/syscalls/0/name', 'either name or names'],
    [one({ names: [''] }), '/syscalls/0/names/0', 'the name of a system call'],
    [one({ errno: 'EPREM' }), '/syscalls/0/errno', 'did you mean EPERM?'],
    [one({ errno: 'ENOSYS', errnoRet: 1 }), '/syscalls/0/errnoRet', 'make them agree'],
    [one({ errnoRet: 4095 }), '/syscalls/0/errnoRet', 'at most 4094'],
    [one({ errnoRet: -1 }), '/syscalls/0/errnoRet', 'whole number'],
    [one({ args: [arg(6, 'EQ', 0)] }), '/syscalls/0/args/0/index', 'from 0 to 5, received 6'],
    [one({ args: [arg(0, 'EQQ', 0)] }), '/syscalls/0/args/0/op', 'did you mean SCMP_CMP_EQ?'],
    [one({ args: [arg(0, 'EQ', -100)] }), '/syscalls/0/args/0/value', 'received -100'],
    [one({ args: [arg(0, 'EQ', 2 ** 60)] }), '/syscalls/0/args/0/value', 'a bigint from 2^53 on'],
    [one({ args: [arg(0, 'EQ', String(2n ** 64n))] }), '/syscalls/0/args/0/value', 'to 2^64 - 1'],
    [one({ includes: { caps: ['SYS_ADMIN'] } }), '/syscalls/0/includes/caps/0', 'mean CAP_SYS_ADMIN?'],
    [one({ includes: { arches: ['x86_64'] } }), '/syscalls/0/includes/arches/0', 'unknown value'],
    [one({ excludes: { minKernel: '4' } }), '/syscalls/0/excludes/minKernel', 'such as "4.8"'],
    [allowing({ names: ['write'], action: 'SCMP_ACT_NOTIFY' }), '/syscalls/0/action', 'NOTIFY for write'],
    [{ ociVersion: '1.2.0', linux: {} }, '/linux/seccomp', 'has no linux.seccomp'],
    [
      { linux: { seccomp: one({ includes: { caps: ['CAP_KILL'] } }) } },
      '/linux/seccomp/syscalls/0/includes',
      'runc ignores this key',
    ],
  ])('%j is refused at "%s"', (profile, pointer, reason) => {
    expect(failure(profile)).toMatchObject({
      pointer,
      line: undefined,
      reason: expect.stringContaining(reason),
    });
  });

  test('is placed by line and column when it was written', () => {
    const text = `{"defaultAction": "${ALLOW}",\n "syscalls": [\n  {"name": "kill", "action": "${ERRNO}",\n   "agrs": []}]}`;
    expect(failure(text).message).toBe(
      'line 4, column 4: syscalls[0].agrs: unknown key (did you mean args?)',
    );
    expect(failure('{\n "defaultAction": }')).toMatchObject({ line: 2, column: 19 });
  });

  test('names the limit on rules with conditions', () => {
    const args = Array.from({ length: 2049 }, (_, value) => arg(0, 'EQ', value));
    expect(failure(allowing(deny(['kill', 'tkill'], { args }))).reason).toContain('past the limit of 4096');
  });

  test('a misspelt capability in the options gets a suggestion', () => {
    expect(failure(allowing(), ['sys_admn']).message).toBe(
      'capabilities: unknown capability "sys_admn" (did you mean CAP_SYS_ADMIN?)',
    );
  });
});

describe('a good profile', () => {
  test('keeps every digit of a 64-bit value, and of a string that looks like one', () => {
    const text = `{"comment": "\\" 12345678901234567890", "defaultAction": "${ALLOW}", "syscalls": [
      {"name": "kill", "action": "${ERRNO}", "args": [{"index": 0, "op": "SCMP_CMP_EQ", "value": 18446744073709551613}]}]}`;
    expect(decide(text, syscall('kill', 2n ** 64n - 3n))).toMatchObject({
      outcome: 'deny',
      rule: { line: 2 },
    });
    expect(decide(text, syscall('kill', 2n ** 64n - 2n)).outcome).toBe('allow');
  });

  test('may have nulls, remarks, flags and a listener', () => {
    const profile = {
      $schema: 'seccomp.json',
      defaultAction: ERRNO,
      defaultErrnoRet: null,
      architectures: null,
      flags: ['SECCOMP_FILTER_FLAG_SPEC_ALLOW'],
      listenerPath: '/run/agent.sock',
      syscalls: [allow('kill', { args: null, comment: 'why', _note: 1, includes: {}, excludes: null })],
    };
    expect(decide(profile, syscall('kill')).outcome).toBe('allow');
    expect(decide({ defaultAction: ERRNO, syscalls: null }, syscall('kill')).errno).toBe(1);
  });

  test('may be a whole OCI configuration', () => {
    const config = {
      ociVersion: '1.2.0',
      root: {},
      linux: { namespaces: [], seccomp: allowing(deny('kill')) },
    };
    expect(decide(config, syscall('kill')).rule.pointer).toBe('/linux/seccomp/syscalls/0');
  });

  test("an entry's errno is EPERM unless it gives one, by name or number", () => {
    const entries = [deny('read'), deny('write', { errno: 'EROFS' }), deny('kill', { errnoRet: 3 })];
    const profile = { ...denying(...entries), defaultErrno: 'EACCES' };
    const errnos = ['read', 'write', 'kill', 'close'].map((name) => decide(profile, syscall(name)).errno);
    expect(errnos).toEqual([1, 30, 3, 13]);
  });
});
