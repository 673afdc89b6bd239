import { expect, test } from 'vitest';
import { runOnKernel, together } from '../../lib/routes/asking.js';
import { remember } from '../../lib/routes/launcher/remember.js';

function* askTwice(_view, path) {
  const [first] = yield [{ kind: 'locate', path }];
  const [second] = yield [{ kind: 'locate', path }];
  return first + second;
}

test('steps that run side by side share one piece of work, until the mounts change', async () => {
  const shared = remember(askTwice);
  const asked = [];
  const ask = async (questions) => questions.map(({ path }) => asked.push(path) && path);
  const run = (view, ...paths) => runOnKernel(together(paths.map((path) => shared(view, path))), ask);
  const mounts = {};
  expect(await run({ mounts }, 'a', 'b', 'a', 'a')).toEqual(['aa', 'bb', 'aa', 'aa']);
  expect(await run({ mounts }, 'b')).toEqual(['bb']);
  expect(asked).toEqual(['a', 'b', 'a', 'b']);
  await run({ mounts: {} }, 'a');
  expect(asked).toHaveLength(6);
});

test('work that a failed batch left unfinished is done again', async () => {
  const shared = remember(askTwice);
  const view = { mounts: {} };
  await expect(runOnKernel(shared(view, 'a'), () => Promise.reject(new Error('gone')))).rejects.toThrow(
    'gone',
  );
  expect(await runOnKernel(shared(view, 'a'), async () => ['x'])).toBe('xx');
});
