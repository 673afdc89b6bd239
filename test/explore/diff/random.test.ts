// The analysis against brute force. POLICYWITNESS_RUNS=10000 is the long form.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { prepareAnalysis } from '../../../bench/diff-cases.js';
import { diff } from '../../../lib/explore/diff/index.js';
import { predict, probe } from '../../../lib/index.js';
import { CALLS, entry } from '../../policy/seccomp/arbitraries.js';
import {
  editedPair,
  LANDLOCK_PLACES,
  LANDLOCK_TREE,
  landlock,
  landlockRule,
  runs,
  SBPL_QUERIES,
  sbpl,
  sbplRule,
} from '../../policy/sets/random-policies.js';
import { tree, withLandlock } from '../../support/policies.js';

const outcomes = (policy, questions) => predict(policy, questions).map(({ outcome }) => outcome);

/** `covers` says whether a change accounts for a question whose answer went from one check to the other. */
async function checkPair(before, after, questions, covers, isExcused = (_change, _predicted) => false) {
  const changes = await prepareAnalysis(before, after)();
  const [was, is] = [predict(before, questions), predict(after, questions)];
  const missed = questions.filter((question, at) => {
    const turn = `${was[at].outcome} ${is[at].outcome}`;
    if (turn !== 'deny allow' && turn !== 'allow deny') return false;
    return !changes.some(
      (change) => `${change.before} ${change.after}` === turn && covers(change, question, was[at], is[at]),
    );
  });
  expect(missed).toEqual([]);
  const untrue = changes.filter((change) => {
    if (change.doubt || change.when) return false;
    const predicted = [before, after].flatMap((policy) => outcomes(policy, [change.probe ?? change.query]));
    return predicted.join() !== [change.before, change.after].join() && !isExcused(change, predicted);
  });
  expect(untrue).toEqual([]);
}

/** A pair of policies, alone or each with a second layer, which is mostly the same one. */
function stacked(rule, maxLength, make) {
  const second = fc.oneof(
    { weight: 4, arbitrary: fc.constant(undefined) },
    fc.array(rule, { maxLength }).map((rules) => [rules, rules]),
    editedPair(rule, maxLength),
  );
  return fc
    .tuple(editedPair(rule, maxLength), second)
    .map(([first, more]) =>
      first.map((rules, side) => (more ? [make(rules), make(more[side])] : make(rules))),
    );
}

test('SBPL: no difference is missed, and each certain one is true', async () => {
  const start = fc.constantFrom('(deny default)', '(allow default)');
  const pairs = start.chain((first) => stacked(sbplRule, 7, (rules) => sbpl([first, ...rules])));
  await fc.assert(
    fc.asyncProperty(pairs, ([before, after]) => {
      // No query gives the type of an entry, or knows that a filter cannot both match and fail.
      const sharper = /vnode-type|require-not/.test(JSON.stringify([before, after]));
      const covers = (change, { operation }, was, is) =>
        change.operations.includes(operation) &&
        !change.doubt &&
        (Array.isArray(before) ||
          sharper ||
          (change.beforeRule.line === was.rule.line && change.afterRule.line === is.rule.line));
      const isExcused = (change, [was, is]) => sharper && was !== change.after && is !== change.before;
      return checkPair(before, after, SBPL_QUERIES, covers, isExcused);
    }),
    runs(60),
  );
}, 0);

function listFileProbes(root) {
  const paths = LANDLOCK_PLACES.flatMap((place) => [root + place, `${root}${place}/new`]);
  const files = paths.filter((path) => /\/(f|new)$/.test(path));
  return [
    ...paths.flatMap((path) => ['read', 'mkdir', 'unlink', 'rmdir'].map((action) => probe[action](path))),
    ...files.flatMap((path) => [probe.write(path), probe.truncate(path), probe.mknod(path, 'fifo')]),
  ];
}

const OPERATIONS = {
  open_read: 'file-read-data',
  open_write: 'file-write-data',
  truncate: 'truncate',
  unlink: 'file-write-unlink',
  rmdir: 'file-write-unlink',
  mkdir: 'file-write-create',
  mknod: 'file-write-create',
  connect: 'network-outbound',
  bind: 'network-bind',
  send: 'signal',
};

test('Landlock: no difference is missed, and each certain one is true', async () => {
  const { root } = tree(LANDLOCK_TREE);
  const directories = ['', '/a', '/a/b', '/b', '/c'];
  const moves = ['/a/f', '/a/b/f', '/b/f', '/a/b', '/c'].flatMap((from) =>
    directories.flatMap((to) => [
      probe.rename(root + from, `${root}${to}/new`),
      ...(from.endsWith('f') ? [probe.link(root + from, `${root}${to}/new`)] : []),
    ]),
  );
  const questions = [
    ...listFileProbes(root),
    ...moves,
    ...[0, 80, 81, 82].flatMap((port) =>
      ['connect', 'bind'].map((action) => probe[action]({ host: '127.0.0.1', port })),
    ),
    probe.signal(process.pid),
  ];
  await fc.assert(
    fc.asyncProperty(
      stacked(landlockRule, 8, (rules) => landlock(rules, root)),
      ([before, after]) => {
        const covers = (change, { attempt }, was, is) => {
          if (change.doubt || change.when) return false;
          if (attempt.to) return change.operations.some((name) => /refer|create|unlink/.test(name));
          const [granting, reported] =
            change.after === 'allow' ? [is, change.afterRule] : [was, change.beforeRule];
          const sameRule =
            Array.isArray(before) || attempt.kind !== 'file' || granting.rule.pointer === reported.pointer;
          return sameRule && change.operations.includes(OPERATIONS[attempt.action]);
        };
        // No probe shows a right that is of use only beside another, or the move of a directory that is not there.
        const isExcused = ({ probe: step, operations }) =>
          !step && /^(file-ioctl|refer)$/.test(operations[0]);
        return checkPair(before, after, questions, covers, isExcused);
      },
    ),
    runs(60),
  );
}, 0);

test('seccomp: no difference is missed, and each certain one is true', async () => {
  const values = [
    0n,
    1n,
    2n,
    3n,
    5n,
    6n,
    0xffff_ffffn,
    1n << 32n,
    (1n << 32n) + 2n,
    (2n << 32n) + 1n,
    2n ** 64n - 1n,
  ];
  const argumentLists = fc.sample(fc.array(fc.constantFrom(...values), { minLength: 6, maxLength: 6 }), {
    seed: 1,
    numRuns: 60,
  });
  const questions = CALLS.flatMap((name) => [[], ...argumentLists].map((args) => probe.syscall(name, args)));
  const pairs = fc
    .constantFrom('SCMP_ACT_ALLOW', 'SCMP_ACT_ERRNO')
    .chain((defaultAction) =>
      stacked(entry, 5, (syscalls) => ({ format: 'seccomp', profile: { defaultAction, syscalls } })),
    );
  await fc.assert(
    fc.asyncProperty(pairs, ([before, after]) => {
      const covers = (change, { attempt }) =>
        !change.doubt && !change.when && change.names.includes(attempt.target);
      return checkPair(before, after, questions, covers);
    }),
    runs(25),
  );
}, 0);

test('SBPL against Landlock: no difference on a file is missed', async () => {
  const { root } = tree(LANDLOCK_TREE);
  const rule = fc
    .tuple(
      fc.constantFrom('allow', 'deny'),
      fc.constantFrom('file*', 'file-read*', 'file-write*', 'file-write-create'),
      fc.constantFrom('subpath', 'literal', 'prefix'),
      fc.constantFrom(...LANDLOCK_PLACES),
    )
    .map(([outcome, operation, kind, place]) => `(${outcome} ${operation} (${kind} "${root}${place}"))`);
  const questions = listFileProbes(root).filter(
    (step) => !/^(unlink|rmdir)$/.test(step.attempt.action) || step.attempt.target.endsWith('new'),
  );
  await fc.assert(
    fc.asyncProperty(
      fc.array(rule, { maxLength: 5 }),
      fc.array(landlockRule, { maxLength: 6 }),
      (rules, grants) => {
        const profile = sbpl(['(allow default)', ...rules]);
        const beneathFile = (step) => step.attempt.target.includes('/f/');
        const covers = (change, { attempt }) => change.operations.includes(OPERATIONS[attempt.action]);
        const isExcused = ({ probe: step }) => !step;
        return checkPair(
          profile,
          landlock(grants, root),
          questions.filter((step) => !beneathFile(step)),
          covers,
          isExcused,
        );
      },
    ),
    runs(30),
  );
}, 0);

withLandlock(4)(
  'the kernel contradicts no change between Landlock policies',
  async () => {
    const { root } = tree(LANDLOCK_TREE);
    const fileRule = landlockRule.filter((rule) => !rule.port);
    let confirmed = 0;
    await fc.assert(
      fc.asyncProperty(
        stacked(fileRule, 6, (rules) => landlock(rules, root)),
        async ([before, after]) => {
          const { changes } = await diff(before, after, { mutable: [root] });
          confirmed += changes.filter((change) => change.confirmed).length;
          expect(changes.filter(({ doubt }) => doubt && !doubt.includes('moves with its inode'))).toEqual([]);
        },
      ),
      runs(25),
    );
    expect(confirmed).toBeGreaterThan(0);
  },
  0,
);
