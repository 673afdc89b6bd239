import fc from 'fast-check';
import { expect, test } from 'vitest';
import { allHold, compatible, OPERATORS } from '../../../lib/policy/seccomp/conditions.js';

const small = fc.bigInt(0n, 15n);
const condition = fc.record({
  index: fc.constant(0),
  op: fc.constantFrom(...Object.values(OPERATORS)),
  value: small,
  valueTwo: small,
});
const values = Array.from({ length: 64 }, (_, value) => BigInt(value));
const options = { seed: 3, numRuns: 2000 };

test('two conditions are compatible exactly when some value meets both', () => {
  const exact = (one, other) => {
    expect(compatible(one, other)).toBe(values.some((value) => allHold([one, other], [value])));
  };
  fc.assert(fc.property(condition, condition, exact), options);
});

test('an answer about an argument that is only bounded holds for every value within the bounds', () => {
  const sound = (tested, low, width) => {
    const answer = allHold([tested], [{ low, high: low + width }]);
    const within = values.filter((value) => value >= low && value <= low + width);
    if (answer !== undefined)
      expect(within.map((value) => allHold([tested], [value]))).not.toContain(!answer);
  };
  fc.assert(fc.property(condition, small, small, sound), options);
});
