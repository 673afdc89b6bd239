import fc from 'fast-check';
import * as v from 'valibot';
import type { Format } from '../policy/policy.js';
import { loadStack } from '../run/predict.js';
import { currentSystem } from '../run/system.js';
import { policySchema } from '../specimen/schema.js';
import type { PolicyInput, Step } from '../specimen/types.js';
import { closedObject } from '../support/issues.js';
import { checked, RequestError } from '../support/request-error.js';
import { looksAt } from './file-trials.js';
import { isHarmless } from './harm.js';
import { existing, rootsSchema } from './options.js';
import { anyOf, spellings, systemVariations } from './random.js';
import { Survey } from './survey.js';
import { systemTrials } from './system-trials.js';
import { single, stepOf } from './trial.js';

/** What an arbitrary draws from. The disk is surveyed once, when the arbitrary is made. */
export interface ArbitraryOptions {
  /** Files and directories, with everything in them. */
  roots?: readonly string[] | undefined;
  /** Adds the paths, ports and calls that this policy names, and their neighbours. */
  policy?: PolicyInput | undefined;
}

const schema: v.GenericSchema<ArbitraryOptions> = closedObject({
  roots: rootsSchema,
  policy: v.optional(policySchema),
});

function surveyFor(options: ArbitraryOptions): { survey: Survey; paths: string[]; formats: Format[] } {
  const { roots, policy } = checked(schema, options, 'options');
  const system = currentSystem();
  const stack = policy && loadStack(policy);
  const survey = new Survey(system.disk, existing('roots', roots), stack?.edges(system) ?? []);
  const paths = [...survey.entries.keys()].filter(
    (path) => system.disk.locate(path).entry && isHarmless(single({ action: 'read', path }), system.disk, []),
  );
  return { survey, paths, formats: stack?.policies.map(({ format }) => format) ?? [] };
}

const nothingToDraw = (): RequestError =>
  new RequestError(['options'], 'names no file or directory to draw from');

/**
 * Paths of existing files and directories, spelt in many ways: through symbolic links, and with `.`, `..` and
 * doubled slashes. They shrink toward plain paths near the first root.
 *
 * @throws TypeError for malformed options, or if there is nothing to draw from.
 */
export function arbitraryPath(options: ArbitraryOptions): fc.Arbitrary<string> {
  const { survey, paths } = surveyFor(options);
  if (paths.length === 0) throw nothingToDraw();
  return spellings(survey, paths);
}

/**
 * Probes that change nothing and connect to nothing, so that `witness` can be given them anywhere: `read`,
 * `write` and `list` and, with a policy, `bind`, `syscall`, `sysctl` and `signal`.
 *
 * @throws TypeError for malformed options, or if there is nothing to draw from.
 */
export function arbitraryProbe(options: ArbitraryOptions): fc.Arbitrary<Step> {
  const { survey, paths, formats } = surveyFor(options);
  const others = systemTrials(survey.edges, formats).filter(
    ({ access }) => !access.action.startsWith('connect'),
  );
  const choices = [];
  if (paths.length) {
    choices.push({
      weight: 4,
      arbitrary: anyOf(spellings(survey, paths).map((path) => looksAt(path, survey))),
    });
  }
  if (formats.length) choices.push({ weight: 1, arbitrary: systemVariations(others) });
  if (choices.length === 0) throw nothingToDraw();
  return fc
    .oneof(...choices)
    .filter((trial) => isHarmless(trial, survey.disk, []))
    .map(({ access }) => stepOf(access));
}
