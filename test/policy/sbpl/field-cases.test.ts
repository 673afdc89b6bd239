import { expect, test } from 'vitest';
import { capabilities, lint, predict, probe, witness } from '../../../lib/index.js';
import { tree } from '../../support/policies.js';
import { needs } from '../../support/prerequisites.js';

const onKernel = needs({ 'an SBPL backend': capabilities().formats.sbpl.enforceable });

const profile = (...rules) => ({ format: 'sbpl', sbpl_source: ['(version 1)', ...rules].join('\n') });
const linesOf = (code, policy) =>
  lint(policy).flatMap((finding) => (finding.code === code ? [finding.rule.line] : []));

onKernel('a later allow reopens a protected directory', async () => {
  const { root } = tree({ 'p/f': '' });
  const policy = profile(
    `(deny file-write* (subpath "${root}/p"))`,
    `(allow file-write* (subpath "${root}"))`,
  );
  const report = await witness({ policy, probe_plan: [probe.write(`${root}/p/f`, { expect: 'deny' })] });
  expect(report.steps).toMatchObject([
    { verdict: 'allowed', met: false, sandbox_check: { rule: { line: 3 } } },
  ]);
  expect(linesOf('shadowed-rule', policy)).toEqual([2]);
});

onKernel('a specific operation outranks a later wildcard', async () => {
  const { root } = tree({ '.env': '' });
  const policy = profile(
    '(allow file-read-data (subpath "/"))',
    `(deny file-read* (literal "${root}/.env"))`,
  );
  const report = await witness({ policy, probe_plan: [probe.read(`${root}/.env`, { expect: 'deny' })] });
  expect(report.steps).toMatchObject([
    { verdict: 'allowed', met: false, sandbox_check: { rule: { line: 2 } } },
  ]);
  expect(linesOf('shadowed-rule', policy)).toEqual([3]);
});

test.each(['/tmp/x', '/var/folders/ab/x'])('a rule on %s matches nothing on a Mac', (path) => {
  const policy = profile('(allow default)', `(deny file-write* (subpath "${path}"))`);
  expect(predict(policy, [probe.write(path)])).toMatchObject([{ outcome: 'allow', rule: { line: 2 } }]);
  expect(linesOf('dead-path', policy)).toEqual([3]);
});

test('a secret in a writable directory can be renamed, and then read', () => {
  const policy = profile(
    '(allow file-read* file-write* (subpath "/w"))',
    '(deny file-read* (subpath "/w/s"))',
  );
  const checks = predict(policy, [probe.read('/w/s'), probe.rename('/w/s', '/w/t'), probe.read('/w/t')]);
  expect(checks.map(({ outcome }) => outcome)).toEqual(['deny', 'allow', 'allow']);
  expect(linesOf('movable-secret', policy)).toEqual([3]);
});

test('a local filter on outbound traffic lets every destination through', () => {
  const policy = profile('(allow network-outbound (local ip "localhost:*"))');
  expect(predict(policy, [probe.connect({ host: '203.0.113.1', port: 443 })])).toMatchObject([
    { outcome: 'allow' },
  ]);
  expect(linesOf('outbound-local-ip', policy)).toEqual([2]);
});

test('a sysctl prefix with a final dot misses its neighbour', () => {
  const policy = profile('(deny default)', '(allow sysctl-read (sysctl-name-prefix "hw.optional.arm."))');
  expect(predict(policy, [probe.sysctl('hw.optional.arm64')])).toMatchObject([
    { outcome: 'deny', rule: { text: '(deny default)' } },
  ]);
});
