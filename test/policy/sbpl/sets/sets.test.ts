import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Pattern } from '../../../../lib/policy/sbpl/language/pattern.js';
import { regexLanguage } from '../../../../lib/policy/sbpl/language/regex-language.js';
import { matches, pathTopic } from '../../../../lib/policy/sets/index.js';
import { Stack } from '../../../../lib/policy/stack.js';
import { currentSystem } from '../../../../lib/run/system.js';
import { listPaths, regex, runs, SBPL_QUERIES, sbpl, sbplRule } from '../../sets/random-policies.js';

const TEXTS = ['', 'a', 'ab', 'aa', 'ba', 'Bb', ...listPaths(['a', 'b', 'A', 'a.k'], 2)];

test('a regex has the language that RegExp finds, wherever its anchors stand', () => {
  const anchors = fc.constantFrom(
    '^(a+|^.)*$',
    '(^|/)a($|/)',
    '$^',
    '(a$|^b)+',
    'a*^b',
    '(^a)?b$a*',
    '(^$|a)*b',
  );
  fc.assert(
    fc.property(fc.oneof(anchors, { weight: 20, arbitrary: regex }), fc.boolean(), (source, ignoreCase) => {
      const language = regexLanguage(new Pattern(source).branches, ignoreCase);
      // JavaScript repeats an anchor only inside a group.
      const oracle = new RegExp(source.replace(/(?<!\[)\^|\$/g, '(?:$&)'), ignoreCase ? 'i' : '');
      expect(TEXTS.filter((text) => matches(language, text))).toEqual(
        TEXTS.filter((text) => oracle.test(text)),
      );
    }),
    runs(500),
  );
}, 0);

function decideBySets(sets, topic, value) {
  const { allowed, denied } = sets.outcomes(topic);
  if (matches(allowed, value)) return 'allow';
  return matches(denied, value) ? 'deny' : 'unknown';
}

function toTopic({ operation, filter: { kind, value = '', protocol } }) {
  const [, host, port] = /^\[?(.*?)\]?:(\d+)$/.exec(value) ?? [];
  if (host) return [{ operation, kind, protocol, host }, port];
  if (kind !== 'path') return [{ operation, kind }, value];
  const type = operation.startsWith('network') ? 'socket' : 'file';
  return [pathTopic(operation, type), value.replace('/private/tmp', '/tmp')];
}

test('the sets decide whatever the model decides, and in the same way', () => {
  fc.assert(
    fc.property(fc.array(sbplRule, { maxLength: 8 }), (rules) => {
      const system = currentSystem();
      const stack = new Stack(sbpl(rules));
      const [model, sets] = [stack.model(system), stack.sets(system, { anyHost: true })];
      const wrong = SBPL_QUERIES.filter((query) => {
        const [predicted, outcome] = [model.answer(query).outcome, decideBySets(sets, ...toTopic(query))];
        // The sets know the type of an entry, and that a filter cannot both match and fail.
        const sharper = /vnode-type|require-not/.test(rules.join());
        return outcome !== predicted && !(predicted === 'unknown' && sharper);
      });
      expect(wrong).toEqual([]);
    }),
    runs(100),
  );
}, 0);

test('a path is spelt as on this host, and case counts only if that is asked for', () => {
  const stack = new Stack(
    sbpl(['(allow file-read* (subpath "/private/tmp/App") (literal "/var") (subpath "/etc/x"))']),
  );
  const decide = (options, type, paths) => {
    const sets = stack.sets(currentSystem(), options);
    return paths.map((path) => decideBySets(sets, pathTopic('file-read-metadata', type), path));
  };
  const paths = ['/tmp/App/f', '/tmp/app/f', '/etc/x', '/var'];
  expect(decide({}, 'file', paths)).toEqual(['allow', 'allow', 'deny', 'deny']);
  expect(decide({ caseSensitive: true }, 'symlink', paths)).toEqual(['allow', 'deny', 'deny', 'allow']);
});
