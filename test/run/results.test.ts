import fc from 'fast-check';
import { expect, test } from 'vitest';
import { End, RecordAt, RunAt } from '../../lib/abi.js';
import { Results } from '../../lib/run/worker/results.js';

test('any bytes at all decode to a report of bounded size', () => {
  const bytes = fc.uint8Array({ maxLength: RunAt.sizeof + 3 * RecordAt.sizeof + 64, size: 'max' });
  const property = fc.property(bytes, fc.boolean(), (drawn, plausible) => {
    if (plausible && drawn.length > RunAt.sizeof) {
      new DataView(drawn.buffer).setUint32(RunAt.end, End.done, true);
      new DataView(drawn.buffer).setUint32(RunAt.settled, 2, true);
    }
    const results = new Results(drawn.buffer, 2);
    const texts = [
      results.text('message'),
      results.text('launcherStderr'),
      results.observation(1, true, true).child?.stdout ?? '',
    ];
    expect(Math.max(...texts.map((text) => text.length))).toBeLessThanOrEqual(drawn.length);
    expect(Object.keys(End)).toContain(results.end);
    expect(results.observation(2, true, true).outcome).toBe('notRun');
  });
  fc.assert(property, { seed: 5, numRuns: 2000 });
});
