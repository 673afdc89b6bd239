import { type Elf, readElf } from './elf.js';
import { type MachO, readMachO } from './mach-o.js';
import { GLIBC_FLOOR, MACOS_FLOOR, type Part, type Platform } from './platforms.js';

const GLIBC_FILES = /^(lib(c|m|dl|pthread)\.so|ld-linux-.*\.so)\.\d$/;
const FROM_NODE = /^(napi|node_api|uv)_/;

/** What would keep this file from working on its platform. */
export function faultsOf(bytes: Buffer, platform: Platform, part: Part): string[] {
  const file = platform.os === 'linux' ? readElf(bytes) : readMachO(bytes);
  if (!file) return [`is not a 64-bit ${platform.os === 'linux' ? 'ELF' : 'Mach-O'} file`];
  const type = part === 'addon' ? 'library' : 'executable';
  return [
    file.arch !== platform.arch && `is for ${file.arch}`,
    file.type !== type && `is no ${type}`,
    ...('isStatic' in file ? elfFaults(file, part) : machOFaults(file, platform)),
  ].filter((fault) => fault !== false);
}

function elfFaults(file: Elf, part: Part): (string | false)[] {
  if (part === 'worker') return [!file.isStatic && 'is not static'];
  const isTooNew = (version: string): boolean =>
    !/^GLIBC_\d/.test(version) || version.localeCompare(`GLIBC_${GLIBC_FLOOR}`, 'en', { numeric: true }) > 0;
  const needs = [
    ...file.libraries.map((name) => !GLIBC_FILES.test(name) && `needs ${name}`),
    ...file.versions.map((version) => isTooNew(version) && `needs ${version}`),
  ];
  if (part === 'seccomp') return [file.isStatic && 'is static, and so cannot load libseccomp', ...needs];
  return [
    !file.exports.includes('napi_register_module_v1') && 'is not a Node-API module',
    ...file.exports.map((name) => !FROM_NODE.test(name) && `exports ${name}`),
    ...file.unversionedImports.map((name) => !FROM_NODE.test(name) && `needs ${name}`),
    ...needs,
  ];
}

function machOFaults(file: MachO, { arch }: Platform): (string | false)[] {
  return [
    file.minimumOs !== MACOS_FLOOR && `needs macOS ${file.minimumOs}`,
    ...file.libraries.map((name) => !name.startsWith('/usr/lib/') && `needs ${name}`),
    arch === 'arm64' && file.signatureFault !== undefined && `has no valid signature: ${file.signatureFault}`,
  ];
}
