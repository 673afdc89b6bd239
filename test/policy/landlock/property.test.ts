import { linkSync, symlinkSync } from 'node:fs';
import fc from 'fast-check';
import { expect } from 'vitest';
import { fixture, listen, probe, witness } from '../../../lib/index.js';
import { FS, NET, SCOPE } from '../../../lib/policy/landlock/rights.js';
import { withLandlock } from '../../support/policies.js';

const runs = Number(process.env.POLICYWITNESS_RUNS ?? 300);
const name = fc.constantFrom('a', 'b', 'c');
const directory = fc.array(name, { maxLength: 2 }).map((names) => names.join('/'));
const leaf = fc.constantFrom('f', 'g', 'empty', 'hard', 'soft', 'soft/f', 'soft/../f', 'new', 'a', '');
const path = fc.tuple(directory, leaf).map((parts) => parts.filter(Boolean).join('/'));
const some = (table) => fc.subarray(Object.keys(table), { minLength: 1 });
const most = (table) =>
  fc
    .subarray(Object.keys(table), { maxLength: 2 })
    .map((out) => Object.keys(table).filter((right) => !out.includes(right)));
const rights = fc.oneof(some(FS), most(FS));

const layer = fc.record({
  handled: fc.option(rights),
  rules: fc.array(fc.tuple(fc.oneof(directory, path), rights), { maxLength: 6 }),
  abi: fc.option(fc.integer({ min: 1, max: 11 }), { nil: undefined, freq: 2 }),
});
const action = fc.constantFrom(
  'read',
  'write',
  'access',
  'list',
  'create',
  'mkdir',
  'symlink',
  'link',
  'link',
  'rename',
  'rename',
  'rename',
  'unlink',
  'rmdir',
  'truncate',
  'chmod',
  'chown',
  'utimes',
  'setxattr',
  'mknod',
  'ioctl',
);

const NODE_TYPES = ['fifo', 'socket', 'character', 'block'];

function plant(links) {
  const level = (depth) => ({
    f: 'f',
    g: 'g',
    empty: {},
    ...(depth && { a: level(depth - 1), b: level(depth - 1), c: level(depth - 1) }),
  });
  const t = fixture({ top: level(2) });
  for (const [where, from, target] of links) {
    try {
      linkSync(t.path('top', from, 'g'), t.path('top', where, 'hard'));
      symlinkSync(t.path('top', target), t.path('top', where, 'soft'));
    } catch {
      // Two links were drawn for one directory.
    }
  }
  return t;
}

function tally(counts, report) {
  expect(report.error).toBeUndefined();
  const isOdd = (step) => step.reason === 'unexpected_error' && step.attempt.errno_name !== 'ELOOP';
  expect(report.steps.filter((step) => step.mismatch || isOdd(step))).toEqual([]);
  for (const { verdict, attempt } of report.steps) {
    const key = `${attempt.requested_action} ${verdict}${attempt.errno_name === 'EXDEV' ? ' EXDEV' : ''}`;
    counts[key] = (counts[key] ?? 0) + 1;
  }
}

withLandlock(3)(
  'the model agrees with the kernel on random trees, stacks and file probes',
  async () => {
    const counts = {};
    const links = fc.array(fc.tuple(directory, directory, path), { minLength: 3, maxLength: 12 });
    const steps = fc.array(fc.tuple(action, path, path), { minLength: 30, maxLength: 60 });
    const property = fc.asyncProperty(
      links,
      fc.array(layer, { minLength: 1, maxLength: 2 }),
      steps,
      async (drawn, layers, plan) => {
        using t = plant(drawn);
        const at = (rest) => `${t.path('top')}/${rest}`.replace(/\/$/, '');
        const policy = layers.map(({ handled, rules, abi }) => {
          const pathBeneath = rules.map(([parent, allowedAccess]) => ({
            allowedAccess,
            parent: [at(parent)],
          }));
          const ruleset = [handled ? { handledAccessFs: handled } : { scoped: ['signal'] }];
          return { format: 'landlock', abi, config: { ruleset, ...(rules.length && { pathBeneath }) } };
        });
        const probe_plan = plan.map(([builder, first, second], index) => {
          if (builder === 'mknod') return probe.mknod(at(first), NODE_TYPES[index % NODE_TYPES.length]);
          return ['symlink', 'link', 'rename'].includes(builder)
            ? probe[builder](at(first), at(second))
            : probe[builder](at(first));
        });
        tally(counts, await witness({ policy, probe_plan, mutable: [t.root] }, { routes: false }));
      },
    );
    await fc.assert(property, { seed: 20_270_102, numRuns: runs });

    for (const kind of [
      'open_read',
      'open_write',
      'list',
      'create',
      'mkdir',
      'symlink',
      'link',
      'rename',
      'unlink',
      'rmdir',
      'truncate',
      'mknod',
      'ioctl',
    ]) {
      expect(Math.min(counts[`${kind} allowed`], counts[`${kind} denied`]), kind).toBeGreaterThan(5);
    }
    expect(Math.min(counts['rename denied EXDEV'], counts['link denied EXDEV'])).toBeGreaterThan(5);
  },
  600_000,
);

withLandlock(10)('the model agrees with the kernel on ports, sockets and scopes', async () => {
  using t = fixture({ a: {}, b: {} });
  const peers = await Promise.all(
    [{}, { host: '127.0.0.2' }, { protocol: 'udp' }, { protocol: 'udp' }].map(listen),
  );
  const sockets = await Promise.all(
    [t.path('a/s'), t.path('b/s'), `@${t.root}`].map((name) => listen({ path: name })),
  );
  const port = fc.constantFrom(0, ...peers.map((peer) => peer.port));
  const counts = {};
  const config = fc.record(
    {
      ruleset: fc.tuple(
        fc.record(
          { handledAccessNet: some(NET), scoped: some(SCOPE) },
          { requiredKeys: ['handledAccessNet'] },
        ),
      ),
      netPort: fc.array(fc.record({ allowedAccess: some(NET), port: fc.array(port, { minLength: 1 }) }), {
        minLength: 1,
        maxLength: 3,
      }),
      pathBeneath: fc.tuple(
        fc.record({
          allowedAccess: fc.constant(['resolve_unix']),
          parent: fc.subarray([t.path('a'), t.path('b/s')], { minLength: 1 }),
        }),
      ),
    },
    { requiredKeys: ['ruleset'] },
  );
  const probe_plan = [
    ...peers.flatMap((peer) => [
      probe.connect(peer),
      probe.bind({ ...peer, host: '127.0.0.3' }),
      probe.bind({ ...peer, port: 0 }),
    ]),
    ...sockets.map((socket) => probe.connectUnix(socket.path)),
    probe.signal(process.pid),
  ];
  const property = fc.asyncProperty(config, fc.integer({ min: 3, max: 14 }), async (drawn, abi) => {
    tally(
      counts,
      await witness({ policy: { format: 'landlock', config: drawn, abi }, probe_plan }, { routes: false }),
    );
  });
  await fc.assert(property, { seed: 7, numRuns: 100 });
  await Promise.all([...peers, ...sockets].map((listener) => listener.close()));
  expect(Object.keys(counts).sort()).toEqual(
    ['bind', 'connect', 'connect_unix', 'send']
      .flatMap((kind) => [`${kind} allowed`, `${kind} denied`])
      .sort(),
  );
});
