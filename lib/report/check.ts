import type { Decision, Rule } from '../policy/policy.js';
import type { Query } from '../specimen/access.js';
import type { SandboxCheck } from './types.js';

/** The record of a model's answer. Without a decision, nobody was asked. */
export function toSandboxCheck(query: Query | undefined, decision: Decision | undefined): SandboxCheck {
  const known = decision && decision.outcome !== 'unknown' ? decision : undefined;
  const check: SandboxCheck = {
    operation: query?.operation ?? null,
    filter_kind: query?.filter.kind ?? 'none',
    filter_value: query?.filter.value ?? null,
    scope: 'post_sandbox',
    outcome: known?.outcome ?? 'prediction_unavailable',
    rc: known ? Number(known.outcome === 'deny') : -1,
    errno: known?.errno ?? null,
    error: decision?.outcome === 'unknown' ? decision.cause : null,
    result_source: decision ? 'model' : 'synthetic',
    // A copy, since a loaded policy serves later calls too.
    rule: known ? copyRule(known.rule) : null,
  };
  if (!decision) {
    check.error = query ? 'the policy was not asked' : 'there is no query for an unknown kind of attempt';
    check.missing_reason = 'query_not_requested';
  }
  return check;
}

function copyRule(rule: Rule): Rule {
  return rule.missing ? { ...rule, missing: [...rule.missing] } : { ...rule };
}
