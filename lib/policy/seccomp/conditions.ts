import { type CallArguments, cutHalf, type Half, LOW_HALF, listResults, MAX_ARGUMENT } from './arguments.js';
import { FALSE, type Test, TRUE } from './diagram.js';
import { calculate, compare } from './word.js';

/** A test of one argument, as an unsigned 64-bit number. For MASKED_EQ, `value` is the mask. */
export interface Condition {
  readonly index: number;
  readonly op: number;
  readonly value: bigint;
  readonly valueTwo: bigint;
}

/** libseccomp's `enum scmp_compare`. */
export const OPERATORS = {
  SCMP_CMP_NE: 1,
  SCMP_CMP_LT: 2,
  SCMP_CMP_LE: 3,
  SCMP_CMP_EQ: 4,
  SCMP_CMP_GE: 5,
  SCMP_CMP_GT: 6,
  SCMP_CMP_MASKED_EQ: 7,
} as const;

/** The six arguments of a call that is given none. */
export const ZEROS: readonly bigint[] = [0n, 0n, 0n, 0n, 0n, 0n];

const SYMBOLS = ['', '!=', '<', '<=', '==', '>=', '>'];

/** For each operator: its answer where the argument is less than, equal to, and greater than the bound. */
const ANSWERS: Readonly<Record<number, readonly [Test, Test, Test]>> = {
  [OPERATORS.SCMP_CMP_NE]: [TRUE, FALSE, TRUE],
  [OPERATORS.SCMP_CMP_LT]: [TRUE, FALSE, FALSE],
  [OPERATORS.SCMP_CMP_LE]: [TRUE, TRUE, FALSE],
  [OPERATORS.SCMP_CMP_EQ]: [FALSE, TRUE, FALSE],
  [OPERATORS.SCMP_CMP_GE]: [FALSE, TRUE, TRUE],
  [OPERATORS.SCMP_CMP_GT]: [FALSE, FALSE, TRUE],
  [OPERATORS.SCMP_CMP_MASKED_EQ]: [FALSE, TRUE, FALSE],
};

/** Where all the conditions hold. On a 32-bit ABI, only the low halves are compared. */
export function testConditions(conditions: readonly Condition[], input: CallArguments, bits: 32 | 64): Test {
  return conditions.reduceRight(
    (rest, condition) =>
      rest === FALSE ? rest : input.diagrams.choose(testCondition(condition, input, bits), rest, FALSE),
    TRUE,
  );
}

function testCondition({ index, op, value, valueTwo }: Condition, input: CallArguments, bits: 32 | 64): Test {
  const { diagrams } = input;
  const [less, equal, greater] = ANSWERS[op] as readonly [Test, Test, Test];
  const masked = op === OPERATORS.SCMP_CMP_MASKED_EQ;
  const testHalf = (half: Half, ifEqual: Test): Test => {
    const word = input.readHalf(index, half);
    const tested = masked ? calculate(diagrams, 'and', word, cutHalf(value, half)) : word;
    return compare(
      diagrams,
      tested,
      cutHalf(masked ? valueTwo & value : value, half),
      less,
      ifEqual,
      greater,
    );
  };
  const low = testHalf('low', equal);
  return bits === 32 ? low : testHalf('high', low);
}

/** The least six arguments that meet all the conditions. */
export function findArguments(conditions: readonly Condition[]): readonly bigint[] | undefined {
  return listResults([], (input) => testConditions(conditions, input, 64))?.get(true);
}

/** libseccomp orders conditions by argument, and drops one with an empty mask, which may leave none. */
export function normalizeConditions(conditions: readonly Condition[]): Condition[] {
  return conditions
    .filter(({ op, value }) => op !== OPERATORS.SCMP_CMP_MASKED_EQ || value !== 0n)
    .sort((one, other) => one.index - other.index);
}

/** The conditions that libseccomp compiles for a 32-bit ABI. */
export function narrowConditions(conditions: readonly Condition[]): Condition[] {
  return normalizeConditions(
    conditions.map((each) => ({ ...each, value: each.value & LOW_HALF, valueTwo: each.valueTwo & LOW_HALF })),
  );
}

/** Values on both sides of a condition's bound. */
export function valuesAround({ op, value, valueTwo }: Condition): bigint[] {
  if (op !== OPERATORS.SCMP_CMP_MASKED_EQ) {
    return [value, value - 1n, value + 1n].filter((near) => near >= 0n && near <= MAX_ARGUMENT);
  }
  const datum = valueTwo & value;
  const bits = Array.from({ length: 64 }, (_, bit) => 1n << BigInt(bit));
  const outside = bits.filter((bit) => !(value & bit)).slice(0, 1);
  return [datum, ...[...bits.filter((bit) => value & bit), ...outside].map((bit) => datum ^ bit)];
}

export function sameCondition(one: Condition, other: Condition | undefined): boolean {
  return (
    one.index === other?.index &&
    one.op === other.op &&
    one.value === other.value &&
    (one.op !== OPERATORS.SCMP_CMP_MASKED_EQ || ((one.valueTwo ^ other.valueTwo) & one.value) === 0n)
  );
}

/** `arg0 < 38`, `arg1 & 0x3 == 0x1` */
export function describeCondition({ index, op, value, valueTwo }: Condition): string {
  const hex = (number: bigint): string => `0x${number.toString(16)}`;
  if (op === OPERATORS.SCMP_CMP_MASKED_EQ) return `arg${index} & ${hex(value)} == ${hex(valueTwo & value)}`;
  return `arg${index} ${SYMBOLS[op]} ${value > 0xffffn ? hex(value) : value}`;
}
