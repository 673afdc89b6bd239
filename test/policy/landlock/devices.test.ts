import { expect } from 'vitest';
import { probe } from '../../../lib/index.js';
import { landlock, stepsOf, tree, withLandlock } from '../../support/policies.js';

const ONE_CALL = { routes: false };
const summarise = (step) => [step.reason ?? step.verdict, step.sandbox_check.outcome];

withLandlock()('each type of node takes its own right, and no other', async () => {
  const rights = { fifo: 'make_fifo', socket: 'make_sock', character: 'make_char', block: 'make_block' };
  // A device takes CAP_MKNOD as well.
  const types = Object.keys(rights).filter(
    (type) => ['fifo', 'socket'].includes(type) || process.getuid() === 0,
  );
  for (const granted of types) {
    const t = tree();
    const plan = types.map((type) => probe.mknod(t.path(type), type, ONE_CALL));
    const steps = await stepsOf(landlock({ [t.root]: [rights[granted]] }), plan);
    expect(steps.map(summarise)).toEqual(
      types.map((type) => (type === granted ? ['allowed', 'allow'] : ['denied', 'deny'])),
    );
  }
});

withLandlock(5)('ioctl takes read_file, and on a device ioctl_dev too', async () => {
  const file = tree({ f: 'f' }).path('f');
  const under = async (rights, abi?) => {
    const plan = [probe.ioctl('/dev/null', ONE_CALL), probe.ioctl(file, ONE_CALL)];
    return (await stepsOf({ ...landlock({ '/': rights }), abi }, plan)).map(summarise);
  };
  const [allowed, denied] = [
    ['allowed', 'allow'],
    ['denied', 'deny'],
  ];
  expect(await under(['read_file', 'ioctl_dev'])).toEqual([allowed, allowed]);
  expect(await under(['read_file'])).toEqual([denied, allowed]);
  expect(await under(['ioctl_dev'])).toEqual([denied, denied]);
  expect(await under(['read_file'], 4)).toEqual([allowed, allowed]);
});

withLandlock()('no right governs owners, times or extended attributes', async () => {
  const t = tree({ f: 'f' });
  const plan = ['chown', 'utimes', 'setxattr'].map((builder) => probe[builder](t.path('f')));
  const steps = await stepsOf(landlock(), plan, { mutable: [t.root] });
  expect(steps.map(summarise)).toEqual(plan.map(() => ['allowed', 'allow']));
});
