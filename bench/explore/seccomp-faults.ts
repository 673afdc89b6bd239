import type { Expectation, PolicyInput } from '../../lib/index.js';
import type { Dice } from './dice.js';
import type { Scenario } from './scenario.js';

const CALLS = [
  'ptrace',
  'mount',
  'unshare',
  'personality',
  'keyctl',
  'bpf',
  'setns',
  'chroot',
  'ioctl',
  'acct',
];
const LARGEST_BOUND = 30;

const TESTS = {
  EQ: (argument, value) => argument === value,
  NE: (argument, value) => argument !== value,
  LT: (argument, value) => argument < value,
  LE: (argument, value) => argument <= value,
  GT: (argument, value) => argument > value,
  GE: (argument, value) => argument >= value,
} satisfies Record<string, (argument: bigint, value: bigint) => boolean>;
const OPERATORS = Object.keys(TESTS) as (keyof typeof TESTS)[];

interface Condition {
  readonly index: number;
  readonly op: keyof typeof TESTS;
  readonly value: number;
}

interface Entry {
  readonly name: string;
  readonly outcome: Expectation;
  readonly conditions: readonly Condition[];
}

type Edit = (entries: readonly Entry[], at: number, dice: Dice) => readonly Entry[];

const altered =
  (change: (condition: Condition, dice: Dice) => Partial<Condition>): Edit =>
  (entries, at, dice) => {
    const entry = entries[at] as Entry;
    const which = dice.below(2);
    const conditions = entry.conditions.map((each, index) =>
      index === which ? { ...each, ...change(each, dice) } : each,
    );
    return entries.with(at, { ...entry, conditions });
  };

const EDITS = {
  'dropped deny': (entries, at) =>
    entries.filter(({ outcome }, index) => index !== at || outcome === 'allow'),
  'bound off by one': altered(({ value }) => ({ value: value + 1 })),
  'wrong operator': altered((_, dice) => ({ op: dice.pick(OPERATORS) })),
  'wrong argument': altered(() => ({ index: 2 })),
  'swapped order': (entries, at) => entries.toSpliced(at, 2, ...entries.slice(at, at + 2).reverse()),
} satisfies Record<string, Edit>;
export type SeccompFault = keyof typeof EDITS;

/** Entries for one call either have no conditions, so that the first wins, or there is only one. */
function verdictOf(entries: readonly Entry[], name: string, args: readonly bigint[]): Expectation {
  const holds = ({ index, op, value }: Condition): boolean => TESTS[op](args[index] ?? 0n, BigInt(value));
  return entries.find((entry) => entry.name === name && entry.conditions.every(holds))?.outcome ?? 'allow';
}

function policyOf(entries: readonly Entry[]): PolicyInput {
  const syscalls = entries.map(({ name, outcome, conditions }) => ({
    names: [name],
    // An entry with the default's action would be skipped.
    action: outcome === 'deny' ? 'SCMP_ACT_ERRNO' : 'SCMP_ACT_LOG',
    args: conditions.map((condition) => ({ ...condition, op: `SCMP_CMP_${condition.op}` })),
  }));
  return { format: 'seccomp', profile: { defaultAction: 'SCMP_ACT_ALLOW', syscalls } };
}

/** Draws profiles until the fault changes a verdict. */
export function seccompScenario(fault: SeccompFault, dice: Dice): Scenario {
  const values = Array.from({ length: LARGEST_BOUND + 3 }, (_, value) => BigInt(value));
  const lists = values.flatMap((first) => values.map((second) => [first, second]));
  for (;;) {
    const sound = dice.some(CALLS).flatMap((name): Entry[] => {
      const indexes = dice.pick([[], [0], [1], [0, 1]]);
      const conditions = indexes.map((index) => ({
        index,
        op: dice.pick(OPERATORS),
        value: 1 + dice.below(LARGEST_BOUND),
      }));
      const denial: Entry = { name, outcome: 'deny', conditions };
      return conditions.length || dice.below(2) ? [denial] : [denial, { ...denial, outcome: 'allow' }];
    });
    const faulty = EDITS[fault](sound, dice.below(sound.length), dice);
    const differs = (name: string): boolean =>
      lists.some((args) => verdictOf(sound, name, args) !== verdictOf(faulty, name, args));
    if (!CALLS.some(differs)) continue;
    return {
      sound: policyOf(sound),
      faulty: policyOf(faulty),
      roots: [],
      oracle: (side, { kind, target, args = [] }) =>
        kind === 'syscall'
          ? verdictOf(side === 'sound' ? sound : faulty, target, args.map(BigInt))
          : undefined,
      [Symbol.dispose]() {},
    };
  }
}
