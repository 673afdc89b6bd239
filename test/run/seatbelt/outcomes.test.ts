import { afterAll, expect } from 'vitest';
import { parseReport } from '../../../lib/index.js';
import { withCompiler } from '../../support/native.js';
import { isRunning } from '../../support/processes.js';
import { causeOutcome, MACOS_OUTCOMES } from './outcomes.js';
import { buildStandIn } from './stand-in.js';

let standIn: ReturnType<typeof buildStandIn>;
afterAll(() => standIn?.directory.remove());

const DISPOSITIONS = { libsandbox_unavailable: 'not_invoked', validator_spawn_failed: 'not_spawned' };

for (const outcome of MACOS_OUTCOMES) {
  withCompiler(`${outcome} is a whole report, and leaves no process`, async () => {
    standIn ??= buildStandIn();
    const report = await causeOutcome(standIn, outcome);
    expect(report).toMatchObject({ normalized_outcome: outcome, passed: false, rc: 1 });
    expect(parseReport(JSON.parse(JSON.stringify(report)))).toEqual(report);

    const spawned = !(outcome in DISPOSITIONS);
    expect(report.runner_subprocess.ordering.validator_disposition).toBe(DISPOSITIONS[outcome] ?? 'reaped');
    expect(report.validator_subprocess?.reaped).toBe(spawned || undefined);
    expect([report.pid, report.validator_subprocess?.pid].filter(isRunning)).toEqual([]);
    expect(report.steps[0]).toMatchObject({
      verdict: outcome === 'libsandbox_unavailable' ? 'inconclusive' : 'allowed',
      sandbox_check: {
        outcome: 'error',
        rc: -1,
        rule: null,
        missing_reason: spawned ? 'validator_no_verdict' : 'validator_not_invoked',
      },
      comparison: { order: 'unestablished' },
      drift: null,
    });
  });
}
