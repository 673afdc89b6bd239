import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { predict, witness } from '../../lib/index.js';
import { onMac } from './mac.js';

const cases = JSON.parse(readFileSync(new URL('../policy/sbpl/verdicts.json', import.meta.url), 'utf8'));

/** sandbox_check denies every path that does not resolve, so a case's paths move to where they can be made. */
function relocated({ sbpl, params, operation, filter, resolved_path }, name) {
  const move = (text) =>
    text
      .replaceAll('/tmp/', `/tmp/${name}/`)
      .replace(/\/Users\/(?!Shared)|\/opt\/homebrew|\/private\/var\/folders/g, `/private/tmp/${name}$&`);
  // It has disagreed with the kernel on the short spellings, so it is asked about the long ones.
  const value = filter.kind === 'path' ? move(resolved_path ?? filter.value) : filter.value;
  return {
    policy: {
      format: 'sbpl',
      sbpl_source: move(sbpl),
      params: params && JSON.parse(move(JSON.stringify(params))),
    },
    query: {
      operation: operation === 'process-exec' ? 'process-exec*' : operation,
      filter: { ...filter, value },
    },
  };
}

/** These denials are of a link on the way, which a query about the resolved path does not cross. */
const ON_THE_WAY = ['link-traversal-denied', 'link-both-spellings'];
const askable = cases.filter(
  ({ id, filter }) => ['path', 'global_name'].includes(filter?.kind) && !ON_THE_WAY.includes(id),
);

test('moving a case leaves its verdict as it is, by the model', () => {
  expect(askable.length).toBeGreaterThan(80);
  const moved = askable.map((each) => {
    const { policy, query } = relocated(each, 'policywitness-x');
    return [each.id, predict(policy, [query])[0].outcome];
  });
  expect(moved).toEqual(askable.map(({ id, verdict }) => [id, verdict]));
});

for (const recorded of askable) {
  onMac(`sandbox_check gives the recorded verdict for ${recorded.id}`, async () => {
    const directory = mkdtempSync('/private/tmp/policywitness-');
    onTestFinished(() => rmSync(directory, { recursive: true }));
    const { policy, query } = relocated(recorded, basename(directory));
    if (query.filter.value.startsWith(directory)) mkdirSync(query.filter.value, { recursive: true });
    // An attempt of no known kind is never made, so this is a query and nothing more.
    const attempt = { kind: 'none', action: 'none', target: 'none' };
    const report = await witness({ policy, probe_plan: [{ attempt, sandbox_check: query }] });
    expect(report.error).toBeUndefined();
    expect(report.steps[0].sandbox_check).toMatchObject({
      result_source: 'validator',
      outcome: recorded.verdict,
    });
  });
}

for (const { id, sbpl } of cases.filter(({ verdict }) => verdict === 'compile_error')) {
  onMac(`libsandbox refuses ${id}`, async () => {
    const report = await witness({ policy: { format: 'sbpl', sbpl_source: sbpl }, probe_plan: [] });
    expect(report).toMatchObject({ normalized_outcome: 'bad_policy', runner_subprocess: { reaped: true } });
  });
}
