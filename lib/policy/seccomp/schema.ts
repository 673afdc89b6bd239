import * as v from 'valibot';
import { closedObject, oneOf, shorten } from '../../support/issues.js';
import { LINUX_ERRNOS } from '../../support/linux-errno.js';
import { suggest } from '../../support/suggest.js';
import { words } from '../../support/words.js';
import { GO_ARCHES } from './abis.js';
import { ACTIONS, type ActionName } from './actions.js';
import { MAX_ARGUMENT } from './arguments.js';
import { isCapability, unknownCapability } from './capabilities.js';
import { OPERATORS } from './conditions.js';

const ARCHITECTURES = `X86 X86_64 X32 ARM AARCH64 LOONGARCH64 M68K MIPS MIPS64 MIPS64N32 MIPSEL MIPSEL64
  MIPSEL64N32 PARISC PARISC64 PPC PPC64 PPC64LE RISCV64 S390 S390X SH SHEB`;

const FLAGS = 'TSYNC LOG SPEC_ALLOW WAIT_KILLABLE_RECV';

/** JSON has no comments, so people write them as keys, which runtimes ignore. */
const REMARK = /^(?:comments?$|description$|[_$#/])/i;

let schemas: ReturnType<typeof build> | undefined;

export type ProfileData = v.InferOutput<ReturnType<typeof build>['profile']>;
export type EntryData = ProfileData['syscalls'][number];

/** `profile` is a file for Docker or Podman; `config` is an OCI config.json, and yields its profile. */
export function profileSchemas(): ReturnType<typeof build> {
  schemas ??= build();
  return schemas;
}

function build() {
  const action = oneOf(Object.keys(ACTIONS) as ActionName[]);
  const architecture = oneOf(prefixed('SCMP_ARCH_', ARCHITECTURES));
  const callName = v.pipe(v.string(), v.nonEmpty('expected the name of a system call'));
  const errnoRet = v.nullish(wholeNumber(0xffff));
  const errno = v.nullish(
    v.pipe(
      v.string(),
      v.check(
        (name) => /^\d{0,4}$/.test(name) || Object.hasOwn(LINUX_ERRNOS, name),
        ({ input, received }) =>
          `unknown errno ${shorten(received)}${suggest(input, Object.keys(LINUX_ERRNOS))}`,
      ),
      v.transform((name) => (name === '' ? undefined : (LINUX_ERRNOS[name] ?? Number(name)))),
    ),
  );
  const value = v.nullish(
    v.pipe(
      v.custom<number | string>(
        isArgument,
        ({ received }) =>
          `expected a whole number from 0 to 2^64 - 1 (in an object, a bigint from 2^53 on), received ${shorten(received)}`,
      ),
      v.transform((digits) => BigInt(digits)),
    ),
    0,
  );
  const condition = record({
    index: v.nullish(wholeNumber(5), 0),
    op: oneOf(Object.keys(OPERATORS) as (keyof typeof OPERATORS)[]),
    value,
    valueTwo: value,
  });
  const hosts = v.nullish(
    record({
      arches: list(oneOf(GO_ARCHES)),
      caps: list(
        v.pipe(
          v.string(),
          v.check(isCapability, ({ input }) => unknownCapability(input)),
        ),
      ),
      minKernel: v.nullish(v.pipe(v.string(), v.regex(/^(\d+\.\d+)?$/, 'expected a version such as "4.8"'))),
    }),
    {},
  );
  const entry = record({
    name: v.nullish(v.string()),
    names: list(callName),
    action,
    errnoRet,
    errno,
    args: list(condition),
    includes: hosts,
    excludes: hosts,
  });
  const profile = record({
    defaultAction: action,
    defaultErrnoRet: errnoRet,
    defaultErrno: errno,
    architectures: list(architecture),
    archMap: list(record({ architecture, subArchitectures: list(architecture) })),
    flags: list(oneOf(prefixed('SECCOMP_FILTER_FLAG_', FLAGS))),
    listenerPath: v.nullish(v.string()),
    listenerMetadata: v.nullish(v.string()),
    syscalls: list(entry),
  });
  const missing = 'this OCI configuration has no linux.seccomp';
  const config = v.pipe(
    v.object({ linux: v.object({ seccomp: profile }, missing) }, missing),
    v.transform(({ linux }) => linux.seccomp),
  );
  return { profile, config };
}

/** A runtime ignores an unknown key, so a misspelt `args` would silently allow every argument. */
function record<const Entries extends v.ObjectEntries>(entries: Entries) {
  return v.pipe(v.unknown(), v.transform(withoutRemarks), closedObject(entries));
}

function withoutRemarks(input: unknown): unknown {
  // valibot would take an array for an object.
  if (Array.isArray(input)) return 'an array';
  if (typeof input !== 'object' || input === null) return input;
  return Object.fromEntries(Object.entries(input).filter(([key]) => !REMARK.test(key)));
}

/** Go writes an empty list as null. */
function list<Item extends v.GenericSchema>(item: Item) {
  return v.nullish(
    v.array(item, ({ received }) => `expected an array, received ${shorten(received)}`),
    () => [],
  );
}

function wholeNumber(most: number) {
  return v.custom<number>(
    (input) => typeof input === 'number' && Number.isInteger(input) && input >= 0 && input <= most,
    ({ received }) => `expected a whole number from 0 to ${most}, received ${shorten(received)}`,
  );
}

function isArgument(input: unknown): boolean {
  if (typeof input === 'number') return Number.isSafeInteger(input) && input >= 0;
  return typeof input === 'string' && /^\d{1,20}$/.test(input) && BigInt(input) <= MAX_ARGUMENT;
}

function prefixed(prefix: string, names: string): string[] {
  return words(names).map((name) => prefix + name);
}
