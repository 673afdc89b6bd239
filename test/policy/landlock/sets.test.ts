import fc from 'fast-check';
import { expect, test } from 'vitest';
import { actionTopic, matches, pathTopic } from '../../../lib/policy/sets/index.js';
import { Stack } from '../../../lib/policy/stack.js';
import { currentSystem } from '../../../lib/run/system.js';
import { tree } from '../../support/policies.js';
import { LANDLOCK_PLACES, LANDLOCK_TREE, landlock, landlockRule, runs } from '../sets/random-policies.js';

const MADE = { mkdir: 'directory', symlink: 'symlink', rmdir: 'directory', unlink: 'file' };

test('the sets of a stack decide each path and port as its model does', () => {
  const { root } = tree(LANDLOCK_TREE);
  const paths = LANDLOCK_PLACES.flatMap((place) => [root + place, `${root}${place}/new`]);
  const layers = fc.array(fc.array(landlockRule, { maxLength: 6 }), { minLength: 1, maxLength: 2 });
  fc.assert(
    fc.property(layers, fc.boolean(), (rules, anyHost) => {
      const system = currentSystem();
      const stack = new Stack(rules.map((layer) => landlock(layer, root)));
      const [model, sets] = [stack.model(system), stack.sets(system, { anyHost })];
      const agree = (access, topic, value) => {
        const { allowed, denied } = sets.outcomes(topic);
        const allows = model.predict(access).outcome === 'allow';
        return matches(allowed, value) === allows && matches(denied, value) !== allows;
      };
      const wrong = paths.flatMap((path) => {
        const type = system.disk.locate(path).entry?.type ?? 'file';
        const actions = ['read', ...(type === 'file' ? ['write', 'truncate'] : []), ...Object.keys(MADE)];
        return actions
          .map((action) => ({ action, path, to: 'x' }))
          .filter((access) => !agree(access, actionTopic(access.action, MADE[access.action] ?? type), path));
      });
      expect(wrong).toEqual([]);
      for (const port of [0, 80, 81, 82]) {
        const endpoint = { host: '127.0.0.1', protocol: 'tcp' };
        const topic = { operation: 'network-outbound', kind: 'remote_ip', ...endpoint };
        expect(agree({ action: 'connect', port, ...endpoint }, topic, String(port))).toBe(true);
      }
    }),
    runs(100),
  );
}, 0);

test('a layer that handles no file right denies refer only beside one that does', () => {
  const scopes = landlock([{ scoped: ['signal'] }], '');
  const files = landlock([{ allowedAccess: ['refer'], place: '/' }], '');
  const allows = (policy) =>
    matches(new Stack(policy).sets(currentSystem()).outcomes(pathTopic('refer', 'directory')).allowed, '/a');
  expect([[scopes, scopes], files, [files, scopes]].map(allows)).toEqual([true, true, false]);
});
