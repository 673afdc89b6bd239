import fc from 'fast-check';
import * as v from 'valibot';
import { type PolicyInput, policySchema } from '../../policy/formats.js';
import { loadStack } from '../../run/predict.js';
import { currentSystem } from '../../run/system.js';
import type { Step } from '../../specimen/types.js';
import { closedObject } from '../../support/issues.js';
import { checked, RequestError } from '../../support/request-error.js';
import { isHarmless } from '../kernel/harm.js';
import { single, type Trial, toStep } from '../kernel/index.js';
import { resolveExisting, SHARED_OPTIONS } from '../options.js';
import { drawOpenings, drawSpellings, drawVariations } from './campaign/random.js';
import { Survey } from './campaign/survey.js';
import { listSystemTrials } from './campaign/system-trials.js';

const SURVEY_SIZE = 20_000;

/** What an arbitrary draws from. The disk is surveyed once, when the arbitrary is made. */
export interface ArbitraryOptions {
  /** Files and directories, with everything in them. */
  roots?: readonly string[] | undefined;
  /** Adds the paths, ports and calls that this policy names, and their neighbours. */
  policy?: PolicyInput | undefined;
}

const schema: v.GenericSchema<ArbitraryOptions> = closedObject({
  roots: SHARED_OPTIONS.roots,
  policy: v.optional(policySchema),
});

function takeSurvey(options: ArbitraryOptions): { survey: Survey; paths: string[]; others: Trial[] } {
  const { roots, policy } = checked(schema, options, 'options');
  const system = currentSystem();
  const { disk } = system;
  const stack = policy && loadStack(policy);
  const edges = stack?.edges(system) ?? [];
  const survey = new Survey(disk, { roots: resolveExisting('roots', roots), edges, size: SURVEY_SIZE });
  const paths = [...survey.entries.keys()].filter(
    (path) => disk.locate(path).entry && isHarmless(single({ action: 'read', path }), { disk, mutable: [] }),
  );
  const others = stack
    ? listSystemTrials(
        edges,
        stack.policies.map(({ format }) => format),
      )
    : [];
  return { survey, paths, others: others.filter(({ access }) => !access.action.startsWith('connect')) };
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
  const { survey, paths } = takeSurvey(options);
  if (paths.length === 0) throw nothingToDraw();
  return drawSpellings(survey, paths);
}

/**
 * Probes that change nothing and connect to nothing, so that `witness` can be given them anywhere: `read`,
 * `write` and `list` and, with a policy, `bind`, `syscall`, `sysctl` and `signal`.
 *
 * @throws TypeError for malformed options, or if there is nothing to draw from.
 */
export function arbitraryProbe(options: ArbitraryOptions): fc.Arbitrary<Step> {
  const { survey, paths, others } = takeSurvey(options);
  const choices = [
    ...(paths.length > 0 ? [{ weight: 4, arbitrary: drawOpenings(survey, paths) }] : []),
    ...(others.length > 0 ? [{ weight: 1, arbitrary: drawVariations(others) }] : []),
  ];
  if (choices.length === 0) throw nothingToDraw();
  return fc
    .oneof(...choices)
    .filter((trial) => isHarmless(trial, { disk: survey.disk, mutable: [] }))
    .map(({ access }) => toStep(access));
}
