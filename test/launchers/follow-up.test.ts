import { constants } from 'node:os';
import { expect, test } from 'vitest';
import { NOT_RUN } from '../../lib/report/observation.js';
import { DENIED } from '../../lib/report/verdict.js';
import { followUp } from '../../lib/run/launcher/follow-up.js';
import { judgeBehindLauncher } from '../../lib/run/launcher/verdict.js';

// No test can load an SELinux or AppArmor policy, so the worker's two answers are given here.
test('a removal that only the real call is refused is not denied', async () => {
  const refusal = { ...NOT_RUN, outcome: 'failed', errno: constants.errno.EACCES, control: 'ok' };
  const targets = [{ path: '/w/f', identity: 'host', backingPath: '/w/f', controlPath: '/w/f' }];
  const judgeWith = async (answer) => {
    const attempt = { step: { kind: 'unlink', target: '/w/f' }, targets, seen: refusal };
    const { seen, unexplained } = await followUp(attempt, async () => [answer]);
    return judgeBehindLauncher(
      { access: { action: 'unlink', path: '/w/f' }, seen, targets, unexplained },
      DENIED,
    );
  };
  expect(await judgeWith(refusal)).toMatchObject({ verdict: 'denied' });
  for (const outcome of ['ok', 'notRun']) {
    expect(await judgeWith({ ...NOT_RUN, outcome })).toMatchObject({
      reason: 'unexpected_error',
      message: expect.stringContaining('SELinux'),
    });
  }
});
