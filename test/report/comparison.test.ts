import { expect } from 'vitest';
import { probe, witness } from '../../lib/index.js';
import { ALL, landlock, stepsOf, tree, withLandlock } from '../support/policies.js';

const asking = (step, operation, value, kind = 'path') => ({
  ...step,
  sandbox_check: { operation, filter: { kind, value } },
});

withLandlock()('each row of the truth table', async () => {
  const t = tree({ 'open/f': '', 'shut/f': '' });
  const [open, shut] = [t.path('open/f'), t.path('shut/f')];
  const rows = [
    [probe.read(open), 'allow succeeded matched same_submitted agreement false'],
    [probe.read(shut), 'deny permission_failure matched same_submitted directional_consistency null'],
    [probe.read(t.path('open/missing')), 'allow other_failure matched same_submitted unavailable null'],
    [probe.read(t.path('shut/missing')), 'deny other_failure matched same_submitted unavailable null'],
    [probe.exec(open), 'allow permission_failure matched same_submitted unavailable null'],
    [probe.unlink(open), 'allow unavailable matched same_submitted unavailable null'],
    [probe.create(open), 'allow succeeded unresolved same_submitted unavailable null'],
    [
      asking(probe.read(open), 'file-read-data', open),
      'allow succeeded matched same_submitted agreement false',
    ],
    [
      asking(probe.read(open), 'file-read-data', shut),
      'deny succeeded matched different_submitted unavailable null',
    ],
    [
      asking(probe.read(open), 'file-write-data', open),
      'allow succeeded different same_submitted unavailable null',
    ],
    [
      asking(probe.read(open), 'file-read*', open),
      'unavailable succeeded unresolved same_submitted unavailable null',
    ],
    [
      asking(probe.read(open), 'file-read-data', 'ignored', 'none'),
      'unavailable succeeded matched unresolved unavailable null',
    ],
  ];
  const steps = await stepsOf(
    landlock({ [t.path('open')]: ALL }),
    rows.map(([step]) => step),
  );
  const summaries = steps.map(
    ({ comparison: c, drift }) =>
      `${c.prediction} ${c.observation} ${c.operation_relation} ${c.target_relation} ${c.conclusion} ${drift}`,
  );
  expect(summaries).toEqual(rows.map(([, summary]) => summary));
  expect(steps.filter((step) => step.mismatch)).toEqual([]);
  expect(steps.map((step) => step.comparison.order === 'query_first')).toEqual(
    steps.map((step) => step.sandbox_check.rc >= 0),
  );
});

withLandlock()('limitations come in their order', async () => {
  const t = tree({ f: '' });
  const plan = [
    asking(probe.create(t.path('new')), 'mach*', 'a', 'aura'),
    probe.exec('/bin/false'),
    probe.unlink(t.path('f')),
  ];
  const { steps } = await witness({
    policy: { format: 'command', argv: ['env'] },
    probe_plan: plan,
    mutable: [t.root],
  });
  const start = [
    'query_attempt_order_unestablished',
    'state_stability_unestablished',
    'runtime_target_identity_unestablished',
  ];
  expect(steps.map((step) => step.comparison.limitations)).toEqual([
    [
      ...start,
      'query_plan:unrecognized_filter_kind',
      'prediction:no_usable_verdict',
      'compound_attempt',
      'attempt_operation_unestablished',
      'broad_query_operation',
      'operation:unresolved',
      'query_filter_scope_unestablished',
      'target:unresolved',
    ],
    [
      ...start,
      'prediction:no_usable_verdict',
      'exec_result_failed_after_spawn',
      'exec_query_not_full_spawn_prediction',
    ],
    [...start, 'attempt_mutation_order_unestablished', 'prediction:no_usable_verdict'],
  ]);
});
