import { describe, expect, test } from 'vitest';
import { RETURN } from '../../../lib/policy/seccomp/actions.js';
import { enosysAbove, refuseCalls } from '../../../lib/policy/seccomp/bpf.js';
import { syscallNames, syscallNumber } from '../../../lib/policy/seccomp/syscalls.js';
import { AUDIT_ARCH, interpret } from './interpreter.js';

describe.each(['x64', 'arm64'])('on %s', (arch) => {
  const ask = (program, name, args = []) =>
    interpret(program, syscallNumber(name, arch), args, AUDIT_ARCH[arch]);

  test('refuseCalls refuses the named calls and no other', () => {
    const { program } = refuseCalls(
      ['fork', 'clone3', 'no_such_call'].map((name) => ({ name, errno: 38 })),
      arch,
    );
    const refused = syscallNames(arch).filter((name) => ask(program, name) !== RETURN.allow);
    expect(refused).toEqual(arch === 'x64' ? ['fork', 'clone3'] : ['clone3']);
    expect(ask(program, 'clone3')).toBe(RETURN.errno + 38);
  });

  test('the first refusal whose conditions all hold wins, whatever the high bits are', () => {
    const inet = { index: 0, mask: -1, equals: 2 };
    const { program } = refuseCalls(
      [
        { name: 'socket', errno: 13, when: [inet, { index: 1, mask: 0xf, equals: 1 }] },
        { name: 'socket', errno: 1, when: [inet] },
      ],
      arch,
    );
    expect(ask(program, 'socket', [2, 0x80001])).toBe(RETURN.errno + 13);
    expect(ask(program, 'socket', [2n + (1n << 32n), 1])).toBe(RETURN.errno + 13);
    expect(ask(program, 'socket', [2, 2])).toBe(RETURN.errno + 1);
    expect(ask(program, 'socket', [1, 1])).toBe(RETURN.allow);
  });

  test('another ABI does not get round a refusal', () => {
    const { program } = refuseCalls([{ name: 'socket', errno: 1 }], arch);
    expect(interpret(program, 359, [], AUDIT_ARCH.x86)).toBe(RETURN.killProcess);
    expect(interpret(program, 0x40000029, [], AUDIT_ARCH[arch])).toBe(RETURN.killProcess);
  });

  test('the ENOSYS stub answers native calls above its bound, and leaves the rest to the filter', () => {
    const program = Buffer.concat([enosysAbove(435, arch), refuseCalls([], arch).program]);
    expect(ask(program, 'clone3')).toBe(RETURN.allow);
    expect(ask(program, 'close_range')).toBe(RETURN.errno + 38);
    expect(interpret(program, 436, [], AUDIT_ARCH.x86)).toBe(RETURN.killProcess);
    expect(interpret(program, 0x40000029, [], AUDIT_ARCH[arch])).toBe(RETURN.killProcess);
  });
});

test('an architecture without a table is unavailable', () => {
  expect(() => refuseCalls([], 's390x')).toThrow('seccomp is supported on x64 and arm64, not s390x');
});
