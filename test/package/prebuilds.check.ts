import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { faultsOf } from '../../scripts/prebuilds/faults.js';
import { listParts, PLATFORMS, pathOf } from '../../scripts/prebuilds/platforms.js';
import { root } from '../support/prerequisites.js';
import { Project } from './project.js';

const [linuxX64, linuxArm64, darwinX64, darwinArm64] = PLATFORMS;
const bytesOf = (platform, part) => readFileSync(join(root, pathOf(platform, part)));

test('the tarball holds sound native files for every platform', async () => {
  const project = await Project.withTarball();
  for (const platform of PLATFORMS) {
    for (const part of listParts(platform)) {
      expect(faultsOf(readFileSync(project.installed(pathOf(platform, part))), platform, part)).toEqual([]);
    }
  }
});

test('the check notices another format, architecture or kind of file', () => {
  expect(faultsOf(bytesOf(linuxX64, 'worker'), darwinX64, 'worker')).toEqual(['is not a 64-bit Mach-O file']);
  expect(faultsOf(bytesOf(darwinX64, 'worker'), linuxX64, 'worker')).toEqual(['is not a 64-bit ELF file']);
  expect(faultsOf(bytesOf(linuxX64, 'addon'), linuxArm64, 'addon')).toEqual(['is for x64']);
  expect(faultsOf(bytesOf(darwinArm64, 'addon'), darwinX64, 'addon')).toEqual(['is for arm64']);
  expect(faultsOf(bytesOf(darwinX64, 'addon'), darwinX64, 'worker')).toEqual(['is no executable']);
});

test('the check notices dynamic linking, and a glibc past the floor', () => {
  const shell = readFileSync('/bin/sh');
  const here = { os: 'linux', arch: process.arch };
  expect(faultsOf(shell, here, 'worker')).toContain('is not static');
  expect(faultsOf(shell, here, 'addon')).toContain('needs GLIBC_2.34');
  expect(faultsOf(shell, here, 'seccomp')).toContain('needs GLIBC_2.34');
  expect(faultsOf(bytesOf(linuxX64, 'worker'), linuxX64, 'seccomp')).toEqual([
    'is static, and so cannot load libseccomp',
  ]);
});

test.each(listParts(darwinArm64))('the check notices one changed bit in the signed %s', (part) => {
  const bytes = bytesOf(darwinArm64, part);
  bytes[20_000] ^= 1;
  expect(faultsOf(bytes, darwinArm64, part)).toEqual([
    expect.stringMatching(/hash of page \d does not match/),
  ]);
});
