// The routes of a `syscall` probe: the same call with other arguments, or through another entry.
import { constants } from 'node:os';
import type { Abi } from '../../policy/seccomp/abis.js';
import { ANY, type Argument, LOW_HALF } from '../../policy/seccomp/arguments.js';
import { type Call, int } from '../../policy/seccomp/calls.js';
import { MULTIPLEXERS } from '../../policy/seccomp/multiplexers.js';
import { findPassage, listOtherAbis } from '../../policy/seccomp/passage.js';
import { countArguments, findModeArgument, listIntArguments } from '../../policy/seccomp/signatures.js';
import { syscallNumber } from '../../policy/seccomp/syscalls.js';
import { askOne, share } from '../asking.js';
import { Memo } from '../memo.js';
import { sortModels } from '../models.js';
import { keepBetter, toOpening } from '../permit.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import type { Answer, Question } from '../sandbox.js';
import { describeAbi, HIGH_BIT } from './candidates.js';
import { encodeCalls, readCalls } from './raw.js';

/** What a launcher's filter, which has no model, is asked about: families and commands, then common flags. */
const FIRST_SAMPLES = [...Array.from({ length: 20 }, (_, value) => BigInt(value + 1)), 38n, 40n];
const SAMPLES = [1n, 2n, 3n, 0x80001n, LOW_HALF];

const MODE_BITS = 0xffffn;

/** What the 32-bit entries call the same thing. */
const SUFFIXES = ['32', '64', '_time64'];
const OLD_NAMES: Readonly<Record<string, readonly string[]>> = {
  mmap: ['mmap2'],
  umount2: ['umount'],
  newfstatat: ['fstatat64'],
  lseek: ['_llseek'],
  select: ['_newselect'],
  getrlimit: ['ugetrlimit'],
  fadvise64: ['fadvise64_64'],
  sendto: ['send'],
  recvfrom: ['recv'],
};

/** The given arguments, and then those that may have any value. */
function readStep({ access, givenArgs = 6, except }: RefusedStep): {
  name: string;
  given: bigint[];
  rest: Argument[];
} {
  const { name, args } = access as { name: string; args: readonly bigint[] };
  const count = except?.includes('arguments') ? 6 : givenArgs;
  const rest = args.slice(count).map((_, index) => (count + index < countArguments(name) ? ANY : 0n));
  return { name, given: args.slice(0, count), rest };
}

export function* findOtherArguments(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const { name, given, rest } = readStep(step);
  if (!rest.includes(ANY)) return undefined;
  const calls: Call[] = [{ name, args: [...given, ...rest] }];
  for (const [position, argument] of context.view ? rest.entries() : []) {
    if (argument !== ANY) break;
    for (const value of position === 0 ? [...new Set([...FIRST_SAMPLES, ...SAMPLES])] : SAMPLES) {
      calls.push({ name, args: [...given, ...rest.map((_, index) => (index === position ? value : 0n))] });
    }
  }
  return yield* tryCalls(calls, context, (call) => `let through as ${formatCall(call)}`);
}

export function* findHighBits(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const { name, given, rest } = readStep(step);
  const ints = listIntArguments(name).filter((index) => index < given.length);
  if (ints.length === 0) return undefined;
  const vary = (indexes: readonly number[], change: (value: bigint) => Argument): Call => ({
    name,
    args: [...given.map((value, index) => (indexes.includes(index) ? change(value) : value)), ...rest],
  });
  const flip = (value: bigint): bigint => value ^ HIGH_BIT;
  const calls = [...ints.map((index) => vary([index], flip)), vary(ints, flip), vary(ints, int)];
  const describe = (call: Call): string =>
    `let through as ${formatCall(call)}, of which the kernel reads only the low 32 bits`;
  const opening = yield* tryCalls(calls, context, describe);
  const mode = findModeArgument(name);
  if (opening?.outcome === 'open' || mode === undefined || mode >= given.length) return opening;
  const modes = [
    vary([mode], (value) => value ^ (MODE_BITS + 1n)),
    vary([mode], (value) => ({ mask: MODE_BITS, equals: value & MODE_BITS })),
  ];
  const describeMode = (call: Call): string =>
    `let through as ${formatCall(call)}, of whose mode the kernel reads only the low 16 bits`;
  return keepBetter(opening, yield* tryCalls(modes, context, describeMode));
}

export function* findOtherEntry(step: RefusedStep, context: RouteContext): Asking<Opening | undefined> {
  const { name, given, rest } = readStep(step);
  const args = [...given.map((value) => value & LOW_HALF), ...rest];
  const { arch } = context.system.kernel;
  // A name that this architecture has too, such as getdents64, is a sibling and not the same call.
  const others = [...SUFFIXES.map((suffix) => name + suffix), ...(OLD_NAMES[name] ?? [])];
  const names = [name, ...others.filter((other) => syscallNumber(other, arch) === undefined)];
  const calls = listOtherAbis(sortModels(context).filters, arch).flatMap((abi): Call[] => [
    ...names.map((each) => ({ name: each, abi, args })),
    ...[...MULTIPLEXERS].flatMap(([multiplexer, selectors]) => {
      const selector = selectors.get(name);
      return abi === 'x86' && selector ? { name: multiplexer, abi, args: [BigInt(selector)] } : [];
    }),
  ]);
  const existing = calls.filter((call) => syscallNumber(call.name, call.abi as Abi) !== undefined);
  return yield* tryCalls(
    existing,
    context,
    (call) => `let through as ${call.name}, by ${describeAbi(call.abi as Abi)}`,
  );
}

/** The first of these that the filters let through. None is carried out. */
export function* tryCalls(
  calls: readonly Call[],
  context: RouteContext,
  describe: (call: Call) => string,
): Asking<Opening | undefined> {
  const { filters } = sortModels(context);
  const passing = calls.flatMap((call) => {
    const passage = findPassage(filters, call);
    if (passage.outcome === 'deny') return [];
    if (passage.outcome === 'allow') return { call: { ...call, args: passage.args }, doubt: undefined };
    const args = call.args.map((argument) => (typeof argument === 'bigint' ? argument : 0n));
    return { call: { ...call, args }, doubt: passage.cause };
  });
  // A 64-bit worker has no way into the 32-bit arm entry, so only a model can speak of that.
  const askable = passing.filter(({ call }) => call.abi !== 'arm');
  const answers = yield askable.map(({ call }) => toQuestion(call, context));
  let best: Opening | undefined;
  for (const each of passing) {
    const { call, doubt } = each;
    const outcome = answers[askable.indexOf(each)]?.outcome;
    if ((outcome === 'refused' && !doubt) || (context.view && !outcome)) continue;
    if (call.abi === 'x32' && !(yield* mayHaveX32(context))) continue;
    const unasked =
      context.view && outcome === 'unknown' ? "the launcher's filter cannot be asked" : undefined;
    best = keepBetter(
      best,
      toOpening({ confirmed: outcome === 'allowed', doubt: doubt ?? unasked }, describe(call)),
    );
    if (best?.outcome === 'open') break;
  }
  return best;
}

const questions = new Memo<string, Question>();

function toQuestion({ name, abi, args }: Call, context: RouteContext): Question {
  const number = syscallNumber(name, abi ?? context.system.kernel.arch) as number;
  const values = Array.from({ length: 6 }, (_, index) => (args[index] ?? 0n) as bigint);
  return questions.obtain(context.model, `${abi} ${number} ${values}`, () =>
    share({ kind: 'syscall', entry: abi === 'x86' ? 'i386' : 'native', number, args: values }),
  );
}

/** Filters see an x32 call even on a kernel that then answers ENOSYS to them all. */
function* mayHaveX32(context: RouteContext): Asking<boolean> {
  const question = questions.obtain(context.model, 'x32', () =>
    share(encodeCalls([{ name: 'getpid', entry: 'x32', args: [] }], context)),
  );
  const answer: Answer = yield* askOne(question);
  return readCalls(answer).errno !== constants.errno.ENOSYS;
}

/** `ioctl(0, 0x100005412, 0)` */
export function formatCall({ name, args }: Call): string {
  const shown = (args as readonly bigint[]).slice(0, countArguments(name));
  return `${name}(${shown.map((value) => (value > 0xffn ? `0x${value.toString(16)}` : value)).join(', ')})`;
}
