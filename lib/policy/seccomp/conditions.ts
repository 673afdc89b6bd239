import type { LibseccompLayer } from '../policy.js';

/** A test of one argument, as an unsigned 64-bit number. For MASKED_EQ, `value` is the mask. */
export type Condition = LibseccompLayer['rules'][number]['conditions'][number];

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

export const MAX_ARGUMENT = 0xffff_ffff_ffff_ffffn;

/** The six arguments of a call that is given none. */
export const ZEROS: readonly bigint[] = [0n, 0n, 0n, 0n, 0n, 0n];

/** An argument's value, or the bounds of one that is not known in advance, such as a pointer. */
export type Argument = bigint | { readonly low: bigint; readonly high: bigint };

const SYMBOLS = ['', '!=', '<', '<=', '==', '>=', '>'];

/** Undefined where it depends on a value that is not known. */
export function allHold(conditions: readonly Condition[], args: readonly Argument[]): boolean | undefined {
  const results = conditions.map((condition) => holds(condition, args[condition.index] ?? 0n));
  if (results.includes(false)) return false;
  return results.includes(undefined) ? undefined : true;
}

function holds({ op, value, valueTwo }: Condition, argument: Argument): boolean | undefined {
  const { low, high } = typeof argument === 'bigint' ? { low: argument, high: argument } : argument;
  const between = (always: boolean, never: boolean): boolean | undefined =>
    always || (never ? false : undefined);
  switch (op) {
    case OPERATORS.SCMP_CMP_NE:
      return between(value < low || value > high, low === high);
    case OPERATORS.SCMP_CMP_LT:
      return between(high < value, low >= value);
    case OPERATORS.SCMP_CMP_LE:
      return between(high <= value, low > value);
    case OPERATORS.SCMP_CMP_EQ:
      return between(low === value && high === value, value < low || value > high);
    case OPERATORS.SCMP_CMP_GE:
      return between(low >= value, high < value);
    case OPERATORS.SCMP_CMP_GT:
      return between(low > value, high <= value);
    default: {
      const unknownBits = low === high ? 0n : (1n << BigInt((low ^ high).toString(2).length)) - 1n;
      const differs = ((low ^ valueTwo) & value & ~unknownBits) !== 0n;
      return between(!differs && (value & unknownBits) === 0n, differs);
    }
  }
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

/** Six arguments that meet conditions on different arguments, as far as they can be met. */
export function satisfying(conditions: readonly Condition[]): bigint[] {
  const args = [...ZEROS];
  for (const condition of conditions) {
    args[condition.index] = valuesAround(condition).find((value) => holds(condition, value)) ?? 0n;
  }
  return args;
}

/** Whether some value meets two conditions on one argument. */
export function compatible(one: Condition, other: Condition): boolean {
  const { SCMP_CMP_EQ, SCMP_CMP_MASKED_EQ } = OPERATORS;
  if (one.op === SCMP_CMP_EQ) return holds(other, one.value) === true;
  if (one.op === SCMP_CMP_MASKED_EQ && other.op === SCMP_CMP_MASKED_EQ) {
    return ((one.valueTwo ^ other.valueTwo) & one.value & other.value) === 0n;
  }
  // If any value does, one does that is next to a bound, or is the least or greatest that a mask admits.
  const candidates = (condition: Condition): bigint[] => {
    if (condition.op !== SCMP_CMP_MASKED_EQ) return valuesAround(condition);
    const least = condition.valueTwo & condition.value;
    return [least, least | (MAX_ARGUMENT ^ condition.value)];
  };
  const fits = (value: bigint): boolean | undefined => holds(one, value) && holds(other, value);
  return candidates(one).some(fits) || candidates(other).some(fits);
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
