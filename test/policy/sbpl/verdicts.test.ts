import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadSbpl } from '../../../lib/policy/sbpl/index.js';
import { errorOf, system } from './helpers.js';

// Others observed these on Macs. The cases are model-transcribed, and each credits its source.
const cases = JSON.parse(readFileSync(new URL('verdicts.json', import.meta.url), 'utf8'));

test.each(cases.filter(({ verdict }) => verdict !== 'compile_error'))(
  'gives the recorded verdict for $id',
  ({ sbpl, params, operation, filter, verdict }) => {
    const model = loadSbpl({ text: sbpl }, { params }).model(system());
    expect(model.answer({ operation, filter }).outcome).toBe(verdict);
  },
);

test.each(cases.filter(({ verdict }) => verdict === 'compile_error'))(
  'refuses $id as a Mac does',
  ({ sbpl }) => {
    expect(errorOf(() => loadSbpl({ text: sbpl }, {})).line).toBeGreaterThan(0);
  },
);
