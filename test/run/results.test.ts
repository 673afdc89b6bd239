import fc from 'fast-check';
import { expect, test } from 'vitest';
import { End, RecordAt, StatusAt } from '../../lib/abi.js';
import { Results } from '../../lib/run/worker/results.js';

test('any bytes at all decode to a report of bounded size', () => {
  const bytes = fc.uint8Array({ maxLength: StatusAt.sizeof + 3 * RecordAt.sizeof + 64, size: 'max' });
  const property = fc.property(bytes, fc.boolean(), (drawn, plausible) => {
    if (plausible && drawn.length > StatusAt.sizeof) {
      new DataView(drawn.buffer).setUint32(StatusAt.end, End.done, true);
      new DataView(drawn.buffer).setUint32(StatusAt.settled, 2, true);
    }
    const results = new Results(drawn.buffer);
    const texts = [
      results.text('message'),
      results.text('launcherStderr'),
      results.readObservation(1).stdout,
    ];
    expect(Math.max(...texts.map((text) => text.length))).toBeLessThanOrEqual(drawn.length);
    expect(Object.keys(End)).toContain(results.end);
    expect(results.readObservation(4).outcome).toBe('notRun');
  });
  fc.assert(property, { seed: 5, numRuns: 2000 });
});
