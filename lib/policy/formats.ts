// The registry of policy formats. A new format is a folder with a format.ts, and its name here.
import * as v from 'valibot';
import { list } from '../support/schema.js';
import { type CommandPolicy, command } from './command/format.js';
import type { FormatDefinition } from './format.js';
import { type LandlockPolicy, landlock } from './landlock/format.js';
import type { Policy } from './policy.js';
import { type SbplPolicy, sbpl } from './sbpl/format.js';
import { type SeccompPolicy, seccomp } from './seccomp/format.js';

export type { CommandPolicy, LandlockPolicy, SbplPolicy, SeccompPolicy };

/** A policy in any format. */
export type SinglePolicy = SbplPolicy | LandlockPolicy | SeccompPolicy | CommandPolicy;

/** A policy, or a stack of them that are applied in order and must all allow. */
export type PolicyInput = SinglePolicy | readonly SinglePolicy[];

/** The name of a policy format. */
export type Format = SinglePolicy['format'];

export const FORMATS: { readonly [Input in SinglePolicy as Input['format']]: FormatDefinition<Input> } = {
  sbpl,
  landlock,
  seccomp,
  command,
};

export const FORMAT_NAMES = Object.keys(FORMATS) as readonly Format[];

export function findFormat(policy: SinglePolicy): FormatDefinition<SinglePolicy> {
  return FORMATS[policy.format];
}

/** @throws RequestError for a fault in the policy's fields, and PolicyError for one in its text. */
export function loadPolicy(policy: SinglePolicy): Policy {
  return findFormat(policy).load(policy);
}

/** The policies of a stack, or the one policy. */
export function listPolicies(policy: PolicyInput): readonly SinglePolicy[] {
  return Array.isArray(policy) ? policy : [policy as SinglePolicy];
}

const MAX_STACK = 16;

const singlePolicy = v.variant(
  'format',
  Object.values(FORMATS).map(({ schema }) => schema) as unknown as v.VariantOptions<'format'>,
  (issue) =>
    issue.path
      ? `unknown format ${issue.received} (expected ${FORMAT_NAMES.join(', ')})`
      : 'must be a policy object',
) as v.GenericSchema as v.GenericSchema<SinglePolicy>;
const stack = v.pipe(list(singlePolicy, MAX_STACK, 'policies'), v.minLength(1, 'is an empty stack'));
const eitherPolicy = v.union([singlePolicy, stack]);

/** Validates a policy, or a stack of them. */
export const policySchema: v.GenericSchema<PolicyInput> = v.lazy((input) => {
  // The JSON Schema is made by asking with no input, and must describe both forms.
  if (input === undefined) return eitherPolicy;
  return Array.isArray(input) ? stack : singlePolicy;
});
