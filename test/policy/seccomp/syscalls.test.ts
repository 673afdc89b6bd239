import { existsSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { expect, test } from 'vitest';
import { countArguments, listIntArguments } from '../../../lib/policy/seccomp/signatures.js';
import { syscallNames, syscallNumber } from '../../../lib/policy/seccomp/syscalls.js';
import { LINUX_ERRNOS } from '../../../lib/support/linux-errno.js';
import { needs } from '../../support/prerequisites.js';
import { onLinux } from './profiles.js';

const findHeader = (name) =>
  ['x86_64-linux-gnu/', ''].map((folder) => `/usr/include/${folder}asm/${name}`).find(existsSync);
const genericHeader = '/usr/include/asm-generic/unistd.h';

const definedIn = (header) =>
  [
    ...readFileSync(header, 'utf8').matchAll(/^#define __NR_(\w+)\s+(\(__X32_SYSCALL_BIT \+ )?(\d+)\)?$/gm),
  ].map(([, name, x32, number]) => [name, Number(number) + (x32 ? 0x40000000 : 0)]);

for (const [abi, file] of Object.entries({ x64: 'unistd_64.h', x86: 'unistd_32.h', x32: 'unistd_x32.h' })) {
  needs({ 'x86 kernel headers': findHeader(file) })(
    `the ${abi} table has every call of the kernel's header`,
    () => {
      const defined = definedIn(findHeader(file));
      expect(defined.length).toBeGreaterThan(300);
      expect(defined.map(([name]) => [name, syscallNumber(name, abi)])).toEqual(defined);
    },
  );
}

needs({ 'kernel headers': existsSync(genericHeader) })(
  "the arm64 table agrees with the kernel's header",
  () => {
    const notCalls = /_time64$|time64$|^(syscalls|arch_specific_syscall|sync_file_range2)$/;
    const defined = definedIn(genericHeader).filter(([name]) => !notCalls.test(name));
    expect(defined.length).toBeGreaterThan(250);
    expect(defined.map(([name]) => [name, syscallNumber(name, 'arm64')])).toEqual(defined);
  },
);

test.each([
  ['statmount', 457, 457],
  ['mseal', 462, 462],
  ['removexattrat', 466, 466],
  ['file_setattr', 469, 469],
  ['listns', 470, 470],
  ['uretprobe', 335, undefined],
  ['uprobe', 336, undefined],
  ['open', 2, undefined],
  ['constructor', undefined, undefined],
])('%s is %s on x64 and %s on arm64', (name, x64, arm64) => {
  expect([syscallNumber(name, 'x64'), syscallNumber(name, 'arm64')]).toEqual([x64, arm64]);
});

test('an architecture without a table has no names', () => {
  expect(syscallNames('riscv64')).toEqual([]);
});

needs({ Linux: onLinux })("errno names have Linux's numbers", () => {
  expect(LINUX_ERRNOS).toMatchObject({ ...constants.errno });
});

test.each([
  ['getpid', 0, []],
  ['ioctl', 3, [0, 1]],
  ['socket', 3, [0, 1, 2]],
  ['clone', 5, [0]],
  ['unshare', 1, []],
  ['mmap', 6, [4]],
  ['vserver', 6, []],
])('%s has %i arguments, and those at %j are 32 bits wide', (name, count, indexes) => {
  expect([countArguments(name), listIntArguments(name)]).toEqual([count, indexes]);
});
