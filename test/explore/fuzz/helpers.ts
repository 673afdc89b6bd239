import { fuzz } from '../../../lib/explore/index.js';
import { witness } from '../../../lib/index.js';
import { tree } from '../../support/policies.js';

export const EVERY_ACTION =
  'read list write access create mkdir symlink link unlink rmdir rename truncate chmod chown utimes setxattr'.split(
    ' ',
  );

export const home = () =>
  tree({ 'app/a': 'a', 'app/src/b': 'b', 'app-keys/key': 'k', 'ssh/id': 'k', 'ssh/config': 'c' });

export const beneath = (path, ...actions) => [{ beneath: path, actions }];
export const matching = (glob, ...actions) => [{ glob, actions }];

/** `fuzz` with next to no campaign, for the tests of its proofs. */
export const prove = (policy, options) => fuzz(policy, { seed: 1, runs: 1, ...options });

/** Each finding's steps as `open_read W/a`, with the tree's root as `W` and a twin as `TWIN`. */
export const listPlans = ({ findings }, { root }) =>
  findings.map(({ specimen }) =>
    specimen.probe_plan
      .map(({ attempt }) => [attempt.action, attempt.target, attempt.to].filter(Boolean).join(' '))
      .join('; ')
      .replaceAll(root, 'W')
      .replaceAll('policywitness-twin', 'TWIN'),
  );

/** Whether a finding's specimen, stored as JSON, fails as the finding says. */
export async function replays({ specimen, step }) {
  const report = await witness(JSON.parse(JSON.stringify(specimen)), { evidence: step.evidence });
  const last = report.steps.at(-1);
  const same = last.verdict === step.verdict && last.sandbox_check.outcome === step.sandbox_check.outcome;
  return report.normalized_outcome === 'ok' && last.met === false && same;
}
