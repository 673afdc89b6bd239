import { lstatSync, realpathSync } from 'node:fs';
import { constants } from 'node:os';
import type { SandboxCheck } from '../../report/types.js';
import { ATTEMPTS } from '../../specimen/attempts.js';
import type { PlannedStep } from '../../specimen/plan.js';
import { isKnownFilterKind } from '../../specimen/queries.js';
import { describeErrno } from '../../support/errno.js';
import type { ValidatorAnswer, ValidatorQuestion } from './protocol.js';

/** In the order of their numbers in `sandbox_check`. */
const FILTERS = ['none', 'path', 'global_name', 'local_name'];

/** For these, no filter number makes `sandbox_check` agree with what is enforced. */
const UNPREDICTABLE_PAIRS: ReadonlyMap<string, string> = new Map([
  ['iokit_registry_entry_class', 'iokit-open-service'],
  ['iokit_user_client_class', 'iokit-open-user-client'],
  ['sysctl_name', 'sysctl-read'],
]);

/** Either what to ask the validator, or the step's final record. */
export type CheckSource = { readonly question: ValidatorQuestion } | { readonly check: SandboxCheck };

/** Decides who answers a step's query. `modelled` is the model's answer. */
export function chooseSource(step: PlannedStep, modelled: SandboxCheck): CheckSource {
  const { query, access, asksAttempt } = step;
  if (!query) return { check: modelled };
  const { operation } = query;
  const { kind, value } = query.filter;
  const unavailable = (error: string): CheckSource => ({
    check: unanswered(modelled, 'prediction_unavailable', error),
  });
  if (!isKnownFilterKind(kind)) return unavailable(`unknown filter kind ${kind}`);
  if (UNPREDICTABLE_PAIRS.get(kind) === operation)
    return unavailable(`sandbox_check does not predict ${operation} on ${kind}`);
  // sandbox_check takes no address, and one operation at a time. The model speaks for these, under its name.
  const compound = asksAttempt && access && ATTEMPTS[access.action].compound;
  if (compound || !(FILTERS.includes(kind) || UNPREDICTABLE_PAIRS.has(kind))) return { check: modelled };
  if (!FILTERS.includes(kind))
    return { check: unanswered(modelled, 'error', 'sandbox_check takes no filter of this type') };

  const fault = kind === 'path' && findPathFault(String(value), asksAttempt && access?.action === 'unlink');
  if (fault) return unavailable(fault);
  return { question: { operation, filter: FILTERS.indexOf(kind), value: String(value ?? '') } };
}

function findPathFault(path: string, onTheName: boolean): string | undefined {
  try {
    if (!path.startsWith('/')) return 'sandbox_check takes only absolute paths';
    realpathSync.native(path);
    return onTheName && lstatSync(path).isSymbolicLink()
      ? 'sandbox_check would answer for where the link leads, not for the link'
      : undefined;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return `the path does not resolve (${code}), and sandbox_check denies every such path`;
  }
}

function unanswered(modelled: SandboxCheck, outcome: SandboxCheck['outcome'], error: string): SandboxCheck {
  return { ...modelled, outcome, rc: -1, errno: null, error, result_source: 'synthetic', rule: null };
}

/** The record of a question that got no verdict. */
export function describeMissing(modelled: SandboxCheck, invoked: boolean): SandboxCheck {
  return {
    ...unanswered(
      modelled,
      'error',
      invoked ? 'the validator gave no verdict' : 'the validator was not asked',
    ),
    missing_reason: invoked ? 'validator_no_verdict' : 'validator_not_invoked',
  };
}

/** The record of an answer. The model's rule is named only if the model came to the same one. */
export function describeAnswer(
  modelled: SandboxCheck,
  { filter }: ValidatorQuestion,
  { result, errno }: ValidatorAnswer,
  pid: number,
): SandboxCheck {
  const asked = { errno: errno || null, result_source: 'validator', pid, filter_type_id: filter } as const;
  if (result === 0 || (result === 1 && !errno)) {
    const outcome = result ? 'deny' : 'allow';
    const rule = outcome === modelled.outcome ? modelled.rule : null;
    return { ...modelled, outcome, rc: result, error: null, rule, ...asked };
  }
  if (result === -1 && errno === constants.errno.EINVAL) {
    return {
      ...unanswered(modelled, 'unsupported_operation', 'sandbox_check does not take this operation'),
      ...asked,
    };
  }
  const cause = errno ? describeErrno(errno) : 'sandbox_check gave an unknown result';
  return { ...unanswered(modelled, 'error', cause), ...asked };
}
