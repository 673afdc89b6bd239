import { numbered, words } from '../../support/words.js';
import { X32_BIT } from './abis.js';
import { ARM, ARM64 } from './tables/arm.js';
import { ELSEWHERE, SHARED, TIME64 } from './tables/shared.js';
import { NOT_X32, X32, X64, X86 } from './tables/x86.js';

/** The kernel carries these out without asking seccomp, so no filter refuses them and no guard holds them. */
export const UNGUARDABLE: ReadonlySet<string> = new Set(['uretprobe', 'uprobe']);

const tables = new Map<string, ReadonlyMap<string, number>>();
let everyName: ReadonlySet<string> | undefined;

/** `abi` is an `Abi`, or any value of `process.arch`. Undefined if it has no such call. */
export function syscallNumber(name: string, abi: string): number | undefined {
  return findTable(abi).get(name);
}

/** None for an architecture that has no table here. */
export function syscallNames(abi: string): string[] {
  return [...findTable(abi).keys()];
}

export function hasTable(abi: string): boolean {
  return findTable(abi).size > 0;
}

/** Those that a probe can put to a filter. */
export function guardableNames(arch: string): string[] {
  return syscallNames(arch).filter((name) => !UNGUARDABLE.has(name));
}

/** The names that are a system call on some architecture. */
export function syscallNamesAnywhere(): ReadonlySet<string> {
  everyName ??= new Set(
    words([X64, ARM64, SHARED, X86, ARM, TIME64, ELSEWHERE].join(' ')).filter((word) => !/^\d/.test(word)),
  );
  return everyName;
}

function findTable(abi: string): ReadonlyMap<string, number> {
  let table = tables.get(abi);
  if (!table) {
    table = new Map(listCalls(abi));
    tables.set(abi, table);
  }
  return table;
}

function listCalls(abi: string): [string, number][] {
  switch (abi) {
    case 'x64':
      return numbered('', X64 + SHARED);
    case 'x86':
      return numbered('', X86 + TIME64 + SHARED);
    case 'x32': {
      const lacking = words(NOT_X32);
      const calls = numbered('', X64 + SHARED + X32).filter(([name]) => !lacking.includes(name));
      return calls.map(([name, number]) => [name, X32_BIT + number]);
    }
    case 'arm64':
      return numbered('', ARM64 + SHARED);
    case 'arm':
      return numbered('', ARM + TIME64 + SHARED).filter(([name]) => name !== 'memfd_secret');
    default:
      return [];
  }
}
