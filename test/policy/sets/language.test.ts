import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { findConditionalMember } from '../../../lib/policy/sets/conditions.js';
import {
  Allowance,
  and,
  anyExcept,
  beneath,
  CANONICAL_PATHS,
  characters,
  EVERYTHING,
  findMember,
  findStems,
  foldCase,
  listValues,
  literal,
  matches,
  minus,
  not,
  or,
  possibly,
  provided,
  repeat,
  SearchLimit,
  sequence,
  startWalk,
  surely,
  within,
} from '../../../lib/policy/sets/index.js';

const ALPHABET = ['a', 'A', 'b', '/', '.'];
const texts = (length) =>
  length === 0 ? [''] : ['', ...ALPHABET.flatMap((first) => texts(length - 1).map((rest) => first + rest))];
const TEXTS = texts(4);
const cuts = (text) =>
  Array.from({ length: text.length + 1 }, (_, at) => [text.slice(0, at), text.slice(at)]);

/** A language, and a test of membership that follows the definitions. */
const { term } = fc.letrec((tie) => ({
  term: fc.oneof(
    { maxDepth: 4, depthSize: 'large' },
    fc
      .tuple(fc.string({ unit: fc.constantFrom(...ALPHABET), maxLength: 3 }), fc.boolean())
      .map(([word, folds]) => ({
        language: literal(word, folds),
        has: (text) => (folds ? text.toLowerCase() === word.toLowerCase() : text === word),
      })),
    fc.tuple(fc.constantFrom(...ALPHABET), fc.boolean(), fc.boolean()).map(([one, negated, ignoreCase]) => ({
      language: characters([[one.charCodeAt(0), one.charCodeAt(0)]], { negated, ignoreCase }),
      has: (text) =>
        text.length === 1 &&
        negated !== (ignoreCase ? text.toLowerCase() === one.toLowerCase() : text === one),
    })),
    fc.tuple(tie('term'), tie('term')).map(([one, other]) => ({
      language: sequence(one.language, other.language),
      has: (text) => cuts(text).some(([head, tail]) => one.has(head) && other.has(tail)),
    })),
    fc.tuple(tie('term'), tie('term'), fc.boolean()).map(([one, other, both]) => ({
      language: (both ? and : or)([one.language, other.language]),
      has: (text) => (both ? one.has(text) && other.has(text) : one.has(text) || other.has(text)),
    })),
    tie('term').map((body) => ({ language: not(body.language), has: (text) => !body.has(text) })),
    tie('term').map((body) => {
      const has = (text) => !text || cuts(text).some(([head, tail]) => head && body.has(head) && has(tail));
      return { language: repeat(body.language), has };
    }),
  ),
}));

test('membership, stems and a shortest member agree with the definitions', () => {
  fc.assert(
    fc.property(term, ({ language, has }) => {
      const members = TEXTS.filter(has);
      expect(TEXTS.filter((text) => matches(language, text))).toEqual(members);
      const stems = findStems(language);
      expect(members.filter((text) => !stems.some((stem) => foldCase(text).startsWith(stem)))).toEqual([]);
      const found = findMember(language);
      if (found !== undefined) expect(has(found)).toBe(true);
      if (members.length)
        expect(found?.length).toBeLessThanOrEqual(Math.min(...members.map((m) => m.length)));
    }),
    { seed: 1, numRuns: 400 },
  );
});

test('case is folded before a set is negated, beyond ASCII too', () => {
  const notE = characters([[0xe9, 0xe9]], { negated: true, ignoreCase: true });
  expect(['é', 'É', 'e'].map((text) => matches(notE, text))).toEqual([false, false, true]);
  expect(matches(literal('/ΟΔΟΣ/😀', true), '/οδος/😀')).toBe(true);
  expect(findMember(minus(literal('é', true), literal('é')))).toBe('É');
});

test('an example is a canonical path, spelt as the rule spells it', () => {
  const example = (language) => findMember(and([language, CANONICAL_PATHS]));
  expect(example(beneath('/Users/me', true))).toBe('/Users/me/x');
  expect(example(minus(within('/a'), literal('/a')))).toBe('/a/x');
  for (const path of ['/a/', '/a//b', '/a/..', '/./a', 'a', ''])
    expect(example(literal(path))).toBeUndefined();
  for (const path of ['/', '/...', '/.a/..b']) expect(example(literal(path))).toBe(path);
});

test('the ports are the numbers up to 65535', () => {
  const ports = listValues({ operation: 'network-bind', kind: 'local_ip' });
  const numbers = Array.from({ length: 70_000 }, (_, port) => port).filter((n) => matches(ports, `${n}`));
  expect([numbers.length, numbers.at(-1), matches(ports, '080')]).toEqual([65_536, 65_535, false]);
});

describe('a search', () => {
  const glob = (index) =>
    sequence(EVERYTHING, literal(`/.d${index}/`), EVERYTHING, literal(`.k${index}`), repeat(anyExcept('/')));
  const globs = Array.from({ length: 24 }, (_, index) => glob(index));

  test('avoids many unanchored patterns at once', () => {
    expect(findMember(and([CANONICAL_PATHS, minus(glob(30), or(globs))]))).toBe('/.d30/.k30');
  });

  test('gives up past its allowance', () => {
    expect(() => findMember(and(globs), new Allowance(20_000))).toThrow(SearchLimit);
  });
});

test('alternatives that meet again are followed once', () => {
  const many = sequence(...Array(40).fill(sequence(EVERYTHING, literal('a'))), literal('b'));
  expect([matches(many, 'a'.repeat(200)), matches(many, `${'a'.repeat(200)}b`)]).toEqual([false, true]);
  let nested = repeat(literal('a'));
  for (let depth = 0; depth < 50; depth++) nested = or([literal('b'), sequence(nested, repeat(nested))]);
  expect(findMember(sequence(nested, literal('c')))).toBe('c');
});

test('a condition is the same on both sides of a difference', () => {
  const [one, other] = ['one', 'other'].map((key) => provided({ key, kind: 'doubt', description: key }));
  const rule = and([one, within('/a')]);
  expect(findConditionalMember(minus(and([one, within('/a/b')]), rule))).toBeUndefined();
  expect(findConditionalMember(minus(and([other, within('/a/b')]), rule))).toMatchObject({
    text: '/a/b',
    holding: [{ key: 'other' }],
  });
  expect([matches(surely(rule), '/a'), matches(possibly(rule), '/a')]).toEqual([false, true]);
  expect([matches(surely(not(rule)), '/a'), matches(possibly(not(rule)), '/a')]).toEqual([false, true]);
});

describe('a walk', () => {
  test('says of each path what the languages say', () => {
    const names = fc.array(fc.constantFrom('a', 'A', 'b', '.a', 'ab', '😀'), { maxLength: 3 });
    fc.assert(
      fc.property(fc.array(term, { maxLength: 3 }), names, names, (terms, above, below) => {
        const languages = terms.map(({ language }) => sequence(EVERYTHING, language));
        const start = startWalk(languages, `/${above.join('/')}`);
        const end = below.reduce((state, name) => state.child(name), start);
        const path = `/${[...above, ...below].join('/')}`;
        expect(end.matches).toEqual(languages.map((language) => matches(language, path)));
        for (const [index, member] of end.matches.entries()) {
          if (below.length) expect([undefined, member]).toContain(start.beneath(index));
        }
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  test('knows when a subtree is all alike', () => {
    const root = startWalk([minus(within('/w'), within('/w/.git'))]);
    const work = root.child('w');
    const states = [root, root.child('v'), work, work.child('src'), work.child('.git')];
    expect(states.map((state) => state.beneath(0))).toEqual([undefined, false, undefined, true, false]);
    expect(work.child('src')).toBe(work.child('lib'));
  });
});
