import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Radix } from '../../../../lib/policy/sbpl/decision/radix.js';

// The first five share their low bits, which makes the longest chains of siblings.
const text = fc.string({
  unit: fc.constantFrom('a', 'á', 'š', '偡', '\u8061', 'b', '/', '😀'),
  maxLength: 5,
});

test('it finds what a plain scan finds', () => {
  const entries = fc.array(fc.record({ key: text, asPrefix: fc.boolean() }), { maxLength: 80, size: 'max' });
  fc.assert(
    fc.property(entries, text, fc.boolean(), (filed, asked, open) => {
      const radix = new Radix<number>();
      for (const [index, { key, asPrefix }] of filed.entries()) radix.add(key, index, asPrefix);
      const found = [];
      radix.find(asked, found, open ? '/' : undefined);
      const matches = ({ key, asPrefix }) => {
        if (!asPrefix) return !open && key === asked;
        return asked.startsWith(key) || (open && key.startsWith(asked) && !key.includes('/', asked.length));
      };
      expect(found.flat().sort((a, b) => a - b)).toEqual(
        filed.flatMap((entry, index) => (matches(entry) ? index : [])),
      );
    }),
    { seed: 1, numRuns: 1000 },
  );
});
