import { existsSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { parseReport, probe, witness } from '../../../lib/index.js';
import { allowAll, tree, withLandlock } from '../../support/policies.js';
import { withStandIn } from './like-darwin.js';
import { sbpl } from './stand-in.js';

const specimen = (log_executable_path) => ({
  specimen_id: '" OR TRUEPREDICATE',
  policy: sbpl(),
  probe_plan: [probe.machLookup('" OR "1" == "1')],
  _test_overrides: { log_executable_path },
});

withStandIn("the log is read on request, for the run's own processes, by number alone", async (mac) => {
  const args = tree().path('args');
  const log = mac.script(`printf '%s\\n' "$@" >${args}
pid=$(echo "$9" | tr -cd 0-9)
echo "Timestamp (process)[PID]"
echo "12:00 localhost kernel[0]: (Sandbox) Sandbox: my worker($pid) deny(1) file-read-data /a b(1) deny(1) c"
echo "12:00 localhost kernel[0]: (Sandbox) 3 duplicate reports for Sandbox: w($pid) deny(1) mach-lookup x"
echo "12:00 localhost kernel[0]: (Sandbox) Sandbox: other(1) deny(1) file-read-data /Sandbox: w($pid) deny(1) x"`);
  expect((await mac.witness(specimen(log))).sandbox_log_capture).toBeUndefined();
  expect(existsSync(args)).toBe(false);

  const report = await mac.witness(specimen(log), { denialLog: true });
  expect(readFileSync(args, 'utf8').split('\n').slice(-3, -1)).toEqual([
    '--predicate',
    `eventMessage CONTAINS "(${report.pid}) deny("`,
  ]);
  expect(parseReport(JSON.parse(JSON.stringify(report))).sandbox_log_capture).toEqual({
    lines: [
      `Sandbox: my worker(${report.pid}) deny(1) file-read-data /a b(1) deny(1) c`,
      `3 duplicate reports for Sandbox: w(${report.pid}) deny(1) mach-lookup x`,
    ],
    error: null,
  });
});

withStandIn('a log that cannot be read does not fail the run', async (mac) => {
  for (const [log, error] of [
    [mac.script('echo "Cannot run while sandboxed" >&2; exit 64'), /while sandboxed/],
    [mac.script('exec yes'), /cut at 1 MiB/],
    ['/nonexistent', /ENOENT/],
  ]) {
    const report = await mac.witness(specimen(log), { denialLog: true });
    expect(report).toMatchObject({
      passed: true,
      sandbox_log_capture: { lines: [], error: expect.stringMatching(error) },
    });
  }
});

withLandlock()('on Linux the option only warns', async () => {
  const report = await witness({ policy: allowAll, probe_plan: [] }, { denialLog: true });
  expect(report.warnings.at(-1)).toMatch(/only macOS has the unified log/);
});
