import fc from 'fast-check';
import { expect, test } from 'vitest';
import { listResults } from '../../../lib/policy/seccomp/arguments.js';
import { findArguments, OPERATORS, testConditions } from '../../../lib/policy/seccomp/conditions.js';

const HOLDS = {
  [OPERATORS.SCMP_CMP_NE]: (argument, value) => argument !== value,
  [OPERATORS.SCMP_CMP_LT]: (argument, value) => argument < value,
  [OPERATORS.SCMP_CMP_LE]: (argument, value) => argument <= value,
  [OPERATORS.SCMP_CMP_EQ]: (argument, value) => argument === value,
  [OPERATORS.SCMP_CMP_GE]: (argument, value) => argument >= value,
  [OPERATORS.SCMP_CMP_GT]: (argument, value) => argument > value,
  [OPERATORS.SCMP_CMP_MASKED_EQ]: (argument, mask, datum) => (argument & mask) === (datum & mask),
};
const allHold = (conditions, argument) =>
  conditions.every(({ op, value, valueTwo }) => HOLDS[op](argument, value, valueTwo));
const answers = (conditions, argument) =>
  listResults([argument], (input) => testConditions(conditions, input, 64));

/** Every value of five bits that lie at both ends of both halves. */
const BITS = [0n, 1n, 31n, 32n, 63n];
const MASK = BITS.reduce((mask, bit) => mask | (1n << bit), 0n);
const VALUES = Array.from({ length: 32 }, (_, index) =>
  BITS.reduce((value, bit, at) => value | (BigInt((index >> at) & 1) << bit), 0n),
);

const conditionsOn = (value) =>
  fc.array(
    fc.record({
      index: fc.constant(0),
      op: fc.constantFrom(...Object.values(OPERATORS)),
      value,
      valueTwo: value,
    }),
    { minLength: 1, maxLength: 3 },
  );
const options = { seed: 3, numRuns: 1000 };

/** Each answer that some value gives, with the first such value. */
function tryAll(conditions, values) {
  return new Map(values.toReversed().map((value) => [allHold(conditions, value), value]));
}

const firstArguments = (results) => new Map([...results].map(([answer, args]) => [answer, args[0]]));

test('with some bits free, each answer is found with the least value that gives it', () => {
  const exact = (conditions) => {
    const found = answers(conditions, { mask: ~MASK, equals: 0n });
    expect(firstArguments(found)).toEqual(tryAll(conditions, VALUES));
  };
  fc.assert(fc.property(conditionsOn(fc.constantFrom(...VALUES)), exact), options);
});

test('within a range that crosses into the high half, the same holds', () => {
  const near = fc.bigInt(2n ** 32n - 8n, 2n ** 32n + 8n);
  const exact = (conditions, low, width) => {
    const values = Array.from({ length: width + 1 }, (_, step) => low + BigInt(step));
    expect(firstArguments(answers(conditions, { low, high: values.at(-1) }))).toEqual(
      tryAll(conditions, values),
    );
  };
  fc.assert(fc.property(conditionsOn(near), near, fc.nat(8), exact), options);
});

test('a value is found among all 2^64 wherever one is known to exist', () => {
  const wide = fc.bigInt(0n, 2n ** 64n - 1n);
  const finds = (candidates, known) => {
    const conditions = candidates.filter((condition) => allHold([condition], known));
    const [found] = findArguments(conditions);
    expect([allHold(conditions, found), found <= known]).toEqual([true, true]);
  };
  fc.assert(fc.property(conditionsOn(wide), wide, finds), options);
});
