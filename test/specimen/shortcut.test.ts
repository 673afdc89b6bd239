import fc from 'fast-check';
import * as v from 'valibot';
import { expect, test } from 'vitest';
import { querySchema, stepSchema } from '../../lib/index.js';
import { checkedQuery, checkedStep } from '../../lib/specimen/shortcut.js';

const odd = fc.constantFrom(undefined, null, '', ' ', '\u00a0', 'a\0', 7, [], {}, 'x'.repeat(5000), 'deny');
const usually = (value) => fc.oneof({ arbitrary: value, weight: 8 }, odd);
const text = usually(fc.constant('text'));
const shaped = (fields, extras) =>
  usually(
    fc
      .tuple(fc.record(fields), fc.option(fc.record(extras, { requiredKeys: [] }), { freq: 2 }))
      .map((parts) => Object.assign({}, ...parts)),
  );

test.for([
  [
    'step',
    checkedStep,
    stepSchema,
    shaped(
      { attempt: shaped({ kind: text, action: text, target: text }, { to: text, tagret: text }) },
      { expect: usually(fc.constant('allow')), step_id: text, expcet: text },
    ),
  ],
  [
    'query',
    checkedQuery,
    querySchema,
    shaped(
      { operation: text, filter: shaped({ kind: text, value: text }, { protocol: text }) },
      { extra: text },
    ),
  ],
])('the shortcut for a %s accepts exactly what its schema does', ([, shortcut, schema, inputs]) => {
  const seen = new Set();
  const property = fc.property(inputs, (input) => {
    const { success, output } = v.safeParse(schema, input);
    seen.add(success);
    if (success) expect(shortcut(input)).toEqual(output);
    else expect(() => shortcut(input)).toThrow(TypeError);
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
  expect(seen.size).toBe(2);
});
