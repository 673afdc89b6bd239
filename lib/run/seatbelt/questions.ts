import { lstatSync, realpathSync } from 'node:fs';
import type { SandboxCheck } from '../../report/types.js';
import type { PlannedStep } from '../../specimen/accept.js';
import { ATTEMPTS } from '../../specimen/attempts.js';
import { isKnownFilterKind } from '../../specimen/queries.js';
import type { Question, ValidatorVerdict } from './protocol.js';

const ASKABLE: ReadonlySet<string> = new Set(['none', 'path', 'global_name', 'local_name']);

/** For these, no filter number makes `sandbox_check` agree with what is enforced. */
const UNPREDICTABLE_PAIRS: ReadonlyMap<string, string> = new Map([
  ['iokit_registry_entry_class', 'iokit-open-service'],
  ['iokit_user_client_class', 'iokit-open-user-client'],
  ['sysctl_name', 'sysctl-read'],
]);

/** Either what to ask the validator, or the step's final record. */
export type Route = { readonly question: Question } | { readonly check: SandboxCheck };

/** Decides who answers a step's query. `modelled` is the model's answer. */
export function routeOf(step: PlannedStep, modelled: SandboxCheck): Route {
  const { query, access, asksAttempt } = step;
  if (!query) return { check: modelled };
  const { operation } = query;
  const { kind, value } = query.filter;
  const unavailable = (error: string): Route => ({
    check: unanswered(modelled, 'prediction_unavailable', error),
  });
  if (!isKnownFilterKind(kind)) return unavailable(`unknown filter kind ${kind}`);
  if (UNPREDICTABLE_PAIRS.get(kind) === operation)
    return unavailable(`sandbox_check does not predict ${operation} on ${kind}`);
  // sandbox_check takes no address, and one operation at a time. The model speaks for these, under its name.
  const compound = asksAttempt && access && ATTEMPTS[access.action].compound;
  if (compound || !(ASKABLE.has(kind) || UNPREDICTABLE_PAIRS.has(kind))) return { check: modelled };

  const fault = kind === 'path' && pathFault(String(value), asksAttempt && access?.action === 'unlink');
  if (fault) return unavailable(fault);
  const question = { operation: asSent(operation), filter_type: kind.toUpperCase() };
  return { question: kind === 'none' ? question : { ...question, filter_value: asSent(String(value)) } };
}

/** A lone surrogate reaches the worker as U+FFFD, and the question must be about the same name. */
function asSent(text: string): string {
  return Buffer.from(text).toString();
}

function pathFault(path: string, onTheName: boolean): string | undefined {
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
export function missingCheck(modelled: SandboxCheck, invoked: boolean): SandboxCheck {
  return {
    ...unanswered(
      modelled,
      'error',
      invoked ? 'the validator gave no verdict' : 'the validator was not asked',
    ),
    missing_reason: invoked ? 'validator_no_verdict' : 'validator_not_invoked',
  };
}

/** The record of a verdict. The model's rule is named only if the model came to the same answer. */
export function validatedCheck(modelled: SandboxCheck, verdict: ValidatorVerdict, pid: number): SandboxCheck {
  const { outcome, filter_type_id } = verdict;
  const decided = outcome === 'allow' || outcome === 'deny';
  return {
    ...modelled,
    outcome: decided || outcome === 'unsupported_operation' ? outcome : 'error',
    rc: decided ? Number(outcome === 'deny') : -1,
    errno: verdict.errno || null,
    error: decided ? null : (verdict.error ?? outcome),
    result_source: 'validator',
    rule: decided && outcome === modelled.outcome ? modelled.rule : null,
    pid,
    ...(filter_type_id === undefined ? {} : { filter_type_id }),
  };
}
