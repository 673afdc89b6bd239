import { join } from 'node:path';
import { build } from 'esbuild';
import { beforeAll, describe, expect, test } from 'vitest';
import { directory, PREDICTIONS, Project, WORKING } from './project.js';

let project: Project;
beforeAll(async () => {
  project = await Project.withTarball();
});

describe.each([
  { format: 'esm', name: 'bundle.mjs' },
  { format: 'cjs', name: 'bundle.cjs' },
])('a program that esbuild bundles to $format', ({ format, name }) => {
  async function surveyOfBundle(outfile, options) {
    const entryPoints = [project.path('survey.mjs')];
    await build({
      entryPoints,
      bundle: true,
      platform: 'node',
      format,
      outfile,
      logLevel: 'error',
      ...options,
    });
    return project.survey(outfile);
  }

  test('works with the package marked external', async () => {
    expect(await surveyOfBundle(project.path(name), { external: ['policywitness'] })).toEqual(WORKING);
  });

  test.each([false, true])(
    'otherwise predicts, and says what witness needs (minified: %s)',
    async (minify) => {
      // No node_modules can be reached from there.
      expect(await surveyOfBundle(join(directory(), name), { minify })).toEqual({
        predictions: PREDICTIONS,
        outcome: 'sandbox_unavailable',
        verdicts: ['inconclusive', 'inconclusive'],
        error: expect.stringContaining('--external:policywitness'),
      });
    },
  );
});
