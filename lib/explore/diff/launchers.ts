// A launcher has no rules to read. The kernel can show that something changed, and never that nothing did.
import { isDeepStrictEqual } from 'node:util';
import { FS, listRightNames } from '../../policy/landlock/rights.js';
import type { SandboxState } from '../../run/state.js';
import type { Budget } from '../budget.js';
import { confirmDrafts } from './confirm.js';
import { makeDraft } from './draft.js';
import { listLaunchDifferences } from './launch-settings.js';
import { compareModels, type PartialDiff } from './models.js';
import { groupObservations, observe } from './observe.js';
import { ENTRIES_IN_ROOTS, listSamples } from './samples.js';
import type { ComparedPolicy, Sides } from './side.js';

const INSIDE = 'behind a launcher, a path may lead elsewhere than on this host';

/** The proxies are left out, since a launcher may take another port each time. */
const STATE_FIELDS = [
  'uid',
  'gid',
  'capabilities',
  'noNewPrivs',
  'privateNamespaces',
  'mounts',
  'descriptors',
  'env',
] as const;

/** Compares two policies of which one at least has a launcher. Gives the limits. */
export async function compareLaunchers(
  sides: Sides,
  roots: readonly string[],
  budget: Budget,
  progress: PartialDiff,
): Promise<string[]> {
  const difference = describeDifference(sides);
  // This comes first, so that it is there even if the time runs out.
  const general = makeDraft(undefined, { doubt: difference ?? null });
  if (difference) progress.drafts.push(general);
  // A launcher that does not start must not pass.
  const states = [await sides[0].readState(), await sides[1].readState()] as const;
  if (sides.every((side) => side.launcher)) await compareInnerPolicies(sides, roots, budget, progress);
  if (!difference) return [];

  const fields = STATE_FIELDS.filter((field) => !isDeepStrictEqual(states[0]?.[field], states[1]?.[field]));
  if (fields.length > 0) general.change.doubt += `; the sandboxes differ in ${fields.join(', ')}`;
  await budget.checkpoint('diff: probing both launchers');
  const direct = await observe(listSamples(sides, roots, listChangedMounts(...states)), sides, {
    routes: false,
  });
  progress.drafts.push(...groupObservations(direct));
  progress.compared += direct.length;
  const refused = direct
    .filter(
      ({ access, before, after }) =>
        'path' in access && before.outcome === 'deny' && after.outcome === 'deny',
    )
    .map(({ access }) => access);
  await budget.checkpoint('diff: probing other routes');
  progress.drafts.push(...groupObservations(await observe(refused, sides, { side: 'host' })));
  const beneathRoots = roots.length ? `up to ${ENTRIES_IN_ROOTS} entries beneath the roots, and ` : '';
  return [
    `a launcher has no rules to read, so the files compared were ${beneathRoots}a few at each path that it names`,
  ];
}

/** The mounts that only one side has: where they are, and what they show. */
function listChangedMounts(...states: readonly (SandboxState | undefined)[]): string[] {
  const tables = states.map((state) => new Set(state?.mounts.map((mount) => JSON.stringify(mount))));
  return states
    .flatMap((state) => state?.mounts ?? [])
    .filter((mount) => tables.some((table) => !table.has(JSON.stringify(mount))))
    .flatMap(({ path, hostPath }) => [path, hostPath ?? path]);
}

function describeDifference([{ launcher: before }, { launcher: after }]: Sides): string | undefined {
  if (!before || !after)
    return `only ${before ? 'before' : 'after'} has a launcher, which has no rules to compare`;
  const parts = listLaunchDifferences(before, after);
  return parts.length
    ? `the launchers differ in ${parts.join(', ')}, and have no rules to compare`
    : undefined;
}

/** The policies that are stacked with the launchers. Their models see the host's files, so only the kernel is sure. */
async function compareInnerPolicies(
  sides: Sides,
  roots: readonly string[],
  budget: Budget,
  progress: PartialDiff,
): Promise<void> {
  const inner: PartialDiff = { drafts: [], compared: 0 };
  await compareModels(sides, roots, budget, inner);
  await confirmDrafts(inner.drafts, sides);
  for (const { change } of inner.drafts) {
    if (!change.confirmed)
      change.doubt ??= change.query.filter?.kind === 'path' ? INSIDE : 'the launcher may refuse it too';
  }
  const granted = new Set(listGrants(sides[0]));
  const added = listGrants(sides[1]).filter((grant) => !granted.has(grant));
  // A rule that is redundant on the host need not be so inside.
  if (added.length > 0 && !inner.drafts.some(({ change }) => change.after === 'allow')) {
    inner.drafts.push(makeDraft(undefined, { doubt: `${INSIDE}, and a rule is new: ${added[0]}` }));
  }
  progress.drafts.push(...inner.drafts);
  progress.compared += inner.compared + 1;
}

/** Each right that a Landlock rule grants, with its path as written. */
function listGrants({ stack, system }: ComparedPolicy): string[] {
  const layers = stack.policies
    .filter(({ format }) => format === 'landlock')
    .flatMap((policy) => policy.model({ ...system, launched: true }).layers ?? []);
  return layers.flatMap((layer) =>
    layer.kind === 'landlock'
      ? layer.paths.flatMap(({ path, access }) =>
          listRightNames(FS, access).map((name) => `${name} beneath ${path}`),
        )
      : [],
  );
}
