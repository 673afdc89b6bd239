import { expect, test } from 'vitest';
import { lint, probe } from '../../../lib/index.js';
import { ALL, landlock, stepsOf, tree, verdictsOf, withLandlock } from '../../support/policies.js';

const findings = (policy, code) => lint(policy).filter((finding) => finding.code === code);

test.for([
  ['~/project', /~ is not expanded/],
  ['$HOME/project', /environment are not expanded/],
  ['/usr/*', /no globs/],
])('a parent of %s is dead, and the finding says why', ([parent, message]) => {
  expect(findings(landlock({ [parent]: ALL }), 'dead-path')).toMatchObject([
    { message: expect.stringMatching(message) },
  ]);
});

withLandlock(2)('a ruleset that handles only make_char forbids moves, until refer is granted', async () => {
  const t = tree({ 'a/f': '', b: {} });
  const ruleset = [{ handledAccessFs: ['make_char'] }];
  const [broken, mended] = [landlock({}, { ruleset }), landlock({ '/': ['refer'] }, { ruleset })];
  const move = [probe.link(t.path('a/f'), t.path('b/f'), { routes: false })];
  expect([await verdictsOf(broken, move), await verdictsOf(mended, move)]).toEqual([['denied'], ['allowed']]);
  expect(findings(broken, 'missing-refer')).toMatchObject([
    { rule: { pointer: '/ruleset/0/handledAccessFs' } },
  ]);
  expect(findings(mended, 'missing-refer')).toEqual([]);
});

withLandlock()('a grant on /proc/self does not reach a child, and one on /proc does', async () => {
  const system = { '/usr': ['abi.read_execute'], '/etc': ['abi.read_execute'] };
  const [broken, mended] = [{}, { '/proc': ['read_file'] }].map((wider) =>
    landlock({ ...system, '/proc/self': ['read_file'], ...wider }),
  );
  const exitCode = async (policy) =>
    (await stepsOf(policy, [probe.exec('/bin/cat', ['/proc/self/status'])]))[0].attempt.rc;
  expect([await exitCode(broken), await exitCode(mended)]).toEqual([1, 0]);
  expect([broken, mended].map((policy) => findings(policy, 'proc-self').length)).toEqual([1, 0]);
});
