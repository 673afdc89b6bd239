import { constants } from 'node:os';
import { ATTEMPTS } from '../specimen/attempts.js';
import type { PlannedStep } from '../specimen/plan.js';
import { deriveQuery, isKnownFilterKind } from '../specimen/queries.js';
import { BOOTSTRAP_NOT_PRIVILEGED } from '../support/errno.js';
import type { AttemptRecord, Comparison, SandboxCheck } from './types.js';

const { EPERM, EACCES } = constants.errno;

/** What a comparison needs to know of the whole run. */
export interface RunFacts {
  /** The worker acknowledged a release that followed the predictions. */
  readonly released: boolean;
  /** The targets that some step unlinked. */
  readonly unlinked: ReadonlySet<string>;
}

/** The original tool's truth table. It never concludes that the two disagree. */
export function compare(
  step: PlannedStep,
  check: SandboxCheck,
  attempt: AttemptRecord,
  run: RunFacts,
): Comparison {
  const prediction = check.outcome === 'allow' || check.outcome === 'deny' ? check.outcome : 'unavailable';
  const basis = findBasis(step, attempt);
  const observation = classifyObservation(basis, attempt);
  const operation = relateOperations(step);
  const target = relateTargets(step);
  const ordered = run.released && prediction !== 'unavailable';
  const unlinked = !ordered && check.filter_kind === 'path' && run.unlinked.has(String(check.filter_value));

  let conclusion: Comparison['conclusion'] = 'unavailable';
  if (operation === 'matched' && target === 'same_submitted' && !unlinked) {
    if (prediction === 'allow' && observation === 'succeeded') conclusion = 'agreement';
    if (prediction === 'deny' && observation === 'permission_failure') conclusion = 'directional_consistency';
  }
  const comparison: Comparison = {
    scope: 'submitted_operation_and_target',
    prediction,
    observation,
    observation_basis: basis,
    operation_relation: operation,
    target_relation: target,
    order: ordered ? 'query_first' : 'unestablished',
    conclusion,
    limitations: ordered
      ? ['state_stability_unestablished']
      : ['query_attempt_order_unestablished', 'state_stability_unestablished'],
  };
  addLimitations(comparison, step, check, attempt, unlinked);
  return comparison;
}

function findBasis({ access }: PlannedStep, attempt: AttemptRecord): Comparison['observation_basis'] {
  if (attempt.result_source !== 'worker') return 'no_completed_worker_result';
  if (attempt.child_pid) return 'spawned_child';
  if (attempt.outcome === 'harness_failed') return 'completed_worker_status';
  if (access?.action === 'machLookup' && attempt.errno === BOOTSTRAP_NOT_PRIVILEGED)
    return 'bootstrap_permission_result';
  return attempt.errno === EPERM || attempt.errno === EACCES ? 'permission_errno' : 'completed_worker_status';
}

function classifyObservation(
  basis: Comparison['observation_basis'],
  attempt: AttemptRecord,
): Comparison['observation'] {
  if (basis === 'completed_worker_status') return attempt.outcome === 'ok' ? 'succeeded' : 'other_failure';
  if (basis === 'no_completed_worker_result') return 'unavailable';
  return basis === 'spawned_child' ? 'succeeded' : 'permission_failure';
}

function relateOperations({ access, query }: PlannedStep): Comparison['operation_relation'] {
  const row = access && ATTEMPTS[access.action];
  if (!row || row.compound || !query) return 'unresolved';
  if (query.operation === row.operation) return 'matched';
  return query.operation.includes('*') ? 'unresolved' : 'different';
}

function relateTargets({ access, query, asksAttempt }: PlannedStep): Comparison['target_relation'] {
  if (asksAttempt) return 'same_submitted';
  const own = access && deriveQuery(access).filter;
  if (!own || own.kind !== query?.filter.kind || query.filter.value === undefined) return 'unresolved';
  const same =
    own.value === query.filter.value && (own.protocol ?? 'tcp') === (query.filter.protocol ?? 'tcp');
  return same ? 'same_submitted' : 'different_submitted';
}

function addLimitations(
  { limitations, prediction, observation, operation_relation, target_relation }: Comparison,
  { access, query }: PlannedStep,
  check: SandboxCheck,
  attempt: AttemptRecord,
  unlinked: boolean,
): void {
  const row = access && ATTEMPTS[access.action];
  const add = (condition: unknown, limitation: string): unknown => condition && limitations.push(limitation);
  add(check.filter_kind === 'path' || row?.filterKind === 'path', 'runtime_target_identity_unestablished');
  add(
    observation === 'permission_failure' || observation === 'other_failure',
    'sandbox_attribution_unestablished',
  );
  add(unlinked, 'attempt_mutation_order_unestablished');
  if (prediction === 'unavailable') {
    const skipped =
      check.result_source === 'synthetic' &&
      check.outcome === 'prediction_unavailable' &&
      !check.missing_reason;
    const cause =
      check.filter_kind === 'path' ? 'path_unresolved_at_planning' : 'prediction_unavailable_pair';
    if (!isKnownFilterKind(check.filter_kind)) limitations.push('query_plan:unrecognized_filter_kind');
    else add(skipped, `query_plan:${cause}`);
    limitations.push(`prediction:${check.missing_reason ?? 'no_usable_verdict'}`);
  }
  add(attempt.child_pid && attempt.outcome !== 'ok', 'exec_result_failed_after_spawn');
  if (attempt.missing_reason) limitations.push(`attempt:${attempt.missing_reason}`);
  add(access?.action === 'exec', 'exec_query_not_full_spawn_prediction');
  if (operation_relation !== 'matched') {
    add(row?.compound, 'compound_attempt');
    add(!row || row.compound, 'attempt_operation_unestablished');
    add(query?.operation.includes('*'), 'broad_query_operation');
    limitations.push(`operation:${operation_relation}`);
  }
  if (target_relation !== 'same_submitted') {
    add(row && row.filterKind !== check.filter_kind, 'query_filter_scope_unestablished');
    add(!row || check.filter_value === null, 'submitted_target_unavailable');
    limitations.push(`target:${target_relation}`);
  }
}
