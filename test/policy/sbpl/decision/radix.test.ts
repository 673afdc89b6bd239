import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Radix } from '../../../../lib/policy/sbpl/decision/radix.js';

// The first five share their low bits, which makes the longest chains of siblings.
const text = fc.string({
  unit: fc.constantFrom('a', 'á', 'š', '偡', '\u8061', 'b', '/', '😀'),
  maxLength: 5,
});

test('it finds what a plain scan finds', () => {
  const entries = fc.array(fc.record({ key: text, reach: fc.constantFrom('literal', 'prefix', 'subpath') }), {
    maxLength: 80,
    size: 'max',
  });
  fc.assert(
    fc.property(entries, text, fc.boolean(), (filed, asked, open) => {
      const radix = new Radix<number>();
      for (const [index, { key, reach }] of filed.entries()) radix.add(key, index, reach);
      const found = [];
      radix.find(asked, found, open ? '/' : undefined);
      const matches = ({ key, reach }) => {
        if (reach === 'literal') return !open && key === asked;
        if (reach === 'subpath' && !key.endsWith('/')) return asked === key || asked.startsWith(`${key}/`);
        return asked.startsWith(key) || (open && key.startsWith(asked) && !key.includes('/', asked.length));
      };
      expect(found.flat().sort((a, b) => a - b)).toEqual(
        filed.flatMap((entry, index) => (matches(entry) ? index : [])),
      );
    }),
    { seed: 1, numRuns: 1000 },
  );
});
