// Cross-compiles the addon and the programs with zig. Arguments such as `linux-x64` narrow the platforms.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { settingsOf } from './gyp.js';
import {
  GLIBC_FLOOR,
  listParts,
  MACOS_FLOOR,
  nameOf,
  type Part,
  PLATFORMS,
  type Platform,
  pathOf,
} from './platforms.js';

const COMMON = [
  '-O2',
  '-s',
  '-Wall',
  '-Wextra',
  '-Werror',
  '-Iabi',
  '-ffunction-sections',
  '-fdata-sections',
];

const LANGUAGE = {
  addon: [
    ...['c++', '-std=gnu++17', '-shared', '-fPIC', '-fvisibility=hidden'],
    ...['-isystem', 'node_modules/node-addon-api'],
    // Node-API and libuv keep their ABI, so the headers of any supported Node serve them all.
    ...['-isystem', join(dirname(process.execPath), '../include/node')],
  ],
  worker: ['cc', '-std=gnu17'],
  seccomp: ['cc', '-std=gnu17'],
};

/** The padding is room for the load command that `codesign` adds. */
const MACH_O = ['-Wl,-dead_strip', '-Wl,-headerpad_max_install_names'];

const LINKING: Record<Platform['os'], Partial<Record<Part, string[]>>> = {
  linux: {
    addon: ['-Wl,--gc-sections', '-Wl,--version-script=scripts/prebuilds/addon.map'],
    worker: ['-Wl,--gc-sections', '-static'],
    seccomp: ['-Wl,--gc-sections', '-ldl'],
  },
  darwin: {
    addon: [...MACH_O, '-undefined', 'dynamic_lookup', '-install_name', 'policywitness.node'],
    worker: MACH_O,
  },
};

function triple({ os, arch }: Platform, part: Part): string {
  // A fork copies a page table, and musl touches the fewest pages.
  const linux = part === 'worker' ? 'linux-musl' : `linux-gnu.${GLIBC_FLOOR}`;
  return `${arch === 'x64' ? 'x86_64' : 'aarch64'}-${os === 'linux' ? linux : `macos.${MACOS_FLOOR}`}`;
}

function compile(platform: Platform, part: Part): void {
  const output = pathOf(platform, part);
  const { sources, defines } = settingsOf(platform, part);
  mkdirSync(dirname(output), { recursive: true });
  const flags = [
    ...LANGUAGE[part],
    ...COMMON,
    ...(LINKING[platform.os][part] ?? []),
    ...defines.map((name) => `-D${name}`),
  ];
  execFileSync('zig', [...flags, '-target', triple(platform, part), '-o', output, ...sources], {
    stdio: 'inherit',
  });
  console.log(`${output}: ${statSync(output).size} bytes`);
}

if (!spawnSync('zig', ['version'], { encoding: 'utf8' }).stdout?.startsWith('0.15.')) {
  throw new Error('prebuilds need zig 0.15 on the PATH; conda-forge has it');
}
const names = process.argv.length > 2 ? process.argv.slice(2) : PLATFORMS.map(nameOf);
for (const name of names) {
  const platform = PLATFORMS.find((known) => nameOf(known) === name);
  if (!platform) throw new Error(`unknown platform ${name} (expected ${PLATFORMS.map(nameOf).join(', ')})`);
  rmSync(dirname(pathOf(platform, 'addon')), { recursive: true, force: true });
  for (const part of listParts(platform)) compile(platform, part);
}
