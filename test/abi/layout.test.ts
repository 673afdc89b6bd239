import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import * as abi from '../../lib/abi.js';
import { ACTIONS } from '../../lib/specimen/attempts.js';
import { parseHeader, readHeaders } from '../../scripts/abi-header.js';
import { compile, withCompiler } from '../support/native.js';
import { tree } from '../support/policies.js';

const header = readHeaders();
const snake = (name) => name.replace(/\B[A-Z]/g, '_$&').toLowerCase();

/** Every number that TypeScript has, under the C expression that must give it. */
function expressions() {
  return Object.entries(abi).flatMap(([name, value]) => {
    if (name === 'KINDS') return [];
    if (typeof value === 'number') return [[`PW_${name}`, value]];
    const struct = name.endsWith('At') && `struct pw_${snake(name.slice(0, -2))}`;
    return Object.entries(value).map(([member, number]) => {
      if (!struct) return [`PW_${snake(name)}_${snake(member)}`.toUpperCase(), number];
      return [member === 'sizeof' ? `sizeof(${struct})` : `offsetof(${struct}, ${snake(member)})`, number];
    });
  });
}

withCompiler('the compiler agrees with every size, offset and value in TypeScript', () => {
  const prints = expressions().map(([expression]) => `printf("%llu\\n", (unsigned long long)${expression});`);
  const source = `#include <stddef.h>\n#include <stdio.h>\n#include "policywitness.h"\n#include "routes.h"\nint main(void) {${prints.join('\n')}}`;
  const printed = execFileSync(compile(tree().root, 'printer', source), { encoding: 'utf8' })
    .trim()
    .split('\n');
  expect(expressions().map(([expression], index) => [expression, Number(printed[index])])).toEqual(
    expressions(),
  );
});

test('TypeScript has every name that the header defines', () => {
  const code = header.replace(/\/\/.*/g, '');
  const fields = [...code.matchAll(/^(struct \w+) \{([^}]*)\}/gm)].flatMap(([, struct, body]) => [
    `sizeof(${struct})`,
    ...[...body.matchAll(/(\w+)(\[\w+\])?;/g)].map(([, field]) => `offsetof(${struct}, ${field})`),
  ]);
  const kinds = [...code.matchAll(/^ +ROW\((\w+),/gm)].map(([, name]) => `PW_KIND_${name}`);
  const names = code.match(/\bPW_\w+/g).filter((name) => !name.startsWith('PW_KIND'));
  const defined = new Set([...names, ...kinds, ...fields]);
  expect(new Set(expressions().map(([expression]) => expression))).toEqual(defined);
});

test('the fingerprint is that of the header as it stands, and changes with it', () => {
  expect(parseHeader(header).fingerprint).toBe(abi.FINGERPRINT);
  expect(parseHeader(header.replace('uint32_t umask', 'uint16_t umask')).fingerprint).not.toBe(
    abi.FINGERPRINT,
  );
});

test('the table has a row for every builder that the worker serves, and whatever changes files has a guard', () => {
  expect(ACTIONS.filter((action) => !abi.KINDS[action])).toEqual(['env']);
  const unguarded = Object.entries(abi.KINDS).filter(
    ([, { guard, properties }]) => guard === 'none' && properties.includes('changes'),
  );
  expect(unguarded.map(([name]) => name)).toEqual(['exec']);
});
