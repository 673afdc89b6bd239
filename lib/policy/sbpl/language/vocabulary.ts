import { words } from '../../../support/words.js';
import { ignore, procedures, schemeLibrary, syntaxes } from '../scheme/library.js';
import type { Value } from '../scheme/values.js';
import { constants, familyConstant } from './constants.js';
import { filterBuilders, syscallGroup } from './filter-builders.js';
import { OPERATIONS } from './operations.js';

/** The names that versions 2 and 3 drop. */
export const LEGACY_NAMES: ReadonlySet<string> = new Set(
  words(`debug trace iokit-open file-fsctl ipc-posix-sem ipc-posix-shm ipc-posix-shm-read-metadata
    mach-per-user-lookup from unix unix-socket`),
);

/** Directives that change no verdict. */
const INERT = words(`trace record warn disable-callouts disable-full-symbolication eliminate-duplicate-rules
  accept-profile-extension enable-profile-flag`);

let names: ReadonlyMap<string, Value> | undefined;

/** The built-in names that mean the same in every profile. */
export function vocabulary(): ReadonlyMap<string, Value> {
  names ??= new Map([
    ...schemeLibrary(),
    ...OPERATIONS,
    ...constants(),
    ...filterBuilders(),
    ...procedures(Object.fromEntries(INERT.map((name) => [name, ignore]))),
    ...syntaxes({ debug: ignore }),
  ]);
  return names;
}

export function lookUpWord(name: string): Value | undefined {
  return vocabulary().get(name) ?? familyConstant(name) ?? syscallGroup(name);
}
