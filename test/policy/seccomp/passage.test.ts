import fc from 'fast-check';
import { expect, test } from 'vitest';
import { probe } from '../../../lib/index.js';
import { ANY } from '../../../lib/policy/seccomp/arguments.js';
import { refuseCalls } from '../../../lib/policy/seccomp/bpf.js';
import { int, toSocketcall } from '../../../lib/policy/seccomp/calls.js';
import { findPassage, listFilters, listOtherAbis } from '../../../lib/policy/seccomp/passage.js';
import { syscallNumber } from '../../../lib/policy/seccomp/syscalls.js';
import { compile } from '../../support/native.js';
import { tree } from '../../support/policies.js';
import { hasProgram, needs } from '../../support/prerequisites.js';
import * as arbitrary from './arbitraries.js';
import { interpret } from './interpreter.js';
import { enforce, hasLibseccomp, run } from './kernel.js';
import { allow, allowing, arg, deny, denying, EVERY_ABI, fakeCompiler, load, system } from './profiles.js';

const filters = (...profiles) =>
  listFilters(
    profiles.map((profile) => load(profile).model(system())),
    'x64',
  );
const when = (...args) => ({ args });
const withAbis = (profile) => ({ ...profile, architectures: EVERY_ABI });

test('a call passes with the least values that the filter allows', () => {
  const inet = filters(denying(allow('socket', when(arg(0, 'EQ', 2)))));
  expect(findPassage(inet, { name: 'socket', args: [ANY, 1n] })).toMatchObject({
    outcome: 'allow',
    args: [2n, 1n, 0n, 0n, 0n, 0n],
    rule: { pointer: '/syscalls/0' },
  });
  expect(findPassage(inet, { name: 'socket', args: [int(10n)] })).toMatchObject({
    outcome: 'deny',
    rule: { pointer: '/defaultAction' },
  });
});

test('a high bit passes a rule that compares 64 bits, and not one with a mask', () => {
  const call = { name: 'ioctl', args: [0n, int(0x5412n)] };
  const refusing = (test) => filters(allowing(deny('ioctl', when(test))));
  expect(findPassage(refusing(arg(1, 'EQ', 0x5412)), call).args[1]).toBe(0x1_0000_5412n);
  expect(findPassage(refusing(arg(1, 'MASKED_EQ', 0xffffffff, 0x5412)), call).outcome).toBe('deny');
});

test('in a stack, the same values must pass every filter', () => {
  const only = (op, value) => denying(allow('kill', when(arg(1, op, value))));
  const call = { name: 'kill', args: [] };
  expect(findPassage(filters(only('GT', 5), only('LT', 7)), call).args[1]).toBe(6n);
  expect(findPassage(filters(only('GT', 5), only('LT', 6)), call).outcome).toBe('deny');
  expect(findPassage([], call)).toEqual({ outcome: 'allow', args: Array(6).fill(0n) });
});

test('a tracer or a listener may let a call through, unless another filter stops it', () => {
  const call = { name: 'mount', args: [] };
  const notifying = allowing(deny('mount', { action: 'SCMP_ACT_NOTIFY' }));
  expect(findPassage(filters(notifying, allowing()), call).cause).toContain('listener');
  expect(findPassage(filters(notifying, denying()), call).outcome).toBe('deny');
  expect(findPassage(filters(allowing(deny('mount', { errnoRet: 0 }))), call).outcome).toBe('deny');
});

test('the other entries are those that every profile lists for this architecture', () => {
  const archMap = [
    { architecture: 'SCMP_ARCH_AARCH64', subArchitectures: ['SCMP_ARCH_X32'] },
    { architecture: 'SCMP_ARCH_X86_64', subArchitectures: ['SCMP_ARCH_X86'] },
  ];
  expect(listOtherAbis(filters(withAbis(allowing())), 'x64')).toEqual(['x86', 'x32']);
  expect(listOtherAbis(filters(withAbis(allowing()), { ...allowing(), archMap }), 'x64')).toEqual(['x86']);
  expect(listOtherAbis(filters(allowing()), 'x64')).toEqual([]);
  expect(findPassage(filters(allowing()), { name: 'open', abi: 'x86', args: [] }).outcome).toBe('deny');
});

test('the 32-bit entry has calls of its own, and compares only low halves', () => {
  const profile = filters(withAbis(allowing(deny('truncate'), deny('ioctl', when(arg(1, 'EQ', 1))))));
  const outcome = (name, abi, ...args) => findPassage(profile, { name, abi, args }).outcome;
  expect([outcome('truncate', 'x86'), outcome('truncate64', 'x86'), outcome('truncate64', 'x64')]).toEqual([
    'deny',
    'allow',
    'deny',
  ]);
  expect(outcome('ioctl', 'x32', 0n, int(1n))).toBe('deny');
});

test('socketcall gets the rules of its calls, without their test of the first argument', () => {
  const outcome = (profile) =>
    findPassage(filters(withAbis(profile)), toSocketcall({ name: 'socket' })).outcome;
  expect(outcome(allowing(deny('socket')))).toBe('deny');
  expect(outcome(allowing(deny('connect')))).toBe('allow');
  expect(outcome(denying(allow('socket', when(arg(0, 'EQ', 1)))))).toBe('allow');
});

test('a compiled filter without a profile answers too', () => {
  const layer = refuseCalls([{ name: 'socket', errno: 1, when: [{ index: 0, mask: 1, equals: 0 }] }], 'x64');
  const compiled = listFilters([{ layers: [layer] }], 'x64');
  expect(findPassage(compiled, { name: 'socket', args: [] }).args[0]).toBe(1n);
  expect(findPassage(compiled, { name: 'socket', args: [int(2n)] }).rule.text).toContain(
    'SCMP_ACT_ERRNO(EPERM)',
  );
  expect(listOtherAbis(compiled, 'x64')).toEqual([]);
});

test('a call that libseccomp cannot name is open if the filter leaves it open, and never certainly closed', async () => {
  const ask = async (profile) => {
    const enforcement = await load(profile).enforce(system({}, fakeCompiler('setxattrat')));
    return findPassage(listFilters([enforcement], 'x64'), { name: 'setxattrat', args: [] });
  };
  expect((await ask(allowing(deny('setxattrat')))).rule.text).toContain('too old to know');
  expect((await ask(denying(allow('setxattrat')))).cause).toContain('too old to know');
});

test('conditions that pair the bits of two arguments are solved, and worse ones are a doubt', () => {
  const pairing = (partner) =>
    Array.from({ length: 64 }, (_, bit) => {
      const [one, other] = [bit, partner(bit)].map((at) => String(1n << BigInt(at)));
      return allow('mmap', when(arg(0, 'MASKED_EQ', one, one), arg(1, 'MASKED_EQ', other, other)));
    });
  const call = { name: 'mmap', args: [] };
  expect(findPassage(filters(denying(...pairing((bit) => bit))), call).args.slice(0, 2)).toEqual([1n, 1n]);
  expect(findPassage(filters(denying(...pairing((bit) => 63 - bit))), call).cause).toContain('too complex');
}, 60_000);

test('the longest list of values is searched', () => {
  const entries = Array.from({ length: 4096 }, (_, value) => deny('ioctl', when(arg(1, 'EQ', value))));
  expect(findPassage(filters(allowing(...entries)), { name: 'ioctl', args: [] }).args[1]).toBe(4096n);
}, 60_000);

needs({ libseccomp: hasLibseccomp })(
  'on random profiles, no call passes the compiled filter where none is said to',
  async () => {
    const sound = async (profile, calls) => {
      const enforcement = await enforce(profile).catch((error) => {
        expect(error.message).toMatch(/EEXIST|hangs/);
      });
      for (const { name, args } of enforcement ? calls : []) {
        const passes = (values) =>
          interpret(enforcement.layers[0].program, syscallNumber(name, process.arch), values) >>> 24 === 0x7f;
        const passage = findPassage(listFilters([enforcement], process.arch), {
          name,
          args: args.slice(0, 1),
        });
        if (passage.outcome === 'allow')
          expect([passes(passage.args), passage.args[0]]).toEqual([true, args[0]]);
        else expect(passes(args)).toBe(false);
      }
    };
    const calls = fc.array(arbitrary.call, { minLength: 8, maxLength: 8 });
    await fc.assert(fc.asyncProperty(arbitrary.profile, calls, sound), {
      seed: 7,
      numRuns: arbitrary.runs(80),
    });
  },
  600_000,
);

needs({ libseccomp: hasLibseccomp, cc: hasProgram('cc'), x64: process.arch === 'x64' })(
  'a program can use the 32-bit entry where the profile lists it, under the same rules',
  async () => {
    const source = `int main(void) { int pid; __asm__("int $0x80" : "=a"(pid) : "a"(20)); return pid < 0 ? -pid : 0; }`;
    const program = compile(tree().root, 'getpid32', source);
    const meets = async (profile, exitCode) =>
      (await run(profile, [probe.exec(program, [], { exitCode, expect: 'allow' })]))[0].met;
    expect(await meets(withAbis(allowing()), 0)).toBe(true);
    expect(await meets(withAbis(allowing(deny('getpid', { errnoRet: 13 }))), 13)).toBe(true);
    expect(await meets(allowing(), 0)).toBe(false);
  },
);
