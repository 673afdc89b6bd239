import fc from 'fast-check';
import picomatch from 'picomatch';
import { expect, test } from 'vitest';
import { parseGlob } from '../../../lib/explore/fuzz/scope/glob.js';
import { toLanguage } from '../../../lib/explore/fuzz/scope/pattern.js';
import { matches } from '../../../lib/policy/sets/index.js';
import { runs } from '../../policy/sets/random-policies.js';

const covers = (glob, path) =>
  parseGlob(`/r/${glob}`).some(({ start, segments }) =>
    matches(toLanguage({ base: start, segments }), `/r/${path}`),
  );

const NAMES = ['a', 'b', 'ab', '.a', 'a.b', 'ba', '1', 'A', '[a]', 'é', 'a b'];
const PATHS = [
  ...NAMES,
  ...NAMES.flatMap((one) => ['a', '.a', 'a.b', 'b/a'].map((rest) => `${one}/${rest}`)),
];

test('a glob covers every path that picomatch matches, and no other', () => {
  const piece = fc.constantFrom(
    ...'a b .a * ? [ab] [a] [^a] [a-b] [[:digit:]] {a,b} {a,} {1..3} @(a|b) ?(a) +(a|b) *(b) \\[a\\] é'.split(
      ' ',
    ),
  );
  const name = fc.oneof(
    fc.constant('**'),
    fc.constant('{a,b/a}'),
    fc
      .tuple(piece, piece)
      .map((pieces) => pieces.join(''))
      .filter((text) => !/\*\*|[)\]][?+]|\]\*\(/.test(text)),
    piece,
  );
  const last = fc.oneof(name, name, fc.constantFrom('!(a)', '!(a|b)', '!(*.b)'));
  const property = fc.property(fc.array(name, { maxLength: 2 }), last, (names, end) => {
    const glob = [...names, end].join('/');
    const oracle = picomatch(`r/${glob}`, { dot: true });
    // Whether a final ** takes in the directory itself is not consistent in picomatch. Here it always does.
    const isOwnName = (path) => glob.endsWith('/**') && covers(glob.replace(/(\/\*\*)+$/, ''), path);
    // After **, picomatch lets a pattern match an empty name.
    fc.pre(!/\*\*\/([!?*]\(|\{a,\})/.test(glob));
    const differing = PATHS.filter((path) => covers(glob, path) !== oracle(`r/${path}`) && !isOwnName(path));
    expect(differing, glob).toEqual([]);
  });
  fc.assert(property, runs(300));
});

test.each([
  ['[!a]', 'b', true],
  ['[!a]', 'a', false],
  ['{a', '{a', true],
  ['{a}', '{a}', true],
  ['a(b', 'a(b', true],
  ['my \\(1\\)/*', 'my (1)/x', true],
  ['*/./a/', 'x/a', true],
  ['*', 'line\nbreak', true],
])('%j on %j is %j', (glob, path, expected) => {
  expect(covers(glob, path)).toBe(expected);
});

test('the start of a glob is a path', () => {
  const starts = ['a/b/*', '../*', '*', '/*', '/a/b', '{x/y,z}/*'].map((glob) =>
    parseGlob(glob).map(({ start }) => start),
  );
  expect(starts).toEqual([['a/b'], ['..'], ['.'], ['/'], ['/a/b'], ['x/y', 'z']]);
});
