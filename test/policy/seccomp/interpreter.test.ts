import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PolicyError } from '../../../lib/policy/errors.js';
import { RETURN } from '../../../lib/policy/seccomp/actions.js';
import { listResults } from '../../../lib/policy/seccomp/arguments.js';
import { assemble } from '../../../lib/policy/seccomp/bpf.js';
import { runProgram } from '../../../lib/policy/seccomp/interpreter.js';
import { decodeProgram } from '../../../lib/policy/seccomp/program.js';
import { syscallNumber } from '../../../lib/policy/seccomp/syscalls.js';
import { compile, withCompiler } from '../../support/native.js';
import { tree } from '../../support/policies.js';
import { runs } from './arbitraries.js';
import { AUDIT_ARCH } from './interpreter.js';

const GETPPID = syscallNumber('getppid', process.arch);

const ask = (instructions, args) =>
  listResults(args, (input) =>
    runProgram(
      decodeProgram(assemble(instructions)),
      { number: GETPPID, arch: AUDIT_ARCH[process.arch] },
      input,
    ),
  );

/** For each case on its input, a child installs the filter and calls getppid. It prints the errno, or the signal. */
const ASK_KERNEL = `
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void) {
  uint64_t head[3];
  struct sock_filter program[256];
  prctl(PR_SET_DUMPABLE, 0);
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  while (fread(head, sizeof head, 1, stdin) && fread(program, sizeof *program, head[0], stdin)) {
    if (fork() == 0) {
      struct sock_fprog filter = {head[0], program};
      if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) dprintf(1, "invalid\\n");
      else dprintf(1, "%d\\n", syscall(SYS_getppid, head[1], head[2]) < 0 ? errno : 0);
      _exit(0);
    }
    int status;
    wait(&status);
    if (WIFSIGNALED(status)) dprintf(1, "killed\\n");
  }
}`;

function askKernel(cases) {
  const input = Buffer.concat(
    cases.flatMap(([instructions, args]) => [
      Buffer.from(BigUint64Array.of(BigInt(instructions.length), ...args).buffer),
      assemble(instructions),
    ]),
  );
  const program = compile(tree().root, 'ask', ASK_KERNEL);
  return execFileSync(program, { input, encoding: 'utf8' }).trim().split('\n');
}

/** Lets every other call through, and gives the two words of memory a value. */
const START = [
  [0x20, 0],
  [0x15, GETPPID, 1, 0],
  [0x06, RETURN.allow],
  [0x02, 0],
  [0x02, 1],
];

const constant = fc.oneof(fc.nat(7), fc.constantFrom(31, 33, 0x8000_0000, 0xffff_ffff), fc.nat(0xffff_ffff));
const skip = fc.nat(3);
const instruction = (operations) =>
  fc.oneof(
    { weight: 3, arbitrary: fc.tuple(fc.constant(0x20), fc.constantFrom(0, 4, 16, 20, 24, 28)) },
    { weight: 1, arbitrary: fc.tuple(fc.constantFrom(0x00, 0x01, 0x80, 0x81, 0x07, 0x87, 0x84), constant) },
    { weight: 1, arbitrary: fc.tuple(fc.constantFrom(0x02, 0x03, 0x60, 0x61), fc.nat(1)) },
    { weight: 3, arbitrary: fc.tuple(fc.constantFrom(...operations), constant.filter(Boolean)) },
    { weight: 1, arbitrary: fc.tuple(fc.constantFrom(0x64, 0x74), fc.nat(31)) },
    { weight: 1, arbitrary: fc.tuple(fc.constant(0x05), skip) },
    {
      weight: 3,
      arbitrary: fc.tuple(
        fc.constantFrom(0x15, 0x1d, 0x25, 0x2d, 0x35, 0x3d, 0x45, 0x4d),
        constant,
        skip,
        skip,
      ),
    },
  );
const SIMPLE = [0x04, 0x0c, 0x14, 0x1c, 0x44, 0x4c, 0x54, 0x5c, 0xa4, 0xac];
const HARD = [0x24, 0x2c, 0x34, 0x3c, 0x6c, 0x7c];
const body = (operations) => fc.array(instruction(operations), { minLength: 6, maxLength: 20 });

withCompiler('random programs give what the kernel gives', () => {
  // Jumps land on the padding. The errno is then three slices of the accumulator.
  const end = [...Array(4).fill([0x04, 1]), [0x07, 0], [0x74, 11], [0xac, 0], [0x74, 10], [0xac, 0]];
  end.push([0x54, 0x7ff], [0x44, RETURN.errno + 0x800], [0x16, 0]);
  const value = fc.oneof(constant.map(BigInt), fc.bigInt(0n, 2n ** 64n - 1n));
  const program = body([...SIMPLE, ...HARD]).map((middle) => [...START, ...middle, ...end]);
  const cases = fc.sample(fc.tuple(program, fc.tuple(value, value)), { seed: 5, numRuns: runs(600) });
  const ours = cases.map(([instructions, args]) => {
    const [action] = ask(instructions, args).keys();
    return action === RETURN.killThread ? 'killed' : String(action - RETURN.errno);
  });
  expect(ours).toEqual(askKernel(cases));
  expect(new Set(ours).size).toBeGreaterThan(100);
});

withCompiler(
  'an opcode is refused exactly where the kernel refuses it',
  () => {
    const cases = Array.from({ length: 0x110 }, (_, code) => code).flatMap((code) =>
      [0, 1, 32, 64].map((operand) => [
        [...START, [code, operand], [0x06, RETURN.allow], [0x06, RETURN.allow]],
        [0n, 0n],
      ]),
    );
    const refuses = ([instructions]) => {
      try {
        return !decodeProgram(assemble(instructions));
      } catch (error) {
        return error instanceof PolicyError;
      }
    };
    expect(cases.map(refuses)).toEqual(askKernel(cases).map((line) => line === 'invalid'));
  },
  60_000,
);

test('with free bits, a program gives each action that one of their values does, and no other', () => {
  const mask = 0x1_8000_0001n;
  const values = [0n, 1n, 1n << 31n, 1n << 32n, 0x8000_0001n, 0x1_0000_0001n, 0x1_8000_0000n, mask];
  const free = { mask: ~mask, equals: 2n };
  const ends = [1, 2, 3, 4].map((errno) => [0x06, RETURN.errno + errno]);
  const agrees = (middle, last) => {
    const instructions = [...START, ...middle, ...last, [0x45, 1, 0, 1], [0x25, 2, 1, 2], ...ends];
    const answer = (args) => [...ask(instructions, args).keys()][0];
    const found = ask(instructions, [free, free]);
    for (const [action, args] of found) expect(answer(args)).toBe(action);
    const each = values.flatMap((first) => values.map((second) => answer([first | 2n, second | 2n])));
    expect(new Set(found.keys())).toEqual(new Set(each));
  };
  fc.assert(fc.property(body(SIMPLE), body(SIMPLE), agrees), { seed: 6, numRuns: runs(200) });
});

test('a product of a free argument has no answer', () => {
  const program = [
    [0x20, 16],
    [0x24, 3],
    [0x15, 9, 0, 1],
    [0x06, RETURN.allow],
    [0x06, 0],
  ];
  expect(ask(program, [])).toBeUndefined();
  expect([...ask(program, [3n]).keys()]).toEqual([RETURN.allow]);
});

test('the instruction pointer may have any value', () => {
  const program = [
    [0x20, 12],
    [0x15, 0x7f, 0, 1],
    [0x06, RETURN.allow],
    [0x06, 0],
  ];
  expect([...ask(program, Array(6).fill(0n)).keys()]).toEqual([RETURN.killThread, RETURN.allow]);
});

test('the longest chain of comparisons is followed to its end', () => {
  const chain = Array.from({ length: 4093 }, (_, value) => [0x15, value, 0, 0]);
  const program = [[0x20, 16], ...chain.slice(1), [0x15, 5000, 0, 1], [0x06, RETURN.allow], [0x06, 0]];
  expect(ask(program, []).get(RETURN.allow)[0]).toBe(5000n);
});

test.each([
  [RETURN.allow + 7, RETURN.allow],
  [RETURN.errno + 0xffff, RETURN.errno + 4095],
  [0x0001_0000, RETURN.killProcess],
])('the kernel takes a return of %i as %i', (returned, action) => {
  expect([...ask([[0x06, returned]], []).keys()]).toEqual([action]);
});

test.each([
  [new Uint8Array(), 'a filter has 1 to 4096 instructions of 8 bytes, received 0 bytes'],
  [new Uint8Array(12), 'received 12 bytes'],
  [assemble([[0x20, 0]]), 'instruction 0 leads past the end'],
  [
    assemble([
      [0x15, 0, 0, 1],
      [0x06, 0],
    ]),
    'instruction 0 leads past the end',
  ],
])('bytes that are no filter are refused (%#)', (bytes, message) => {
  expect(() => decodeProgram(bytes)).toThrow(message);
});
