import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Pattern } from '../../../../lib/policy/sbpl/language/pattern.js';
import { isCanonical } from '../../../../lib/policy/sbpl/paths.js';
import { ask, errorOf, load, reads } from '../helpers.js';

const denying = (regex) => load(`(allow default) (deny file-read* (regex #"${regex}"))`);

const { regex } = fc.letrec((tie) => ({
  atom: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom('a', 'b', 'B', '/', '.', '(^|a)', '\\.', '[ab]', '[^/]'),
    fc.constantFrom('a', '/', '.'),
    fc.array(tie('branch'), { minLength: 1, maxLength: 2 }).map((branches) => `(${branches.join('|')})`),
  ),
  branch: fc
    .tuple(
      fc.array(fc.tuple(tie('atom'), fc.constantFrom('', '', '', '*', '+', '?')), { maxLength: 4 }),
      fc.constantFrom('', '', '$'),
    )
    .map(([terms, end]) => terms.flat().join('') + end),
  regex: fc
    .tuple(fc.constantFrom('', '^', '^/'), tie('branch'), fc.constantFrom('', '', '(/.*)?$', '.+$', '|^b'))
    .map((parts) => parts.join('')),
}));
const text = (minLength) => fc.string({ unit: fc.constantFrom(...'abB/.'), minLength, maxLength: 4 });

test('a pattern matches as a standard engine does, and is never wrong about what lies beneath', () => {
  const texts = fc.array(fc.tuple(text(0), text(1)), { minLength: 8 });
  fc.assert(
    fc.property(regex, texts, fc.boolean(), (source, pairs, folded) => {
      const pattern = new Pattern(source);
      const standard = new RegExp(source, folded ? 'i' : '');
      for (const pair of pairs) {
        const [middle, rest] = folded ? pair.map((part) => part.toLowerCase()) : pair;
        const start = `/${middle}/`;
        const matches = standard.test(start + rest);
        expect(pattern.test(start + rest, folded)).toBe(matches);
        if (isCanonical(`/${rest}`) && rest !== '')
          expect(pattern.testBeneath(start, folded) ?? matches).toBe(matches);
      }
    }),
    { seed: 4, numRuns: 1500 },
  );
});

test.each([
  ['^/w/\\.git(/.*)?$', '/w/.git/', true],
  ['^/w/.+$', '/w/', true],
  ['^/w/[^/]+/\\.ssh(/|$)', '/w/a/.ssh/', true],
  ['^/w/[^/]+/\\.ssh(/|$)', '/w/a/src/', false],
  ['^/w/[^/]+/\\.ssh(/|$)', '/w/a/', undefined],
  ['/\\.env$', '/w/', undefined],
])('%s beneath %s is %s', (source, start, truth) => {
  expect(new Pattern(source).testBeneath(start, false)).toBe(truth);
});

test('a regex that makes backtracking engines explode is answered', () => {
  expect(reads(denying('^/(a+)+$'), `/${'a'.repeat(1000)}b`)).toBe('allow');
});

test.each([
  ['^/a{2}$', '/aa'],
  ['^/[a-z_-]+$', '/a'],
  ['^/\\d$', '/1'],
  ['^/[[:alpha:]]$', '/a'],
  ['^/(?:x/)?a$', '/a'],
])('%s is outside the dialect, so only its matches are unknown', (source, path) => {
  expect(ask(denying(source), 'file-read-data', 'path', path).cause).toMatch(
    /does not read in the usual way/,
  );
  expect(reads(denying(`^/w${source.slice(1)}`), path)).toBe('allow');
});

test.each(['(a', 'a)', '[a', '[]', '*a', '[z-a]', 'a\\'])('%s is refused', (source) => {
  expect(errorOf(() => denying(source)).reason).toMatch(/^not a valid regex/);
});
