import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatReport, parseReport, reportSchema } from '../../lib/index.js';

// Stored reports must open in every later release, so these files are never written again.
const directory = join(import.meta.dirname, 'golden');
const textOf = (outcome) => readFileSync(join(directory, `${outcome}.json`), 'utf8');
const outcomes = readdirSync(directory).flatMap((name) => /^(.*)\.json$/.exec(name)?.[1] ?? []);
const known = reportSchema
  .getter({ schema_version: 2 })
  .options.flatMap(({ entries: { normalized_outcome: names } }) => names.options ?? names.literal);

test('there is one golden report for each outcome', () => {
  expect(outcomes.toSorted()).toEqual(known.toSorted());
});

test.for(outcomes)('%s parses, and serialises again byte for byte', (outcome) => {
  const report = parseReport(JSON.parse(textOf(outcome)));
  expect(report.normalized_outcome).toBe(outcome);
  expect(`${JSON.stringify(report, null, 2)}\n`).toBe(textOf(outcome));
  expect(formatReport(report)).toContain(outcome === 'ok' ? 'passed' : outcome);
});

test.for([
  ['"drift": null', '"drift": true', /steps\[0\]\.drift/],
  ['"drift": null', '"drift": false', /steps\[0\]\.drift/],
  ['"directional_consistency"', '"disagreement"', /conclusion/],
  ['"met": true', '"met": false', /passed/],
  ['"schema_version": 1', '"schema_version": 3', /versions 1 and 2/],
  ['"verdict": "denied"', '"verdict": "bypassed"', /verdict/],
  ['"rc": 0', '"rc": 0, "extra": 1', /extra: unknown key/],
  ['"normalized_outcome": "ok"', '"normalized_outcome": "runner_failed"', /passed/],
])('%s cannot become %s', ([before, after, message]) => {
  expect(() => parseReport(JSON.parse(textOf('ok').replace(before, after)))).toThrow(message);
});

test('a damaged report is refused with a TypeError, or can be formatted', () => {
  const lines = textOf('ok').split('\n');
  const scalars = lines.flatMap((line, index) => (/: [^[{]/.test(line) ? index : []));
  let refused = 0;
  const property = fc.property(fc.constantFrom(...scalars), fc.json({ maxDepth: 2 }), (index, value) => {
    const line = lines[index].replace(/: .*?(,?)$/, (_, comma) => `: ${value}${comma}`);
    const data = JSON.parse(lines.with(index, line).join('\n'));
    try {
      parseReport(data);
    } catch (error) {
      refused++;
      return error instanceof TypeError && error.message.startsWith('report');
    }
    return formatReport(data).length > 0;
  });
  fc.assert(property, { seed: 3, numRuns: 2000 });
  expect(refused).toBeGreaterThan(1000);
});

const second = readdirSync(join(directory, 'v2')).map((name) => `v2/${name.replace('.json', '')}`);

test.for(second)('%s parses, serialises again byte for byte, and formats', (name) => {
  const report = parseReport(JSON.parse(textOf(name)));
  expect(report.schema_version).toBe(2);
  expect(`${JSON.stringify(report, null, 2)}\n`).toBe(textOf(name));
  expect(formatReport(report)).toMatch(report.passed ? /^passed: /m : /^FAILED: /m);
});

test('the golden reports of version 2 have what that version added', () => {
  const steps = second.flatMap((name) => parseReport(JSON.parse(textOf(name))).steps);
  expect(steps.map((step) => step.route?.confirmed)).toEqual(expect.arrayContaining([true, false]));
  expect(steps.map((step) => step.reason)).toContain('dead_rule');
  expect(formatReport(JSON.parse(textOf('v2/lowered')))).toContain('1 judged on the prediction');
  expect(formatReport(JSON.parse(textOf('v2/launcher')))).toMatch(
    /route: readable at .workspace.*mount: .*deny \(EROFS\)/s,
  );
});

test.for([
  [{ route: null }, /route: is missing/],
  [{ met: true }, /met: is true although a route is open/],
])('a bypassed step cannot have %j', ([change, message]) => {
  const report = JSON.parse(textOf('v2/launcher'));
  Object.assign(report.steps[0], change);
  expect(() => parseReport(report)).toThrow(message);
});
