import { expect, test } from 'vitest';
import { formatReport, probe, witness } from '../../lib/index.js';

const policy = {
  format: 'sbpl',
  sbpl_source: '(version 1)\n(allow default)\n(deny file-read*\n  (literal "/secret"))',
};
const predicted = (...probe_plan) => witness({ policy, probe_plan }, { evidence: 'prediction' });

test('the table has what was expected and predicted, and the deciding rule', async () => {
  expect(
    formatReport(
      await predicted(
        probe.read('/secret', { expect: 'deny' }),
        probe.rename('/a', '/b', { expect: 'deny' }),
      ),
    ),
  ).toBe(
    [
      '   probe            expected  predicted  observed  deciding rule',
      '✓  read /secret     deny      deny       -         (deny file-read* (literal "/secret"))  [line 3, column 1]',
      '✗  rename /a -> /b  deny      allow      -         (allow default)  [line 2, column 1]',
      '     try: No rule matches, so the default decides. Add one to deny this.',
      '',
      'FAILED: 1 of 2 expectations met, by prediction alone: nothing was attempted',
    ].join('\n'),
  );
});

test("users' text cannot steer the terminal or fake a line", async () => {
  const report = await predicted(probe.read('/a\x1b[2J\npassed\u202e\x9b'));
  expect(formatReport(report)).toContain('/a\\x1b[2J\\npassed\\u202e\\x9b');
  expect(formatReport(report)).not.toContain('\x1b');
  expect(formatReport(report, { color: true })).toContain('\x1b[32mpassed');
});

test('a plan with no expect says that nothing was expected, and a run that failed counts nothing', async () => {
  expect(formatReport(await predicted(probe.read('/secret')))).toMatch(/\npassed: nothing was expected/);
  expect(formatReport(await predicted(probe.read('')))).toMatch(/\nFAILED: the run did not complete/);
});

test('the cause at the end of a long rule is not cut off', async () => {
  const names = Array.from({ length: 30 }, (_, index) => `(literal "/${'d'.repeat(100)}/${index}")`);
  const report = await witness(
    {
      policy: {
        format: 'sbpl',
        sbpl_source: `(version 1) (allow default) (deny file-read* ${names.join(' ')})`,
      },
      probe_plan: [probe.read(`/${'d'.repeat(100)}/17`, { expect: 'allow' })],
    },
    { evidence: 'prediction' },
  );
  expect(formatReport(report)).toContain('filter 18 of 30');
});
